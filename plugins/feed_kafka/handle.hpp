// One librdkafka consumer handle on the events topic, and the thread that serves its callbacks. It
// has no consumer group, so Read on the topic is all it needs. Nothing here can produce.
#pragma once

#include <atomic>
#include <thread>

#include "feed_kafka/broker_requests.hpp"
#include "feed_kafka/detachable_host.hpp"
#include "feed_kafka/settings.hpp"

struct rd_kafka_s;
struct rd_kafka_topic_s;

namespace ackline::kafka {

using Clock = std::chrono::steady_clock;

// At least 1, for a librdkafka timeout.
int ms_until(Clock::time_point deadline);

// For an rd_kafka_resp_err_t.
ackline_status status_of(int error);

template <auto destroy>
struct Destroy {
  template <class Object>
  void operator()(Object* object) const {
    destroy(object);
  }
};
template <class Object, auto destroy>
using Owned = std::unique_ptr<Object, Destroy<destroy>>;

// Making and destroying one can block. Any thread may use it.
class Handle {
 public:
  // Throws InvalidArgument if librdkafka refuses the properties or their files. Uses no network.
  static void check(const Settings& settings);

  // Borrows host. The overrides replace properties of the settings.
  Handle(const Settings& settings, const Properties& overrides, const DetachableHost& host);
  ~Handle();
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  [[nodiscard]] rd_kafka_s* get() const noexcept { return handle_; }
  [[nodiscard]] rd_kafka_topic_s* topic() const noexcept { return topic_; }
  // The topic and the brokers, for messages.
  [[nodiscard]] const std::string& subject() const noexcept { return subject_; }

  // Each partition's leader, -1 for none. It also refreshes this handle's metadata. Blocks.
  std::vector<std::int32_t> query_leaders(Clock::time_point deadline);
  [[noreturn]] void fail_query(int error);
  // Throws if no broker is left. Never blocks.
  void check_connected();
  // True if a broker has denied knowing the topic, or some partition, since the last call.
  bool take_unknown();
  // True once any fetch has ended with no response.
  [[nodiscard]] bool has_failed_fetch() const noexcept { return listener_.fetch_failed; }
  // librdkafka's latest statistics, if they are new. Never blocks.
  std::optional<bus::Sample> take_sample();

  // What librdkafka's callbacks reach.
  struct Listener {
    const DetachableHost* host = nullptr;
    std::string topic, oauth_token_file;
    std::atomic<bool> lost = false, unknown = false, fetch_failed = false, sampled = false;

    std::mutex mutex{};  // Guards the members below.
    int last_error = 0;
    std::string last_error_text{};
    std::map<std::int32_t, std::int64_t> fetch_answered_ns{};  // By broker.
    bus::Sample sample{};
  };

 private:
  Listener listener_;
  std::string subject_;
  rd_kafka_s* handle_ = nullptr;
  rd_kafka_topic_s* topic_ = nullptr;
  std::atomic<bool> closing_ = false;
  std::thread thread_;
};

}  // namespace ackline::kafka
