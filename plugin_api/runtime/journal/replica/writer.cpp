#include "journal/replica/writer.hpp"

#include "support/random_id.hpp"

namespace ackline::runtime {
namespace {

constexpr std::int64_t longest_renewal_ns = 250 * millisecond_ns;
constexpr std::uint64_t revisions_dropped_per_write = 128;
// The manifest's count of bytes logged is written each time that it has grown by this share.
constexpr std::uint64_t count_steps = 8;

// A standby waits a whole lease. The rest is for clocks that run at different rates.
std::int64_t trusted_ns(const ReplicaSettings& settings) {
  return settings.lease_ms * millisecond_ns * 3 / 4;
}

}  // namespace

ReplicaWriter::ReplicaWriter(Services& services, const Settings& settings, Lease lease,
                             const LogRun& run, const LogFollower& follower)
    : services_(services),
      settings_(settings.replica),
      path_(settings.journal->path),
      run_(run),
      follower_(follower),
      link_(std::move(lease.link)),
      name_(lease.head.name),
      epoch_(lease.head.epoch),
      head_epoch_(epoch_),
      revision_(lease.head.revision),
      manifest_(std::move(lease.head.manifest)),
      needs_base_(lease.needs_base),
      dropped_before_revision_(manifest_.kept_from_revision),
      renewed_ns_(lease.claimed_ns),
      leased_until_ns_(lease.claimed_ns + trusted_ns(settings_)),
      has_base_(!needs_base_),
      worker_(services, "ackline-replica", std::bind_front(&ReplicaWriter::take_turn, this)) {
  // What the last side may have logged without counting, so that no run of crashes outgrows it.
  manifest_.logged_bytes += settings_.snapshot_bytes / count_steps;
  manifest_is_due_ = true;
}

void ReplicaWriter::poll(const ackline_time& now) {
  if (!services_.threaded()) worker_.poll(now);
}

void ReplicaWriter::set_accounts(const Accounts& accounts) {
  const std::scoped_lock lock(mutex_);
  new_accounts_ = names_of(accounts);
}

void ReplicaWriter::attend_to_standbys(std::int64_t until_ns) {
  const std::scoped_lock lock(mutex_);
  standbys_.clear();
  attends_until_ns_ = until_ns;
  worker_.call();
}

std::string_view ReplicaWriter::why_not_leased() const noexcept {
  if (replaced_) return "another side has taken over";
  if (!is_leased()) return "the lease has run out, as the replica does not answer";
  return has_base_ ? "" : "the replica is being filled";
}

ReplicaWriter::View ReplicaWriter::view() const {
  const std::string failure = worker_.failure();
  const std::scoped_lock lock(mutex_);
  if (replaced_) return {successor_, {}};
  return {failure, is_leased() ? standbys_ : std::vector<StandbyReport>()};
}

Worker::Rest ReplicaWriter::take_turn(const ackline_time& now) {
  const std::int64_t renewal_ns = std::min(longest_renewal_ns, trusted_ns(settings_) / 4);
  if (replaced_) return {renewal_ns};
  if (!pending_) {
    Write write = next_write(false);
    if (carries_anything(write) || now.monotonic_ns - renewed_ns_ >= renewal_ns) {
      pending_ = std::move(write);
    } else if (replicated_seals_.exchange(write.seals) != write.seals) {
      services_.wake();
    }
  }
  if (pending_) {
    const bool may_have_more = !pending_->snapshot.empty() || pending_->has_manifest ||
                               dropped_before_revision_ < manifest_.kept_from_revision;
    send();
    if (may_have_more || (!needs_base_ && run_.ring.head().sealed_offset > shipped_.offset &&
                          follower_.copied_seals() > replicated_seals_)) {
      worker_.call();
    }
  }
  const bool attends = now.monotonic_ns < attends_until_ns_;
  const std::int64_t meeting_ns = attends ? StandbyReport::awaited_period_ns : longest_renewal_ns;
  if (!replaced_ && now.monotonic_ns - met_ns_ >= meeting_ns) {
    met_ns_ = now.monotonic_ns;
    std::vector<StandbyReport> standbys = link_.meet(run_.standby_id, nullptr);
    const std::scoped_lock lock(mutex_);
    standbys_ = std::move(standbys);
    if (attends) services_.wake();
  }
  if (job_ || attends) return {StandbyReport::awaited_period_ns};
  return {renewed_ns_ + renewal_ns - now.monotonic_ns};
}

// Damage means that the log's file has been written round since.
ReplicaWriter::Stretch ReplicaWriter::read_stretch(LogPosition from,
                                                   std::uint64_t to_offset) const {
  Stretch stretch;
  for (const std::uint64_t most_bytes : {std::uint64_t{replica_entry_bytes}, to_offset}) {
    const std::uint64_t until = std::min(to_offset, from.offset + most_bytes);
    stretch.bytes = run_.log.read(from.offset, until);
    static_cast<LogExtent&>(stretch) = measure_groups(stretch.bytes, from);
    stretch.is_all = until == to_offset;
    stretch.damaged = stretch.damaged || stretch.bytes.size() != until - from.offset;
    if (stretch.is_all || stretch.damaged || stretch.end.offset != from.offset) break;
  }
  stretch.bytes.resize(stretch.end.offset - from.offset);
  return stretch;
}

ReplicaWriter::Write ReplicaWriter::next_write(bool is_last) {
  Write write;
  write.seals = replicated_seals_;
  if (!needs_base_) add_log(write);
  if (!is_last) add_snapshot(write);
  {
    const std::scoped_lock lock(mutex_);
    if (new_accounts_ && *new_accounts_ != manifest_.accounts) {
      manifest_.accounts = *new_accounts_;
      manifest_is_due_ = true;
    }
    new_accounts_.reset();
  }
  write.has_manifest = std::exchange(manifest_is_due_, false);
  write.drop_from_revision = dropped_before_revision_;
  dropped_before_revision_ = std::min(dropped_before_revision_ + revisions_dropped_per_write,
                                      manifest_.kept_from_revision);
  return write;
}

bool ReplicaWriter::carries_anything(const Write& write) const noexcept {
  return !write.log.empty() || !write.snapshot.empty() || write.has_manifest ||
         write.drop_from_revision < dropped_before_revision_;
}

void ReplicaWriter::add_log(Write& write) {
  // In this order, the offset covers the seals.
  const std::uint64_t copied_seals = follower_.copied_seals();
  Stretch stretch = read_stretch(shipped_, run_.ring.head().copied_offset);
  if (stretch.damaged) return start_over("it has fallen a whole log behind");
  write.seals = std::max(write.seals + stretch.seals, stretch.is_all ? copied_seals : 0);
  write.log = std::move(stretch.bytes);
  shipped_ = stretch.end;
  const std::uint64_t step_bytes = settings_.snapshot_bytes / count_steps;
  const std::uint64_t steps = manifest_.logged_bytes / step_bytes;
  manifest_.logged_bytes += write.log.size();
  manifest_is_due_ = manifest_is_due_ || manifest_.logged_bytes / step_bytes != steps;
}

void ReplicaWriter::add_snapshot(Write& write) {
  const bool is_due = needs_base_ || manifest_.logged_bytes >= std::max(settings_.snapshot_bytes,
                                                                        manifest_.snapshot.bytes);
  if (is_due && !snapshot_ && !job_) {
    job_.emplace(services_, [this] {
      job_result_ = read_snapshot(path_, run_.state.run_id, settings_.kept_events);
    });
  }
  if (job_ && job_->done()) {
    sdk::ErrorSlot error;
    const ackline_status status = sdk::guard(&error, [this] { job_->check(); });
    job_.reset();
    if (needs_base_) error.check(status);  // Then the lease runs out, and a standby can take over.
    if (status != ACKLINE_OK) {
      manifest_.logged_bytes = 0;
      return services_.host().log(ACKLINE_LOG_ERROR,
                                  "cannot make a snapshot, so the replica grows: ", error.message);
    }
    snapshot_ = std::exchange(job_result_, {});
    upload_ = {revision_ + 1, 0, 0, snapshot_->floor_sequence, snapshot_->has_dropped_chains};
  }
  if (!snapshot_) return;
  if (!snapshot_->parts.empty()) {
    write.snapshot = std::move(snapshot_->parts.front());
    snapshot_->parts.pop_front();
  } else if (snapshot_->position.offset < shipped_.offset) {
    // It takes in what was sent since SQLite was read, so that it ends just where an entry does.
    Stretch stretch = read_stretch(snapshot_->position, shipped_.offset);
    if (stretch.damaged) return snapshot_.reset();
    write.snapshot = std::move(stretch.bytes);
    snapshot_->position = stretch.end;
  }
  upload_.bytes += write.snapshot.size();
  if (snapshot_->parts.empty() && (needs_base_ || snapshot_->position.offset == shipped_.offset))
    end_snapshot();
}

// A standby that is a little behind still needs the log from before it, so that goes next time.
void ReplicaWriter::end_snapshot() {
  manifest_.kept_from_revision =
      needs_base_ ? upload_.first_revision : manifest_.snapshot.last_revision + 1;
  if (std::exchange(needs_base_, false)) {
    manifest_.base = random_id();
    shipped_ = snapshot_->position;
  }
  upload_.last_revision = revision_ + 1;
  manifest_.snapshot = upload_;
  manifest_.logged_bytes = 0;
  manifest_is_due_ = true;
  snapshot_.reset();
}

void ReplicaWriter::send() {
  const std::int64_t sent_ns = services_.worker_now().monotonic_ns;
  if (pending_->first_sent_ns == 0) pending_->first_sent_ns = sent_ns;
  const std::string manifest = pending_->has_manifest ? manifest_.encode() : "";
  const ackline_replica_write write{sizeof write,
                                    head_epoch_,
                                    revision_,
                                    epoch_,
                                    sdk::str(manifest),
                                    sdk::str(pending_->log),
                                    sdk::str(pending_->snapshot),
                                    pending_->drop_from_revision,
                                    dropped_before_revision_};
  link_.write(write) ? note_landed(sent_ns) : settle_conflict();
}

void ReplicaWriter::note_landed(std::int64_t sent_ns) {
  head_epoch_ = epoch_;
  ++revision_;
  renewed_ns_ = sent_ns;
  leased_until_ns_ = sent_ns + trusted_ns(settings_);
  if (!needs_base_) replicated_offset_ = shipped_.offset;
  const bool is_news = replicated_seals_.exchange(pending_->seals) != pending_->seals;
  if (has_base_.exchange(!needs_base_) == needs_base_ || is_news) services_.wake();
  pending_.reset();
}

void ReplicaWriter::settle_conflict() {
  const ReplicaHead head = link_.read_head();
  const bool is_ours = head.epoch == epoch_ && head.manifest.claim == manifest_.claim;
  // An earlier try, whose answer was lost.
  if (is_ours && head.revision == revision_ + 1) return note_landed(pending_->first_sent_ns);
  if (is_ours || head.epoch == 0 ||
      (head.epoch < epoch_ && head.manifest.deployment == manifest_.deployment)) {
    pending_.reset();
    head_epoch_ = head.epoch;
    revision_ = head.revision;
    // Its snapshot may be one of the writes that are lost.
    manifest_.base = dropped_before_revision_ = manifest_.kept_from_revision = 0;
    manifest_.snapshot = {};
    manifest_is_due_ = true;
    worker_.call();
    return start_over("it has lost writes that it had taken");
  }
  const std::scoped_lock lock(mutex_);
  successor_ = sdk::cat(head.manifest.holder, " holds the lease, in epoch ", head.epoch);
  replaced_ = true;
  services_.wake();
}

void ReplicaWriter::start_over(std::string_view why) {
  services_.host().log(ACKLINE_LOG_WARN, "orders wait while the replica is filled again, as ", why);
  needs_base_ = true;
  has_base_ = false;
  job_.reset();
  snapshot_.reset();
}

ReplicaMark ReplicaWriter::finish() {
  worker_.stop();
  ReplicaMark mark{name_, manifest_.deployment, epoch_};
  sdk::ErrorSlot error;
  const ackline_status status = sdk::guard(&error, [this, &mark] {
    // Unless a snapshot is owed, a standby must not be asked in while any of the log is unsent.
    for (bool is_sent = false; !replaced_ && (pending_ || !is_sent); send()) {
      if (pending_) continue;
      pending_ = next_write(true);
      is_sent = manifest_.released = pending_->log.empty();
      pending_->has_manifest = true;
    }
    if (replaced_ || needs_base_ || shipped_.offset < run_.ring.head().sealed_offset) return;
    mark.base = manifest_.base;
    mark.revision = revision_;
  });
  if (status != ACKLINE_OK) {
    services_.host().log(ACKLINE_LOG_ERROR,
                         "stopping with the lease held, and perhaps with changes that the replica "
                         "lacks: ",
                         error.message);
  }
  return mark;
}

}  // namespace ackline::runtime
