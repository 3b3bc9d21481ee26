// A run's files, from the start that takes up the last run's tail to the stop that leaves SQLite
// whole.
#pragma once

#include "journal/journal_file.hpp"
#include "journal/log_file.hpp"
#include "journal/log_ring.hpp"

namespace ackline::runtime {

// A sequence's high bits are its epoch. 8,192 epochs fit in what a double holds exactly.
inline constexpr int epoch_shift = 40;

struct LogRun {
  std::unique_ptr<JournalFile> file;
  LogState state;  // As it began.
  LogFile log;
  LogRing ring;
  std::string standby_id{};  // Under which this side reported until then.
};

// Leaves SQLite as a clean stop would have, but for what a loss makes it owe, and reads it. loss is
// one that the caller knows of, or empty.
[[nodiscard]] JournalContents take_up_last_run(JournalFile& file, const JournalSettings& settings,
                                               const Services& services,
                                               const std::optional<ReadPoint>& since,
                                               const std::string& loss = {});
// The mark is where the journal then stands with a replica, and is empty without one.
[[nodiscard]] LogRun begin_run(std::unique_ptr<JournalFile> file, const JournalSettings& settings,
                               std::uint64_t last_sequence, const std::string& replica_mark,
                               std::int64_t now_unix_ns);
// Once SQLite has all of the log.
void end_run(LogRun& run, const std::string& replica_mark, std::int64_t now_unix_ns);

}  // namespace ackline::runtime
