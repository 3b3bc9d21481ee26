// A journal's state and its latest events, written as records of the log. A journal that applies
// them to nothing has all that a takeover needs.
#pragma once

#include <deque>

#include "journal/log_tail.hpp"

namespace ackline::runtime {

// An order can wait for one of these to be written, so they are small.
inline constexpr std::size_t replica_entry_bytes = 256 << 10;

struct JournalSnapshot {
  std::deque<std::string> parts;  // Each is whole groups.
  LogPosition position;           // It holds all of the run's log before this.
  std::uint64_t floor_sequence = 0;
  bool has_dropped_chains = false;
};

// Opens a connection of its own. Blocks.
[[nodiscard]] JournalSnapshot read_snapshot(const std::string& path, std::uint64_t run_id,
                                            std::size_t kept_events);

}  // namespace ackline::runtime
