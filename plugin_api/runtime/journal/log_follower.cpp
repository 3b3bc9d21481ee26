#include "journal/log_follower.hpp"

namespace ackline::runtime {
namespace {

// For changes that a replay of the feed would give again.
constexpr std::int64_t copy_period_ns = 100 * millisecond_ns;
// Orders closer together than this share a copy, and so a wake-up.
constexpr std::int64_t copy_gather_ns = 2 * millisecond_ns;
constexpr std::int64_t file_check_period_ns = 250 * millisecond_ns;
// A larger transaction writes fewer rows and pages twice, and holds a history query up for longer.
constexpr std::uint64_t max_batch_bytes = 8 << 20;

}  // namespace

LogFollower::LogFollower(const JournalSettings& settings, Services& services, LogRing& ring,
                         LogFile& log, JournalFile& file, const LogState& state,
                         std::function<void()> on_copied)
    : services_(services),
      ring_(ring),
      log_(log),
      file_(file),
      path_(settings.path),
      on_copied_(std::move(on_copied)),
      syncs_(settings.survives_power_loss),
      batch_bytes_(std::min(max_batch_bytes, log.capacity_bytes() / 4)),
      state_(state),
      copier_(services, "ackline-log", std::bind_front(&LogFollower::copy, this)),
      applier_(services, "ackline-sqlite", std::bind_front(&LogFollower::apply_if_due, this)) {}

void LogFollower::start() {
  copier_.start();
  applier_.start();
}

void LogFollower::stop() {
  copier_.stop();
  applier_.stop();
}

void LogFollower::poll(const ackline_time& now) {
  if (services_.threaded()) return;
  copier_.poll(now);
  applier_.poll(now);
}

bool LogFollower::take_turns(const ackline_time& now) {
  const auto progress = [this] { return ring_.head().copied_offset + applied_offset_; };
  const std::uint64_t before = progress();
  applied_ns_ = INT64_MIN / 2;
  copier_.take_turn(now);
  applier_.take_turn(now);
  return progress() != before;
}

bool LogFollower::copy_all(const ackline_time& now) {
  copier_.take_turn(now);
  return ring_.head().copied_offset == ring_.head().written_offset;
}

void LogFollower::copy_now(bool wake_owner) noexcept {
  if (wake_owner) wake_wanted_ = true;
  copier_.call();
}

void LogFollower::await_applied(std::uint64_t seals, const std::function<bool()>& give_up,
                                std::int64_t most_ns) {
  const std::int64_t until_ns = sdk::monotonic_ns() + most_ns;
  std::unique_lock lock(mutex_);
  wanted_seals_ = std::max<std::uint64_t>(wanted_seals_, seals);
  while (applied_seals_ < seals && !give_up() && sdk::monotonic_ns() < until_ns) {
    copier_.call();
    progress_.wait_for(
        lock, std::chrono::nanoseconds(tick_ns),
        [&, seen = std::uint64_t{applied_seals_}] { return applied_seals_ != seen; });
  }
}

Worker::Rest LogFollower::copy(const ackline_time& now) {
  owes_wake_ = wake_wanted_.exchange(false) || owes_wake_;
  LogRing::Head& head = ring_.head();
  // In this order, each covers the one before.
  const std::uint64_t seals = head.seals;
  const std::uint64_t sealed_offset = head.sealed_offset;
  const std::uint64_t written_offset = head.written_offset;
  const std::uint64_t from = head.copied_offset;
  const std::uint64_t to = std::min(written_offset, released_offset_ + log_.capacity_bytes());
  const bool whole = to == written_offset;
  if (to != from) {
    const auto [first, second] = ring_.between(from, to);
    log_.write(from, first);
    log_.write(from + first.size(), second);
    // The ring keeps them until then, as a sync that fails may drop what it could not write.
    if (syncs_) log_.sync(whole ? sealed_offset : log_.synced_offset());
    head.copied_offset = to;
  }
  if (whole) copied_seals_ = seals;
  if (whole && std::exchange(owes_wake_, false)) services_.wake();
  if (to != from && on_copied_) on_copied_();
  if (is_pressed()) applier_.call();

  if (to == from) return {copy_period_ns};
  const bool busy =
      now.monotonic_ns - std::exchange(copied_ns_, now.monotonic_ns) < 2 * copy_gather_ns;
  if (busy && !needs_copy() && !on_copied_) return {copy_gather_ns, false};
  return {copy_period_ns};
}

bool LogFollower::is_pressed() const noexcept {
  const std::uint64_t applied_offset = applied_offset_;
  const std::uint64_t waiting_bytes = ring_.head().copied_offset - applied_offset;
  return waiting_bytes >= batch_bytes_ ||
         (waiting_bytes != 0 &&
          applied_seals_ < std::max<std::uint64_t>(wanted_seals_, seals_to_sync_));
}

Worker::Rest LogFollower::apply_if_due(const ackline_time& now) {
  check_files();
  const bool attends = now.monotonic_ns < attends_until_ns_;
  if (attends) services_.wake();
  const std::int64_t rest_ns = attends ? StandbyReport::awaited_period_ns : file_check_period_ns;
  const std::int64_t wait_ns = applied_ns_ + apply_period_ns - now.monotonic_ns;
  if (wait_ns > 0 && !is_pressed() && !applier_.failed()) return {std::min(wait_ns, rest_ns)};
  if (!apply(now)) return {rest_ns};
  applied_ns_ = now.monotonic_ns;
  if (is_pressed()) applier_.call();
  return {rest_ns};
}

bool LogFollower::apply(const ackline_time& now) {
  const std::uint64_t from = state_.applied.offset;
  const std::uint64_t copied_offset = ring_.head().copied_offset;
  const auto read_up_to = [&](std::uint64_t to) {
    const std::string bytes = log_.read(from, to);
    LogGroups groups = read_groups(bytes, state_.applied);
    if (groups.damaged || bytes.size() != to - from)
      sdk::fail(ACKLINE_DATA_LOSS, log_.path(), " does not hold what was written to it; restart");
    return groups;
  };
  LogGroups groups = read_up_to(std::min(copied_offset, from + batch_bytes_));
  if (groups.end.offset == from && copied_offset > from + batch_bytes_)
    groups = read_up_to(copied_offset);
  if (groups.end.offset == from) return false;

  LogState next = state_;
  next.applied = groups.end;
  // With a group at most a quarter of the log, this leaves the copier room for the next.
  const bool is_awaited = applied_seals_ < seals_to_sync_;
  const bool sync = now.monotonic_ns - synced_ns_ >= apply_period_ns || is_awaited ||
                    next.applied.offset - released_offset_ >= log_.capacity_bytes() / 4;
  // Another program has the lock. If that lasts, it is a stall.
  if (!file_.commit(groups.changes, next, now.unix_ns, sync)) return false;
  state_ = next;
  {
    const std::scoped_lock lock(mutex_);
    applied_offset_ = next.applied.offset;
    applied_seals_ += groups.seals;
  }
  progress_.notify_all();
  if (is_awaited) services_.wake();
  if (sync) {
    synced_ns_ = now.monotonic_ns;
    const std::uint64_t limit =
        released_offset_.exchange(next.applied.offset) + log_.capacity_bytes();
    if (ring_.head().written_offset > limit) copier_.call();
  }
  // A handover would wait for it.
  if (now.monotonic_ns >= attends_until_ns_ || file_.is_wal_full()) file_.checkpoint_if_due();
  return true;
}

void LogFollower::check_files() {
  if (!ring_deleted_ && ring_.is_deleted()) {
    ring_deleted_ = true;
    copy_now(true);
    services_.host().log(
        ACKLINE_LOG_WARN, ring_.path(),
        " has been deleted, so until a restart each order waits for the log's file");
  }
  std::string path = file_.displaced_file();
  std::optional<StandbyReport> standby = Presence::read(path_);
  {
    const std::scoped_lock lock(mutex_);
    local_standby_ = std::move(standby);
    if (path.empty() == in_place_) return;
    in_place_ = path.empty();
    displaced_file_ = std::move(path);
  }
  services_.wake();
}

std::optional<StandbyReport> LogFollower::local_standby() const {
  const std::scoped_lock lock(mutex_);
  return local_standby_;
}

void LogFollower::attend_to_standby(std::int64_t until_ns) {
  const std::scoped_lock lock(mutex_);
  local_standby_.reset();
  attends_until_ns_ = until_ns;
  applier_.call();
}

std::string LogFollower::failure() const {
  if (in_place_) return copier_.failed() ? copier_.failure() : applier_.failure();
  const std::scoped_lock lock(mutex_);
  return displaced_file_ + " has been deleted or replaced; put it back, or restart";
}

}  // namespace ackline::runtime
