// feed_kafka: executions straight from EP3's events topic.
//
// The subscription handles trouble in single partitions. The stream ends, with a transient
// error, only when no broker is left or the topic has gone or grown.
#include <ackline/sdk/clock.hpp>
#include <ackline/sdk/feed_plugin.hpp>
#include <ackline/sdk/records.hpp>

#include "feed_kafka/connection.hpp"
#include "feed_kafka/dedup_rebuild.hpp"
#include "feed_kafka/subscription.hpp"

namespace ackline::kafka {
namespace {

constexpr int max_events_per_poll = 256;
constexpr std::int64_t progress_interval_ns = 100'000'000;
constexpr std::int64_t review_interval_ns = 50'000'000;

std::int64_t ns(std::chrono::nanoseconds duration) { return duration.count(); }

class KafkaFeed {
 public:
  static constexpr std::uint32_t flags = ACKLINE_FEED_HAS_BARRIER | ACKLINE_FEED_RESUMES_EXACTLY;

  KafkaFeed(sdk::Config& config, const sdk::Host& host)
      : KafkaFeed(config, host, bus::Options::read(config)) {}

  void start(std::string_view token_bytes) {
    stop();
    bus::Token token = read_token(token_bytes);

    // A token fixes the start, so partitions whose leaders do not answer can join later.
    using Need = Connection::Need;
    Connection::Pointer connection = Connection::open(
        settings_, host_, token_bytes.empty() ? Need::every_partition : Need::some_partition);
    const Connection::Watermarks& watermarks = connection->watermarks();
    // By number, because a start "at the end" can miss what is published meanwhile.
    for (const bus::Extent& extent : watermarks.extents) {
      const auto partition = static_cast<std::int32_t>(token.positions.size());
      token.positions.push_back({partition, extent.edge, extent.edge});
    }
    has_position_ ? bus_.resume(token) : bus_.move_on_to(token);
    stream_ = {};
    has_position_ = true;
    connection_ = std::move(connection);
    // The first poll reports a failure from here on.
    sdk::guard(nullptr, [&] { keeping_failure([&] { subscribe(watermarks); }); });
    host_.wake();
  }

  // Rebuilding the dedup windows is most of a start.
  void prepare(std::string_view token_bytes) {
    if (has_position_) return;
    bus_.move_on_to(read_token(token_bytes));
    rebuild_.keep_up(bus_);
  }

  void stop() {
    end_subscription();
    connection_.reset();
  }

  ackline_batch poll(std::int64_t now_ns) {
    if (!connection_) sdk::fail(ACKLINE_FAILED_PRECONDITION, "the Kafka feed is not started");
    if (stream_.failure) throw sdk::Error(*stream_.failure);
    const ackline_batch batch = keeping_failure([&] { return next_batch(now_ns); });
    if (batch.present != 0) {
      stream_.delivered_ns = now_ns;
      stream_.advanced = false;
    }
    return batch;
  }

  std::string token() {
    if (!has_position_) return "";
    return bus::encode(subscription_ ? subscription_->token() : bus_.token());
  }

  std::vector<std::int64_t> bus_offsets(std::string_view token) const {
    return bus::emit_offsets(token, bus::hash_topic(settings_.topic));
  }

  std::string token_at(std::span<const std::int64_t> offsets) const {
    return bus::encode(bus::token_at(offsets, bus::hash_topic(settings_.topic)));
  }

  ackline_feed_health health(std::int64_t now_ns) {
    if (subscription_) {
      take_sample();
      health_ = subscription_->health(now_ns);
      stream_.barrier_passed = health_.barrier_passed;
    } else {
      health_.trouble = connection_ && stream_.failure ? stream_.failure->what() : "not started";
      health_.troubled.clear();
      health_.silence_ns = 0;
      health_.lag_records = -1;
    }
    auto health = sdk::sized<ackline_feed_health>();
    health.healthy = health_.trouble.empty();
    health.silence_ns = health_.silence_ns;
    health.lag_records = health_.lag_records;
    health.barrier_passed = connection_ ? stream_.barrier_passed : 0;
    health.detail = sdk::str(health_.trouble);
    health.troubled_partitions = health_.troubled.data();
    health.troubled_partition_count = health_.troubled.size();
    return health;
  }

  void request_barrier(std::uint64_t barrier) {
    if (!subscription_) return;
    subscription_->add_barrier(barrier);
    stream_.review_due_ns = 0;
    host_.wake();
  }

  ackline_feed_schema schema() { return synthesizer_.schema(); }
  std::string failed_records() { return bus_.failed_records(); }

 private:
  // What lasts from one start to the next.
  struct Stream {
    std::optional<sdk::Error> failure;
    std::optional<std::int64_t> delivered_ns;
    bool advanced = false;  // Over records that delivered nothing, since the last batch.
    std::int64_t review_due_ns = 0;
    std::uint64_t barrier_passed = 0;
  };

