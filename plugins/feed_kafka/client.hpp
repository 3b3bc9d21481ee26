// One librdkafka consumer handle on the events topic. Nothing here can produce.
#pragma once

#include <ackline/sdk/host.hpp>

#include <shared_mutex>

#include "feed_kafka/record.hpp"
#include "feed_kafka/settings.hpp"

struct rd_kafka_s;
struct rd_kafka_topic_s;
struct rd_kafka_queue_s;
struct rd_kafka_message_s;

namespace ackline::kafka {

// The host, for threads that may outlive the feed: after mute() they no longer reach it.
class HostLine {
 public:
  explicit HostLine(const sdk::Host& host) : host_(host) {}

  void wake() const {
    const std::shared_lock lock(mutex_);
    host_.wake();
  }
  void log(std::int32_t level, std::string_view text) const {
    const std::shared_lock lock(mutex_);
    host_.log(level, text);
  }
  void mute() {
    const std::unique_lock lock(mutex_);
    host_ = {};
  }

 private:
  mutable std::shared_mutex mutex_;
  sdk::Host host_;
};

// Making and destroying one can block.
class Client {
 public:
  // Throws InvalidArgument if librdkafka refuses the properties or their files. Uses no network.
  static void check(const Settings& settings);

  // Borrows host.
  Client(const Settings& settings, const HostLine& host);
  ~Client();
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  // Asks the brokers for every partition's extent. Blocks. A fetch in flight would delay the
  // answer, so use a client that is not reading.
  std::vector<bus::Extent> query_extents(std::chrono::milliseconds timeout);

  // For each partition, the first offset with a timestamp at or after that time; -1 for none.
  std::vector<std::int64_t> query_offsets_at(std::size_t partitions, std::int64_t unix_ms,
                                             std::chrono::milliseconds timeout);

  // Wakes the host whenever there is something for next().
  void start_reading(std::span<const std::int64_t> offsets);

  struct Event {
    enum class Kind : std::uint8_t { none, record, end_of_partition, out_of_range };
    Kind kind = Kind::none;
    bus::Record record;  // For the last two kinds, the partition and offset alone.
  };
  // Never blocks. The record lasts until the next call. After a throw, make another client.
  Event next();

  // What librdkafka's callbacks reach.
  struct Listener {
    const HostLine& host;
    bool lost = false;
    int last_error = 0;
    std::string last_error_text{};
  };

 private:
  std::vector<std::int64_t> query_offsets(int partitions, std::int64_t which,
                                          std::chrono::steady_clock::time_point deadline);
  [[noreturn]] void fail_query(int error);
  bus::Record record_in_hand();
  void take_errors();
  void release();

  Listener listener_;
  std::string subject_;  // The topic and the brokers, for messages.
  rd_kafka_s* handle_ = nullptr;
  rd_kafka_topic_s* topic_ = nullptr;
  rd_kafka_queue_s* queue_ = nullptr;
  rd_kafka_message_s* message_ = nullptr;
  std::int32_t started_ = 0;
  std::vector<bus::Header> headers_;
};

}  // namespace ackline::kafka
