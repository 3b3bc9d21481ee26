// A client that fetches records, and a second handle that queries the brokers off the owner thread.
#pragma once

#include <condition_variable>
#include <functional>
#include <future>

#include "feed_kafka/client.hpp"
#include "feed_kafka/closing.hpp"

namespace ackline::kafka {

class Connection {
 public:
  // The topic's leaders and offsets, as found on opening.
  struct Watermarks {
    std::vector<std::int32_t> leaders;
    std::vector<bus::Extent> extents;  // For each partition, if all were needed.
    bus::Responses responses;          // Those that came, with sequence number 0.
  };
  enum class Need : std::uint8_t { every_partition, some_partition };

  using Pointer = std::unique_ptr<Connection, CloseInBoundedTime>;

  // Blocks until the leaders have answered, or throws at the start's timeout.
  static Pointer open(const Settings& settings, const sdk::Host& host,
                      Need need = Need::every_partition);

  [[nodiscard]] const Watermarks& watermarks() const noexcept { return watermarks_; }
  [[nodiscard]] Client& reader() noexcept { return reader_; }

  // These three never block. The host is woken when there are responses.
  void send(const bus::Requests& requests);
  std::optional<bus::Responses> take_responses();
  std::optional<bus::Sample> take_sample();

 private:
  friend CloseInBoundedTime;

  // Each worker runs one job at a time, so a hung broker holds up only its own. There is a worker
  // for each broker, by the broker's id, and these two.
  enum Worker : std::int32_t { leaders_worker = -1, records_worker = -2 };

  Connection(const Settings& settings, const sdk::Host& host);
  ~Connection();
  DetachableHost& host() noexcept { return host_; }
  void read_watermarks(Clock::time_point deadline, Need need);
  void keep_sending_requests();
  void request_watermarks(const bus::Requests& requests, const std::vector<std::int32_t>& leaders,
                          Clock::time_point deadline);
  void request_from_leader(std::int32_t leader, const bus::Requests& share,
                           Clock::time_point deadline);
  void request_leaders();
  void request_records(const bus::Requests& requests);
  void launch(std::int32_t worker, std::function<void()> job);
  ackline_status attempt(const std::function<void()>& job);
  void publish(const std::function<void(bus::Responses&)>& add);

  DetachableHost host_;
  std::chrono::milliseconds timeout_;
  Handle query_handle_, fetch_handle_;
  Client reader_;
  Watermarks watermarks_;

  std::mutex mutex_;
  std::condition_variable changed_;
  bus::Requests pending_;
  bus::Responses responses_;
  std::optional<sdk::Error> last_failure_;
  std::atomic<bool> has_responses_ = false, closing_ = false;

  std::map<std::int32_t, std::future<void>> workers_;  // Only thread_ uses it, once that runs.
  std::thread thread_;
};

}  // namespace ackline::kafka
