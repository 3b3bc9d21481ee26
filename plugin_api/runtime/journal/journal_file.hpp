// The journal's SQLite file: opening it safely, reading it back, and writing one commit.
#pragma once

#include <ackline/runtime.h>
#include <sys/stat.h>

#include "feeds/latch.hpp"
#include "journal/recovery_state.hpp"
#include "journal/sqlite.hpp"
#include "services.hpp"
#include "settings.hpp"
#include "support/file_descriptor.hpp"

namespace ackline::runtime {

// By account and symbol: the highest serial that the latest cancel-all applies to.
using CancelAlls = std::map<std::pair<std::string, std::string>, std::uint64_t>;

// What one commit holds.
struct JournalChanges {
  enum class Keep : std::uint8_t { open, awaiting_feed, among_latest };
  struct Chain {
    std::string id;
    Keep keep;
    std::string record;
  };
  std::vector<Chain> chains;
  std::vector<std::string> events;
  std::optional<std::string> cursor;
  std::optional<std::string> recovery_state;
  std::optional<std::string> selection;
  std::optional<std::uint64_t> confirmed;
  std::map<std::string, std::optional<Latch>> latches;  // An empty one is cleared.
  CancelAlls cancel_alls;
  std::size_t size_bytes = 0;

  // Leaves later empty, with its memory.
  void absorb(JournalChanges& later);
  // Keeps only each chain's last state. Returns the bytes freed.
  std::size_t drop_superseded();
  void clear();
};

struct JournalContents {
  std::vector<std::string> chains;  // The lately closed, oldest first, then the open.
  std::vector<std::string> unconfirmed_events;
  std::string cursor;
  RecoveryState recovery_state;
  std::string selection;
  std::map<std::string, Latch> latches;
  CancelAlls cancel_alls;
  std::uint64_t last_sequence = 0;
  bool has_dropped_chains = false;  // Some that had ended are no longer kept.
};

// One thread at a time, and one connection that writes. In SQLite up to 3.51.2, a checkpoint on a
// second connection can corrupt the file if it meets the commit that resets the WAL.
class JournalFile {
 public:
  // Leaves a newer, foreign or damaged file untouched.
  JournalFile(const JournalSettings& settings, const Services& services, JournalContents& contents);
  ~JournalFile();
  JournalFile(const JournalFile&) = delete;
  JournalFile& operator=(const JournalFile&) = delete;

  // All or nothing. False if another program holds the write lock.
  bool commit(const JournalChanges& changes, std::int64_t now_unix_ns);
  // Keeps the WAL under its limit, unless a reader is in the way.
  void checkpoint_if_due();
  // The path of one of its files that has been deleted or replaced, or empty. Writes to such a file
  // succeed, and the next start never sees them.
  [[nodiscard]] std::string displaced_file() const;

 private:
  struct Writes;

  void check_identity();
  void check_integrity();
  void migrate(const sdk::Host& host);
  void read(JournalContents& contents, bool host_confirms);
  void write_event(std::string_view bytes, std::int64_t now_unix_ns);
  void expire(std::int64_t now_unix_ns, std::size_t most_events);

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
  std::int64_t expired_unix_ns_ = 0;
  std::size_t events_since_expiry_ = 0;
};

}  // namespace ackline::runtime
