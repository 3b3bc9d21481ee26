// What each request checks, and how it is answered. Matching is in matching.cpp.
#include "simulator/exchange.hpp"

#include <array>
#include <charconv>
#include <stdexcept>

namespace ackline::sim {
namespace {

constexpr const char* duplicate_clord_text = "an open order has this clord_id";

void refuse(Event& event, const CancelRequest& request, bool is_replace, const std::string& account,
            CancelRejectReason reason, std::string text) {
  event.cancel_reject = CancelReject{.order_id = request.order_id,
                                     .clord_id = request.clord_id,
                                     .account = account,
                                     .is_replace = is_replace,
                                     .reason = reason,
                                     .text = std::move(text),
                                     .transact_ns = event.transact_ns};
}

CancelRejectReason as_cancel_reject(RejectReason reason) {
  if (reason == RejectReason::exchange_option) return CancelRejectReason::exchange_option;
  return reason == RejectReason::invalid_price_increment
             ? CancelRejectReason::invalid_price_increment
             : CancelRejectReason::other;
}

bool may_address(const CancelRequest& request, const Order& order) {
  return (request.symbol.empty() || request.symbol == order.symbol) &&
         (request.participant.empty() || request.participant == order.participant);
}

std::vector<Execution> open_orders(const History& history, Query which) {
  which.open = true;
  return history.search_orders(which).items;
}

bool is_stop(const Order& order) {
  return order.type == OrderType::stop || order.type == OrderType::stop_limit;
}

}  // namespace

Exchange::Exchange(const ExchangeOptions& options)
    : next_id_(options.first_id),
      below_filled_(options.replace_at_or_below_filled),
      history_(options.history_limit) {
  for (const Instrument& instrument : options.instruments) {
    books_.emplace(instrument.symbol, Book{instrument});
  }
}

std::string Exchange::next_id(char kind) {
  std::array<char, 16> text{kind};
  return {text.data(), std::to_chars(&text[1], text.data() + text.size(), next_id_++, 36).ptr};
}

std::string Exchange::reserve_order_id() { return next_id('O'); }

void Exchange::set_commission_rules(const std::string& account, std::vector<CommissionRule> rules) {
  commission_rules_[account] = std::move(rules);
}

void Exchange::set_partition(const std::string& symbol, int partition) {
  book_of(symbol).instrument.partition = partition;
}

Exchange::Book& Exchange::book_of(const std::string& symbol) {
  const auto book = books_.find(symbol);
  if (book == books_.end()) throw std::invalid_argument("unknown symbol '" + symbol + "'");
  return book->second;
}

const Instrument* Exchange::find_instrument(const std::string& symbol) const {
  const auto book = books_.find(symbol);
  return book == books_.end() ? nullptr : &book->second.instrument;
}

bool Exchange::clord_in_use(const std::string& account, const std::string& clord_id) const {
  return !clord_id.empty() && open_clords_.contains({clord_id, account});
}

Event Exchange::begin_event(const std::string& symbol, std::int64_t now_ns) {
  last_event_ns_ = std::max(now_ns, last_event_ns_ + 1);
  const Instrument* instrument = find_instrument(symbol);
  return {.symbol = symbol,
          .partition = instrument ? instrument->partition : 0,
          .transact_ns = last_event_ns_,
          .trace = next_id_++};
}

Events Exchange::finish(Event event) {
  Events events;
  events.push_back(std::move(event));
  if (const auto book = books_.find(events.front().symbol); book != books_.end()) {
    while (Working* stop = triggered_stop(book->second)) {
      release_stop(*stop, events.emplace_back(begin_event(book->first, last_event_ns_)));
    }
  }
  for (const Event& each : events) history_.add(each);
  return events;
}

void Exchange::stamp(Order& order, std::int64_t now_ns) {
  if (order.id.empty()) order.id = reserve_order_id();
  order.create_ns = now_ns;
  if (const Instrument* instrument = find_instrument(order.symbol)) {
    order.price_scale = instrument->price_scale;
    order.quantity_scale = instrument->quantity_scale;
  }
  const auto rules = commission_rules_.find(order.account);
  if (order.commission_rules.empty() && rules != commission_rules_.end()) {
    order.commission_rules = rules->second;
  }
}

Events Exchange::insert(Order order, std::int64_t now_ns) {
  // The match time is later than the receipt time, so a reader that confuses the two is caught.
  Event event = begin_event(order.symbol, now_ns + 1);
  stamp(order, now_ns);
  const auto book = books_.find(order.symbol);
  const auto refusal = [&]() -> std::optional<Refusal> {
    if (book == books_.end()) return Refusal{RejectReason::unknown_symbol, "unknown symbol"};
    if (clord_in_use(order.account, order.terms.clord_id)) {
      return Refusal{RejectReason::exchange_option, duplicate_clord_text};
    }
    if (auto bad = check_terms(order, book->second.instrument); bad || is_stop(order)) return bad;
    return settle_price(order, order.terms.order_qty, book->second);
  }();

  if (refusal) {
    const Working refused{std::make_shared<Order>(std::move(order)), {OrderState::rejected}};
    Execution& execution = report(refused, ExecutionType::rejected, event);
    execution.reject_reason = refusal->reason;
    execution.text = refusal->text;
  } else {
    order.insert_ns = event.transact_ns;
    Working& working = open(std::move(order), book->second);
    working.awaits_trigger = is_stop(*working.order);
    report(working, ExecutionType::accepted, event);
    match(working, event);
  }
  return finish(std::move(event));
}

// The order that a cancel or replace addresses, or null after refusing the request.
Exchange::Working* Exchange::find_target(const CancelRequest& request, bool is_replace,
                                         Event& event) {
  const Execution* last = history_.find_order(request.order_id);
  if (last == nullptr || !may_address(request, *last->order)) {
    refuse(event, request, is_replace, "", CancelRejectReason::unknown_order, "unknown order");
    return nullptr;
  }
  const Order& order = *last->order;
  event.symbol = order.symbol;
  if (const Instrument* known = find_instrument(order.symbol)) event.partition = known->partition;
  if (!last->status.is_open()) {
    refuse(event, request, is_replace, order.account,
           is_replace ? CancelRejectReason::unknown_order : CancelRejectReason::too_late,
           "the order is no longer open");
    return nullptr;
  }
  if (clord_in_use(order.account, request.clord_id)) {
    refuse(event, request, is_replace, order.account, CancelRejectReason::duplicate_clord_id,
           duplicate_clord_text);
    return nullptr;
  }
  return &working_.at(order.id);
}

Events Exchange::cancel(const CancelRequest& request, std::int64_t now_ns) {
  Event event = begin_event(request.symbol, now_ns);
  if (Working* working = find_target(request, false, event)) {
    if (!request.clord_id.empty()) {
      auto renamed = std::make_shared<Order>(*working->order);
      renamed->terms.clord_id = request.clord_id;
      unlink(*working);
      working->order = std::move(renamed);
    }
    end(*working, ExecutionType::canceled, CancelReason::requested, event);
  }
  return finish(std::move(event));
}

Events Exchange::replace(const ReplaceRequest& request, std::int64_t now_ns) {
  Event event = begin_event(request.symbol, now_ns);
  const CancelRequest target{request.order_id, request.terms.clord_id, request.symbol,
                             request.participant};
  Working* working = find_target(target, true, event);
  if (working == nullptr) return finish(std::move(event));

  Order amended = *working->order;
  amended.terms = request.terms;
  amended.insert_ns = event.transact_ns;
  // Once it rests, any order has a limit.
  if (!working->awaits_trigger) amended.type = OrderType::limit;
  const std::int64_t leaves_qty =
      std::max<std::int64_t>(request.terms.order_qty, 0) - working->status.cum_qty;
  auto refusal = check_terms(amended, working->book->instrument);
  if (!refusal && leaves_qty <= 0 && below_filled_ == ReplaceAtOrBelowFilled::reject) {
    refusal = {RejectReason::incorrect_quantity, "the quantity is not above what has filled"};
  }
  if (!refusal && leaves_qty > 0 && !working->awaits_trigger) {
    refusal = settle_price(amended, leaves_qty, *working->book);
  }
  if (refusal) {
    refuse(event, target, true, amended.account, as_cancel_reject(refusal->reason), refusal->text);
  } else {
    amend(*working, std::move(amended), event);
  }
  return finish(std::move(event));
}

void Exchange::amend(Working& working, Order amended, Event& event) {
  OrderStatus& status = working.status;
  const Terms& before = working.order->terms;
  amended.terms.order_qty = std::max(amended.terms.order_qty, status.cum_qty);
  if (amended.terms.price != before.price || amended.terms.order_qty > before.order_qty) {
    lift(working);
  }
  unlink(working);
  working.order = std::make_shared<Order>(std::move(amended));
  link(working);

  status.leaves_qty = working.order->terms.order_qty - status.cum_qty;
  status.state = !status.is_open()    ? OrderState::filled
                 : status.cum_qty > 0 ? OrderState::partially_filled
                                      : OrderState::replaced;
  report(working, ExecutionType::replace, event);
  status.is_open() ? match(working, event) : close(working);
}

Events Exchange::end_orders(const std::vector<Execution>& orders, ExecutionType type,
                            CancelReason reason, std::int64_t now_ns) {
  std::map<std::string, std::vector<Working*>> by_symbol;
  for (const Execution& last : orders) {
    by_symbol[last.order->symbol].push_back(&working_.at(last.order->id));
  }
  Events events;
  for (const auto& [symbol, workings] : by_symbol) {
    Event& event = events.emplace_back(begin_event(symbol, now_ns));
    for (Working* working : workings) end(*working, type, reason, event);
    history_.add(event);
  }
  return events;
}

Events Exchange::cancel_all(const Query& which, CancelReason reason, std::int64_t now_ns) {
  return end_orders(open_orders(history_, which), ExecutionType::canceled, reason, now_ns);
}

Events Exchange::expire(const Query& which, std::int64_t now_ns) {
  return end_orders(open_orders(history_, which), ExecutionType::expired, {}, now_ns);
}

Events Exchange::expire_due(std::int64_t now_ns) {
  std::vector<Execution> due;
  for (const auto& [good_till_ns, order_id] : expiries_) {
    if (good_till_ns > now_ns) break;
    due.push_back(*history_.find_order(order_id));
  }
  return end_orders(due, ExecutionType::expired, {}, now_ns);
}

Events Exchange::end_day(const Query& which, std::int64_t now_ns) {
  auto orders = open_orders(history_, which);
  std::erase_if(orders, [](const Execution& last) {
    return last.order->terms.time_in_force != TimeInForce::day;
  });
  return end_orders(orders, ExecutionType::done_for_day, {}, now_ns);
}

Events Exchange::block_trade(Order buy, Order sell, std::int64_t now_ns) {
  Book& book = book_of(buy.symbol);
  if (buy.terms.order_qty <= 0) throw std::invalid_argument("the quantity must be above zero");
  Event event = begin_event(buy.symbol, now_ns);
  const std::string host_cross_id = next_id('X');
  const std::string symbol = buy.symbol;
  const Terms agreed = buy.terms;
  const auto accept = [&](Order& order, Side side) {
    order.symbol = symbol;
    order.side = side;
    order.terms.price = agreed.price;
    order.terms.order_qty = agreed.order_qty;
    order.block_trade = true;
    order.host_cross_id = host_cross_id;
    stamp(order, now_ns);
    Working party{
        std::make_shared<Order>(std::move(order)), {.leaves_qty = agreed.order_qty}, &book};
    report(party, ExecutionType::accepted, event);
    return party;
  };
  Working buyer = accept(buy, Side::buy);
  Working seller = accept(sell, Side::sell);
  trade(buyer, seller, agreed.price, event);
  return finish(std::move(event));
}

}  // namespace ackline::sim
