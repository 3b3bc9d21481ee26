// Configuring a handle, its callbacks, and the query for partition leaders.
#include "feed_kafka/handle.hpp"

#include <librdkafka/rdkafka.h>
#include <sys/prctl.h>
#include <syslog.h>

#include <ackline/sdk/clock.hpp>

#include "feed_kafka/statistics.hpp"

namespace ackline::kafka {
namespace {

using namespace std::chrono_literals;

constexpr std::int16_t fetch_api_key = 1;
// librdkafka asks for the next token when four fifths of this have gone. The broker goes by the
// token's own expiry, so this only sets how soon a rewritten file is seen.
constexpr auto oauth_token_lifetime = 2s;

Handle::Listener& listener_of(void* opaque) { return *static_cast<Handle::Listener*>(opaque); }

void forward_log(const rd_kafka_t* handle, int level, const char* /*facility*/, const char* text) {
  const auto* listener = static_cast<const Handle::Listener*>(rd_kafka_opaque(handle));
  if (listener == nullptr) return;
  // What matters also comes as an error, which the feed reports once and not at each retry.
  sdk::guard(nullptr, [&] {
    listener->host->log(level <= LOG_CRIT ? ACKLINE_LOG_ERROR : ACKLINE_LOG_DEBUG, text);
  });
}

// For errors that name no partition. An unknown partition is reported this way too, from inside
// rd_kafka_consume_queue and so in order with the records.
void note_error(rd_kafka_t* /*handle*/, int error, const char* text, void* opaque) {
  Handle::Listener& listener = listener_of(opaque);
  sdk::guard(nullptr, [&] {
    const std::lock_guard lock(listener.mutex);
    if (error == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN && listener.last_error != 0) return;
    listener.last_error = error;
    listener.last_error_text = text;
  });
  // While some broker is up, librdkafka carries on at the same offsets.
  if (error == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || error == RD_KAFKA_RESP_ERR__FATAL) {
    listener.lost = true;
  }
  if (status_of(error) == ACKLINE_NOT_FOUND) listener.unknown = true;
}

// Only a fetch counts: a broker whose disk hangs still completes a new connection's handshake.
rd_kafka_resp_err_t note_response(rd_kafka_t* /*handle*/, int /*socket*/, const char* /*name*/,
                                  std::int32_t broker, std::int16_t api_key,
                                  std::int16_t /*version*/, std::int32_t /*correlation*/,
                                  std::size_t /*size*/, std::int64_t /*round_trip*/,
                                  rd_kafka_resp_err_t error, void* opaque) {
  if (api_key != fetch_api_key) return RD_KAFKA_RESP_ERR_NO_ERROR;
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) {
    listener_of(opaque).fetch_failed = true;
  } else {
    sdk::guard(nullptr, [&] {
      const std::lock_guard lock(listener_of(opaque).mutex);
      listener_of(opaque).fetch_answered_ns[broker] = sdk::monotonic_ns();
    });
  }
  return RD_KAFKA_RESP_ERR_NO_ERROR;
}

rd_kafka_resp_err_t watch_responses(rd_kafka_t* handle, const rd_kafka_conf_t* /*conf*/,
                                    void* opaque, char* /*problem*/, std::size_t /*size*/) {
  return rd_kafka_interceptor_add_on_response_received(handle, "ackline", note_response, opaque);
}

int note_statistics(rd_kafka_t* /*handle*/, char* json, std::size_t size, void* opaque) {
  Handle::Listener& listener = listener_of(opaque);
  sdk::ErrorSlot error;
  const ackline_status status = sdk::guard(&error, [&] {
    std::unique_lock lock(listener.mutex);
    const auto answered_ns = listener.fetch_answered_ns;
    lock.unlock();
    bus::Sample sample{sdk::monotonic_ns(), false,
                       read_partition_stats({json, size}, listener.topic, answered_ns)};
    lock.lock();
    listener.sample = std::move(sample);
    listener.sampled = true;
  });
  if (status != ACKLINE_OK) {
    sdk::guard(nullptr, [&] {
      listener.host->log(ACKLINE_LOG_WARN,
                         sdk::cat("cannot read librdkafka's statistics: ", error.message));
    });
  }
  return 0;  // librdkafka frees the text.
}

void supply_oauth_token(rd_kafka_t* handle, const char* /*config*/, void* opaque) {
  sdk::ErrorSlot error;
  const ackline_status status = sdk::guard(&error, [&] {
    const std::string token = read_oauth_token(listener_of(opaque).oauth_token_file);
    const auto expiry = std::chrono::system_clock::now() + oauth_token_lifetime;
    std::array<char, 512> problem{};
    if (rd_kafka_oauthbearer_set_token(handle, token.c_str(), expiry.time_since_epoch() / 1ms,
                                       "ackline", nullptr, 0, problem.data(),
                                       problem.size()) != RD_KAFKA_RESP_ERR_NO_ERROR) {
      throw sdk::Error(ACKLINE_UNAUTHENTICATED, problem.data());
    }
  });
  if (status != ACKLINE_OK) rd_kafka_oauthbearer_set_token_failure(handle, error.message);
}

// librdkafka rounds its waits down to a millisecond, and spins through the rest before each timer.
// Threads that start while this lives may wake from a timed wait that much later, and so do not.
class RelaxedTimers {
 public:
  RelaxedTimers() noexcept { prctl(PR_SET_TIMERSLACK, sdk::millisecond_ns); }
  ~RelaxedTimers() { prctl(PR_SET_TIMERSLACK, before_ns_); }
  RelaxedTimers(const RelaxedTimers&) = delete;
  RelaxedTimers& operator=(const RelaxedTimers&) = delete;

