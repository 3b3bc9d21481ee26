// Turns commands into the matching engine's requests, and decides each RPC's fate.
#include "order_entry.hpp"

namespace ackline::simulation {
namespace {

sim::ExchangeOptions exchange_options(Timeline& timeline) {
  return {.instruments = {{symbols[0], 0}, {symbols[1], 0}, {symbols[2], 1}},
          .replace_at_or_below_filled = timeline.pick(
              {sim::ReplaceAtOrBelowFilled::reject, sim::ReplaceAtOrBelowFilled::close})};
}

sim::Terms terms_of(const ackline_command& command) {
  return {.clord_id = text(command.clord_id),
          .price = command.price_scaled,
          .order_qty = command.qty_scaled,
          .time_in_force = command.time_in_force == ACKLINE_TIF_IOC ? sim::TimeInForce::ioc
                                                                    : sim::TimeInForce::gtc,
          .post_only = command.post_only != 0,
          .post_only_instruction = command.reprice == ACKLINE_REPRICE_BACK_OFF
                                       ? sim::PostOnly::one_tick_away
                                       : sim::PostOnly::reject};
}

}  // namespace

OrderEntry::OrderEntry(Timeline& timeline, Bus& bus, const Limits& limits)
    : timeline_(timeline),
      bus_(bus),
      limits_(limits),
      exchange_(exchange_options(timeline)),
      skew_ns_(timeline.draw(-20, 20) * timeline.pick({ms, minute})),
      page_size_(timeline.pick<std::size_t>({3, 10, 100})) {}

void OrderEntry::after(std::int64_t delay_ns, std::function<void()> action) {
  busy_until_ns_ = std::max(busy_until_ns_, timeline_.now_ns() + delay_ns);
  timeline_.after(delay_ns, std::move(action));
}

void OrderEntry::halt(const std::string& symbol, std::int64_t for_ns) {
  timeline_.count("exchange's halt", symbol, ' ', for_ns / ms);
  halted_until_ns_[symbol] = timeline_.now_ns() + for_ns;
}

bool OrderEntry::is_over_rate(std::int32_t kind) {
  if (limits_.per_second == 0 || kind > ACKLINE_COMMAND_CANCEL) return false;
  std::deque<std::int64_t>& taken_ns = taken_ns_[kind];
  while (!taken_ns.empty() && timeline_.now_ns() - taken_ns.front() >= 1'000 * ms)
    taken_ns.pop_front();
  if (std::ssize(taken_ns) >= limits_.per_second) return true;
  taken_ns.push_back(timeline_.now_ns());
  return false;
}

OrderEntry::Work OrderEntry::search_for(const ackline_command& command) {
  sim::Query query{.accounts = host_accounts,
                   .order_id = text(command.exchange_order_id),
                   .clord_id = text(command.clord_id),
                   .start_ns = command.since_unix_ns,
                   .cursor = std::stoull('0' + text(command.page_token)),
                   .limit = page_size_};
  if (command.until_unix_ns != 0) query.end_ns = command.until_unix_ns;
  if (command.kind == ACKLINE_COMMAND_SNAPSHOT) query.open = true;
  if (command.kind != ACKLINE_COMMAND_EXECUTIONS)
    return [this, query] { return Answer{.page = history().search_orders(query)}; };
  return [this, query]() mutable {
    query.with_cancel_rejects = false;
    query.end_ns = std::min(query.end_ns, exchange_ns() - search_lag_ns_);
    const sim::Page<sim::Report> reports = history().search_reports(query);
    Answer answer{.page = {{}, reports.cursor, reports.more}, .of_executions = true};
    for (const sim::Report& report : reports.items)
      answer.page.items.push_back(std::get<sim::Execution>(report));
    return answer;
  };
}

OrderEntry::Work OrderEntry::work_for(const ackline_command& command) {
  if (command.kind > ACKLINE_COMMAND_CANCEL) return search_for(command);
  sim::Order order{.symbol = text(command.symbol),
                   .account = text(command.account),
                   .side = command.side == ACKLINE_SIDE_BUY ? sim::Side::buy : sim::Side::sell,
                   .terms = terms_of(command),
                   .id = text(command.exchange_order_id)};
  return [this, kind = command.kind, order]() mutable {
    if (kind == ACKLINE_COMMAND_INSERT) {
      order.id = exchange_.reserve_order_id();
      bus_.publish(exchange_.insert(order, exchange_ns()));
      return Answer{order.id};
    }
    if (kind == ACKLINE_COMMAND_CANCEL && timeline_.now_ns() < halted_until_ns_[order.symbol]) {
      timeline_.count("cancel refused on the feed", order.terms.clord_id);
      // The engine refuses an order that it does not know, which gives the event its place and
      // time.
      sim::Events events =
          exchange_.cancel({"none", order.terms.clord_id, order.symbol}, exchange_ns());
      events.at(0).cancel_reject->order_id = order.id;
      events.at(0).cancel_reject->reason = sim::CancelRejectReason::exchange_option;
      bus_.publish(std::move(events));
      return Answer{};
    }
    bus_.publish(
        kind == ACKLINE_COMMAND_REPLACE
            ? exchange_.replace({order.id, order.terms, order.symbol}, exchange_ns())
            : exchange_.cancel({order.id, order.terms.clord_id, order.symbol}, exchange_ns()));
    return Answer{};
  };
}

void OrderEntry::call(const ackline_command& command, const Done& done) {
  auto completion = sdk::sized<ackline_completion>();
  completion.command_id = command.command_id;
  std::int64_t there_ns = timeline_.draw(100, 3'000) * us;
  std::int64_t back_ns = timeline_.draw(100, 3'000) * us;
  bool arrives = true;
  const auto fails = [&](const char* fate, ackline_status status, bool request_arrives) {
    timeline_.count(fate, command.clord_id);
    completion.status = status;
    arrives = request_arrives;
  };
  switch (timeline_.chance(fault_percent) ? timeline_.draw(1, 8) : 0) {
    case 0: break;
    case 1: there_ns = timeline_.draw(5, 190) * ms; break;
    case 2: back_ns = timeline_.draw(5, 190) * ms; break;
    case 3: fails("refused RPC", ACKLINE_RESOURCE_EXHAUSTED, false); break;
    case 4:
      fails("unsent RPC", ACKLINE_UNAVAILABLE, false);
      completion.not_sent = 1;
      break;
    case 5: fails("broken RPC", ACKLINE_UNAVAILABLE, timeline_.chance(50)); break;
    case 6: fails("lost request", ACKLINE_DEADLINE_EXCEEDED, false); break;
    case 7: fails("lost reply", ACKLINE_DEADLINE_EXCEEDED, true); break;
    default:
      fails("request after its deadline", ACKLINE_DEADLINE_EXCEEDED, true);
      there_ns = rpc_deadline_ns + timeline_.draw(1, answer_timeout_ns / 2);
  }

  if (command.kind == ACKLINE_COMMAND_EXECUTIONS && !limits_.repairs) {
    fails("unknown command", ACKLINE_UNIMPLEMENTED, false);
  } else if (completion.status == ACKLINE_OK && is_over_rate(command.kind)) {
    fails("call over the rate", ACKLINE_RESOURCE_EXHAUSTED, false);
  } else if (completion.status == ACKLINE_OK && command.kind == ACKLINE_COMMAND_CANCEL &&
             !refuses_on_feed_ && timeline_.now_ns() < halted_until_ns_[text(command.symbol)]) {
    fails("cancel refused by its RPC", ACKLINE_FAILED_PRECONDITION, false);
  }

  const auto answer = std::make_shared<Answer>();
  if (arrives) after(there_ns, [answer, work = work_for(command)] { *answer = work(); });
  const bool times_out = completion.status == ACKLINE_DEADLINE_EXCEEDED;
  after(times_out ? rpc_deadline_ns : there_ns + back_ns, [answer, completion, done]() mutable {
    if (completion.status != ACKLINE_OK) return done(completion);
    std::vector<ackline_execution> orders;
    for (const sim::Execution& last : answer->page.items) {
      ackline_execution& order = orders.emplace_back(flat_view(last));
      if (answer->of_executions) continue;
      order.id = order.trade_id = order.text = {};
      order.type = order.aggressor = order.unsolicited = 0;
      order.last_price_scaled = order.last_qty_scaled = 0;
    }
    const std::string token = answer->page.more ? std::to_string(answer->page.cursor) : "";
    completion.exchange_order_id = sdk::str(answer->exchange_order_id);
    completion.orders = orders.data();
    completion.order_count = orders.size();
    completion.order_stride = sizeof(ackline_execution);
    completion.next_page_token = sdk::str(token);
    done(completion);
  });
}

void OrderEntry::outside_activity() {
  const auto open = history().search_orders({.open = true}).items;
  if (!open.empty() && timeline_.chance(15)) {
    const sim::Query which{.order_id = open[timeline_.index(open.size())].order->id};
    return bus_.publish(timeline_.chance(50)
                            ? exchange_.expire(which, exchange_ns())
                            : exchange_.cancel_all(which, sim::CancelReason::other, exchange_ns()));
  }
  const sim::Order order{.symbol = symbols[timeline_.index(symbols.size())],
                         .account = "outsider",
                         .side = timeline_.pick({sim::Side::buy, sim::Side::sell}),
                         .terms = {.price = timeline_.draw(96, 104),
                                   .order_qty = timeline_.draw(1, 6),
                                   .time_in_force = sim::TimeInForce::ioc}};
  bus_.publish(exchange_.insert(order, exchange_ns()));
}

}  // namespace ackline::simulation
