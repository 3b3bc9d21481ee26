// Writes a scenario as a paired capture: what the bus holds, and what the drop copy delivers.
#pragma once

#include <string>

#include "simulator/bus_records.hpp"
#include "simulator/exchange.hpp"
#include "simulator/schema_files.hpp"

namespace ackline::sim {

// Writes bus.jsonl and dropcopy.jsonl, the same on every run. Creates the directory. Throws
// std::invalid_argument on an unknown scenario and std::runtime_error if it cannot write.
void write_capture(const std::string& scenario, const std::string& directory,
                   const SchemaFiles& schema, ExchangeOptions exchange_options,
                   BusOptions bus_options);

}  // namespace ackline::sim
