// Policies in the runtime, and the rules of policy_limits.
#include <gmock/gmock.h>

#include <ackline/sdk/config.hpp>

#include "test_host.hpp"

namespace ackline::test {
namespace {

using testing::HasSubstr;

class Policy : public testing::Test {
 protected:
  Policy() {
    host.configure(
        R"({"policies":["limits"],"orders":{"accounts":["A","B"],"account_ids":{"B":"U2"},
      "symbols":[{"symbol":"S","price_scale":100,"quantity_scale":10},{"symbol":"T"}]}})");
    set_section("policy_lot_size", R"({"lot":3})");
  }

  void set_section(const char* module, std::string_view json) {
    host.config["plugins"].as_object()[module] = sdk::parse_object(json, module);
  }
  void set_rules(std::string_view rules) {
    set_section("policy_limits", sdk::cat(R"({"rules":[)", rules, "]}"));
  }

  // Why it is refused, or "".
  std::string place(std::int64_t qty_scaled, std::int64_t price_scaled = 10,
                    const char* account = "A", const char* symbol = "S") {
    const ackline_status status =
        host.submit(ACKLINE_REQUEST_PLACE, sdk::cat('P', ++ids), [&](ackline_request& request) {
          std::tie(request.qty_scaled, request.price_scaled) = std::tie(qty_scaled, price_scaled);
          request.account = sdk::str(account);
          request.symbol = sdk::str(symbol);
        });
    return status == ACKLINE_OK ? "" : host.error;
  }
  std::string replace(std::uint32_t set, std::int64_t value) {
    const ackline_status status =
        host.submit(ACKLINE_REQUEST_REPLACE, sdk::cat('R', ++ids), [&](ackline_request& request) {
          request.target_id = sdk::str("O0");
          request.set = set;
          request.price_scaled = request.qty_scaled = value;
        });
    return status == ACKLINE_OK ? "" : host.error;
  }
  std::string running() {
    const boost::json::value policies = host.status("/policies");
    std::string names;
    for (const boost::json::value& each : policies.as_array()) names += said(each, "name") + ' ';
    return names;
  }

  TestHost host{TestHost::trading};
  int ids = 0;
};

