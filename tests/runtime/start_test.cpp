// What a start waits for, and what it leaves to be done while orders flow.
#include <gmock/gmock.h>

#include <boost/json/serialize.hpp>

#include "support/time_span.hpp"
#include "test_host.hpp"

namespace ackline::test {
namespace {

using runtime::second_ns;
using sdk::cat;
using testing::HasSubstr;

const auto of_account_b = [](ackline_request& request) { request.account = sdk::str("B"); };

TEST(Start, OrdersAreTakenOnceTheFeedHasCaughtUpThoughNoSearchHasReturned) {
  for (const bool crashes : {false, true}) {
    TestHost host(TestHost::trading);
    ASSERT_EQ(host.start(), "");
    host.rest("O0");
    host.submit(ACKLINE_REQUEST_PLACE, "P0");
    host.run_ms(50);
    host.kafka.visible = host.log.size();
    host.publish("fill1", ACKLINE_EXECUTION_PARTIAL_FILL, "O0", 30, 30);
    host.answers_snapshots = false;
    ASSERT_EQ(crashes ? host.crash() : host.start(), "");
    EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "Q0"), ACKLINE_UNAVAILABLE);
    EXPECT_EQ(host.error, "the feed is catching up");

    host.kafka.visible = SIZE_MAX;
    host.run_ms(50);
    EXPECT_EQ(host.events, "newO0 fill1 ");
    EXPECT_EQ(host.exposures["P0"], 100);
    EXPECT_EQ(host.commands.at(0)->kind, ACKLINE_COMMAND_SNAPSHOT);
    EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "Q0"), ACKLINE_OK);
  }
}

TEST(Start, WaitsForASnapshotWhenNothingProvesTheChainsCurrent) {
  using Spoil = void (*)(TestHost&);
  const std::pair<const char*, Spoil> rows[] = {
      {"{}", [](TestHost& host) { host.forget_what_is_owed(); }},
      {R"({"feed":"dropcopy"})", [](TestHost&) {}},
      {R"({"journal":null})", [](TestHost&) {}}};
  for (const auto& [keys, spoil] : rows) {
    TestHost host(TestHost::trading);
    host.configure(keys);
    ASSERT_EQ(host.start(), "");
    spoil(host);
    host.answers_snapshots = false;
    ASSERT_EQ(host.start(), "");
    EXPECT_FALSE(host.health().ready) << keys;
    ASSERT_EQ(host.crash(), "");
    EXPECT_FALSE(host.health().ready) << keys;
    host.complete();
    host.run_ms(50);
    EXPECT_TRUE(host.health().ready) << keys;
  }
}

TEST(Start, AnAddedAccountWaitsForItsOwnSnapshotAndHoldsUpNoOther) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  host.answers_snapshots = false;
  for (int round = 0; round < 2; ++round) {
    host.configure(R"({"orders":{"accounts":["A","B"]}})");
    ASSERT_EQ(host.start(), "");
    EXPECT_TRUE(host.health().ready);
    EXPECT_EQ(boost::json::serialize(host.status("/recovery/accounts_owing_snapshot")), R"(["B"])");
    EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, cat('B', round), of_account_b),
              ACKLINE_UNAVAILABLE);
    EXPECT_EQ(cat(host.commands.at(0)->account), "B");
    host.complete();
    host.run_ms(50);
    EXPECT_EQ(boost::json::serialize(host.status("/recovery/accounts_owing_snapshot")), "[]");
    // Its executions pass unread while it is dropped, so it owes another.
    host.configure(R"({"orders":{"accounts":["A"]}})");
    ASSERT_EQ(host.start(), "");
  }
}

TEST(Start, ACancelAllSparesLaterOrdersWhileAnotherAccountIsReconciled) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  host.answers_snapshots = false;
  host.configure(R"({"orders":{"accounts":["A","B"]}})");
  ASSERT_EQ(host.start(), "");
  host.submit(ACKLINE_REQUEST_CANCEL_ALL, "", [](auto& request) { request.symbol = {}; });
  ASSERT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "O0"), ACKLINE_OK);
  host.run_ms(50);
  EXPECT_EQ(host.sent(), " O0 ");
}

