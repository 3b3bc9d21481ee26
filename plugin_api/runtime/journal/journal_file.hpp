// The journal's SQLite file: opening it safely, reading it back, and writing one commit.
#pragma once

#include <ackline/runtime.h>
#include <sys/stat.h>

#include "journal/contents.hpp"
#include "journal/log_tail.hpp"
#include "services.hpp"
#include "settings.hpp"

namespace ackline::runtime {

// How a snapshot from the replica joins the history that is here.
struct Rebase {
  std::uint64_t floor_sequence = 0;   // The snapshot has each event and note after this one.
  std::uint64_t agreed_sequence = 0;  // What is here after this one, the replica never had.
  bool has_dropped_chains = false;
};

// Two ids that say which file a path leads to. Zero if there is none.
using FileIdentity = std::pair<dev_t, ino_t>;
[[nodiscard]] FileIdentity identity_of(const std::string& path);

// One thread at a time, and one connection that writes. In SQLite up to 3.51.2, a checkpoint on a
// second connection can corrupt the file if it meets the commit that resets the WAL.
class JournalFile {
 public:
  // The caller holds the journal's lock. It leaves a newer, foreign or damaged file untouched.
  JournalFile(const JournalSettings& settings, const Services& services, bool is_checked);
  ~JournalFile();
  JournalFile(const JournalFile&) = delete;
  JournalFile& operator=(const JournalFile&) = delete;

  static std::int64_t latest_format() noexcept;
  // 0 if it is blank. Throws if it is another program's, or newer than this release.
  static std::int64_t format_of(const Database& database);
  // Throws DATA_LOSS.
  static void check_integrity(const Database& database, const std::string& path);

  [[nodiscard]] const Database& database() const noexcept { return *database_; }
  [[nodiscard]] LogState log_state() const { return read_log_state(*database_); }
  // Commits the last run's tail and reads what a start needs. If that is damaged, it does neither.
  // If changes made since some time may be lost, it also records what that makes the start owe.
  JournalContents restore(const JournalChanges& tail, const LogState& state,
                          std::optional<std::int64_t> lost_since_unix_ns, std::int64_t now_unix_ns,
                          const std::optional<ReadPoint>& since);
  // Puts a snapshot in the place of all but the history before it.
  void rebase(const JournalChanges& snapshot, const Rebase& joint, std::int64_t now_unix_ns);
  // All or nothing. False if another program holds the write lock.
  bool commit(const JournalChanges& changes, const LogState& state, std::int64_t now_unix_ns,
              bool sync);
  // Keeps the WAL under its limit, unless a reader is in the way.
  void checkpoint_if_due();
  [[nodiscard]] bool is_wal_full() const noexcept {
    return wal_bytes_ >= settings_.wal_limit_bytes;
  }
  // Counts it among the journal's files, as it is now.
  void watch(const std::string& path);
  // The path of one of its files that has been deleted or replaced, or empty. Writes to such a file
  // succeed, and the next start never sees them.
  [[nodiscard]] std::string displaced_file() const;

 private:
  struct Writes;

  void migrate(const sdk::Host& host);
  template <class Body>
  bool transact(bool sync, Body body);
  void write(const JournalChanges& changes, const LogState& state, std::int64_t now_unix_ns);

  JournalSettings settings_;
  std::optional<Database> database_;
  std::unique_ptr<Writes> writes_;
  std::int64_t version_ = 0;
  std::uint64_t last_closed_ = 0;
  std::int64_t wal_bytes_ = 0;
  std::int64_t checkpointed_wal_bytes_ = 0;
  int lock_wait_ms_;
  std::map<std::string, FileIdentity> files_;  // As they were opened, by path.
};

}  // namespace ackline::runtime
