// The matching engine and its scenarios, against the behaviour that is published for EP3.
#include <gmock/gmock.h>

#include <array>
#include <random>

#include "simulator/market.hpp"
#include "simulator/pricing.hpp"
#include "simulator/scenarios.hpp"
#include "simulator/stage.hpp"

namespace ackline::sim {
namespace {

using testing::ElementsAre;

constexpr std::int64_t start_ns = 1'000'000'000;

std::vector<Execution> executions_in(const Messages& messages) {
  std::vector<Execution> all;
  for (const Message& message : messages) {
    for (const Event& event : message.events) {
      all.insert(all.end(), event.executions.begin(), event.executions.end());
    }
  }
  return all;
}

// "S:new" is the acknowledgement of a sell, and "B:part(4@0)" a buy's partial fill of 4 at 10,000.
std::string tell(const Execution& execution) {
  constexpr std::array names = {"new",     "part",     "fill",    "canceled",
                                "replace", "rejected", "expired", "day"};
  std::string text = execution.order->side == Side::buy ? "B:" : "S:";
  text += names.at(static_cast<std::size_t>(execution.type));
  if (execution.last_qty == 0) return text;
  return text + '(' + std::to_string(execution.last_qty) + '@' +
         std::to_string(execution.last_px - 10'000) + ')';
}

// All but the scenario's own clearing up.
std::string tell(const Messages& messages) {
  std::string story;
  for (const Message& message : messages) {
    for (const Event& event : message.events) {
      for (const Execution& execution : event.executions) {
        if (execution.cancel_reason != CancelReason::logout) story += ' ' + tell(execution);
      }
      if (event.cancel_reject)
        story += event.cancel_reject->is_replace ? " no-replace" : " no-cancel";
    }
  }
  return story.empty() ? story : story.substr(1);
}

Messages play(std::string_view scenario) {
  Exchange exchange({.instruments = scenario_instruments()});
  return run_scenario(scenario, exchange, start_ns);
}

TEST(Scenarios, EachLifecycleCaseGivesItsExecutions) {
  const std::string offered = "S:new S:new ";  // Ten lots at each of two prices.
  const std::string ten = "B:part(10@0) S:fill(10@0) ";
  const std::string twenty = ten + "B:part(10@1) S:fill(10@1)";
  const std::string filled = "S:new B:new B:fill(10@0) S:fill(10@0) ";
  const std::string partly_filled = "S:new B:new B:fill(4@0) S:part(4@0) ";
  const std::string unmet_then_met = offered + "B:new B:expired " + offered +
                                     "B:new B:part(10@0) S:fill(10@0) " + ten +
                                     "B:fill(10@1) S:fill(10@1)";
  const std::pair<std::string_view, std::string> cases[] = {
      {"fill", offered + "B:new B:fill(4@0) S:part(4@0) B:new B:part(6@0) S:fill(6@0) "
                         "B:part(10@1) S:fill(10@1)"},
      {"rejects", "B:rejected B:rejected B:new B:rejected B:rejected B:rejected"},
      {"ioc_partial", offered + "B:new " + twenty + " B:expired"},
      {"fok_kill", offered + "B:new B:expired"},
      {"fok_fill", offered + "B:new " + ten + "B:fill(5@1) S:part(5@1)"},
      {"market_to_limit", "B:rejected " + offered + "B:new " + twenty},
      {"post_only_reject", "B:new " + offered + "B:rejected"},
      {"post_only_one_tick_away", "B:new " + offered + "B:new"},
      {"post_only_join_best", "B:new " + offered + "B:new"},
      {"self_match_reject_aggressor", offered + "B:rejected"},
      {"self_match_cancel_resting", offered + "B:new S:canceled B:fill(5@1) S:part(5@1)"},
      {"self_match_remove_both", offered + "B:new S:canceled B:canceled"},
      {"all_or_none", unmet_then_met},
      {"minimum_quantity", unmet_then_met},
      {"cancel", partly_filled + "S:canceled"},
      {"cancel_unknown", "no-cancel"},
      {"cancel_filled", filled + "no-cancel"},
      {"cancel_foreign", "S:new no-cancel"},
      {"replace_stack", offered + "B:new B:replace no-replace B:replace"},
      {"replace_filled", filled + "no-replace"},
      {"replace_immediate_fill", offered + "B:new B:replace " + ten + "B:fill(5@1) S:part(5@1)"},
      {"replace_after_partial_fill", partly_filled + "S:replace"},
      {"replace_below_filled", partly_filled + "no-replace"},
      {"fill_then_replace_in_one_event", partly_filled + "S:replace"},
      {"mass_cancel", offered + "S:canceled S:canceled"},
      {"mass_cancel_empty", ""},
      {"good_till_time", partly_filled + "S:expired"},
      {"done_for_day", "S:new S:day"},
      {"stop_orders", offered + "B:new B:fill(1@0) S:part(1@0) B:new B:new B:new B:part(9@0) "
                                "S:fill(9@0) B:fill(1@1) S:part(1@1) B:fill(3@1) S:part(3@1) "
                                "B:fill(3@1) S:part(3@1)"},
      {"block_trade", "B:new S:new B:fill(500@0) S:fill(500@0)"},
  };
  for (const auto& [name, story] : cases) EXPECT_EQ(tell(play(name)), story) << name;
}

TEST(Scenarios, PostOnlyRepricesAsInstructed) {
  EXPECT_EQ(executions_in(play("post_only_one_tick_away")).at(3).order->terms.price, 9'999);
  EXPECT_EQ(executions_in(play("post_only_join_best")).at(3).order->terms.price, 9'990);
}

// The first trade is 4 lots at 10,000, on which a basis point is 4.
TEST(Scenarios, TheTenCommissionShapesChargeWhatTheirRulesSay) {
  struct Case {
    std::string_view name, rate, maker_rate;
    std::vector<std::int64_t> taker, maker;
  };
  const Case cases[] = {
      {"commission_single", "10", "5", {40}, {20}},
      {"commission_stacked", "110", "105", {40, 400}, {20, 400}},
      {"commission_decimal", "102.5", "101.25", {10, 400}, {5, 400}},
      {"commission_flat_fee", "0", "0", {250}, {250}},
      {"commission_minimum", "10", "5", {75}, {75}},
      {"commission_maximum", "10", "5", {40}, {20}},
      {"commission_skip_balance", "10", "5", {40}, {20}},
      {"commission_override", "7", "7", {70}, {50}},  // This one trades 10 lots.
      {"commission_rounding", "10", "5", {50}, {25}},
      {"commission_maker_rebate", "10", "-2", {40}, {-8}},
  };
  for (const Case& each : cases) {
    SCOPED_TRACE(each.name);
    const std::vector<Execution> executions = executions_in(play(each.name));
    const auto& rules = executions.at(3).order->commission_rules;
    EXPECT_EQ(total_basis_points(rules, false), each.rate);
    EXPECT_EQ(total_basis_points(rules, true), each.maker_rate);
    EXPECT_EQ(executions.at(3).commissions, each.taker);
    EXPECT_EQ(executions.at(4).commissions, each.maker);
  }
  EXPECT_THAT(executions_in(play("commission_maximum")).at(6).commissions, ElementsAre(45));
}

TEST(Scenarios, AveragePricesRoundHalfAwayFromZero) {
  std::vector<std::int64_t> averages;
  for (const Execution& each : executions_in(play("average_price"))) {
    if (each.status.fills.size() == 2) averages.push_back(average_price(each.status));
  }
  EXPECT_THAT(averages, ElementsAre(10'001, -10'001, 900'000'000'000'001));
}

TEST(Scenarios, EachLeavesItsBooksEmpty) {
  Exchange exchange({.instruments = scenario_instruments()});
  for (const ScenarioName& scenario : scenario_names()) {
    EXPECT_FALSE(run_scenario(scenario.name, exchange, start_ns).empty()) << scenario.name;
    EXPECT_TRUE(exchange.history().search_orders({.open = true}).items.empty()) << scenario.name;
  }
}

class Matching : public testing::Test {
 protected:
  // The makers that a buy meets, in turn.
  std::vector<std::string> makers_met(std::int64_t quantity, std::int64_t price) {
    std::vector<std::string> order_ids;
    const Events events = exchange.insert(stage.buy(quantity, price), stage.tick());
    for (const Execution& each : events.at(0).executions) {
      if (each.order->side == Side::sell) order_ids.push_back(each.order->id);
    }
    return order_ids;
  }

  Exchange exchange{{.instruments = scenario_instruments()}};
  Stage stage{exchange, "TEST-FX", start_ns};
};

TEST_F(Matching, PriceComesBeforeTimeAndTheLimitHolds) {
  const std::string dear = stage.place(stage.sell(1, 101));
  const std::string first = stage.place(stage.sell(1, 100));
  const std::string second = stage.place(stage.sell(1, 100));
  stage.place(stage.sell(1, 102));
  EXPECT_THAT(makers_met(9, 101), ElementsAre(first, second, dear));
}

TEST_F(Matching, OnlyALargerOrRepricedOrderLosesItsPlace) {
  const std::string larger = stage.place(stage.sell(5, 100));
  const std::string repriced = stage.place(stage.sell(5, 101));
  const std::string smaller = stage.place(stage.sell(5, 100));
  const std::string untouched = stage.place(stage.sell(5, 100));
  stage.replace(larger, 6, 100);
  stage.replace(repriced, 5, 100);
  stage.replace(smaller, 4, 100);
  EXPECT_THAT(makers_met(99, 100), ElementsAre(smaller, untouched, larger, repriced));
}

TEST_F(Matching, AReplaceBelowWhatHasFilledCanCloseTheOrder) {
  exchange.set_replace_at_or_below_filled(ReplaceAtOrBelowFilled::close);
  const std::string order_id = stage.place(stage.sell(10'000, 100));
  stage.place(stage.buy(8'000, 100));
  stage.replace(order_id, 7'000, 100);
  const Execution& last = *exchange.history().find_order(order_id);
  EXPECT_EQ(last.type, ExecutionType::replace);
  EXPECT_EQ(last.status.state, OrderState::filled);
  EXPECT_EQ(last.order->terms.order_qty, 8'000);
  EXPECT_THAT(makers_met(1, 100), ElementsAre());
}

TEST_F(Matching, RandomFlowConservesQuantityAndNeverLeavesTheBookCrossed) {
  std::mt19937 random(7);
  const auto draw = [&](int least, int most) {
    return std::uniform_int_distribution<int>(least, most)(random);
  };
  std::vector<std::string> order_ids{stage.place(stage.buy(1, 100))};
  for (int step = 0; step < 1'000; ++step) {
    const int quantity = draw(1, 9);
    const int price = draw(95, 105);
    const std::string recent = order_ids[order_ids.size() - 1 - random() % 9 % order_ids.size()];
    switch (draw(0, 3)) {
      case 0: order_ids.push_back(stage.place(stage.buy(quantity, price))); break;
      case 1: order_ids.push_back(stage.place(stage.sell(quantity, price))); break;
      case 2: stage.replace(recent, quantity, price); break;
      default: stage.cancel(recent);
    }
    std::int64_t best_bid = 0;
    std::int64_t best_ask = 1'000;
    for (const Execution& last : exchange.history().search_orders({.open = true}).items) {
      const Terms& terms = last.order->terms;
      ASSERT_EQ(last.status.cum_qty + last.status.leaves_qty, terms.order_qty);
      if (last.order->side == Side::buy) best_bid = std::max(best_bid, terms.price);
      if (last.order->side == Side::sell) best_ask = std::min(best_ask, terms.price);
    }
    ASSERT_LT(best_bid, best_ask) << "step " << step;
  }
  std::map<std::string, std::int64_t> filled;
  std::map<Side, std::int64_t> traded;
  for (const Execution& each : executions_in(stage.messages)) {
    ASSERT_EQ(filled[each.order->id] += each.last_qty, each.status.cum_qty);
    traded[each.order->side] += each.last_qty;
  }
  EXPECT_GT(traded[Side::buy], 100);
  EXPECT_EQ(traded[Side::buy], traded[Side::sell]);
}

TEST_F(Matching, ASearchOfReportsFindsItsSpanThoughTheClockStepsBack) {
  std::vector<std::string> order_ids;
  for (int step = 0; step < 60; ++step) {
    stage.tick(step % 7 == 6 ? -9'000 : 1'000);
    order_ids.push_back(stage.place(step % 3 == 2 ? stage.sell(2, 100) : stage.buy(1, 100)));
  }
  const std::vector<Execution> all = executions_in(stage.messages);
  for (std::size_t i = 0; i < all.size(); ++i) {
    Query query{.order_id = i % 2 == 0 ? "" : all[i].order->id,
                .start_ns = all[i].transact_ns - 2'000,
                .end_ns = all[i].transact_ns + 3'000,
                .with_cancel_rejects = false,
                .limit = 2};
    std::vector<std::string> expected, found;
    for (const Execution& each : all) {
      if (each.transact_ns < query.start_ns || each.transact_ns > query.end_ns) continue;
      if (query.order_id.empty() || each.order->id == query.order_id) expected.push_back(each.id);
    }
    for (bool more = true; more;) {
      const Page<Report> page = exchange.history().search_reports(query);
      for (const Report& report : page.items) found.push_back(std::get<Execution>(report).id);
      query.cursor = page.cursor;
      more = page.more;
    }
    ASSERT_EQ(found, expected);
  }
}

}  // namespace
}  // namespace ackline::sim