 private:
  long before_ns_ = std::max(prctl(PR_GET_TIMERSLACK), 0);
};

// With no listener, the handle is given no brokers.
rd_kafka_t* make_handle(const Settings& settings, const Properties& overrides,
                        Handle::Listener* listener) {
  Owned<rd_kafka_conf_t, rd_kafka_conf_destroy> conf(rd_kafka_conf_new());
  std::array<char, 512> problem{};
  const auto set = [&](const std::string& name, const std::string& value) {
    if (rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), problem.data(),
                          problem.size()) == RD_KAFKA_CONF_OK) {
      return;
    }
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "config key \"librdkafka.", name, "\": ", problem.data());
  };
  for (const auto& [name, value] : settings.properties) set(name, value);
  for (const auto& [name, value] : overrides) set(name, value);
  if (listener != nullptr) {
    set("bootstrap.servers", settings.brokers);
    rd_kafka_conf_set_error_cb(conf.get(), note_error);
    rd_kafka_conf_set_stats_cb(conf.get(), note_statistics);
    rd_kafka_conf_interceptor_add_on_new(conf.get(), "ackline", watch_responses, listener);
    if (!settings.oauth_token_file.empty()) {
      rd_kafka_conf_set_oauthbearer_token_refresh_cb(conf.get(), supply_oauth_token);
    }
  } else if (settings.properties.contains("sasl.oauthbearer.method")) {
    return nullptr;  // Such a handle asks for a token as soon as it is made.
  }
  rd_kafka_conf_set_opaque(conf.get(), listener);
  rd_kafka_conf_set_log_cb(conf.get(), forward_log);
  const RelaxedTimers relaxed;
  rd_kafka_t* handle = rd_kafka_new(RD_KAFKA_CONSUMER, conf.get(), problem.data(), problem.size());
  if (handle == nullptr) {
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "config key \"librdkafka\": ", problem.data());
  }
  std::ignore = conf.release();  // The handle has it.
  return handle;
}

}  // namespace

int ms_until(Clock::time_point deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  return static_cast<int>(std::max<std::int64_t>(1, left.count()));
}

ackline_status status_of(int error) {
  switch (error) {
    case RD_KAFKA_RESP_ERR__AUTHENTICATION:
    case RD_KAFKA_RESP_ERR_SASL_AUTHENTICATION_FAILED: return ACKLINE_UNAUTHENTICATED;
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED: return ACKLINE_PERMISSION_DENIED;
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION: return ACKLINE_NOT_FOUND;
    default: return ACKLINE_UNAVAILABLE;
  }
}

