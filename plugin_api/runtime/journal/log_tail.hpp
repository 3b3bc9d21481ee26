// What a run logged and SQLite does not hold. Nothing here changes a file.
#pragma once

#include "journal/log_records.hpp"
#include "journal/sqlite.hpp"

namespace ackline::runtime {

// The row of the table `log`.
struct LogState {
  std::uint64_t run_id = 0;
  LogPosition applied;
  std::uint64_t last_sequence = 0;
  std::int64_t started_unix_ns = 0;
};

[[nodiscard]] LogState read_log_state(const Database& database);

struct LogTail {
  JournalChanges changes;
  std::uint64_t last_sequence = 0;  // The last that the run gave, if its ring is there to say.
  std::string loss;                 // Why more may have been logged. Empty if this is all.
  bool trailed_host = false;        // The host may have had events that were never logged.
};

// While the run goes on, it may report a loss that is none. Throws DATA_LOSS at damage in what had
// been synced.
[[nodiscard]] LogTail recover_log_tail(const std::string& journal_path, const std::string& ring_dir,
                                       const LogState& state);

}  // namespace ackline::runtime
