// feed_kafka: executions straight from EP3's events topic.
//
// Whatever changes under it (a lost connection, a deleted or grown topic) ends the stream with a
// transient error. The resume that follows is the one place where positions are checked.
#include <ackline/sdk/feed_plugin.hpp>
#include <ackline/sdk/records.hpp>

#include "feed_kafka/connection.hpp"
#include "feed_kafka/landmarks.hpp"
#include "feed_kafka/progress.hpp"

namespace ackline::kafka {
namespace {

constexpr int max_events_per_poll = 256;
constexpr std::int64_t progress_interval_ns = 100'000'000;

std::int64_t ns(std::chrono::nanoseconds duration) { return duration.count(); }

class KafkaFeed {
 public:
  static constexpr std::uint32_t flags = ACKLINE_FEED_HAS_BARRIER | ACKLINE_FEED_RESUMES_EXACTLY;

  KafkaFeed(sdk::Config& config, const sdk::Host& host)
      : KafkaFeed(config, host, bus::Options::read(config)) {}

  void start(std::string_view token_bytes) {
    stop();
    bus::Token token = token_bytes.empty() ? bus::Token{} : bus::decode_token(token_bytes);
    const std::uint32_t topic_hash = bus::hash_topic(settings_.topic);
    if (token.topic_hash != 0 && token.topic_hash != topic_hash) {
      sdk::fail(ACKLINE_FAILED_PRECONDITION, "the resume token is for another topic than ",
                settings_.topic);
    }
    token.topic_hash = topic_hash;

    Connection::Pointer connection = Connection::open(settings_, host_);
    const std::vector<bus::Extent>& extents = connection->survey().extents;
    // By number, because a start "at the end" can miss what is published meanwhile.
    for (std::size_t i = 0; token_bytes.empty() && i < extents.size(); ++i) {
      token.positions.push_back({static_cast<std::int32_t>(i), extents[i].edge, extents[i].edge});
    }
    bus_.resume(token);
    stream_ = {};
    if (const std::optional<std::string> gap = bus_.attach(extents)) {
      stream_.failure.emplace(ACKLINE_OUT_OF_RANGE, *gap);
    } else {
      std::vector<std::int64_t> offsets(extents.size());
      for (std::size_t i = 0; i < offsets.size(); ++i) {
        offsets[i] = bus_.start_offset(static_cast<std::int32_t>(i));
      }
      stream_.progress = bus::Progress(offsets);
      stream_.landmarks = bus::Landmarks(bus_.token());
      connection->reader().start_reading(offsets);
    }
    connection_ = std::move(connection);
    has_position_ = true;
    host_.wake();
  }

  void stop() { connection_.reset(); }

  ackline_batch poll(std::int64_t now_ns) {
    if (!connection_) sdk::fail(ACKLINE_FAILED_PRECONDITION, "the Kafka feed is not started");
    if (stream_.failure) throw sdk::Error(*stream_.failure);
    try {
      const ackline_batch batch = next_batch(now_ns);
      if (batch.present != 0) {
        stream_.lent_ns = now_ns;
        stream_.advanced = false;
      }
      return batch;
    } catch (const sdk::Error& error) {
      stream_.failure = error;
      if (error.code() != ACKLINE_OUT_OF_RANGE && error.code() != ACKLINE_DATA_LOSS) {
        stream_.landmarks.hand_to(bus_);
      }
      throw;
    } catch (const std::exception& error) {
      stream_.failure.emplace(ACKLINE_INTERNAL, error.what());
      throw;
    }
  }

  std::string token() { return has_position_ ? bus::encode(bus_.token()) : ""; }

  std::vector<std::int64_t> bus_offsets(std::string_view token) const {
    return bus::emit_offsets(token, bus::hash_topic(settings_.topic));
  }

  std::string token_at(std::span<const std::int64_t> offsets) const {
    return bus::encode(bus::token_at(offsets, bus::hash_topic(settings_.topic)));
  }

  ackline_feed_health health(std::int64_t now_ns) {
    auto health = sdk::sized<ackline_feed_health>();
    health.lag_records = -1;
    if (!connection_) {
      detail_ = "not started";
    } else {
      const Connection::Survey& survey = connection_->survey();
      health.silence_ns = std::max<std::int64_t>(0, now_ns - survey.answered_monotonic_ns);
      describe_trouble(survey, health.silence_ns);
      if (!stream_.failure) {
        health.lag_records = stream_.progress.lag_records(bus_);
        stream_.barrier_passed = stream_.progress.barrier_passed(bus_);
      }
      health.barrier_passed = stream_.barrier_passed;
    }
    health.healthy = detail_.empty();
    health.detail = sdk::str(detail_);
    return health;
  }

  void request_barrier(std::uint64_t barrier) {
    if (connection_) stream_.progress.add_barrier(barrier, connection_->ask());
  }

  ackline_feed_schema schema() { return synthesizer_.schema(); }
  std::string failed_records() { return bus_.failed_records(); }

