// A run's files, from the start that takes up the last run's tail to the stop that leaves SQLite
// whole.
#pragma once

#include "journal/journal_file.hpp"
#include "journal/log_file.hpp"
#include "journal/log_ring.hpp"

namespace ackline::runtime {

struct LogRun {
  std::unique_ptr<JournalFile> file;
  LogState state;  // As it began.
  LogFile log;
  LogRing ring;
};

// Leaves a newer, foreign or damaged journal untouched.
[[nodiscard]] LogRun begin_run(const JournalSettings& settings, const Services& services,
                               JournalContents& contents);
// Once SQLite has all of the log.
void end_run(LogRun& run, std::int64_t now_unix_ns);

}  // namespace ackline::runtime
