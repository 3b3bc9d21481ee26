// The active side's end of the replica. One thread sends the log as it is copied, sends a snapshot
// now and then so that older entries can go, and renews the lease with each write.
#pragma once

#include "journal/log_follower.hpp"
#include "journal/log_run.hpp"
#include "journal/replica/link.hpp"
#include "journal/replica/snapshot.hpp"

namespace ackline::runtime {

class ReplicaWriter {
 public:
  struct View {
    std::string failure;
    std::vector<StandbyReport> standbys;
  };

  ReplicaWriter(Services& services, const Settings& settings, Lease lease, const LogRun& run,
                const LogFollower& follower);
  ~ReplicaWriter() { worker_.stop(); }
  ReplicaWriter(const ReplicaWriter&) = delete;
  ReplicaWriter& operator=(const ReplicaWriter&) = delete;

  // For the owner thread. With no threads, poll is where the work is done.
  void start() { worker_.start(); }
  void poll(const ackline_time& now);
  // Once the log is all copied: sends the rest and gives the lease up, if the replica takes that.
  // Returns where the journal then stands. Blocks.
  ReplicaMark finish();
  // Where a journal that writes under that head stands.
  [[nodiscard]] static ReplicaMark mark_of(const ReplicaHead& head) {
    return {head.name, head.manifest.deployment, head.epoch};
  }

  // The rest are for any thread.
  void call() noexcept { worker_.call(); }
  void set_accounts(const Accounts& accounts);
  void attend_to_standbys(std::int64_t until_ns);
  // Why no order may be admitted or sent, or empty. Fit for clients.
  [[nodiscard]] std::string_view why_not_leased() const noexcept;
  [[nodiscard]] bool is_leased() const noexcept {
    return !replaced_ && services_.worker_now().monotonic_ns < leased_until_ns_;
  }
  [[nodiscard]] bool has_failed() const noexcept { return worker_.failed(); }
  [[nodiscard]] bool is_replaced() const noexcept { return replaced_; }
  [[nodiscard]] std::uint64_t replicated_seals() const noexcept { return replicated_seals_; }
  [[nodiscard]] std::uint64_t replicated_offset() const noexcept { return replicated_offset_; }
  [[nodiscard]] std::uint64_t epoch() const noexcept { return epoch_; }
  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] const Module& module() const noexcept { return link_.module(); }
  [[nodiscard]] View view() const;

 private:
  // It is sent again, unchanged, until its fate is known.
  struct Write {
    std::string log;
    std::string snapshot;
    bool has_manifest = false;
    std::uint64_t drop_from_revision = 0;
    std::uint64_t seals = 0;
    std::int64_t first_sent_ns = 0;
  };
  struct Stretch : LogExtent {
    std::string bytes;
    bool is_all = false;
  };

  Worker::Rest take_turn(const ackline_time& now);
  [[nodiscard]] Stretch read_stretch(LogPosition from, std::uint64_t to_offset) const;
  [[nodiscard]] Write next_write(bool is_last);
  void add_log(Write& write);
  void add_snapshot(Write& write);
  void end_snapshot();
  [[nodiscard]] bool carries_anything(const Write& write) const noexcept;
  void send();
  void note_landed(std::int64_t sent_ns);
  void settle_conflict();
  void start_over(std::string_view why);

  Services& services_;
  const ReplicaSettings settings_;
  const std::string path_;
  const LogRun& run_;
  const LogFollower& follower_;
  ReplicaLink link_;
  const std::string name_;
  const std::uint64_t epoch_;

  // The worker's. All but the first two are as they will be once the pending write has landed.
  std::uint64_t head_epoch_;
  std::uint64_t revision_;
  Manifest manifest_;
  bool manifest_is_due_ = false;
  std::optional<Write> pending_;
  bool needs_base_;
  LogPosition shipped_;
  std::uint64_t dropped_before_revision_;
  std::optional<JournalSnapshot> snapshot_;  // Its position moves on as the log is added to it.
  Manifest::Snapshot upload_;
  JournalSnapshot job_result_;
  std::optional<Job> job_;
  std::int64_t renewed_ns_;
  std::int64_t met_ns_ = INT64_MIN / 2;

  std::atomic<std::int64_t> leased_until_ns_;
  std::atomic<bool> has_base_;
  std::atomic<bool> replaced_ = false;
  std::atomic<std::uint64_t> replicated_seals_ = 0;
  std::atomic<std::uint64_t> replicated_offset_ = 0;
  std::atomic<std::int64_t> attends_until_ns_ = INT64_MIN;
  mutable std::mutex mutex_;
  std::optional<AccountNames> new_accounts_;
  std::string successor_;
  std::vector<StandbyReport> standbys_;

  Worker worker_;
};

}  // namespace ackline::runtime