  KafkaFeed(sdk::Config& config, const sdk::Host& host, const bus::Options& options)
      : host_(host),
        synthesizer_(ep3::Schema::load(config)),
        settings_(Settings::read(config, options.max_message_bytes)),
        bus_(options, synthesizer_, host) {
    Handle::check(settings_);
  }

  [[nodiscard]] bus::Token read_token(std::string_view bytes) const {
    bus::Token token = bytes.empty() ? bus::Token{} : bus::decode_token(bytes);
    const std::uint32_t topic_hash = bus::hash_topic(settings_.topic);
    if (token.topic_hash != 0 && token.topic_hash != topic_hash) {
      sdk::fail(ACKLINE_FAILED_PRECONDITION, "the resume token is for another topic than ",
                settings_.topic);
    }
    token.topic_hash = topic_hash;
    return token;
  }

  // Whatever the step throws ends the stream.
  template <class Step>
  std::invoke_result_t<Step> keeping_failure(const Step& step) {
    try {
      return step();
    } catch (const sdk::Error& error) {
      stream_.failure = error;
      end_subscription();
      throw;
    } catch (const std::exception& error) {
      stream_.failure.emplace(ACKLINE_INTERNAL, error.what());
      end_subscription();
      throw;
    }
  }

  void subscribe(const Connection::Watermarks& watermarks) {
    if (const auto gap = bus_.fit_to(watermarks.leaders.size())) {
      throw sdk::Error(ACKLINE_OUT_OF_RANGE, *gap);
    }
    rebuild_.finish(bus_, watermarks.responses.offsets);
    const std::int64_t now_ns = sdk::monotonic_ns();
    const bus::Subscription::Timing timing{ns(settings_.stale_after), ns(settings_.fetch_wait)};
    subscription_.emplace(bus_, watermarks.leaders, timing, now_ns);
    subscription_->note_responses(watermarks.responses, now_ns);
    review(now_ns);
  }

  void end_subscription() {
    if (subscription_) subscription_->end();
    subscription_.reset();
  }

  void take_sample() {
    if (const auto sample = connection_->take_sample()) subscription_->note_sample(*sample);
  }

  void review(std::int64_t now_ns) {
    stream_.review_due_ns = now_ns + review_interval_ns;
    connection_->send(subscription_->review(now_ns));
  }

  ackline_batch next_batch(std::int64_t now_ns) {
    take_sample();
    const std::optional<bus::Responses> responses = connection_->take_responses();
    if (responses) subscription_->note_responses(*responses, now_ns);
    if (responses || now_ns >= stream_.review_due_ns) review(now_ns);
    for (int events = 0; events < max_events_per_poll; ++events) {
      const auto [kind, record] = connection_->reader().next();
      switch (kind) {
        case Client::Event::Kind::none: return when_drained(now_ns);
        case Client::Event::Kind::record:
          if (subscription_->accept(record)) return bus_.batch();
          stream_.advanced = true;
          break;
        case Client::Event::Kind::end_of_partition:
          subscription_->reach(record.partition, record.offset);
          break;
        case Client::Event::Kind::out_of_range:
        case Client::Event::Kind::interrupted:
          detach(record.partition, std::string(record.value));
          break;
      }
    }
    return sdk::batch_of({}, {});
  }

  void detach(std::int32_t partition, const std::string& cause) {
    if (partition != Client::every_partition) return subscription_->detach(partition, cause);
    for (std::int32_t each = 0; bus_.knows(each); ++each) subscription_->detach(each, cause);
  }

  ackline_batch when_drained(std::int64_t now_ns) {
    subscription_->note_drained(now_ns);
    const std::int64_t due_ns = stream_.advanced ? progress_interval_ns : ns(settings_.heartbeat);
    if (stream_.delivered_ns && now_ns - *stream_.delivered_ns < due_ns) return {};
    return sdk::batch_of({}, {});
  }

  sdk::Host host_;
  ep3::Synthesizer synthesizer_;
  Settings settings_;
  bus::Bus bus_;
  DedupRebuild rebuild_{settings_, host_};
  bool has_position_ = false;
  Stream stream_;
  std::optional<bus::Subscription> subscription_;  // Until a failure or a stop.
  bus::Subscription::Health health_;
  Connection::Pointer connection_;
};

}  // namespace
}  // namespace ackline::kafka

ACKLINE_DEFINE_PLUGIN(
    ACKLINE_KIND_FEED, "kafka", ACKLINE_VERSION,
    R"({"brokers":"127.0.0.1:0","start_timeout_ms":500,"schema":{"stand_in":true}})",
    ackline::sdk::feed_api<ackline::kafka::KafkaFeed>)
