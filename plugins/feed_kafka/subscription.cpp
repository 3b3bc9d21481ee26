// Moves each partition between detached and reading.
#include "feed_kafka/subscription.hpp"

#include <ackline/sdk/clock.hpp>

namespace ackline::bus {
namespace {

// After a full queue has drained, librdkafka fetches again only at its next tick, a second apart.
constexpr std::int64_t longest_fetch_pause_ns = 1'500'000'000;

// True once in each retry interval.
bool take_turn(std::int64_t& due_ns, std::int64_t now_ns) {
  if (now_ns < due_ns) return false;
  due_ns = now_ns + Subscription::retry_interval_ns;
  return true;
}

}  // namespace

Subscription::Subscription(Bus& bus, std::span<const std::int32_t> leaders, Timing timing,
                           std::int64_t now_ns)
    : bus_(bus), timing_(timing) {
  for (const std::int32_t leader : leaders) {
    const auto number = static_cast<std::int32_t>(partitions_.size());
    partitions_.push_back({.number = number, .leader = leader, .answered_ns = now_ns});
  }
}

std::int64_t Subscription::silence_ns(const Partition& partition, std::int64_t now_ns) {
  return std::max<std::int64_t>(
      0, now_ns - std::max(partition.answered_ns, partition.backpressure_ns));
}

void Subscription::note_leader(Partition& partition, std::int32_t leader, std::int64_t now_ns) {
  if (leader < 0 || std::exchange(partition.leader, leader) == leader) return;
  partition.settles_ns = now_ns + settle_ns;
  partition.short_answers = 0;
}

void Subscription::note_sample(const Sample& sample) {
  if (sample.backlog) backlog_ns_ = sample.taken_ns;
  sampled_partitions_ = sample.partitions.size();
  for (std::size_t i = 0; i < std::min(partitions_.size(), sampled_partitions_); ++i) {
    if (partitions_[i].state != State::reading) continue;
    note_stats(partitions_[i], sample.partitions[i], sample.taken_ns);
  }
}

void Subscription::note_stats(Partition& partition, const PartitionStats& stats,
                              std::int64_t now_ns) {
  note_leader(partition, stats.leader, now_ns);
  if (stats.answered_ns == 0) return;
  // A slow host stops the fetching, and that is no fault of the broker's.
  if (stats.idle && backlog_ns_ && now_ns - *backlog_ns_ < longest_fetch_pause_ns) {
    partition.backpressure_ns = now_ns;
  }
  if (stats.answered_ns <= partition.answered_ns) return;
  const Position& now_at = position(partition);
  if (is_interruption(stats.answered_ns - partition.answered_ns))
    partition.trusted.note_interruption(now_at);
  partition.answered_ns = stats.answered_ns;
  partition.extent = stats.extent;
  bus_.note_extent(partition.number, stats.extent);
  // A producer that dies in mid-message leaves it incomplete, and on a quiet partition that would
  // hold every swap and resync for ever.
  if (!barriers_.is_held_by_open_message(now_at)) {
    partition.orphaned_samples = 0;
  } else if (now_at.emit >= stats.extent.edge) {
    ++partition.orphaned_samples;
  }
}

void Subscription::note_partition_count(std::size_t count) {
  missing_answers_ = count < partitions_.size() ? missing_answers_ + 1 : 0;
  if (count <= partitions_.size() && missing_answers_ < confirmations) return;
  if (count == 0) sdk::fail(ACKLINE_NOT_FOUND, "the topic no longer exists");
  sdk::fail(ACKLINE_UNAVAILABLE, "the topic now has ", count, " partitions, not ",
            partitions_.size());
}

void Subscription::note_responses(const Responses& responses, std::int64_t now_ns) {
  if (responses.refusal) throw sdk::Error(*responses.refusal);
  if (responses.partition_count) note_partition_count(*responses.partition_count);
  for (const auto& [sequence, number, found] : responses.rereads) {
    Partition& partition = at(number);
    if (partition.state == State::reading &&
        !partition.trusted.note_reread(sequence, found, now_ns)) {
      detach(number, "it may have been recreated or truncated");
    }
  }
  std::string gaps;
  for (const Responses::Offsets& answer : responses.offsets) {
    Partition& partition = at(answer.partition);
    note_leader(partition, answer.leader, now_ns);
    if (partition.state == State::detached) {
      if (!answer.oldest || answer.sequence < partition.detached_sequence) continue;
      note_extent(partition, {std::min(*answer.oldest, answer.edge), answer.edge}, gaps, now_ns);
    } else if (!partition.settles_ns && answer.sequence >= partition.settled_sequence) {
      barriers_.note_end(static_cast<std::size_t>(answer.partition), answer.sequence, answer.edge);
      partition.extent.edge = std::max(partition.extent.edge, answer.edge);
    }
  }
  // A recreated topic is one gap, so those that have nearly been confirmed go with the first.
  if (std::ranges::any_of(partitions_, [](const Partition& each) {
        return each.short_log && each.short_answers >= confirmations;
      })) {
    for (Partition& partition : partitions_) {
      if (!partition.short_log || partition.short_answers < confirmations / 2) continue;
      attach(partition, *partition.short_log, gaps, now_ns);
    }
  }
  if (!gaps.empty()) throw sdk::Error(ACKLINE_OUT_OF_RANGE, gaps);
}

// A leader that is new, or does not yet know that it was replaced, can give too low an end offset.
void Subscription::note_extent(Partition& partition, Extent extent, std::string& gaps,
                               std::int64_t now_ns) {
  const std::int64_t emit = position(partition).emit;
  if (extent.edge >= emit) return attach(partition, extent, gaps, now_ns);
  partition.short_log = extent;
  ++partition.short_answers;
  partition.in_doubt_since_ns = now_ns;
  partition.cause =
      sdk::cat("its leader says that it ends at offset ", extent.edge, ", not ", emit);
  partition.settles_ns = now_ns + settle_ns;
}

void Subscription::attach(Partition& partition, Extent extent, std::string& gaps,
                          std::int64_t now_ns) {
  if (const std::optional<std::string> gap = bus_.attach(partition.number, extent)) {
    gaps += sdk::cat(gaps.empty() ? "" : "; ", *gap);
  }
  partition.state = State::starting;
  partition.short_log.reset();
  partition.in_doubt_since_ns.reset();
  partition.short_answers = 0;
  partition.extent = extent;
  partition.next = bus_.start_offset(partition.number);
  partition.stuck_since_ns.reset();
  partition.trusted = {position(partition).last, now_ns};
}

void Subscription::detach(std::int32_t number, std::string cause) {
  Partition& partition = at(number);
  if (partition.state != State::reading) return;
  if (const auto mark = mark_to_verify(partition)) bus_.verify_by(number, *mark);
  partition.trusted = {};
  partition.state = State::stopping;
  partition.cause = std::move(cause);
}

Requests Subscription::review(std::int64_t now_ns) {
  if (sampled_partitions_ > partitions_.size()) note_partition_count(sampled_partitions_);
  Requests requests;
  requests.sequence = ++sequence_;
  bool silent = false;
  for (Partition& partition : partitions_) {
    if (partition.state == State::starting) {
      requests.starts[partition.number] = partition.next;
      partition.state = State::reading;
    }
    if (partition.state == State::reading) {
      review_reading(partition, requests, now_ns);
    } else {
      review_detached(partition, requests, now_ns);
    }
    if (!is_interruption(silence_ns(partition, now_ns))) continue;
    silent = true;
    partition.settles_ns = now_ns + settle_ns;
  }
  // A hung leader never says that it has been replaced.
  requests.leaders = silent && take_turn(leaders_due_ns_, now_ns);
  if (!silent) missing_answers_ = 0;
  return requests;
}

void Subscription::review_detached(Partition& partition, Requests& requests, std::int64_t now_ns) {
  if (partition.state == State::stopping) {
    requests.stops.insert(partition.number);
    partition.state = State::detached;
    partition.detached_sequence = sequence_;
    partition.in_doubt_since_ns = now_ns;
  }
  if (now_ns - partition.in_doubt_since_ns.value_or(now_ns) > longest_doubt_ns) {
    sdk::fail(ACKLINE_UNAVAILABLE, "no leader gives the offsets of partition ", partition.number,
              ", which is not being read: ", partition.cause);
  }
  if (take_turn(partition.offsets_due_ns, now_ns)) requests.extents.insert(partition.number);
}

void Subscription::review_reading(Partition& partition, Requests& requests, std::int64_t now_ns) {
  const Position& now_at = position(partition);
  TrustedOffset& trusted = partition.trusted;
  if (partition.orphaned_samples >= orphan_samples && barriers_.is_held_by_open_message(now_at)) {
    bus_.give_up_oldest_message(partition.number);
  }

  if (is_interruption(now_ns - partition.answered_ns)) {
    trusted.note_interruption(now_at);
  } else if (trusted.is_due(now_at, now_ns)) {
    if (trusted.mark()->offset < partition.extent.oldest) {
      trusted = {now_at.last, now_ns};  // Retention has deleted it.
    } else if (take_turn(partition.record_due_ns, now_ns)) {
      requests.records[partition.number] = trusted.mark()->offset;
      trusted.note_requested(now_at, sequence_);
    }
  }

  if (partition.settles_ns && now_ns >= *partition.settles_ns) {
    partition.settles_ns.reset();
    partition.settled_sequence = sequence_;
  }
  if (!partition.settles_ns && barriers_.lacks_end(static_cast<std::size_t>(partition.number)) &&
      take_turn(partition.offsets_due_ns, now_ns)) {
    requests.ends.insert(partition.number);
  }
}

bool Subscription::accept(const Record& record) {
  Partition& partition = at(record.partition);
  if (partition.state != State::reading) return false;
  partition.next = record.offset + 1;
  partition.stuck_since_ns.reset();
  const bool has_batch = bus_.accept(record);
  partition.trusted.note_read(position(partition));
  return has_batch;
}

void Subscription::reach(std::int32_t number, std::int64_t offset) {
  Partition& partition = at(number);
  if (partition.state != State::reading) return;
  partition.next = offset;
  partition.stuck_since_ns.reset();
  bus_.reach(number, offset);
}

// A partition's stuck timer starts only here, so a slow host is not mistaken for a stuck partition.
void Subscription::note_drained(std::int64_t now_ns) {
  drained_ns_ = now_ns;
  for (Partition& partition : partitions_) {
    if (partition.next >= partition.extent.edge) {
      partition.stuck_since_ns.reset();
    } else if (!partition.stuck_since_ns) {
      partition.stuck_since_ns = now_ns;
    }
  }
}

void Subscription::add_barrier(std::uint64_t number) {
  barriers_.add(number, sequence_ + 1, bus_.token());
  for (Partition& partition : partitions_) {
    if (partition.state != State::detached) partition.offsets_due_ns = 0;
  }
}

std::string Subscription::trouble_of(const Partition& partition, std::int64_t now_ns) const {
  if (partition.state == State::stopping || partition.state == State::detached) {
    return sdk::cat("partition ", partition.number, " is not being read: ", partition.cause);
  }
  if (const std::int64_t silent_ns = silence_ns(partition, now_ns);
      silent_ns > timing_.stale_after_ns + timing_.fetch_wait_ns) {
    return sdk::cat("no answer for partition ", partition.number, " from broker ", partition.leader,
                    " for ", silent_ns / sdk::millisecond_ns, " ms");
  }
  if (partition.stuck_since_ns &&
      drained_ns_ - *partition.stuck_since_ns > timing_.stale_after_ns) {
    return sdk::cat("partition ", partition.number, " is stuck at offset ",
                    position(partition).emit, ", with later records on the broker");
  }
  return {};
}

Subscription::Health Subscription::health(std::int64_t now_ns) {
  Health health;
  for (const Partition& partition : partitions_) {
    const Position& now_at = position(partition);
    health.silence_ns = std::max(health.silence_ns, silence_ns(partition, now_ns));
    health.lag_records += std::max<std::int64_t>(0, partition.extent.edge - now_at.emit);
    if (partition.state == State::reading && !partition.trusted.unverified()) {
      barriers_.note_position(now_at);
    }
    std::string trouble = trouble_of(partition, now_ns);
    if (trouble.empty()) continue;
    if (health.troubled.empty()) health.trouble = std::move(trouble);
    health.troubled.push_back(partition.number);
  }
  if (health.troubled.size() > 1) {
    health.trouble += sdk::cat("; ", health.troubled.size(), " of ", partitions_.size(),
                               " partitions are in trouble");
  }
  if (health.troubled.size() == partitions_.size()) health.troubled.clear();
  health.barrier_passed = barriers_.passed();
  return health;
}

// After a gap the position may be one to which the trusted offset no longer applies.
std::optional<Position::Mark> Subscription::mark_to_verify(const Partition& partition) const {
  if (!partition.trusted.unverified() || !position(partition).last) return std::nullopt;
  return partition.trusted.mark();
}

Token Subscription::token() const {
  Token token = bus_.token();
  for (const Partition& partition : partitions_) {
    if (const auto mark = mark_to_verify(partition)) {
      token.positions[static_cast<std::size_t>(partition.number)].last = mark;
    }
  }
  return token;
}

void Subscription::end() {
  for (const Partition& partition : partitions_) {
    if (const auto mark = mark_to_verify(partition)) bus_.verify_by(partition.number, *mark);
  }
}

}  // namespace ackline::bus
