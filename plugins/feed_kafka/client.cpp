// The librdkafka calls. It uses the consumer with no group, so Read on the topic is all it needs.
#include "feed_kafka/client.hpp"

#include <librdkafka/rdkafka.h>
#include <syslog.h>

namespace ackline::kafka {
namespace {

using Clock = std::chrono::steady_clock;

template <auto destroy>
struct Destroy {
  template <class Object>
  void operator()(Object* object) const {
    destroy(object);
  }
};
template <class Object, auto destroy>
using Owned = std::unique_ptr<Object, Destroy<destroy>>;

void forward_log(const rd_kafka_t* handle, int level, const char* /*facility*/, const char* text) {
  const auto* listener = static_cast<const Client::Listener*>(rd_kafka_opaque(handle));
  if (listener == nullptr) return;
  // What matters also comes as an error, which the feed reports once and not at each retry.
  sdk::guard(nullptr, [&] {
    listener->host.log(level <= LOG_CRIT ? ACKLINE_LOG_ERROR : ACKLINE_LOG_DEBUG, text);
  });
}

// An error that belongs to no partition. It runs inside rd_kafka_consume_queue.
void note_error(rd_kafka_t* /*handle*/, int error, const char* text, void* opaque) {
  auto& listener = *static_cast<Client::Listener*>(opaque);
  // While some broker is up, librdkafka carries on at the same offsets.
  listener.lost |=
      error == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || error == RD_KAFKA_RESP_ERR__FATAL;
  if (error == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN && listener.last_error != 0) return;
  listener.last_error = error;
  sdk::guard(nullptr, [&] { listener.last_error_text = text; });
}

// With no listener, the handle is given no brokers.
rd_kafka_t* make_handle(const Settings& settings, Client::Listener* listener) {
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
  if (listener != nullptr) {
    set("bootstrap.servers", settings.brokers);
    rd_kafka_conf_set_error_cb(conf.get(), note_error);
  } else if (settings.properties.contains("sasl.oauthbearer.method")) {
    return nullptr;  // Such a handle asks for a token as soon as it is made.
  }
  rd_kafka_conf_set_opaque(conf.get(), listener);
  rd_kafka_conf_set_log_cb(conf.get(), forward_log);
  rd_kafka_t* handle = rd_kafka_new(RD_KAFKA_CONSUMER, conf.get(), problem.data(), problem.size());
  if (handle == nullptr) {
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "config key \"librdkafka\": ", problem.data());
  }
  std::ignore = conf.release();  // The handle has it.
  return handle;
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

int ms_until(Clock::time_point deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  return static_cast<int>(std::max<std::int64_t>(1, left.count()));
}

}  // namespace

void Client::check(const Settings& settings) {
  const Owned<rd_kafka_t, rd_kafka_destroy> trial(make_handle(settings, nullptr));
}

Client::Client(const Settings& settings, const HostLine& host)
    : listener_{host},
      subject_(sdk::cat("topic ", settings.topic, " at ", settings.brokers)),
      handle_(make_handle(settings, &listener_)),
      topic_(rd_kafka_topic_new(handle_, settings.topic.c_str(), nullptr)) {
  if (topic_ == nullptr) {
    const rd_kafka_resp_err_t error = rd_kafka_last_error();
    rd_kafka_destroy(handle_);
    sdk::fail(ACKLINE_INVALID_ARGUMENT, subject_, ": ", rd_kafka_err2str(error));
  }
  // Errors join the records in one queue, so that they are seen in their turn.
  queue_ = rd_kafka_queue_new(handle_);
  const Owned<rd_kafka_queue_t, rd_kafka_queue_destroy> errors(rd_kafka_queue_get_main(handle_));
  rd_kafka_queue_forward(errors.get(), queue_);
}

Client::~Client() {
  release();  // A message still held would hang rd_kafka_destroy.
  rd_kafka_queue_cb_event_enable(queue_, nullptr, nullptr);
  for (std::int32_t partition = 0; partition < started_; ++partition) {
    rd_kafka_consume_stop(topic_, partition);
  }
  {
    const Owned<rd_kafka_queue_t, rd_kafka_queue_destroy> errors(rd_kafka_queue_get_main(handle_));
    rd_kafka_queue_forward(errors.get(), nullptr);
  }
  rd_kafka_queue_destroy(queue_);
  rd_kafka_topic_destroy(topic_);
  rd_kafka_destroy(handle_);
}

void Client::release() {
  if (message_ != nullptr) rd_kafka_message_destroy(std::exchange(message_, nullptr));
}

void Client::take_errors() {
  while ((message_ = rd_kafka_consume_queue(queue_, 0)) != nullptr) release();
}

// A query that times out says only that. The cause, such as a wrong password, is in the queue.
void Client::fail_query(int error) {
  std::string text = rd_kafka_err2str(static_cast<rd_kafka_resp_err_t>(error));
  take_errors();
  if (status_of(error) == ACKLINE_UNAVAILABLE && listener_.last_error != 0) {
    error = listener_.last_error;
    text += sdk::cat(" (", listener_.last_error_text, ')');
  }
  sdk::fail(status_of(error), "cannot read ", subject_, ": ", text);
}

std::vector<bus::Extent> Client::query_extents(std::chrono::milliseconds timeout) {
  const Clock::time_point deadline = Clock::now() + timeout;
  const rd_kafka_metadata_t* answer = nullptr;
  if (const auto error = rd_kafka_metadata(handle_, 0, topic_, &answer, ms_until(deadline))) {
    fail_query(error);
  }
  const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(answer);
  if (metadata->topic_cnt != 1) fail_query(RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC);
  const rd_kafka_metadata_topic_t& topic = *metadata->topics;
  if (topic.err != 0) fail_query(topic.err);
  if (topic.partition_cnt == 0) fail_query(RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION);

  const auto oldest = query_offsets(topic.partition_cnt, RD_KAFKA_OFFSET_BEGINNING, deadline);
  const auto edge = query_offsets(topic.partition_cnt, RD_KAFKA_OFFSET_END, deadline);
  std::vector<bus::Extent> extents(oldest.size());
  for (std::size_t i = 0; i < extents.size(); ++i) {
    extents[i] = {std::min(oldest[i], edge[i]), edge[i]};
  }
  take_errors();
  listener_.last_error = 0;
  return extents;
}

std::vector<std::int64_t> Client::query_offsets_at(std::size_t partitions, std::int64_t unix_ms,
                                                   std::chrono::milliseconds timeout) {
  return query_offsets(static_cast<int>(partitions), unix_ms, Clock::now() + timeout);
}

// rd_kafka_query_watermark_offsets ignores its timeout on a silent broker; this call does not.
std::vector<std::int64_t> Client::query_offsets(int partitions, std::int64_t which,
                                                Clock::time_point deadline) {
  const Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy> list(
      rd_kafka_topic_partition_list_new(partitions));
  for (int partition = 0; partition < partitions; ++partition) {
    rd_kafka_topic_partition_list_add(list.get(), rd_kafka_topic_name(topic_), partition)->offset =
        which;
  }
  if (const auto error = rd_kafka_offsets_for_times(handle_, list.get(), ms_until(deadline))) {
    fail_query(error);
  }
  std::vector<std::int64_t> offsets(static_cast<std::size_t>(partitions));
  for (const rd_kafka_topic_partition_t& each : std::span(list->elems, offsets.size())) {
    if (each.err != 0) fail_query(each.err);
    if (each.offset < 0 && which < 0) fail_query(RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE);
    offsets.at(static_cast<std::size_t>(each.partition)) = each.offset;
  }
  return offsets;
}

void Client::start_reading(std::span<const std::int64_t> offsets) {
  rd_kafka_queue_cb_event_enable(
      queue_, [](rd_kafka_t*, void* listener) { static_cast<Listener*>(listener)->host.wake(); },
      &listener_);
  for (const std::int64_t offset : offsets) {
    if (rd_kafka_consume_start_queue(topic_, started_, offset, queue_) != 0) {
      sdk::fail(ACKLINE_UNAVAILABLE, "cannot read partition ", started_, " of ", subject_, ": ",
                rd_kafka_err2str(rd_kafka_last_error()));
    }
    ++started_;
  }
}

Client::Event Client::next() {
  release();
  message_ = rd_kafka_consume_queue(queue_, 0);
  if (listener_.lost) {
    sdk::fail(status_of(listener_.last_error), "lost ", subject_, ": ", listener_.last_error_text);
  }
  if (message_ == nullptr) return {};
  const bus::Record place{message_->partition, message_->offset, {}, {}};
  switch (message_->err) {
    case RD_KAFKA_RESP_ERR_NO_ERROR: return {Event::Kind::record, record_in_hand()};
    case RD_KAFKA_RESP_ERR__PARTITION_EOF: return {Event::Kind::end_of_partition, place};
    case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET: return {Event::Kind::out_of_range, place};
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
      // librdkafka would skip the batch, or lose its place in it.
      sdk::fail(ACKLINE_DATA_LOSS, "partition ", place.partition, " offset ", place.offset, ": ",
                rd_kafka_message_errstr(message_));
    default:
      sdk::fail(status_of(message_->err), "lost partition ", place.partition, " of ", subject_,
                ": ", rd_kafka_message_errstr(message_));
  }
}

bus::Record Client::record_in_hand() {
  headers_.clear();
  rd_kafka_headers_t* headers = nullptr;
  const rd_kafka_resp_err_t error = rd_kafka_message_headers(message_, &headers);
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) {
    const char* name = nullptr;
    const void* value = nullptr;
    std::size_t size = 0;
    while (rd_kafka_header_get_all(headers, headers_.size(), &name, &value, &size) == 0) {
      headers_.push_back({name, {static_cast<const char*>(value), size}});
    }
  } else if (error != RD_KAFKA_RESP_ERR__NOENT) {
    sdk::fail(ACKLINE_DATA_LOSS, "partition ", message_->partition, " offset ", message_->offset,
              ": its headers cannot be read: ", rd_kafka_err2str(error));
  }
  return {message_->partition,
          message_->offset,
          headers_,
          {static_cast<const char*>(message_->payload), message_->len}};
}

}  // namespace ackline::kafka
