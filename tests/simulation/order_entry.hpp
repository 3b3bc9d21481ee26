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

class OrderEntry {
 public:
  using Done = std::function<void(const ackline_completion&)>;

  OrderEntry(Timeline& timeline, Bus& bus);

  // Calls done once, later.
  void call(const ackline_command& command, const Done& done);
  // Someone else trades, or the exchange ends an order of its own accord.
  void outside_activity();

  // No RPC awaits its return, and no request is still on its way.
  [[nodiscard]] bool is_idle() const { return busy_until_ns_ < timeline_.now_ns(); }
  [[nodiscard]] const sim::History& history() const { return exchange_.history(); }

  int fault_percent = 0;

 private:
  struct Answer {
    std::string exchange_order_id{};
    sim::Page<sim::Execution> page{};
  };
  using Work = std::function<Answer()>;

  Work work_for(const ackline_command& command);
  Work search_for(const ackline_command& command);
  void after(std::int64_t delay_ns, std::function<void()> action);
  [[nodiscard]] std::int64_t exchange_ns() const { return timeline_.unix_ns() + skew_ns_; }

  Timeline& timeline_;
  Bus& bus_;
  sim::Exchange exchange_;
  std::int64_t skew_ns_;
  std::size_t page_size_;
  std::int64_t busy_until_ns_ = 0;
};

}  // namespace ackline::simulation
