// A thread that reads the stream into a bounded queue of whole batches.
#pragma once

#include <ackline/sdk/host.hpp>

#include <atomic>
#include <condition_variable>
#include <thread>

#include "feed_dropcopy/call.hpp"
#include "feed_dropcopy/protocol.hpp"

namespace ackline::dropcopy {

class Subscription {
 public:
  // Blocks until the first response, which shows that the exchange has fixed the start. It borrows
  // settings, and has protocol to itself until it is destroyed.
  Subscription(const Settings& settings, Protocol& protocol, const sdk::Host& host,
               std::string_view exchange_token);
  ~Subscription();
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;

  // The token of an opening heartbeat; empty if the stream opened otherwise.
  [[nodiscard]] const std::string& opening_token() const noexcept { return opening_token_; }

  // Never blocks. Once every batch is taken, throws what ended the stream.
  std::optional<Batch> take();
  // 0 while the queue is full, because then we have stopped reading.
  [[nodiscard]] std::int64_t silence_ns(std::int64_t now_monotonic_ns) const noexcept;

 private:
  std::optional<Batch> read(std::chrono::milliseconds timeout);
  void keep_reading();
  void push(Batch batch);

  const Settings& settings_;
  Protocol& protocol_;
  sdk::Host host_;
  Call call_;
  std::string opening_token_;
  std::atomic<std::int64_t> received_monotonic_ns_ = 0;

  std::mutex mutex_;
  std::condition_variable room_;
  std::deque<Batch> queue_;
  std::size_t queued_bytes_ = 0;
  std::optional<sdk::Error> failure_;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace ackline::dropcopy
