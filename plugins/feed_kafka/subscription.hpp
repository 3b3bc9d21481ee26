// One stream of the Kafka feed, partition by partition: which are being read, which are in trouble,
// and which requests the brokers must be sent. Pure logic, on the caller's clock.
//
// Fetches show that a partition is alive and where it ends, so a healthy stream asks for no
// offsets. A partition that meets an error is detached, and the others go on. It is attached again
// once its leader has given the log's watermarks. That is the one place where a position is
// checked.
#pragma once

#include "feed_kafka/barriers.hpp"
#include "feed_kafka/broker_requests.hpp"
#include "feed_kafka/trusted_offset.hpp"

namespace ackline::bus {

class Subscription {
 public:
  struct Timing {
    std::int64_t stale_after_ns = 0;
    std::int64_t fetch_wait_ns = 0;  // How long a healthy broker may hold a fetch.
  };

  struct Health {
    std::string trouble;                 // Empty if there is none.
    std::vector<std::int32_t> troubled;  // Empty if none is, or all are.
    std::int64_t silence_ns = 0, lag_records = 0;
    std::uint64_t barrier_passed = 0;
  };

  static constexpr std::int64_t retry_interval_ns = 500'000'000;
  // A silence this long, on top of the fetch's own wait, counts as an interruption.
  static constexpr std::int64_t interruption_ns = 500'000'000;
  // How long a new leader has to learn where its log ends, before a barrier trusts its offset.
  static constexpr std::int64_t settle_ns = 1'000'000'000;
  // How many responses in a row must show a log too short, or gone, before we believe it. A count
  // and not a time, so that an outage confirms nothing.
  static constexpr int confirmations = 10;
  // After a topic is recreated, a handle of librdkafka 2.8 can time out on offsets for ever, so the
  // feed then reconnects. By this time Kafka has replaced a leader that is only hung.
  static constexpr std::int64_t longest_doubt_ns = 15'000'000'000;
  static constexpr int orphan_samples = 120;  // Half a minute of statistics.

  // Borrows bus, which has one position for each leader. Every partition begins detached.
  Subscription(Bus& bus, std::span<const std::int32_t> leaders, Timing timing, std::int64_t now_ns);

  void note_sample(const Sample& sample);
  // These two end the stream by throwing: OutOfRange after a gap, or else a transient error.
  void note_responses(const Responses& responses, std::int64_t now_ns);
  // Call it often, and before reading what has come since the last call.
  Requests review(std::int64_t now_ns);

  // As the bus's, but what comes from a detached partition is dropped: it will be read again.
  bool accept(const Record& record);
  void reach(std::int32_t partition, std::int64_t offset);
  void detach(std::int32_t partition, std::string cause);
  // The host has taken all there was.
  void note_drained(std::int64_t now_ns);

  void add_barrier(std::uint64_t number);
  Health health(std::int64_t now_ns);

  // For a partition that is unverified, it names the last trusted record.
  [[nodiscard]] Token token() const;
  // Makes that the bus's own token.
  void end();

 private:
  enum class State : std::uint8_t { stopping, detached, starting, reading };

  struct Partition {
    std::int32_t number = 0;
    State state = State::detached;
    std::string cause = "its leader has not answered";  // Why it is detached.
    std::uint64_t detached_sequence = 0;
    std::optional<Extent> short_log{};  // The latest answer, if it ends before our position.
    int short_answers = 0;
    std::optional<std::int64_t> in_doubt_since_ns{};  // Its stop, or the last short answer.

    std::int32_t leader = -1;
    std::optional<std::int64_t> settles_ns{};  // Until then its leader's end offsets are ignored.
    std::uint64_t settled_sequence = 0;

    Extent extent{};
    std::int64_t next = 0;  // The offset that reading has reached.
    std::int64_t answered_ns = 0;
    std::int64_t backpressure_ns = 0;  // When a slow host last explained its silence.
    std::optional<std::int64_t> stuck_since_ns{};
    std::int64_t offsets_due_ns = 0, record_due_ns = 0;
    TrustedOffset trusted{};
    int orphaned_samples = 0;
  };

  Partition& at(std::int32_t number) { return partitions_.at(static_cast<std::size_t>(number)); }
  [[nodiscard]] const Position& position(const Partition& partition) const {
    return bus_.position(partition.number);
  }
  [[nodiscard]] bool is_interruption(std::int64_t silence_ns) const {
    return silence_ns > interruption_ns + timing_.fetch_wait_ns;
  }
  static std::int64_t silence_ns(const Partition& partition, std::int64_t now_ns);
  static void note_leader(Partition& partition, std::int32_t leader, std::int64_t now_ns);

  void note_stats(Partition& partition, const PartitionStats& stats, std::int64_t now_ns);
  void note_partition_count(std::size_t count);
  void note_extent(Partition& partition, Extent extent, std::string& gaps, std::int64_t now_ns);
  void attach(Partition& partition, Extent extent, std::string& gaps, std::int64_t now_ns);
  void review_detached(Partition& partition, Requests& requests, std::int64_t now_ns);
  void review_reading(Partition& partition, Requests& requests, std::int64_t now_ns);
  [[nodiscard]] std::optional<Position::Mark> mark_to_verify(const Partition& partition) const;
  [[nodiscard]] std::string trouble_of(const Partition& partition, std::int64_t now_ns) const;

  Bus& bus_;
  Timing timing_;
  std::vector<Partition> partitions_;
  Barriers barriers_;
  std::uint64_t sequence_ = 0;  // Of the latest requests.
  std::size_t sampled_partitions_ = 0;
  int missing_answers_ = 0;
  std::optional<std::int64_t> backlog_ns_;
  std::int64_t drained_ns_ = 0, leaders_due_ns_ = 0;
};

}  // namespace ackline::bus
