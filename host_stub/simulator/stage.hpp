// What scenarios are written with: one book, two accounts, and the messages so far.
#pragma once

#include "simulator/exchange.hpp"
#include "simulator/message.hpp"

namespace ackline::sim {

class Stage {
 public:
  static constexpr const char* maker = "firms/scenario/accounts/maker";
  static constexpr const char* taker = "firms/scenario/accounts/taker";

  Stage(Exchange& on, std::string book, std::int64_t now_ns)
      : exchange(on), symbol(std::move(book)), now_ns_(now_ns) {}

  // Orders to adjust and then place. The maker sells and the taker buys.
  Order sell(std::int64_t quantity, std::int64_t price);
  Order buy(std::int64_t quantity, std::int64_t price);

  // Returns the order's id.
  std::string place(const Order& order);
  void replace(const std::string& order_id, std::int64_t quantity, std::int64_t price,
               bool post_only = false);
  void cancel(const std::string& order_id, const std::string& participant = "");
  void mass_cancel(const std::string& account);

  void publish(Events events) { append_messages(std::move(events), messages); }
  void publish(Notice notice);
  // The latest message that has events.
  Message& last_message();
  // Moves the scenario's clock on, and returns it.
  std::int64_t tick(std::int64_t elapsed_ns = 1'000) { return now_ns_ += elapsed_ns; }
  // Cancels what is left on the book and restores the accounts.
  void clear();

  Exchange& exchange;
  std::string symbol;
  Messages messages;

 private:
  std::string next_clord_id();
  Order order(const char* account, Side side, std::int64_t quantity, std::int64_t price);

  std::int64_t now_ns_;
};

}  // namespace ackline::sim