TEST(Start, ANewJournalWithOrdersAtTheExchangeCountsAGap) {
  TestHost host(TestHost::trading);
  host.answers_snapshots = false;
  ASSERT_EQ(host.start(), "");
  const Execution order = TestHost::order("O0", ACKLINE_STATE_PARTIALLY_FILLED, 40);
  host.complete(ACKLINE_OK, {&order});
  host.run_ms(2'000);
  EXPECT_THAT(host.gaps, testing::ElementsAre(HasSubstr("the journal is new")));
  EXPECT_EQ(host.metric("ackline_gaps_total"), 1);
  EXPECT_EQ(host.metric("ackline_gaps_left_total"), 1);
  EXPECT_TRUE(host.health().ready && host.commands.empty());
}

TEST(Audit, TakesHalfTheSearchesAndALookupDoesNotWaitForIt) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  host.answers_snapshots = false;
  ASSERT_EQ(host.start(), "");
  host.submit(ACKLINE_REQUEST_PLACE, "O0");
  int pages = 0;
  int looked_up_ms = 0;
  for (int elapsed_ms = 0; elapsed_ms < 60'000; elapsed_ms += 100, host.run_ms(100)) {
    if (host.commands.empty()) continue;
    const std::int32_t kind = host.commands.front()->kind;
    if (kind == ACKLINE_COMMAND_INSERT) host.complete(ACKLINE_DEADLINE_EXCEEDED);
    if (kind == ACKLINE_COMMAND_SNAPSHOT) host.complete(ACKLINE_OK, {}, cat(++pages));
    if (kind == ACKLINE_COMMAND_LOOKUP) host.complete();
    if (kind == ACKLINE_COMMAND_LOOKUP) looked_up_ms = elapsed_ms;
    ASSERT_TRUE(host.health().ready);
  }
  EXPECT_EQ(pages, 6);
  EXPECT_THAT(looked_up_ms, testing::AllOf(testing::Ge(10'000), testing::Le(11'500)));
  EXPECT_EQ(host.events, "O0:rejected ");
}

