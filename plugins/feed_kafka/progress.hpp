// Compares how far the feed has read with where the brokers say each partition ends. Pure logic.
#pragma once

#include <deque>

#include "feed_kafka/bus.hpp"

namespace ackline::bus {

class Progress {
 public:
  Progress() = default;
  // Where each partition's reading starts.
  explicit Progress(std::span<const std::int64_t> offsets) {
    for (const std::int64_t offset : offsets) partitions_.push_back({offset, offset, std::nullopt});
  }

  [[nodiscard]] std::size_t partition_count() const noexcept { return partitions_.size(); }

  void note_read(std::int32_t partition, std::int64_t next_offset) {
    Partition& read = partitions_.at(static_cast<std::size_t>(partition));
    read.next = next_offset;
    read.starved_since_ns.reset();
  }

  // Time runs against a partition only when the host has taken all there was, so a slow host is
  // not mistaken for a stuck partition.
  void note_drained(std::int64_t now_ns) {
    drained_ns_ = now_ns;
    for (Partition& partition : partitions_) {
      if (partition.next >= partition.edge) continue;
      partition.starved_since_ns = partition.starved_since_ns.value_or(now_ns);
    }
  }

  // extents has one for each partition.
  void note_survey(std::span<const Extent> extents, std::uint64_t ticket) {
    for (std::size_t i = 0; i < partitions_.size(); ++i) partitions_[i].edge = extents[i].edge;
    for (Barrier& barrier : barriers_) {
      if (barrier.ends.empty() && barrier.ticket <= ticket) {
        barrier.ends.assign(extents.begin(), extents.end());
      }
    }
  }

  // One that has had unread records, and been given none, for longer than patience_ns.
  [[nodiscard]] std::optional<std::int32_t> stuck_partition(std::int64_t patience_ns) const {
    for (std::size_t i = 0; i < partitions_.size(); ++i) {
      const std::optional<std::int64_t> since_ns = partitions_[i].starved_since_ns;
      if (since_ns && drained_ns_ - *since_ns > patience_ns) return static_cast<std::int32_t>(i);
    }
    return std::nullopt;
  }

  [[nodiscard]] std::int64_t lag_records(const Bus& bus) const {
    std::int64_t lag = 0;
    for (std::size_t i = 0; i < partitions_.size(); ++i) {
      const std::int64_t emit = bus.position(static_cast<std::int32_t>(i)).emit;
      lag += std::max<std::int64_t>(0, partitions_[i].edge - emit);
    }
    return lag;
  }

  // It ends where the first survey with that ticket, or a later one, says.
  void add_barrier(std::uint64_t number, std::uint64_t ticket) {
    if (barriers_.size() == max_barriers) barriers_.pop_back();  // The new one covers it.
    barriers_.push_back({number, ticket, {}, 0});
  }

  // A message whose first chunk precedes a barrier holds it until the message is complete: a feed
  // that starts at the barrier cannot read that message.
  std::uint64_t barrier_passed(const Bus& bus) {
    for (; !barriers_.empty() && !barriers_.front().ends.empty(); barriers_.pop_front()) {
      std::int32_t partition = 0;
      for (const Extent& end : barriers_.front().ends) {
        if (bus.position(partition++).fetch() < end.edge) return passed_;
      }
      passed_ = std::max(passed_, barriers_.front().number);
    }
    return passed_;
  }

  // A producer that dies in mid-message leaves it incomplete, and on a quiet partition that would
  // hold every swap and resync for ever. Call this before each note_survey: it counts the brokers'
  // answers, not time, so that an outage cannot trip it.
  [[nodiscard]] std::optional<std::int32_t> partition_with_orphan(const Bus& bus) {
    if (barriers_.empty()) return std::nullopt;
    Barrier& barrier = barriers_.front();
    for (std::size_t i = 0; i < barrier.ends.size(); ++i) {
      const Position& at = bus.position(static_cast<std::int32_t>(i));
      if (at.open.empty() || at.fetch() >= barrier.ends[i].edge || at.emit < partitions_[i].edge)
        continue;
      return ++barrier.surveys_held < orphan_surveys ? std::nullopt : std::optional(at.partition);
    }
    return std::nullopt;
  }

  static constexpr int orphan_surveys = 120;  // Half a minute.

 private:
  static constexpr std::size_t max_barriers = 1024;

  struct Partition {
    std::int64_t next, edge;
    std::optional<std::int64_t> starved_since_ns;
  };
  struct Barrier {
    std::uint64_t number, ticket;
    std::vector<Extent> ends;
    int surveys_held;
  };

  std::vector<Partition> partitions_;
  std::int64_t drained_ns_ = 0;
  std::deque<Barrier> barriers_;
  std::uint64_t passed_ = 0;
};

}  // namespace ackline::bus
