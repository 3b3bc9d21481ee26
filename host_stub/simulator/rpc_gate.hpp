// What every gRPC call passes first: the token, the search rate limit, and the faults that a test
// has asked for. Thread-safe.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <string_view>

namespace ackline::sim {

enum class Method { insert, cancel, replace, search_orders, search_executions, subscribe };
inline constexpr std::array<std::string_view, 6> method_names = {
    "insert", "cancel", "replace", "search_orders", "search_executions", "subscribe"};

inline constexpr int grpc_unavailable = 14;

struct Fault {
  enum class Action {
    none,
    fail,
    delay,  // Then applied, even if the caller has given up.
    hang,   // Never applied.
    apply_then_fail,
    apply_then_delay,
    apply_then_hang,
    reply_then_apply,  // An exchange whose reply does not mean queued: later calls overtake.
  };
  Action action = Action::none;
  std::int64_t ms = 0;
  int code = grpc_unavailable;
  std::int64_t count = 1;
  std::int64_t skip = 0;        // Calls to let through first.
  std::uint64_t clearings = 0;  // The gate's count when this was taken.
};

class RpcGate {
 public:
  explicit RpcGate(bool bare_token) : scheme_(bare_token ? "" : "Bearer ") {}

  // An empty token admits everyone.
  void require_token(const std::string& token);
  [[nodiscard]] bool admits(std::string_view authorization) const;

  // 0 is no limit.
  void limit_searches(std::size_t per_minute);
  bool admit_search(std::int64_t now_ns);

  void add_fault(Method method, const Fault& fault);
  // Also ends the wait of every call that a fault holds.
  void clear_faults();
  // Counts the call and returns the fault to apply to it.
  Fault begin_call(Method method);
  [[nodiscard]] bool is_cleared(const Fault& fault) const;
  [[nodiscard]] std::uint64_t calls(Method method) const;

  std::atomic<int> held_calls = 0;

 private:
  struct MethodState {
    std::deque<Fault> faults;
    std::uint64_t calls = 0;
  };

  mutable std::mutex mutex_;
  std::string scheme_;
  std::string authorization_;
  std::size_t searches_per_minute_ = 0;
  std::deque<std::int64_t> search_times_ns_;
  std::array<MethodState, method_names.size()> methods_;
  std::uint64_t clearings_ = 0;
};

// How the drop copy's streams behave just now.
struct DropCopyFaults {
  enum class State {
    up,
    stall,       // Heartbeats go on, and nothing else does.
    black_hole,  // Streams stay open and say nothing.
    down,        // Streams end, and new ones are refused.
  };
  std::atomic<State> state = State::up;
  std::atomic<int> part_executions = 2'500;
  std::atomic<std::uint64_t> cuts = 0;  // A stream ends when this changes.
  std::atomic<bool> cut_mid_batch = false;
  std::atomic<int> cut_code = grpc_unavailable;
  std::atomic<int> open_streams = 0;
};

}  // namespace ackline::sim
