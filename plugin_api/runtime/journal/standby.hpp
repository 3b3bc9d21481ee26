// The way to a journal of one's own. A thread reads what the active side writes, from its SQLite
// file or through the replica, and hands it to the owner thread. When the journal's lock and the
// lease can both be had, it begins a run. A start that finds no active side goes the same way, in
// one step.
#pragma once

#include <mutex>

#include "journal/log_run.hpp"
#include "journal/replica/reader.hpp"
#include "journal/worker.hpp"

namespace ackline::runtime {

class Standby {
 public:
  struct Update {
    JournalContents contents;
    std::int64_t current_ns = 0;  // The source had no more than this then.
    std::optional<LogRun> run{};  // With these two, it is the last, and this side is active.
    std::optional<Lease> lease{};
  };
  // After a handover. Until the time is up, it only watches for the successor.
  struct Yield {
    std::string standby_id;
    std::uint64_t epoch = 0;
    std::int64_t until_ns = 0;
  };

  // The lock may be held already. Until this ends, only it may use the lock.
  Standby(Services& services, const Settings& settings, JournalLock& lock, bool may_wait,
          std::optional<Yield> yield = {});
  ~Standby();
  Standby(const Standby&) = delete;
  Standby& operator=(const Standby&) = delete;

  // The rest are for the owner thread.
  // At a start: blocks until there is an update. Throws what would keep it from ever being warm,
  // and unless it may wait, if another side is active.
  void catch_up();
  void start() { worker_.start(); }
  // Throws if a takeover has failed. Once it has given an update, there is none until note_applied.
  std::optional<Update> poll(const ackline_time& now);
  // With a failure, it does not take over, and in a while gives the whole again.
  void note_applied(const Update& update, std::string failure);
  // Why a takeover would go badly, or empty. It then leaves a free lease to others for a while.
  void set_unfit(std::string why);
  void want_whole();

  // Thread: any.
  [[nodiscard]] StandbyReport report() const;
  [[nodiscard]] bool holds_lock() const noexcept { return holds_lock_; }
  [[nodiscard]] bool is_yielding() const noexcept { return is_yielding_; }
  [[nodiscard]] bool is_succeeded() const noexcept { return is_succeeded_; }

 private:
  struct Shared {
    std::optional<Update> update;
    bool is_busy = false;  // The owner has yet to apply the last update.
    bool wants_whole = false;
    std::string unfit;
    std::string broken;
    std::string caveat;
    std::optional<std::int64_t> current_ns;
    std::exception_ptr fatal;
  };

  Worker::Rest take_turn(const ackline_time& now);
  void watch_successor(const ackline_time& now);
  void follow_files(const ackline_time& now);
  void open_files();
  void follow_replica(const ackline_time& now);
  void check_accounts(const AccountNames& theirs) const;
  void open_journal();
  void take_over(std::optional<Lease> lease, const std::string& loss);
  // Runs body. What it throws ends the runtime, and names the journal.
  template <class Body>
  void fatally(Body body);
  [[nodiscard]] bool may_give();
  void read_update(const Database& database, std::optional<std::int64_t> current_ns);
  void give(Update update);
  void announce(const ackline_time& now);

  Services& services_;
  const JournalSettings journal_;
  const ReplicaSettings replica_;
  const Loader loader_;
  const AccountNames accounts_;
  const std::string id_;
  const bool may_wait_;
  const std::optional<Yield> yield_;

  // The worker's.
  JournalLock& lock_;
  bool is_starting_ = false;
  bool is_done_ = false;
  std::optional<Presence> presence_;
  std::optional<Database> files_;  // While another process writes them.
  FileIdentity files_identity_;
  bool is_checked_ = false;
  std::unique_ptr<JournalFile> file_;
  std::optional<ReplicaReader> reader_;
  std::optional<ReadPoint> since_;
  std::int64_t version_read_ = 0;  // Changes with each commit.
  std::int64_t read_ns_ = INT64_MIN / 2;
  std::int64_t announced_ns_ = INT64_MIN / 2;
  bool announced_warm_ = false;
  std::optional<std::uint64_t> first_revision_;
  std::atomic<std::uint64_t> beat_ = 0;

  std::atomic<bool> holds_lock_ = false;
  std::atomic<bool> is_yielding_;
  std::atomic<bool> is_succeeded_ = false;
  mutable std::mutex mutex_;
  Shared shared_;
  Worker worker_;
};

// What tells two lists of accounts apart, or empty if nothing does.
[[nodiscard]] std::string accounts_difference(const AccountNames& ours, const AccountNames& theirs);
// Those of a stored roster that are not draining.
[[nodiscard]] AccountNames listed_accounts(std::string_view roster);

}  // namespace ackline::runtime
