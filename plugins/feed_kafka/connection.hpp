// A reading client, and a thread that keeps asking the brokers where the topic ends.
//
// Those answers are the feed's proof of life: an idle exchange still gives them.
#pragma once

#include <atomic>
#include <condition_variable>
#include <thread>

#include "feed_kafka/client.hpp"

namespace ackline::kafka {

class Connection {
 public:
  struct Survey {
    std::vector<bus::Extent> extents;  // Of the latest answer, as are the next three.
    std::uint64_t number = 0, ticket = 0;
    std::int64_t answered_monotonic_ns = 0;
    std::optional<sdk::Error> failure;  // If the latest attempt failed.
    bool log_changed = false;  // This answer, or an earlier one, cannot be of the same log.
  };

  struct Close {
    // Waits for a bounded time, since librdkafka can hang after a topic has been deleted.
    void operator()(Connection* connection) const noexcept;
  };
  using Pointer = std::unique_ptr<Connection, Close>;

  // Blocks until the first survey is in.
  static Pointer open(const Settings& settings, const sdk::Host& host);

  [[nodiscard]] Client& reader() noexcept { return reader_; }

  // Never blocks. The result stays as it is until the next call.
  const Survey& survey();
  // Asks for a survey now, and wakes the host when it is in. One with this ticket or a later one
  // was begun after this call.
  std::uint64_t ask();

 private:
  Connection(const Settings& settings, const sdk::Host& host);
  ~Connection();
  void keep_surveying();
  bool is_same_log(const std::vector<bus::Extent>& extents);

  HostLine host_;
  std::chrono::milliseconds timeout_;
  Client surveyor_, reader_;

  // The survey thread's: where a moment fell in each partition, and where each then ended.
  struct Anchor {
    std::int64_t unix_ms = 0;
    std::vector<std::int64_t> offsets, edges;
  } anchor_;

  std::mutex mutex_;
  std::condition_variable changed_;
  Survey latest_;
  std::uint64_t asked_ = 0;
  bool closing_ = false;
  std::atomic<bool> fresh_ = false;

  Survey taken_;
  std::thread thread_;
};

}  // namespace ackline::kafka
