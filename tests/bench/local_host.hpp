// A host of the C API whose exchange is in this process and answers at once, so that the runtime,
// the chain and the journal are all that there is to measure.
#pragma once

#include "bench/embedded.hpp"
#include "bench/local_bus.hpp"

namespace ackline::bench {

// The longest call to the runtime.
struct LongestCall {
  double cpu_ms = 0;
  double wall_ms = 0;
};

class LocalHost {
 public:
  // Each returns once the runtime takes orders.
  LocalHost(const Run& run, bool with_journal);
  void restart();
  ~LocalHost();

  // Each waits for as long as the runtime has no room for the request.
  void place();
  void cancel_oldest();
  void cancel_all();

  // The exchange answers every command, and the runtime is polled, until the condition holds.
  void run_until(const std::function<bool()>& done);
  void run_until(std::int64_t monotonic_ns);
  // Returns once every request has its event, and with a journal once SQLite holds them all.
  void settle();

  [[nodiscard]] std::size_t placed() const noexcept { return accepted_unix_ns_.size(); }
  [[nodiscard]] std::size_t unacked() const noexcept { return placed() - acked_; }
  [[nodiscard]] std::size_t open() const noexcept { return acked_ - canceled_; }
  // Acknowledged, and not yet named by cancel_oldest.
  [[nodiscard]] std::size_t resting() const noexcept { return acked_ - cancels_sent_; }
  // In the snapshots' pages, since the last start.
  [[nodiscard]] std::size_t orders_listed() const noexcept { return orders_listed_; }
  [[nodiscard]] boost::json::object status();

  // While set, each place adds to it the time from submit to its on_command.
  std::vector<double>* submit_us = nullptr;
  LongestCall* longest = nullptr;

 private:
  struct Command {
    std::uint64_t id;
    std::int32_t kind;
    std::uint64_t serial;  // Of the order, or where the page begins.
    std::string clord_id;
  };

  template <class Function, class... Arguments>
  ackline_status timed(Function function, Arguments... arguments);
  void submit(ackline_request request);
  void on_command(const ackline_command& command);
  void answer(Command& command);
  void list_page(const Command& command);
  void turn(std::int64_t until_ns);

  std::filesystem::path folder_;
  boost::json::object config_;
  LocalBus bus_;
  sdk::ErrorSlot error_;
  std::deque<Command> commands_;
  std::deque<std::int64_t> accepted_unix_ns_;  // By serial. 0 unless it rests at the exchange.
  std::deque<std::int64_t> submitted_ns_;      // Of the places that have had no command.
  std::uint64_t last_request_id_ = 0;
  std::size_t acked_ = 0;
  std::size_t cancels_sent_ = 0;
  std::size_t canceled_ = 0;
  std::size_t other_events_ = 0;
  std::size_t orders_listed_ = 0;
  std::optional<Embedded> runtime_;
};

}  // namespace ackline::bench