 private:
  // What lasts from one start to the next.
  struct Stream {
    bus::Progress progress;
    bus::Landmarks landmarks;
    std::optional<sdk::Error> failure;
    std::optional<std::uint64_t> survey_number;
    std::optional<std::int64_t> lent_ns;
    bool advanced = false;  // Over records that delivered nothing, since the last batch.
    std::uint64_t barrier_passed = 0;
    bool out_of_range = false;
    std::optional<std::uint64_t> verdict_ticket;
  };

  KafkaFeed(sdk::Config& config, const sdk::Host& host, const bus::Options& options)
      : host_(host),
        synthesizer_(ep3::Schema::load(config)),
        settings_(Settings::read(config, options.max_message_bytes)),
        bus_(options, synthesizer_, host) {
    Client::check(settings_);
  }

  ackline_batch next_batch(std::int64_t now_ns) {
    take_survey();
    if (stream_.verdict_ticket) return {};
    for (int events = 0; events < max_events_per_poll; ++events) {
      const auto [kind, record] = connection_->reader().next();
      switch (kind) {
        case Client::Event::Kind::none: return when_drained(now_ns);
        case Client::Event::Kind::record:
          if (accept(record)) return bus_.batch();
          stream_.advanced = true;
          break;
        case Client::Event::Kind::end_of_partition:
          stream_.progress.note_read(record.partition, record.offset);
          bus_.reach(record.partition, record.offset);
          break;
        case Client::Event::Kind::out_of_range: stream_.out_of_range = true; break;
      }
    }
    return sdk::batch_of({}, {});
  }

  bool accept(const bus::Record& record) {
    stream_.progress.note_read(record.partition, record.offset + 1);
    const bool has_batch = bus_.accept(record);
    stream_.landmarks.note_read(bus_.position(record.partition));
    return has_batch;
  }

  ackline_batch when_drained(std::int64_t now_ns) {
    // librdkafka can be wrong about an offset being out of range, so the brokers are asked. Nothing
    // is read meanwhile, or the positions would overtake their answer.
    if (stream_.out_of_range) stream_.verdict_ticket = connection_->ask();
    stream_.progress.note_drained(now_ns);
    const std::int64_t due_ns = stream_.advanced ? progress_interval_ns : ns(settings_.heartbeat);
    if (stream_.lent_ns && now_ns - *stream_.lent_ns < due_ns) return {};
    return sdk::batch_of({}, {});
  }

  void take_survey() {
    const Connection::Survey& survey = connection_->survey();
    if (survey.failure &&
        (survey.failure->code() != ACKLINE_UNAVAILABLE || stream_.verdict_ticket)) {
      throw sdk::Error(*survey.failure);
    }
    if (survey.log_changed) {
      sdk::fail(ACKLINE_UNAVAILABLE, "topic ", settings_.topic,
                " may have been recreated or truncated");
    }
    if (std::exchange(stream_.survey_number, survey.number) == survey.number) return;
    if (stream_.verdict_ticket && survey.ticket >= *stream_.verdict_ticket) {
      if (const auto gap = bus_.attach(survey.extents))
        throw sdk::Error(ACKLINE_OUT_OF_RANGE, *gap);
      sdk::fail(ACKLINE_UNAVAILABLE, "a fetch was out of range, but every position is still held");
    }
    if (survey.extents.size() != stream_.progress.partition_count()) {
      sdk::fail(ACKLINE_UNAVAILABLE, "topic ", settings_.topic, " now has ", survey.extents.size(),
                " partitions, not ", stream_.progress.partition_count());
    }
    if (const auto orphaned = stream_.progress.partition_with_orphan(bus_))
      bus_.give_up_oldest_message(*orphaned);
    stream_.progress.note_survey(survey.extents, survey.ticket);
    stream_.landmarks.note_survey(survey.number, bus_);
    std::int32_t partition = 0;
    for (const bus::Extent& extent : survey.extents) bus_.note_extent(partition++, extent);
  }

  void describe_trouble(const Connection::Survey& survey, std::int64_t silence_ns) {
    const std::int64_t patience_ns = ns(settings_.stale_after);
    detail_.clear();
    if (stream_.failure) {
      detail_ = stream_.failure->what();
    } else if (silence_ns > patience_ns) {
      detail_ =
          sdk::cat("no answer from ", settings_.brokers, " for ", silence_ns / 1'000'000, " ms",
                   survey.failure ? ": " : "", survey.failure ? survey.failure->what() : "");
    } else if (const auto stuck = stream_.progress.stuck_partition(patience_ns)) {
      detail_ = sdk::cat("partition ", *stuck, " is stuck at offset ", bus_.position(*stuck).emit,
                         ", with later records on the broker");
    }
  }

  sdk::Host host_;
  ep3::Synthesizer synthesizer_;
  Settings settings_;
  bus::Bus bus_;
  bool has_position_ = false;
  Stream stream_;
  std::string detail_;
  Connection::Pointer connection_;
};

}  // namespace
}  // namespace ackline::kafka

ACKLINE_DEFINE_PLUGIN(
    ACKLINE_KIND_FEED, "kafka", ACKLINE_VERSION,
    R"({"brokers":"127.0.0.1:0","start_timeout_ms":500,"schema":{"stand_in":true}})",
    ackline::sdk::feed_api<ackline::kafka::KafkaFeed>)