TEST_F(Policy, EachLimitIsExactAndComesFromTheNarrowestRule) {
  set_rules(R"({"max_quantity":10,"max_notional":"100.5"},
               {"symbol":"T","max_quantity":2.0},
               {"account":"U2","max_quantity":"20"},
               {"account":"B","symbol":"S","max_quantity":"0.5"})");
  ASSERT_EQ(host.start(), "");
  struct Case {
    std::int64_t qty_scaled, price_scaled;
    const char *account, *symbol, *refusal;
  };
  for (const Case& c : std::initializer_list<Case>{{100, 1'005, "A", "S", ""},
                                                   {101, 1, "A", "S", "quantity"},
                                                   {100, 1'006, "A", "S", "notional"},
                                                   {100, -1'006, "A", "S", "notional"},
                                                   {1, INT64_MAX, "A", "S", "notional"},
                                                   {2, 1, "A", "T", ""},
                                                   {3, 1, "A", "T", "quantity"},
                                                   {20, 1, "B", "T", ""},
                                                   {20, 6, "B", "T", "notional"},
                                                   {5, 1, "B", "S", ""},
                                                   {6, 1, "B", "S", "quantity"}}) {
    const std::string refusal = place(c.qty_scaled, c.price_scaled, c.account, c.symbol);
    EXPECT_EQ(refusal.empty() ? "" : refusal.substr(4, 8), c.refusal) << ids;
  }
  EXPECT_EQ(host.sent(), "P1 P6 P8 P10 ");
  EXPECT_THAT(host.events, HasSubstr("P2:rejected"));
  EXPECT_EQ(host.metric("ackline_policy_refusals_total"), 7);
  EXPECT_EQ(host.exposures.size(), 4) << "what is refused reserves no margin";
}

TEST_F(Policy, TheBandFollowsTheLastTradeOfAnyAccount) {
  set_rules(R"({"price_band_percent":2.5},{"symbol":"S","reference_price":"2.00"})");
  ASSERT_EQ(host.start(), "");
  EXPECT_EQ(place(1, 1'000'000, "A", "T"), "") << "there is nothing to centre it on";
  const auto band = [this](std::int64_t least, std::int64_t most) {
    EXPECT_EQ(place(1, least) + place(1, most), "");
    EXPECT_THAT(place(1, least - 1), HasSubstr("outside the band"));
    EXPECT_THAT(place(1, most + 1), HasSubstr("outside the band"));
  };
  band(195, 205);
  for (const auto& [price_scaled, is_block] : {std::pair(1'000, false), {7, true}}) {
    const Execution base = TestHost::order("X", ACKLINE_STATE_FILLED, 1);
    const std::string id = sdk::cat("trade", price_scaled);
    ackline_execution trade = *base;
    trade.id = sdk::str(id);
    trade.account = sdk::str("outsider");
    trade.last_qty_scaled = 1;
    trade.last_price_scaled = price_scaled;
    trade.block_trade = is_block;
    host.log.emplace_back(trade);
    host.run_ms(50);
    band(975, 1'025);
  }
}

TEST_F(Policy, TheRateIsOfEachAccountAndNeverHoldsACancelUp) {
  set_rules(R"({"messages_per_second":2},{"symbol":"T","messages_per_second":1})");
  ASSERT_EQ(host.start(), "");
  host.rest("O0");
  host.run_ms(1'000);
  EXPECT_EQ(place(1) + replace(ACKLINE_SET_PRICE, 11), "");
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "O1"), ACKLINE_RESOURCE_EXHAUSTED);
  EXPECT_EQ(place(1, 1, "B") + place(1, 1, "A", "T"), "");
  EXPECT_NE(place(1, 1, "A", "T"), "");
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_CANCEL, "O0"), ACKLINE_OK);
  host.run_ms(500);
  EXPECT_EQ(place(1), "");
  EXPECT_NE(place(1), "");
}

TEST_F(Policy, AReplaceIsJudgedOnItsHeadsTermsAndMayAlwaysReduce) {
  ASSERT_EQ(host.start(), "");
  host.rest("O0");  // 10 at 0.10
  set_rules(R"({"max_quantity":5,"max_notional":"0.8"})");
  ASSERT_EQ(host.reload("{}").at("ok"), true);
  EXPECT_THAT(replace(ACKLINE_SET_PRICE, 11), HasSubstr("notional"));
  EXPECT_EQ(replace(ACKLINE_SET_QTY, 70), "");
  EXPECT_THAT(replace(ACKLINE_SET_QTY, 71), HasSubstr("quantity")) << "70 is still in flight";
  EXPECT_EQ(replace(ACKLINE_SET_PRICE, 11), "");
  EXPECT_THAT(replace(ACKLINE_SET_PRICE, 12), HasSubstr("notional"));
}

TEST_F(Policy, WatchModeCountsAndRefusesNothing) {
  set_section("policy_limits", R"({"mode":"watch","rules":[{"max_quantity":1}]})");
  ASSERT_EQ(host.start(), "");
  EXPECT_EQ(place(10) + place(11) + place(12), "");
  EXPECT_EQ(host.metric("ackline_limit_breaches_total"), 2);
  EXPECT_EQ(host.metric("ackline_policy_refusals_total"), 0);
}

TEST_F(Policy, ABadRuleIsNamed) {
  for (const auto& [rule, words] : {std::pair(R"({"account":"a"})", "not a configured account"),
                                    {R"({"symbol":"U"})", "not a configured symbol"},
                                    {R"({"max_qty":1})", "rules[0].max_qty"},
                                    {R"({"max_notional":"1,000"})", "rules[0].max_notional"},
                                    {R"({"max_quantity":-1})", "must be a decimal"},
                                    {R"({"max_quantity":1e300})", "must be a decimal"},
                                    {R"({"max_quantity":true})", "must be a decimal"},
                                    {R"({"reference_price":1})", "needs a \"symbol\""},
                                    {R"({"account":"B"},{"account":"U2"})", "an earlier rule"}}) {
    set_rules(rule);
    EXPECT_THAT(host.start(), HasSubstr(words));
  }
}

TEST_F(Policy, SeveralRunInOrderAndChangeLive) {
  set_rules(R"({"max_quantity":6})");
  ASSERT_EQ(host.start(), "");
  const auto change = [this](const char* op, const char* name, const char* more = "") {
    return host.control(
        sdk::cat(R"({"kind":"policy","op":")", op, R"(","name":")", name, '"', more, '}'));
  };
  ASSERT_EQ(change("add", "lot_size").at("ok"), true);
  EXPECT_EQ(place(30), "");
  EXPECT_THAT(place(40), HasSubstr("lots"));
  EXPECT_THAT(place(70), HasSubstr("over the limit"));
  EXPECT_THAT(said(change("add", "lot_size"), "cause"), HasSubstr("running already"));
  EXPECT_THAT(said(change("swap", "broken"), "next"), HasSubstr("--replacing"));

  set_section("policy_lot_size", R"({"lot":4})");
  ASSERT_EQ(change("swap", "lot_size").at("ok"), true);
  EXPECT_EQ(place(40), "");
  ASSERT_EQ(host.reload(R"({"feeds":{"drain_ms":9}})").at("ok"), true);
  ASSERT_EQ(host.crash(), "");
  EXPECT_EQ(running(), "limits lot_size ");

  ASSERT_EQ(change("swap", "broken", R"(,"replacing":"limits")").at("ok"), true);
  EXPECT_EQ(running(), "broken lot_size ");
  ASSERT_EQ(change("remove", "broken").at("ok"), true);
  EXPECT_EQ(place(80), "");
  ASSERT_EQ(host.reload(R"({"policies":["lot_size","limits"]})").at("ok"), true);
  EXPECT_THAT(place(70), HasSubstr("lots"));
}

TEST_F(Policy, OneThatFailsRefusesAndStillLetsCancelsBy) {
  ASSERT_EQ(host.start(), "");
  host.rest("O0");
  ASSERT_EQ(host.reload(R"({"policies":["broken"]})").at("ok"), true);
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "O1"), ACKLINE_UNAVAILABLE);
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_CANCEL, "O0"), ACKLINE_OK);
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_CANCEL_ALL, ""), ACKLINE_OK);
  EXPECT_EQ(host.status("/policies/0/failures"), 1);
}

}  // namespace
}  // namespace ackline::test
