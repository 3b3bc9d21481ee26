// The scenarios themselves.
#include "simulator/scenarios.hpp"

#include <stdexcept>

#include "simulator/market.hpp"
#include "simulator/stage.hpp"

namespace ackline::sim {
namespace {

// Ten lots at each of 10,000 and 10,001.
void offer_twenty(Stage& stage) {
  stage.place(stage.sell(10, 10'000));
  stage.place(stage.sell(10, 10'001));
}

void take(Stage& stage, std::int64_t quantity, void (*adjust)(Order&)) {
  offer_twenty(stage);
  Order order = stage.buy(quantity, 10'001);
  adjust(order);
  stage.place(order);
}

void fill(Stage& stage) {
  offer_twenty(stage);
  stage.place(stage.buy(4, 10'000));
  stage.place(stage.buy(20, 10'001));
}

// Averages of 10,000.5 and -10,000.5, then one whose notional is past 64 bits.
void average_price(Stage& stage) {
  for (const std::int64_t price : {10'000LL, -10'001LL, 900'000'000'000'000LL}) {
    for (Order order : {stage.sell(50'000, price), stage.sell(50'000, price + 1),
                        stage.buy(100'000, price + 1)}) {
      order.ignore_price_validity_checks = true;
      stage.place(order);
    }
  }
}

void rejects(Stage& stage) {
  stage.place(stage.buy(0, 10'000));
  stage.place(stage.buy(1, -1));
  Order order = stage.buy(1, 10'000);
  stage.place(order);
  stage.place(order);
  order.symbol = "NO-SUCH-SYMBOL";
  stage.place(order);
  stage.symbol = "TEST-CALENDAR";
  stage.place(stage.buy(1, 101));
}

void market_to_limit(Stage& stage) {
  Order unpriced = stage.buy(25, 0);
  unpriced.type = OrderType::market_to_limit;
  stage.place(unpriced);
  offer_twenty(stage);
  stage.place(unpriced);
}

void post_only(Stage& stage, PostOnly instruction) {
  stage.place(stage.buy(1, 9'990));
  offer_twenty(stage);
  Order order = stage.buy(5, 10'001);
  order.terms.post_only = true;
  order.terms.post_only_instruction = instruction;
  stage.place(order);
}

void self_match(Stage& stage, SelfMatch instruction) {
  Order own = stage.sell(10, 10'000);
  own.self_match_id = "desk-7";
  stage.place(own);
  stage.place(stage.sell(10, 10'001));
  Order crossing = stage.buy(5, 10'001);
  crossing.participant = own.participant;
  crossing.self_match_id = own.self_match_id;
  crossing.self_match = instruction;
  stage.place(crossing);
}

// Once with too little on the book, once with enough.
void unmet_then_met(Stage& stage, void (*adjust)(Order&)) {
  take(stage, 30, adjust);
  take(stage, 30, adjust);
}

std::string filled_order(Stage& stage) {
  std::string order_id = stage.place(stage.sell(10, 10'000));
  stage.place(stage.buy(10, 10'000));
  return order_id;
}

std::string partly_filled_order(Stage& stage) {
  std::string order_id = stage.place(stage.sell(10, 10'000));
  stage.place(stage.buy(4, 10'000));
  return order_id;
}

void replace_stack(Stage& stage) {
  offer_twenty(stage);
  const std::string order_id = stage.place(stage.buy(10, 9'990));
  stage.replace(order_id, 12, 9'991);
  stage.replace(order_id, 12, 10'000, true);
  stage.replace(order_id, 8, 9'992);
}

void replace_immediate_fill(Stage& stage) {
  offer_twenty(stage);
  stage.replace(stage.place(stage.buy(15, 9'990)), 15, 10'001);
}

// An event names an order once, so a fill that shares one with a later replace shows the new terms
// on both feeds. Whether EP3 ever does this is not known.
void fill_then_replace_in_one_event(Stage& stage) {
  const std::string order_id = stage.place(stage.sell(10, 10'000));
  Events events = stage.exchange.insert(stage.buy(4, 10'000), stage.tick());
  const Terms terms = stage.sell(12, 10'005).terms;
  Execution replaced = stage.exchange.replace({order_id, terms}, stage.tick())[0].executions[0];
  Event& event = events.front();
  event.executions.back().order = replaced.order;
  replaced.transact_ns = event.transact_ns;
  event.executions.push_back(replaced);
  stage.publish(std::move(events));
}

void good_till_time(Stage& stage) {
  Order order = stage.sell(10, 10'000);
  order.terms.time_in_force = TimeInForce::gtt;
  order.terms.good_till_ns = stage.tick() + 50'000;
  stage.place(order);
  stage.place(stage.buy(4, 10'000));
  stage.publish(stage.exchange.expire_due(stage.tick(50'000)));
}

void done_for_day(Stage& stage) {
  Order order = stage.sell(10, 10'000);
  order.terms.time_in_force = TimeInForce::day;
  stage.publish(stage.exchange.end_day({.order_id = stage.place(order)}, stage.tick()));
}

void stop_orders(Stage& stage) {
  offer_twenty(stage);
  stage.place(stage.buy(1, 10'000));
  for (const OrderType type : {OrderType::stop_limit, OrderType::stop}) {
    Order order = stage.buy(3, type == OrderType::stop ? 0 : 10'001);
    order.type = type;
    order.terms.stop_price = 10'001;
    stage.place(order);
  }
  stage.place(stage.buy(10, 10'001));
}

void order_attributes(Order& order) {
  order.terms.strict_limit = order.terms.best_limit = true;
  order.terms.immediately_executable_limit = true;
  order.terms.manual_order_indicator = 2;
  order.order_capacity = 2;
  order.cash_order_qty = 50'000;
  order.submitting_participant = "firms/scenario/users/broker";
  order.client_account_id = "Zürich \"desk\" \\ 7";
  order.client_participant_id = "trader\t東京";
  order.parent_order_id = "parent-1";
}

void block_trade(Stage& stage) {
  Order buy = stage.buy(500, 10'000);
  Order sell = stage.sell(500, 10'000);
  buy.cross_id = sell.cross_id = "cross-1";
  stage.publish(stage.exchange.block_trade(buy, sell, stage.tick()));
}

void calendar_spread(Stage& stage) {
  stage.symbol = "TEST-CALENDAR";
  stage.place(stage.sell(10, 25));
  stage.place(stage.buy(10, 25));
}

void charge(Stage& stage, const std::vector<CommissionRule>& rules) {
  stage.exchange.set_commission_rules(Stage::maker, rules);
  stage.exchange.set_commission_rules(Stage::taker, rules);
  fill(stage);
}

CommissionRule firm_rule(const char* rate = "10", const char* maker_rate = "5") {
  return {.id = "firm", .basis_points = rate, .maker_basis_points = maker_rate};
}

void charge_adjusted(Stage& stage, void (*adjust)(CommissionRule&)) {
  CommissionRule rule = firm_rule();
  adjust(rule);
  charge(stage, {rule});
}

void commission_override(Stage& stage) {
  stage.exchange.set_commission_rules(Stage::maker, {firm_rule()});
  stage.exchange.set_commission_rules(Stage::taker, {firm_rule()});
  take(stage, 15, [](Order& order) {
    order.commission_rules = {{.id = "order", .basis_points = "7", .order_entry_override = true}};
  });
}

// Fills in an OrderEvent, and acknowledgements and a cancel reject in a BookEvent.
void swapped_shapes(Stage& stage) {
  stage.cancel(filled_order(stage));
  for (Message& message : stage.messages) message.shape = Shape::book_event;
  stage.place(stage.sell(10, 10'000));
  stage.place(stage.buy(10, 10'000));
  stage.last_message().shape = Shape::order_event;
}

void several_payloads(Stage& stage) {
  stage.cancel(filled_order(stage));
  Message all{.partition = stage.messages.front().partition, .notices = {Notice{}}};
  for (const Message& each : stage.messages) {
    all.events.insert(all.events.end(), each.events.begin(), each.events.end());
    all.notices.insert(all.notices.end(), each.notices.begin(), each.notices.end());
  }
  stage.messages = {all};
}

void other_payloads(Stage& stage) {
  stage.publish(Notice{Notice::Kind::firms_changed, Stage::maker});
  filled_order(stage);
  stage.mass_cancel(Stage::maker);
}

void chunked(Stage& stage) {
  offer_twenty(stage);
  stage.place(stage.buy(20, 10'001));
  stage.last_message().chunk_bytes = 300;
}

// Whole records, chunks, a sentinel and a cancel reject all come again, some of them twice.
void redelivery(Stage& stage) {
  chunked(stage);
  stage.cancel("no-such-order");
  stage.messages.push_back({.redeliver = 1});
  stage.place(stage.sell(1, 10'000));
  stage.messages.push_back({.redeliver = stage.messages.size() - 1});
}

void sweep(Stage& stage, const Sweep& size) {
  const Instrument& instrument = *stage.exchange.find_instrument(stage.symbol);
  const auto price = [&](std::int64_t level) {
    return instrument.reference_price + level * instrument.tick;
  };
  constexpr std::int64_t lots = 100;
  constexpr std::int64_t levels = 3;
  for (std::int64_t i = 0; i < size.makers; ++i) stage.place(stage.sell(lots, price(i % levels)));
  stage.place(stage.buy(lots * size.makers, price(levels - 1)));
  auto& executions = stage.last_message().events.front().executions;
  for (Execution& each : executions) each.text.append(size.padding_bytes / executions.size(), 'x');
}

void damaged(Stage& stage, Damage damage) {
  filled_order(stage);
  stage.last_message().damage = damage;
}

// An order that any feed delivers, then ones that carry the rule.
void unrenderable(Stage& stage, void (*adjust)(CommissionRule&)) {
  stage.place(stage.sell(1, 11'000));
  charge_adjusted(stage, adjust);
}

struct Scenario {
  std::string_view name;
  void (*run)(Stage&);
  bool must_fail = false;
};

// clang-format off
constexpr Scenario scenarios[] = {
    {"fill", fill},
    {"average_price", average_price},
    {"rejects", rejects},
    {"ioc_partial", [](Stage& s) { take(s, 30, [](Order& o) { o.terms.time_in_force = TimeInForce::ioc; }); }},
    {"fok_kill", [](Stage& s) { take(s, 30, [](Order& o) { o.terms.time_in_force = TimeInForce::fok; }); }},
    {"fok_fill", [](Stage& s) { take(s, 15, [](Order& o) { o.terms.time_in_force = TimeInForce::fok; }); }},
    {"market_to_limit", market_to_limit},
    {"post_only_reject", [](Stage& s) { post_only(s, PostOnly::reject); }},
    {"post_only_one_tick_away", [](Stage& s) { post_only(s, PostOnly::one_tick_away); }},
    {"post_only_join_best", [](Stage& s) { post_only(s, PostOnly::join_best); }},
    {"self_match_reject_aggressor", [](Stage& s) { self_match(s, SelfMatch::reject_aggressor); }},
    {"self_match_cancel_resting", [](Stage& s) { self_match(s, SelfMatch::cancel_resting); }},
    {"self_match_remove_both", [](Stage& s) { self_match(s, SelfMatch::remove_both); }},
    {"all_or_none", [](Stage& s) { unmet_then_met(s, [](Order& o) { o.terms.all_or_none = true; }); }},
    {"minimum_quantity", [](Stage& s) { unmet_then_met(s, [](Order& o) { o.terms.min_qty = 25; }); }},
    {"cancel", [](Stage& s) { s.cancel(partly_filled_order(s)); }},
    {"cancel_unknown", [](Stage& s) { s.cancel("no-such-order"); }},
    {"cancel_filled", [](Stage& s) { s.cancel(filled_order(s)); }},
    {"cancel_foreign", [](Stage& s) { s.cancel(s.place(s.sell(10, 10'000)), "firms/other/users/other"); }},
    {"replace_stack", replace_stack},
    {"replace_filled", [](Stage& s) { s.replace(filled_order(s), 12, 10'001); }},
    {"replace_immediate_fill", replace_immediate_fill},
    {"replace_after_partial_fill", [](Stage& s) { s.replace(partly_filled_order(s), 12, 10'001); }},
    {"replace_below_filled", [](Stage& s) { s.replace(partly_filled_order(s), 3, 10'000); }},
    {"fill_then_replace_in_one_event", fill_then_replace_in_one_event},
    {"mass_cancel", [](Stage& s) { offer_twenty(s); s.mass_cancel(Stage::maker); }},
    {"mass_cancel_empty", [](Stage& s) { s.mass_cancel(Stage::maker); }},
    {"good_till_time", good_till_time},
    {"done_for_day", done_for_day},
    {"stop_orders", stop_orders},
    {"order_attributes", [](Stage& s) { take(s, 5, order_attributes); }},
    {"block_trade", block_trade},
    {"calendar_spread", calendar_spread},
    {"commission_single", [](Stage& s) { charge(s, {firm_rule()}); }},
    {"commission_stacked", [](Stage& s) { charge(s, {firm_rule(), {"global", "100"}}); }},
    {"commission_decimal", [](Stage& s) { charge(s, {firm_rule("2.50", "1.25"), {"global", "100"}}); }},
    {"commission_flat_fee", [](Stage& s) { charge(s, {{.id = "firm", .flat_fee = 250}}); }},
    {"commission_minimum", [](Stage& s) { charge_adjusted(s, [](CommissionRule& r) { r.minimum_notional = 75; }); }},
    {"commission_maximum", [](Stage& s) { charge_adjusted(s, [](CommissionRule& r) { r.maximum_notional = 45; }); }},
    {"commission_skip_balance", [](Stage& s) { charge_adjusted(s, [](CommissionRule& r) { r.skip_balance_adjustment = true; }); }},
    {"commission_override", commission_override},
    {"commission_rounding", [](Stage& s) { charge_adjusted(s, [](CommissionRule& r) { r.currency_rounding = 25; }); }},
    {"commission_maker_rebate", [](Stage& s) { charge(s, {firm_rule("10", "-2")}); }},
    {"swapped_shapes", swapped_shapes},
    {"several_payloads", several_payloads},
    {"other_payloads", other_payloads},
    {"chunked", chunked},
    {"redelivery", redelivery},
    {"sweep", [](Stage& s) { sweep(s, {}); }},
    {"commission_spread", [](Stage& s) { unrenderable(s, [](CommissionRule& r) { r.apply_as_spread = true; }); }, true},
    {"commission_expression", [](Stage& s) { unrenderable(s, [](CommissionRule& r) { r.expression = "notional * 0.001"; }); }, true},
    {"commission_bad_rate", [](Stage& s) { unrenderable(s, [](CommissionRule& r) { r.basis_points = "ten"; }); }, true},
    {"missing_status", [](Stage& s) { damaged(s, Damage::missing_status); }, true},
    {"unresolved_order", [](Stage& s) { damaged(s, Damage::unresolved_order); }, true},
    {"corrupt_record", [](Stage& s) { damaged(s, Damage::corrupt); }, true},
};
// clang-format on

}  // namespace

std::vector<ScenarioName> scenario_names() {
  std::vector<ScenarioName> names;
  for (const Scenario& scenario : scenarios) names.push_back({scenario.name, scenario.must_fail});
  return names;
}

Messages run_scenario(std::string_view name, Exchange& exchange, std::int64_t now_ns) {
  constexpr std::size_t outright_books = 3;
  const std::vector<Instrument> books = scenario_instruments();
  Messages messages;
  std::size_t runs = 0;
  for (const Scenario& scenario : scenarios) {
    if (name == "all" ? scenario.must_fail : name != scenario.name) continue;
    Stage stage(exchange, books[runs++ % outright_books].symbol, now_ns);
    scenario.run(stage);
    stage.clear();
    now_ns = stage.tick();
    for (Message& message : stage.messages) messages.push_back(std::move(message));
  }
  if (runs == 0) throw std::invalid_argument("unknown scenario '" + std::string(name) + "'");
  return messages;
}

Messages run_sweep(const Sweep& size, Exchange& exchange, std::int64_t now_ns) {
  if (exchange.find_instrument(size.symbol) == nullptr) {
    throw std::invalid_argument("unknown symbol '" + size.symbol + "'");
  }
  Stage stage(exchange, size.symbol, now_ns);
  sweep(stage, size);
  stage.clear();
  return std::move(stage.messages);
}

}  // namespace ackline::sim
