// The journal's SQLite file: opening it safely, reading it back, and writing one commit.
#pragma once

#include <ackline/runtime.h>
#include <atomic>

#include <functional>

#include "file_descriptor.hpp"
#include "latch.hpp"
#include "settings.hpp"
#include "sqlite.hpp"

namespace ackline::runtime {

// What one commit holds.
struct JournalChanges {
  struct Chain {
    std::string id;
    bool open;
    std::string record;
  };
  std::vector<Chain> chains;
  std::vector<std::string> events;
  std::optional<std::string> cursor;
  std::optional<std::string> selection;
  std::optional<std::uint64_t> confirmed;
  std::map<std::string, std::optional<Latch>> latches;  // An empty one is cleared.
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
  std::string selection;
  std::map<std::string, Latch> latches;
  std::uint64_t last_sequence = 0;
};

// One thread at a time, but for copy_wal_back.
class JournalFile {
 public:
  // Leaves a newer, foreign or damaged file untouched.
  JournalFile(const JournalSettings& settings, bool host_confirms, JournalContents& contents);
  ~JournalFile();
  JournalFile(const JournalFile&) = delete;
  JournalFile& operator=(const JournalFile&) = delete;

  // All or nothing.
  void commit(const JournalChanges& changes, std::int64_t now_unix_ns);
  // Keeps the WAL under its limit, unless a reader is in the way.
  void reset_wal_if_full();
  // Does the slow part of a checkpoint, on a connection of its own, while commits go on.
  void copy_wal_back();

 private:
  struct Writes;

  [[nodiscard]] bool wal_nearly_full() const noexcept;
  void check_identity();
  void check_integrity();
  void migrate();
  void read(JournalContents& contents, bool host_confirms);
  void write_event(std::string_view bytes, std::int64_t now_unix_ns);
  void expire(std::int64_t now_unix_ns, std::size_t most_events);

  JournalSettings settings_;
  FileDescriptor lock_;
  std::optional<Database> database_;
  std::optional<Database> checkpointer_;
  std::unique_ptr<Writes> writes_;
  std::int64_t version_ = 0;
  std::uint64_t last_closed_ = 0;
  std::atomic<std::int64_t> wal_bytes_ = 0;
  std::atomic<bool> reset_is_cheap_ = false;
  std::int64_t expired_unix_ns_ = 0;
  std::size_t events_since_expiry_ = 0;
};

// Opens a connection of its own, so any thread may call it. Returns the total before paging.
std::uint64_t read_history(const std::string& path, const ackline_history_query& query,
                           ackline_event_visitor visit, void* context);

}  // namespace ackline::runtime