void Handle::check(const Settings& settings) {
  const Owned<rd_kafka_t, rd_kafka_destroy> trial(make_handle(settings, {}, nullptr));
}

Handle::Handle(const Settings& settings, const Properties& overrides, const DetachableHost& host)
    : listener_{&host, settings.topic, settings.oauth_token_file},
      subject_(sdk::cat("topic ", settings.topic, " at ", settings.brokers)) {
  Owned<rd_kafka_t, rd_kafka_destroy> handle(make_handle(settings, overrides, &listener_));
  Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> topic(
      rd_kafka_topic_new(handle.get(), settings.topic.c_str(), nullptr));
  if (!topic) {
    sdk::fail(ACKLINE_INVALID_ARGUMENT, subject_, ": ", rd_kafka_err2str(rd_kafka_last_error()));
  }
  thread_ = std::thread([this, served = handle.get()] {
    while (!closing_) rd_kafka_poll(served, 1000);
  });
  topic_ = topic.release();
  handle_ = handle.release();
}

Handle::~Handle() {
  closing_ = true;
  rd_kafka_queue_t* callbacks = rd_kafka_queue_get_main(handle_);
  rd_kafka_queue_yield(callbacks);
  rd_kafka_queue_destroy(callbacks);
  thread_.join();
  rd_kafka_topic_destroy(topic_);
  rd_kafka_destroy(handle_);
}

// A query that times out says only that. The cause, such as a wrong password, came by callback.
void Handle::fail_query(int error) {
  std::string text = rd_kafka_err2str(static_cast<rd_kafka_resp_err_t>(error));
  const std::lock_guard lock(listener_.mutex);
  if (status_of(error) == ACKLINE_UNAVAILABLE && listener_.last_error != 0) {
    error = listener_.last_error;
    text += sdk::cat(" (", listener_.last_error_text, ')');
  }
  sdk::fail(status_of(error), "cannot read ", subject_, ": ", text);
}

void Handle::check_connected() {
  if (!listener_.lost.load(std::memory_order_relaxed)) return;
  const std::lock_guard lock(listener_.mutex);
  sdk::fail(status_of(listener_.last_error), "lost ", subject_, ": ", listener_.last_error_text);
}

bool Handle::take_unknown() {
  return listener_.unknown.load(std::memory_order_relaxed) && listener_.unknown.exchange(false);
}

std::optional<bus::Sample> Handle::take_sample() {
  if (!listener_.sampled.load(std::memory_order_relaxed)) return std::nullopt;
  const std::lock_guard lock(listener_.mutex);
  listener_.sampled = false;
  return std::move(listener_.sample);
}

// Each attempt goes to a broker of librdkafka's choice, which may be hung. So the first are short.
std::vector<std::int32_t> Handle::query_leaders(Clock::time_point deadline) {
  const rd_kafka_metadata_t* answer = nullptr;
  for (auto timeout = 100ms;; timeout += timeout / 2) {
    const Clock::time_point give_up = std::min(deadline, Clock::now() + timeout);
    const auto error = rd_kafka_metadata(handle_, 0, topic_, &answer, ms_until(give_up));
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR) break;
    if (give_up == deadline) fail_query(error);
    std::this_thread::sleep_until(give_up);
  }
  const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(answer);
  {
    const std::lock_guard lock(listener_.mutex);
    listener_.last_error = 0;
    listener_.lost = rd_kafka_fatal_error(handle_, nullptr, 0) != RD_KAFKA_RESP_ERR_NO_ERROR;
  }
  if (metadata->topic_cnt != 1) fail_query(RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC);
  const rd_kafka_metadata_topic_t& topic = *metadata->topics;
  if (topic.err != 0) fail_query(topic.err);
  if (topic.partition_cnt == 0) fail_query(RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION);
  std::vector<std::int32_t> leaders(static_cast<std::size_t>(topic.partition_cnt), -1);
  for (const auto& partition : std::span(topic.partitions, leaders.size())) {
    leaders.at(static_cast<std::size_t>(partition.id)) = partition.leader;
  }
  return leaders;
}

}  // namespace ackline::kafka
