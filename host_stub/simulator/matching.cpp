// Price-time matching: what an order meets on the book, and the executions that follow.
#include <algorithm>

#include "simulator/exchange.hpp"
#include "simulator/pricing.hpp"

namespace ackline::sim {
namespace {

// Keeps every sum, product and negation in the engine far from overflow.
constexpr std::int64_t largest_amount = 1'000'000'000'000'000;

Side opposite(Side side) { return side == Side::buy ? Side::sell : Side::buy; }

bool has_limit(const Order& order) {
  return order.type == OrderType::limit || order.type == OrderType::stop_limit;
}

bool crosses(const Order& taker, std::int64_t maker_price) {
  return taker.side == Side::buy ? taker.terms.price >= maker_price
                                 : taker.terms.price <= maker_price;
}

bool is_self_match(const Order& taker, const Order& maker) {
  return !taker.self_match_id.empty() && taker.self_match_id == maker.self_match_id &&
         taker.participant == maker.participant;
}

// The least that must trade on arrival; with less, nothing trades and the order expires.
std::int64_t least_to_fill(const Terms& terms, const OrderStatus& status) {
  if (terms.all_or_none || terms.time_in_force == TimeInForce::fok) return status.leaves_qty;
  return status.cum_qty == 0 ? terms.min_qty : 0;
}

void add_fill(OrderStatus& status, std::int64_t price, std::int64_t quantity) {
  const auto level = std::find_if(status.fills.begin(), status.fills.end(),
                                  [&](const auto& fill) { return fill.first == price; });
  if (level == status.fills.end()) {
    status.fills.emplace_back(price, quantity);
  } else {
    level->second += quantity;
  }
  status.cum_qty += quantity;
  status.leaves_qty -= quantity;
  status.state = status.is_open() ? OrderState::partially_filled : OrderState::filled;
}

}  // namespace

std::optional<Exchange::Refusal> Exchange::check_terms(const Order& order,
                                                       const Instrument& instrument) {
  const Terms& terms = order.terms;
  if (order.side == Side::undefined || order.type == OrderType::undefined) {
    return Refusal{RejectReason::incorrect_order_type, "an order needs a side and a type"};
  }
  if (terms.order_qty <= 0 || terms.order_qty > largest_amount || terms.min_qty > terms.order_qty) {
    return Refusal{RejectReason::incorrect_quantity, "incorrect quantity"};
  }
  if (terms.time_in_force == TimeInForce::gtt && terms.good_till_ns <= 0) {
    return Refusal{RejectReason::exchange_option, "good_till_time is missing"};
  }
  const std::int64_t lowest =
      order.ignore_price_validity_checks || !has_limit(order) ? -largest_amount : 1;
  if (terms.price < lowest || terms.price > largest_amount) {
    return Refusal{RejectReason::price_out_of_bounds, "price out of bounds"};
  }
  if (has_limit(order) && terms.price % instrument.tick != 0) {
    return Refusal{RejectReason::invalid_price_increment, "the price is not on a tick"};
  }
  return std::nullopt;
}

Exchange::Plan Exchange::plan(const Order& order, std::int64_t quantity, Book& book,
                              bool at_any_price) {
  Plan plan;
  for (const auto& [priority, maker] : book.side(opposite(order.side))) {
    if (plan.quantity == quantity) break;
    if (!at_any_price && !crosses(order, maker->order->terms.price)) break;
    if (is_self_match(order, *maker->order)) {
      plan.own_orders.push_back(maker);
    } else {
      plan.makers.push_back(maker);
      plan.quantity += std::min(maker->status.leaves_qty, quantity - plan.quantity);
    }
  }
  return plan;
}

// Gives a market or post-only order the price it will work at, or says why it cannot work. This
// comes before the first execution because an event states an order's terms only once.
std::optional<Exchange::Refusal> Exchange::settle_price(Order& order, std::int64_t quantity,
                                                        Book& book) {
  const Plan met = plan(order, quantity, book, !has_limit(order));
  if (!has_limit(order)) {
    if (met.makers.empty()) return Refusal{RejectReason::no_liquidity, "no liquidity"};
    order.terms.price = met.makers.back()->order->terms.price;
  }
  if (order.terms.post_only && !(met.makers.empty() && met.own_orders.empty())) {
    const auto best = [&](Side side) {
      return book.side(side).begin()->second->order->terms.price;
    };
    const PostOnly instruction = order.terms.post_only_instruction;
    if (instruction == PostOnly::one_tick_away) {
      const std::int64_t tick = book.instrument.tick;
      order.terms.price = best(opposite(order.side)) + (order.side == Side::buy ? -tick : tick);
    } else if (instruction == PostOnly::join_best && !book.side(order.side).empty()) {
      order.terms.price = best(order.side);
    } else {
      return Refusal{RejectReason::exchange_option, "post-only order would cross the book"};
    }
    return check_terms(order, book.instrument);
  }
  if (!met.own_orders.empty() && order.self_match <= SelfMatch::reject_aggressor) {
    return Refusal{RejectReason::exchange_option, "the order would match its owner's"};
  }
  return std::nullopt;
}

Exchange::Working& Exchange::open(Order order, Book& book) {
  Working& working = working_[order.id];
  working.status.leaves_qty = order.terms.order_qty;
  working.order = std::make_shared<Order>(std::move(order));
  working.book = &book;
  link(working);
  return working;
}

void Exchange::link(Working& working) {
  const Order& order = *working.order;
  open_clords_.emplace(order.terms.clord_id, order.account);
  if (order.terms.time_in_force == TimeInForce::gtt) {
    expiries_.emplace(order.terms.good_till_ns, order.id);
  }
}

void Exchange::unlink(Working& working) {
  const Order& order = *working.order;
  open_clords_.erase({order.terms.clord_id, order.account});
  expiries_.erase({order.terms.good_till_ns, order.id});
}

// Joins the back of its price level, unless it has kept a place there.
void Exchange::rest(Working& working) {
  if (working.priority != Priority{}) return;
  const Order& order = *working.order;
  const std::int64_t rank = order.side == Side::buy ? -order.terms.price : order.terms.price;
  working.priority = {working.awaits_trigger ? 0 : rank, ++arrivals_};
  Queue& queue = working.awaits_trigger ? working.book->stops : working.book->side(order.side);
  queue.emplace(working.priority, &working);
}

void Exchange::lift(Working& working) {
  Book& book = *working.book;
  (working.awaits_trigger ? book.stops : book.side(working.order->side)).erase(working.priority);
  working.priority = {};
}

void Exchange::close(Working& working) {
  lift(working);
  unlink(working);
  working_.erase(std::string(working.order->id));
}

void Exchange::end(Working& working, ExecutionType type, CancelReason reason, Event& event) {
  working.status.leaves_qty = 0;
  working.status.state =
      type == ExecutionType::canceled ? OrderState::canceled : OrderState::expired;
  report(working, type, event).cancel_reason = reason;
  close(working);
}

Execution& Exchange::report(const Working& working, ExecutionType type, Event& event) {
  return event.executions.emplace_back(Execution{.id = next_id('E'),
                                                 .type = type,
                                                 .order = working.order,
                                                 .status = working.status,
                                                 .transact_ns = event.transact_ns,
                                                 .trace = event.trace});
}

void Exchange::match(Working& taker, Event& event) {
  if (taker.awaits_trigger) return rest(taker);
  const Order& order = *taker.order;
  const Plan met = plan(order, taker.status.leaves_qty, *taker.book, false);
  if (met.quantity < least_to_fill(order.terms, taker.status)) {
    return end(taker, ExecutionType::expired, {}, event);
  }
  for (Working* own : met.own_orders) {
    end(*own, ExecutionType::canceled, CancelReason::exchange_option, event);
  }
  if (!met.own_orders.empty() && order.self_match == SelfMatch::remove_both) {
    return end(taker, ExecutionType::canceled, CancelReason::exchange_option, event);
  }
  for (Working* maker : met.makers) {
    taker.book->last_price = maker->order->terms.price;
    trade(taker, *maker, maker->order->terms.price, event);
    if (!maker->status.is_open()) close(*maker);
  }
  if (!taker.status.is_open()) {
    close(taker);
  } else if (order.terms.time_in_force == TimeInForce::ioc) {
    end(taker, ExecutionType::expired, {}, event);
  } else {
    rest(taker);
  }
}

void Exchange::trade(Working& taker, Working& maker, std::int64_t price, Event& event) {
  const std::int64_t quantity = std::min(taker.status.leaves_qty, maker.status.leaves_qty);
  const std::string trade_id = next_id('T');
  fill(taker, true, price, quantity, trade_id, event);
  fill(maker, false, price, quantity, trade_id, event);
}

void Exchange::fill(Working& working, bool aggressor, std::int64_t price, std::int64_t quantity,
                    const std::string& trade_id, Event& event) {
  const Order& order = *working.order;
  const Instrument& instrument = working.book->instrument;
  OrderStatus& status = working.status;
  add_fill(status, price, quantity);
  status.last_trade_id = trade_id;
  status.commissions.resize(order.commission_rules.size());

  std::vector<std::int64_t> charges;
  std::int64_t spread_px = 0;
  for (const CommissionRule& rule : order.commission_rules) {
    charges.push_back(commission(rule, !aggressor, price, quantity));
    status.commissions[charges.size() - 1] += charges.back();
    if (rule.apply_as_spread) spread_px += charges.back() / quantity;
  }

  Execution& execution =
      report(working, status.is_open() ? ExecutionType::partial_fill : ExecutionType::fill, event);
  execution.last_px = price;
  execution.last_qty = quantity;
  execution.trade_id = trade_id;
  execution.aggressor = aggressor;
  execution.commissions = std::move(charges);
  execution.commission_spread_px = spread_px;
  if (!instrument.front_leg.empty()) {
    execution.leg_prices = {
        {instrument.front_leg, instrument.reference_price + price, order.side},
        {instrument.back_leg, instrument.reference_price, opposite(order.side)}};
  }
}

Exchange::Working* Exchange::triggered_stop(Book& book) {
  if (!book.last_price) return nullptr;
  for (const auto& [priority, stop] : book.stops) {
    const std::int64_t stop_price = stop->order->terms.stop_price;
    if (stop->order->side == Side::buy ? *book.last_price >= stop_price
                                       : *book.last_price <= stop_price) {
      return stop;
    }
  }
  return nullptr;
}

void Exchange::release_stop(Working& stop, Event& event) {
  lift(stop);
  stop.awaits_trigger = false;
  Order priced = *stop.order;
  if (settle_price(priced, stop.status.leaves_qty, *stop.book)) {
    return end(stop, ExecutionType::canceled, CancelReason::exchange_option, event);
  }
  stop.order = std::make_shared<Order>(std::move(priced));
  match(stop, event);
}

}  // namespace ackline::sim
