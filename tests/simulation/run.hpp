// One run of the simulation: clients trade through the runtime while things go wrong and an
// operator swaps plugins. Then the faults stop, and the books must come to agree.
#pragma once

#include <filesystem>

#include "ledger.hpp"

namespace ackline::simulation {

struct RunOptions {
  std::uint64_t seed = 0;
  bool traced = false;       // Prints all that happens.
  bool loses_fills = false;  // See Bus::loses_fills.
};

// Returns the promises that were broken, and adds what happened to the tally.
Problems run(const RunOptions& options, Tally& tally);
// The same with two sides, which take turns at being the active one.
Problems run_pair(const RunOptions& options, Tally& tally);

// Of this process.
std::filesystem::path scratch_directory();

}  // namespace ackline::simulation
