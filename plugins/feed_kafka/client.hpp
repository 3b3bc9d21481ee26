// Reads partitions of the events topic into one queue.
#pragma once

#include "feed_kafka/handle.hpp"

struct rd_kafka_queue_s;
struct rd_kafka_message_s;

namespace ackline::kafka {

// Making and destroying one can block.
class Client {
 public:
  // Borrows handle. Given a host, it wakes that host whenever next() has something, and next()
  // throws once no broker is left.
  Client(Handle& handle, DetachableHost* host);
  ~Client();
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  // Never blocks. The partition must not be being read already.
  void start_reading(std::int32_t partition, std::int64_t offset);
  // Every partition, from 0.
  void start_reading(std::span<const std::int64_t> offsets);
  // Waits for librdkafka's thread, but not for a broker, and drops what was queued. It need not be
  // called on the thread that calls next().
  void stop_reading(std::int32_t partition);

  struct Event {
    // After out_of_range that partition has stopped. After interrupted it goes on if it can.
    enum class Kind : std::uint8_t { none, record, end_of_partition, out_of_range, interrupted };
    Kind kind = Kind::none;
    bus::Record record;  // For an error, the value is its text.
  };
  static constexpr std::int32_t every_partition = -1;  // Only for interrupted.
  // The record lasts until the next call. After a throw, make another client.
  Event next(int wait_ms = 0);

  [[nodiscard]] bool has_backlog() const;

 private:
  bus::Record record_in_hand();
  void release();

  Handle& handle_;
  bool is_stream_;
  rd_kafka_queue_s* queue_ = nullptr;
  rd_kafka_message_s* message_ = nullptr;
  bool message_is_unseen_ = false;
  std::vector<bus::Header> headers_;
  std::mutex mutex_;
  std::set<std::int32_t> started_;
};

}  // namespace ackline::kafka
