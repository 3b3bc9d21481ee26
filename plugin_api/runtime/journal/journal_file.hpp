// The journal's SQLite file: opening it safely, reading it back, and writing one commit.
#pragma once

#include <ackline/runtime.h>
#include <sys/stat.h>

#include "journal/log_tail.hpp"
#include "journal/recovery_state.hpp"
#include "journal/sqlite.hpp"
#include "services.hpp"
#include "settings.hpp"
#include "support/file_descriptor.hpp"

namespace ackline::runtime {

struct JournalContents {
  std::vector<std::string> chains;  // The lately closed, oldest first, then the open.
  std::vector<std::string> unconfirmed_events;
  std::string cursor;
  RecoveryState recovery_state;
  std::string selection;
  std::string halts;
  std::string roster;
  std::map<std::string, Latch> latches;
  CancelAlls cancel_alls;
  std::uint64_t last_sequence = 0;
  std::uint64_t last_control_id = 0;
  bool has_events = false;
  bool has_dropped_chains = false;  // Some that had ended are no longer kept.
};

// One thread at a time, and one connection that writes. In SQLite up to 3.51.2, a checkpoint on a
// second connection can corrupt the file if it meets the commit that resets the WAL.
class JournalFile {
 public:
  // Leaves a newer, foreign or damaged file untouched.
  JournalFile(const JournalSettings& settings, const Services& services);
  ~JournalFile();
  JournalFile(const JournalFile&) = delete;
  JournalFile& operator=(const JournalFile&) = delete;

  // 0 if it is blank. Throws if it is another program's, or newer than this release.
  static std::int64_t format_of(const Database& database);

  [[nodiscard]] LogState log_state() const { return read_log_state(*database_); }
  // Commits the last run's tail and reads what a start needs. If that is damaged, it does neither.
  // If changes made since some time may be lost, it also records what that makes the start owe.
  void restore(const JournalChanges& tail, const LogState& state,
               std::optional<std::int64_t> lost_since_unix_ns, std::int64_t now_unix_ns,
               JournalContents& contents);
  // All or nothing. False if another program holds the write lock.
  bool commit(const JournalChanges& changes, const LogState& state, std::int64_t now_unix_ns,
              bool sync);
  // Keeps the WAL under its limit, unless a reader is in the way.
  void checkpoint_if_due();
  // Counts it among the journal's files, as it is now.
  void watch(const std::string& path);
  // The path of one of its files that has been deleted or replaced, or empty. Writes to such a file
  // succeed, and the next start never sees them.
  [[nodiscard]] std::string displaced_file() const;

 private:
  struct Writes;

  void check_integrity();
  void migrate(const sdk::Host& host);
  template <class Body>
  bool transact(bool sync, Body body);
  void read(JournalContents& contents);
  void write(const JournalChanges& changes, const LogState& state, std::int64_t now_unix_ns);

  JournalSettings settings_;
  FileDescriptor lock_;
  std::optional<Database> database_;
  std::unique_ptr<Writes> writes_;
  std::int64_t version_ = 0;
  std::uint64_t last_closed_ = 0;
  std::int64_t wal_bytes_ = 0;
  std::int64_t checkpointed_wal_bytes_ = 0;
  int lock_wait_ms_;
  std::map<std::string, std::pair<dev_t, ino_t>> files_;  // As they were opened, by path.
};

}  // namespace ackline::runtime
