// librdkafka's consumer with no group.
#include "feed_kafka/client.hpp"

#include <librdkafka/rdkafka.h>

namespace ackline::kafka {

Client::Client(Handle& handle, DetachableHost* host)
    : handle_(handle), is_stream_(host != nullptr), queue_(rd_kafka_queue_new(handle.get())) {
  if (host == nullptr) return;
  rd_kafka_queue_cb_event_enable(
      queue_, [](rd_kafka_t*, void* woken) { static_cast<DetachableHost*>(woken)->wake(); }, host);
}

Client::~Client() {
  release();  // A message still held would hang rd_kafka_destroy.
  rd_kafka_queue_cb_event_enable(queue_, nullptr, nullptr);
  for (const std::int32_t partition : started_) rd_kafka_consume_stop(handle_.topic(), partition);
  rd_kafka_queue_destroy(queue_);
}

void Client::release() {
  if (message_ != nullptr) rd_kafka_message_destroy(std::exchange(message_, nullptr));
}

void Client::start_reading(std::int32_t partition, std::int64_t offset) {
  const std::lock_guard lock(mutex_);
  if (rd_kafka_consume_start_queue(handle_.topic(), partition, offset, queue_) != 0) {
    sdk::fail(ACKLINE_UNAVAILABLE, "cannot read partition ", partition, " of ", handle_.subject(),
              ": ", rd_kafka_err2str(rd_kafka_last_error()));
  }
  started_.insert(partition);
}

void Client::start_reading(std::span<const std::int64_t> offsets) {
  std::int32_t partition = 0;
  for (const std::int64_t offset : offsets) start_reading(partition++, offset);
}

void Client::stop_reading(std::int32_t partition) {
  {
    const std::lock_guard lock(mutex_);
    if (started_.erase(partition) == 0) return;
  }
  rd_kafka_consume_stop(handle_.topic(), partition);
}

bool Client::has_backlog() const { return rd_kafka_queue_length(queue_) > 0; }

Client::Event Client::next(int wait_ms) {
  if (!std::exchange(message_is_unseen_, false)) {
    release();
    message_ = rd_kafka_consume_queue(queue_, wait_ms);
  }
  if (is_stream_) {
    handle_.check_connected();
    if (handle_.take_unknown()) {
      message_is_unseen_ = message_ != nullptr;
      return {Event::Kind::interrupted, {every_partition, 0, {}, "a broker does not know it"}};
    }
  }
  if (message_ == nullptr) return {};
  bus::Record place{message_->partition, message_->offset, {}, {}};
  const rd_kafka_resp_err_t error = message_->err;
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return {Event::Kind::record, record_in_hand()};
  if (error == RD_KAFKA_RESP_ERR__PARTITION_EOF) return {Event::Kind::end_of_partition, place};
  place.value = rd_kafka_message_errstr(message_);
  if (error == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) return {Event::Kind::out_of_range, place};
  if (error == RD_KAFKA_RESP_ERR__BAD_MSG || error == RD_KAFKA_RESP_ERR__BAD_COMPRESSION ||
      error == RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED) {
    // librdkafka would skip the batch, or lose its place in it.
    sdk::fail(ACKLINE_DATA_LOSS, "partition ", place.partition, " offset ", place.offset, ": ",
              place.value);
  }
  // A broker's own codes are positive. One that does not know a partition may just have lost it.
  const ackline_status status = status_of(error);
  if (place.partition >= 0 &&
      (status == ACKLINE_NOT_FOUND || (status == ACKLINE_UNAVAILABLE && error > 0))) {
    return {Event::Kind::interrupted, place};
  }
  sdk::fail(status, "lost partition ", place.partition, " of ", handle_.subject(), ": ",
            place.value);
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
