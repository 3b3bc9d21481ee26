// The steps that scenarios share.
#include "simulator/stage.hpp"

#include <algorithm>

namespace ackline::sim {

std::string Stage::next_clord_id() { return exchange.reserve_order_id().replace(0, 1, 1, 'C'); }

Order Stage::order(const char* account, Side side, std::int64_t quantity, std::int64_t price) {
  return {.symbol = symbol,
          .account = account,
          .side = side,
          .terms = {.clord_id = next_clord_id(), .price = price, .order_qty = quantity},
          .participant =
              side == Side::buy ? "firms/scenario/users/taker" : "firms/scenario/users/maker"};
}

Order Stage::sell(std::int64_t quantity, std::int64_t price) {
  return order(maker, Side::sell, quantity, price);
}

Order Stage::buy(std::int64_t quantity, std::int64_t price) {
  return order(taker, Side::buy, quantity, price);
}

std::string Stage::place(const Order& order) {
  Events events = exchange.insert(order, tick());
  std::string order_id = events.front().executions.front().order->id;
  publish(std::move(events));
  return order_id;
}

void Stage::replace(const std::string& order_id, std::int64_t quantity, std::int64_t price,
                    bool post_only) {
  const Terms terms{
      .clord_id = next_clord_id(), .price = price, .order_qty = quantity, .post_only = post_only};
  publish(exchange.replace({order_id, terms, symbol}, tick()));
}

void Stage::cancel(const std::string& order_id, const std::string& participant) {
  publish(exchange.cancel({order_id, next_clord_id(), symbol, participant}, tick()));
}

void Stage::mass_cancel(const std::string& account) {
  publish(Notice{Notice::Kind::mass_cancel_request, account, symbol});
  publish(
      exchange.cancel_all({.accounts = {account}, .symbol = symbol}, CancelReason::other, tick()));
}

void Stage::publish(Notice notice) {
  messages.push_back(
      {.partition = exchange.find_instrument(symbol)->partition, .notices = {std::move(notice)}});
}

Message& Stage::last_message() {
  return *std::find_if(messages.rbegin(), messages.rend(),
                       [](const Message& message) { return !message.events.empty(); });
}

void Stage::clear() {
  publish(exchange.cancel_all({.accounts = {maker, taker}}, CancelReason::logout, tick()));
  exchange.set_commission_rules(maker, {});
  exchange.set_commission_rules(taker, {});
}

}  // namespace ackline::sim
