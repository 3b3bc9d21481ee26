// The exchange as a host's RPCs meet it: late, refused, lost on the way there or on the way back.
#pragma once

#include <ackline/order.h>

#include "bus.hpp"
#include "simulator/exchange.hpp"

namespace ackline::simulation {

inline const std::vector<std::string> host_accounts = {"alice", "bob"};
inline const std::vector<std::string> symbols = {"EUR", "GBP", "XAU"};

inline constexpr std::int64_t rpc_deadline_ns = 200 * ms;
// No request reaches the exchange later than this after its RPC has returned.
inline constexpr std::int64_t answer_timeout_ns = 1'000 * ms;
// No search for executions trails the matching engine by more than this.
inline constexpr std::int64_t search_lag_ns = 100 * ms;

// What the exchange and the runtime are set to in one run.
struct Limits {
  explicit Limits(Timeline& timeline)
      : per_second(timeline.pick({0, 0, 15, 60})),
        paced(per_second != 0 && timeline.chance(50)),
        window(timeline.pick({2, 8, 128})),
        deadline_ns(timeline.pick({100 * ms, 2'000 * ms})),
        repairs(timeline.chance(70)),
        syncs(timeline.chance(40)) {
    if (!timeline.chance(20)) return;
    window_ids = timeline.pick<std::size_t>({32, 128});
    max_held = timeline.pick<std::size_t>({32, 128});
  }

  int per_second;  // Of each kind of call, past which the exchange refuses. 0 for no limit.
  bool paced;      // The runtime is configured with that rate.
  int window;
  std::int64_t deadline_ns;
  bool repairs;  // The host knows how to search for executions.
  bool syncs;    // The journal's durability is power_loss.
  // The arbiter's. In some runs they are smaller than it can need.
  std::size_t window_ids = 4'096;
  std::size_t max_held = 4'096;
};

class OrderEntry {
 public:
  using Done = std::function<void(const ackline_completion&)>;

  OrderEntry(Timeline& timeline, Bus& bus, const Limits& limits);

  // Calls done once, later.
  void call(const ackline_command& command, const Done& done);
  // Someone else trades, or the exchange ends an order of its own accord.
  void outside_activity();

  // Cancels in the symbol are refused for that long, by their RPC or on the feed.
  void halt(const std::string& symbol, std::int64_t for_ns);

  // No RPC awaits its return, and no request is still on its way.
  [[nodiscard]] bool is_idle() const { return busy_until_ns_ < timeline_.now_ns(); }
  [[nodiscard]] const sim::History& history() const { return exchange_.history(); }

  int fault_percent = 0;

 private:
  struct Answer {
    std::string exchange_order_id{};
    sim::Page<sim::Execution> page{};
    bool of_executions = false;
  };
  using Work = std::function<Answer()>;

  bool is_over_rate(std::int32_t kind);
  Work work_for(const ackline_command& command);
  Work search_for(const ackline_command& command);
  void after(std::int64_t delay_ns, std::function<void()> action);
  [[nodiscard]] std::int64_t exchange_ns() const { return timeline_.true_unix_ns() + skew_ns_; }

  Timeline& timeline_;
  Bus& bus_;
  const Limits& limits_;
  sim::Exchange exchange_;
  std::int64_t skew_ns_;
  std::size_t page_size_;
  std::int64_t search_lag_ns_ = timeline_.pick({0 * ms, search_lag_ns});
  std::int64_t busy_until_ns_ = 0;
  bool refuses_on_feed_ = timeline_.chance(50);
  std::map<std::string, std::int64_t> halted_until_ns_;
  std::map<std::int32_t, std::deque<std::int64_t>> taken_ns_;  // By kind of command.
};

}  // namespace ackline::simulation
