// A market maker and a taker, on two of the simulator's accounts. They keep all that they receive.
#pragma once

#include "client.hpp"
#include "stack.hpp"

#include <deque>
#include <map>
#include <random>
#include <unordered_map>

namespace ackline::rig {

// What the maker does with one quote in sixteen.
enum class Requotes : std::uint8_t {
  none,
  after_ack,  // One replace, once the place is acknowledged.
  stacked     // Four replaces back to back, as soon as the place has its reply.
};

struct Tally {
  std::size_t orders = 0;
  std::size_t acks = 0;
  std::size_t replaces = 0;
  std::size_t cancels = 0;
  std::size_t stacks = 0;
  std::size_t stacks_before_place_ack = 0;
  std::map<std::int64_t, std::size_t> refusals;  // By the reply's code.
};

class Trader {
 public:
  // Through the stack's gateway, on its first two accounts.
  Trader(const Stack& stack, std::uint64_t seed, bool can_resume = false)
      : Trader(stack, seed, stack.url(), 0, can_resume) {}
  // The audit covers what the exchange does from now on.
  Trader(const Stack& stack, std::uint64_t seed, const std::string& url, std::size_t first_account,
         bool can_resume = false);

  Requotes requotes = Requotes::none;
  bool crosses = true;               // Every third order is the taker's.
  std::size_t kept_quotes = 600;     // Of those that are acknowledged. The oldest are canceled.
  std::size_t max_unacked = 20'000;  // At this many, the next place waits.

  // Makes room now, so that growing the evidence does not hold up a timed order.
  void reserve(std::size_t events) {
    evidence_.events.reserve(events);
    evidence_.versions.reserve(events);
  }

  // Places at a fixed rate until done. If ack_ms is given, each place adds to it the time from when
  // it was due to its ack. That may be after this returns, so keep it until audit has.
  void trade(std::int64_t orders_per_second, const std::function<bool()>& done,
             std::vector<double>* ack_ms = nullptr);
  void trade_orders(std::size_t orders, std::int64_t orders_per_second,
                    std::vector<double>* ack_ms = nullptr);

  // After the gateway has died: resumes on the stack's new one. What had no reply may be lost.
  void resume();

  void await_acks();
  // Cancels every quote, and returns once all have ended.
  void withdraw();

  // Waits until the clients have caught up with the exchange, or clearly never will.
  const Evidence& audit();

  [[nodiscard]] const Tally& tally() const noexcept { return tally_; }

 private:
  struct Order {
    const Instrument* instrument;
    std::int64_t side;  // 1 sells, above the reference price; -1 buys, below it.
    std::int64_t due_ns;
    std::vector<double>* ack_ms;
    Requotes requotes;
    bool acked = false;
  };

  void connect(const std::string& url, std::size_t first_account);
  void place(std::int64_t due_ns, std::vector<double>* ack_ms);
  void replace(std::uint64_t cid, const Order& order);
  void cancel_oldest();
  void send(std::size_t session, std::string_view fields, std::uint64_t placed_cid = 0);
  void on_reply(const boost::json::object& reply);
  void on_event(const boost::json::object& event, std::int64_t read_ns);
  bool wait_for(const std::function<bool()>& condition);
  std::int64_t draw(std::int64_t least, std::int64_t most);

  const Stack& stack_;
  std::mt19937_64 random_;
  std::optional<Sessions> sessions_;
  std::size_t maker_ = 0;
  std::size_t taker_ = 0;
  std::array<std::string, 2> after_;  // Where each resumes from. Empty if it cannot.
  std::int32_t last_rid_ = 0;
  std::unordered_map<std::int64_t, std::uint64_t> unreplied_;  // By rid: a place's cid, or 0.
  std::unordered_map<std::uint64_t, Order> open_;              // By cid.
  std::deque<std::uint64_t> quotes_;
  std::size_t unacked_ = 0;
  std::uint64_t cursor_;
  Tally tally_;
  Evidence evidence_;
};

}  // namespace ackline::rig
