// A reading client, and a second handle on which errands are run away from the owner thread.
#pragma once

#include <condition_variable>
#include <functional>
#include <future>

#include "feed_kafka/client.hpp"

namespace ackline::kafka {

class Connection {
 public:
  // The topic as it was found on opening.
  struct Survey {
    std::vector<std::int32_t> leaders;
    std::vector<bus::Extent> extents;  // For each partition, if all were needed.
    bus::News news;                    // The answers that came, with ticket 0.
  };
  enum class Need : std::uint8_t { every_partition, some_partition };

  struct Close {
    void operator()(Connection* connection) const noexcept;
  };
  using Pointer = std::unique_ptr<Connection, Close>;

  // Blocks until the leaders have answered, or throws at the start's timeout.
  static Pointer open(const Settings& settings, const sdk::Host& host,
                      Need need = Need::every_partition);

  [[nodiscard]] const Survey& survey() const noexcept { return survey_; }
  [[nodiscard]] Client& reader() noexcept { return reader_; }

  // These three never block. The host is woken when there is news.
  void run(const bus::Errands& errands);
  std::optional<bus::News> take_news();
  std::optional<bus::Sample> take_sample();

 private:
  // Each lane has one job at a time, so a hung broker holds up only its own. Brokers' ids are
  // lanes too.
  enum Lane : std::int32_t { leaders_lane = -1, records_lane = -2 };

  Connection(const Settings& settings, const sdk::Host& host);
  ~Connection();
  void make_survey(Clock::time_point deadline, Need need);
  void keep_running_errands();
  void ask_offsets(const bus::Errands& errands, const std::vector<std::int32_t>& leaders,
                   Clock::time_point deadline);
  void ask_leader(std::int32_t leader, const bus::Errands& share, Clock::time_point deadline);
  void ask_leaders();
  void ask_records(const bus::Errands& errands);
  void launch(std::int32_t lane, std::function<void()> job);
  ackline_status attempt(const std::function<void()>& job);
  void publish(const std::function<void(bus::News&)>& add);

  HostLine host_;
  std::chrono::milliseconds timeout_;
  Handle asking_, reading_;
  Client reader_;
  Survey survey_;

  std::mutex mutex_;
  std::condition_variable changed_;
  bus::Errands pending_;
  bus::News news_;
  std::optional<sdk::Error> last_failure_;
  std::atomic<bool> has_news_ = false, closing_ = false;

  std::map<std::int32_t, std::future<void>> lanes_;  // The errand thread's, once it runs.
  std::thread thread_;
};

}  // namespace ackline::kafka
