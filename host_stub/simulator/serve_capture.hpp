// Serves a paired capture on loopback, to a feed that is under test.
#pragma once

#include "simulator/schema_files.hpp"

namespace ackline::sim {

// Prints the ready line, publishes the capture at SIGUSR1, and runs until SIGINT or SIGTERM. With
// no schema it takes the capture's. Throws std::invalid_argument for a capture that it refuses.
void serve_capture(const std::filesystem::path& directory, SchemaFiles schema);

}  // namespace ackline::sim
