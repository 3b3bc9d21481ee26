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
};

// Of a run that has ended. Throws DATA_LOSS at damage in what had been synced.
[[nodiscard]] LogTail recover_log_tail(const std::string& journal_path, const std::string& ring_dir,
                                       const LogState& state);

// For a reader in any process, whether or not the journal is in use. Call it before reading SQLite,
// which may by then hold some of the same changes.
[[nodiscard]] JournalChanges read_log_tail(const std::string& journal_path);

}  // namespace ackline::runtime
