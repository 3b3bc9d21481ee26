// Keeps one feed subscribed: it retries a transient failure, latches on any other, and tracks
// health.
#pragma once

#include <deque>
#include <span>

#include "feeds/latch.hpp"
#include "services.hpp"
#include "support/loader.hpp"

namespace ackline::runtime {

class SupervisedFeed {
 public:
  enum class State : std::uint8_t { waiting, starting, running, latched };

  struct Failure {
    enum class Kind : std::uint8_t { transient, gap, latch };
    Kind kind;
    std::string message;
  };

  SupervisedFeed(Services& services, const FeedSettings& settings, FeedInstance instance);

  // Starts or stops it as its state needs. Returns whether it has just begun to run.
  bool advance(std::int64_t now_ns);
  // Null if it has nothing now.
  const ackline_batch* poll(std::int64_t now_ns);
  void check_health(std::int64_t now_ns);
  std::optional<Failure> take_failure() { return std::exchange(failure_, std::nullopt); }
  // Stops it for a reason found further on, as if its own poll had failed.
  void halt(ackline_status code, const std::string& message, std::int64_t now_ns);

  // On a standby: see feed.h. It does nothing if the last call has not ended, or had that token.
  void prepare(const std::string& token);
  // Before it starts: where from, and whether at all.
  void resume_from(std::string token);
  void restore_latch(Latch latch);
  // Stops it, if it runs, and starts it again from the token.
  void restart_from(std::string token);

  // See the functions of these names in feed.h. Each is empty if the feed cannot tell.
  [[nodiscard]] bool has_bus_offsets() const noexcept { return optional_.bus_offsets != nullptr; }
  [[nodiscard]] std::vector<std::int64_t> bus_offsets() const;
  [[nodiscard]] std::string token_at(std::span<const std::int64_t> offsets) const;

  void request_barrier(std::uint64_t barrier, std::int64_t now_ns);
  [[nodiscard]] std::uint64_t barrier_passed() const noexcept { return barrier_passed_; }

  [[nodiscard]] const Module& module() const noexcept { return instance_.module; }
  [[nodiscard]] const std::string& name() const noexcept { return instance_.module.name; }
  [[nodiscard]] State state() const noexcept { return state_; }
  [[nodiscard]] bool running() const noexcept { return state_ == State::running; }
  [[nodiscard]] bool healthy() const noexcept { return running() && health_.healthy != 0; }
  // Empty unless it is unhealthy for these alone.
  [[nodiscard]] const std::vector<std::int32_t>& troubled_partitions() const noexcept {
    return troubled_partitions_;
  }
  [[nodiscard]] std::int64_t unhealthy_for_ns(std::int64_t now_ns) const noexcept {
    return unhealthy_since_ns_ ? now_ns - *unhealthy_since_ns_ : 0;
  }
  [[nodiscard]] bool has_flag(std::uint32_t flag) const noexcept {
    return (instance_.api->flags & flag) != 0;
  }
  [[nodiscard]] std::size_t failed_starts() const noexcept { return failed_starts_; }
  [[nodiscard]] const ackline_feed_health& health() const noexcept { return health_; }
  [[nodiscard]] const std::string& detail() const noexcept { return detail_; }
  [[nodiscard]] const std::optional<Latch>& latch() const noexcept { return latch_; }
  [[nodiscard]] const ackline_feed_schema& schema() const noexcept { return schema_; }
  [[nodiscard]] const std::string& schema_sha256() const noexcept { return schema_sha256_; }
  // Whether the current subscription began from a token.
  [[nodiscard]] bool resumed() const noexcept { return !token_.empty(); }
  [[nodiscard]] std::string token() const;

  // Times what the feed shows, whether or not it is delivered.
  void record_arrival(const ackline_batch& batch, std::int64_t arrival_unix_ns);
  void record_outcome(std::size_t delivered, std::size_t duplicates);
  void record_state() const;
  void record_retired() const;
  [[nodiscard]] std::uint64_t delivered() const noexcept { return delivered_; }
  [[nodiscard]] std::uint64_t duplicates() const noexcept { return duplicates_; }

 private:
  struct Barrier {
    std::uint64_t number;
    std::int64_t requested_ns;
  };
  struct Metrics {
    Metrics(const sdk::Host& host, std::string_view feed);
    sdk::Metric delivery_ms, negative_deliveries, delivered, duplicates, healthy, latched,
        lag_records, silence_seconds;
  };

  void fail(ackline_status code, const std::string& message, std::int64_t now_ns);
  void stop_on_worker(std::string failed_records);
  [[nodiscard]] std::vector<std::int64_t> offsets_of(std::string_view token) const;
  void pass_drained_barriers();

  Services& services_;
  const FeedSettings& settings_;
  FeedInstance instance_;
  ackline_feed_api optional_;  // With null for what an older plugin lacks.
  ackline_feed_schema schema_;
  std::string schema_sha256_;
  Metrics metrics_;

  State state_ = State::waiting;
  std::string token_;
  std::string prepared_token_;
  std::optional<Failure> failure_;
  std::optional<Latch> latch_;
  std::string detail_ = "it has not connected yet";
  ackline_batch batch_{};
  ackline_feed_health health_{};
  std::vector<std::int32_t> troubled_partitions_;
  std::vector<std::int64_t> stopped_offsets_;  // Of token_, as no call may overlap a start or stop.
  std::size_t failed_starts_ = 0;
  std::int64_t failures_ = 0;  // Since it was last healthy for a while.
  std::int64_t retry_at_ns_ = INT64_MIN;
  std::int64_t started_unix_ns_ = 0;
  std::int64_t healthy_since_ns_ = 0;
  std::optional<std::int64_t> unhealthy_since_ns_;
  std::int64_t received_ns_ = 0;  // The source's last message, as of the last health check.
  std::int64_t drained_ns_ = 0;   // Its last one before a poll that found nothing.
  std::deque<Barrier> barriers_;
  std::uint64_t barrier_passed_ = 0;
  std::uint64_t delivered_ = 0;
  std::uint64_t duplicates_ = 0;
  std::optional<Job> job_;  // Last, so that it ends before what it uses is destroyed.
};

// Empty if the feed has no schema.
std::string schema_sha256_of(const FeedInstance& feed);

}  // namespace ackline::runtime
