// What the exchange has published, the two transports that carry it, and what goes wrong with them.
#pragma once

#include <deque>
#include <set>

#include "scripted_feed.hpp"
#include "simulator/orders.hpp"
#include "timeline.hpp"

namespace ackline::simulation {

inline constexpr std::size_t partition_count = 2;

// The result borrows from the execution.
ackline_execution flat_view(const sim::Execution& execution);

class Bus final : public FeedSource {
 public:
  explicit Bus(Timeline& timeline) : timeline_(timeline) {}

  std::unique_ptr<ScriptedFeed> make_feed(Transport transport, const sdk::Host& host) override;
  void wake_feeds() const;

  // The events reach both transports shortly, in order.
  void publish(sim::Events events);
  [[nodiscard]] bool is_idle() const { return published_ns_ < timeline_.now_ns(); }

  // Streams end, and no new one can be had for that long.
  void cut(Transport transport, std::int64_t for_ns);
  void black_hole(Transport transport, std::int64_t for_ns);
  // Nothing comes, yet the transport seems healthy.
  void stall(Transport transport, std::int64_t for_ns);
  // One of Kafka's partitions has no leader, and the feed says so.
  void lose_leader(std::int64_t for_ns);
  // The exchange matches on, and publishes nothing for that long. No barrier can tell.
  void hold(std::int64_t for_ns);
  // Retention takes a lane's records. Kafka says so to a reader that is behind; the drop copy
  // clamps a token in silence.
  void trim(Transport transport);
  // Kafka cannot read a partition's next record until it is repaired, after that long.
  void poison(std::int64_t for_ns);
  // Kafka has a partition's latest few events again.
  void redeliver();

  // An event is named by its transact time, which no other has.
  [[nodiscard]] bool was_redelivered(std::int64_t transact_ns) const {
    return redelivered_.contains(transact_ns);
  }
  // A clamp skipped it or a stall held it past a foreign feed's drain, so no runtime could know of
  // its loss.
  [[nodiscard]] bool was_hidden(std::int64_t transact_ns) const {
    return hidden_.contains(transact_ns);
  }
  // Whether its feed has had cause to stop, now or within the time that it takes to start again.
  [[nodiscard]] bool has_just_failed(Transport transport) const;
  [[nodiscard]] int out_of_range_count() const { return out_of_range_count_; }

  std::function<void(const ackline_execution&)> on_show = [](const ackline_execution&) {};

  // For the test of the checks themselves: both transports skip every event with a fill.
  bool loses_fills = false;

 private:
  class Feed;

  // An ordered log: a partition, or the whole drop copy.
  struct Lane {
    std::vector<const sim::Event*> events{};
    std::size_t oldest = 0;
    std::size_t poisoned = 0;
    std::int64_t poisoned_until_ns = 0;
    std::int64_t stalled_until_ns = 0;
    std::int64_t leaderless_until_ns = 0;
  };
  struct Link {
    std::vector<Lane> lanes;
    std::int64_t cut_until_ns = 0;
    std::int64_t silent_until_ns = 0;
    std::int64_t failed_ns = 0;  // When a feed of it was last stopped or unhealthy.
  };

  Link& link(Transport transport) { return transport == Transport::kafka ? kafka_ : dropcopy_; }
  Lane& any_lane(Transport transport);

  Timeline& timeline_;
  std::deque<sim::Event> events_;
  std::int64_t published_ns_ = 0;
  Link kafka_{std::vector<Lane>(partition_count)};
  Link dropcopy_{std::vector<Lane>(1)};
  std::vector<const sdk::Host*> hosts_;
  std::set<std::int64_t> redelivered_;
  std::set<std::int64_t> hidden_;
  // For each place in the drop copy, where that is on Kafka.
  std::vector<std::vector<std::int64_t>> dropcopy_offsets_{
      std::vector<std::int64_t>(partition_count)};
  int out_of_range_count_ = 0;
  int foreign_feeds_ = 0;
};

}  // namespace ackline::simulation
