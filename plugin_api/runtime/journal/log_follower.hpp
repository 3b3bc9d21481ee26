// The two threads behind the ring: one copies it to the log's file, and one applies that file to
// SQLite. They are apart so that a long transaction does not hold up the copy.
#pragma once

#include <ackline/sdk/condition.hpp>

#include "journal/journal_file.hpp"
#include "journal/log_file.hpp"
#include "journal/log_ring.hpp"
#include "journal/presence.hpp"
#include "journal/worker.hpp"

namespace ackline::runtime {

// Progress is counted in seals. Unless it says otherwise, any thread may call a function.
class LogFollower {
 public:
  static constexpr std::int64_t apply_period_ns = second_ns;

  // on_copied may be empty. If not, orders wait for what it starts, so each copy is made at once.
  LogFollower(const JournalSettings& settings, Services& services, LogRing& ring, LogFile& log,
              JournalFile& file, const LogState& state, std::function<void()> on_copied);
  ~LogFollower() { stop(); }
  LogFollower(const LogFollower&) = delete;
  LogFollower& operator=(const LogFollower&) = delete;

  void start();
  void stop();
  // For the owner thread. With no threads, this is where the work is done.
  void poll(const ackline_time& now);
  // For when it has no threads. Copies and applies what it can, and says whether that was anything.
  bool take_turns(const ackline_time& now);
  // The same, but it only copies. Says whether the log's file then has all that the ring has.
  bool copy_all(const ackline_time& now);

  // Has the ring copied now, and the owner woken after that if it asks.
  void copy_now(bool wake_owner) noexcept;
  // Has SQLite take and sync that many as soon as they are copied.
  void sync_soon(std::uint64_t seals) noexcept { seals_to_sync_ = seals; }
  // Has SQLite take that many now. Blocks until it has, or give_up() holds, or the time has passed.
  void await_applied(std::uint64_t seals, const std::function<bool()>& give_up,
                     std::int64_t most_ns);

  // Whether the ring alone would not keep the journal's promise.
  [[nodiscard]] bool needs_copy() const noexcept { return syncs_ || ring_deleted_; }
  [[nodiscard]] std::uint64_t copied_seals() const noexcept { return copied_seals_; }
  [[nodiscard]] std::uint64_t applied_seals() const noexcept { return applied_seals_; }
  [[nodiscard]] std::uint64_t applied_offset() const noexcept { return applied_offset_; }
  [[nodiscard]] bool in_place() const noexcept { return in_place_; }
  [[nodiscard]] bool failed() const noexcept {
    return !in_place_ || copier_.failed() || applier_.failed();
  }
  [[nodiscard]] std::string failure() const;
  [[nodiscard]] std::optional<StandbyReport> local_standby() const;
  void attend_to_standby(std::int64_t until_ns);

 private:
  Worker::Rest copy(const ackline_time& now);
  Worker::Rest apply_if_due(const ackline_time& now);
  // False if it took nothing.
  bool apply(const ackline_time& now);
  [[nodiscard]] bool is_pressed() const noexcept;
  void check_files();

  Services& services_;
  LogRing& ring_;
  LogFile& log_;
  JournalFile& file_;
  const std::string path_;
  const std::function<void()> on_copied_;
  const bool syncs_;
  const std::uint64_t batch_bytes_;

  std::atomic<bool> wake_wanted_ = false;
  std::atomic<std::uint64_t> wanted_seals_ = 0;
  std::atomic<std::uint64_t> seals_to_sync_ = 0;
  std::atomic<std::int64_t> attends_until_ns_ = INT64_MIN;

  // The copier's.
  bool owes_wake_ = false;
  std::int64_t copied_ns_ = INT64_MIN / 2;
  std::atomic<std::uint64_t> copied_seals_ = 0;

  // The applier's.
  LogState state_;
  std::int64_t applied_ns_ = INT64_MIN / 2;
  std::int64_t synced_ns_ = INT64_MIN / 2;
  std::atomic<std::uint64_t> applied_seals_ = 0;
  std::atomic<std::uint64_t> applied_offset_ = 0;
  std::atomic<std::uint64_t> released_offset_ = 0;  // SQLite has synced what came before.
  std::atomic<bool> in_place_ = true;
  std::atomic<bool> ring_deleted_ = false;

  mutable std::mutex mutex_;
  sdk::Condition progress_;
  std::string displaced_file_;
  std::optional<StandbyReport> local_standby_;

  Worker copier_;
  Worker applier_;
};

}  // namespace ackline::runtime