TEST(Lookup, OfPlacesInFlightAtACrashReadsOnlyFromJustBeforeThem) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  host.publish("busy", ACKLINE_EXECUTION_CANCELED, "X0");
  host.run_ms(20'000);
  const std::int64_t placed_unix_ns = host.now.unix_ns;
  for (int n = 0; n < 5; ++n) host.submit(ACKLINE_REQUEST_PLACE, cat('P', n));
  host.run_ms(50);
  ASSERT_EQ(host.crash(), "");
  host.run_ms(12'000);
  ASSERT_EQ(host.commands.size(), 1);
  EXPECT_THAT(placed_unix_ns - host.commands.front()->since_unix_ns,
              testing::AllOf(testing::Gt(0), testing::Lt(2 * second_ns)));
}

TEST(Lookup, FindsAPlaceThatAnyNumberOfCancelsRenamedJustBeforeACrash) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  host.publish("busy", ACKLINE_EXECUTION_CANCELED, "X0");
  host.run_ms(50);
  host.submit(ACKLINE_REQUEST_PLACE, "O0");
  host.run_ms(50);
  ASSERT_EQ(host.crash(), "");
  host.events.clear();
  host.run_ms(12'000);
  EXPECT_EQ(cat(host.commands.at(0)->clord_id), "");
  const Execution order = TestHost::order("O0-X2", ACKLINE_STATE_CANCELED, 0);
  host.complete(ACKLINE_OK, {&order});
  host.run_ms(61'000);
  EXPECT_EQ(host.events, "O0:accepted O0:ended ");
}

TEST(Lookup, OfOldOrdersReadsAroundTheirCreationAndStopsOnceItHasThem) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  std::vector<std::int64_t> created_unix_ns;
  for (const char group : {'O', 'P'}) {
    created_unix_ns.push_back(host.created_unix_ns = host.now.unix_ns);
    for (int n = 0; n < 2; ++n) host.rest(cat(group, n));
    host.run_ms(100'000);
  }
  ASSERT_EQ(host.crash(), "");
  for (const char group : {'O', 'P'}) {
    ASSERT_EQ(host.commands.size(), 1);
    const std::int64_t unix_ns = created_unix_ns.at(static_cast<std::size_t>(group - 'O'));
    EXPECT_EQ(host.commands.front()->since_unix_ns, unix_ns - second_ns);
    EXPECT_EQ(host.commands.front()->until_unix_ns, unix_ns + second_ns);
    const Execution first = TestHost::order(cat(group, 0), ACKLINE_STATE_CANCELED, 0);
    const Execution second = TestHost::order(cat(group, 1), ACKLINE_STATE_CANCELED, 0);
    host.complete(ACKLINE_OK, {&first, &second}, "more");
    host.run_ms(50);
  }
  host.run_ms(61'000);
  EXPECT_EQ(host.status("/chain/open_chains"), 0);
}

TEST(Lookup, AnOrderThatItsOwnSpanLacksIsSoughtByIdBeforeItIsCalledMissing) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  host.created_unix_ns = host.now.unix_ns;
  std::deque<Execution> orders;
  for (int n = 0; n < 4; ++n) {
    host.rest(cat('O', n));
    orders.push_back(TestHost::order(cat('O', n), ACKLINE_STATE_ACCEPTED, 0));
  }
  host.run_ms(11'000);
  ASSERT_EQ(host.crash(), "");
  host.complete(ACKLINE_OK, {&orders[0], &orders[1], &orders[2]});
  host.run_ms(50);
  EXPECT_EQ(cat(host.commands.at(0)->exchange_order_id), "EO3");
  host.complete(ACKLINE_OK, {&orders[3]});
  host.run_ms(100);
  EXPECT_EQ(host.status("/chain/missing_chains"), 0);
}

TEST(Lookup, SpansAreSplitAtTheWidestStretchesBetweenThem) {
  const auto at = [](std::int64_t since_s, std::int64_t until_s) {
    return runtime::TimeSpan{since_s * second_ns, until_s * second_ns};
  };
  const std::vector spans{at(0, 1), at(5, 90), at(50, 51), at(120, 121), at(900, 901)};
  EXPECT_THAT(runtime::group_ends(spans, 6), testing::ElementsAre(3, 4, 5));
  EXPECT_THAT(runtime::group_ends(spans, 2), testing::ElementsAre(4, 5));
}

TEST(Partitions, OneInTroubleRefusesOnlyTheSymbolsSeenOnIt) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  host.rest("O0");
  host.publish("other", ACKLINE_EXECUTION_CANCELED, "X0", 0, 0, "T");
  host.kafka.troubled_partitions = {0};
  host.run_ms(100);
  EXPECT_TRUE(host.health().ready);
  EXPECT_EQ(host.metric("ackline_feed_healthy"), 0);
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "P0"), ACKLINE_UNAVAILABLE);
  EXPECT_EQ(host.error, "the feed is not healthy for this symbol");
  const auto replace = [](ackline_request& request) {
    request.symbol = {};
    request.target_id = sdk::str("O0");
  };
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_REPLACE, "O1", replace), ACKLINE_UNAVAILABLE);
  for (const char* symbol : {"T", "never seen"}) {
    const auto in_symbol = [&](ackline_request& request) { request.symbol = sdk::str(symbol); };
    EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, symbol, in_symbol), ACKLINE_OK);
  }
  host.kafka.troubled_partitions.clear();
  host.run_ms(50);
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_REPLACE, "O1", replace), ACKLINE_OK);
}

}  // namespace
}  // namespace ackline::test
