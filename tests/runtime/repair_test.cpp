// Executions that the feed lost, fetched and delivered as ordinary events.
#include <gmock/gmock.h>

#include "support/time_units.hpp"
#include "test_host.hpp"

namespace ackline::test {
namespace {

using runtime::second_ns;
using sdk::cat;
using Executions = TestHost::Executions;

class Repair : public testing::Test {
 protected:
  void start(std::string_view keys = "{}") {
    host.configure(keys);
    host.executions = Executions::from_log;
    ASSERT_EQ(host.start(), "");
    host.rest("O0");
    host.events.clear();
  }
  void fill(const std::string& id, std::int64_t cum_qty, std::int64_t last_qty) {
    host.publish(id, cum_qty == 100 ? ACKLINE_EXECUTION_FILL : ACKLINE_EXECUTION_PARTIAL_FILL, "O0",
                 cum_qty, last_qty);
  }
  // Retention takes all that has been published.
  void trim() { host.kafka.oldest = host.log.size(); }
  // The last execution, which no feed will show or miss.
  void skip_silently() { host.kafka.skipped = host.dropcopy.skipped = host.log.size() - 1; }
  std::string gap_counts() {
    return cat(host.status("/gaps").as_int64(), ' ',
               static_cast<int>(host.metric("ackline_gaps_repaired_total")), ' ',
               static_cast<int>(host.metric("ackline_gaps_left_total")));
  }

  TestHost host{TestHost::trading};
};

TEST_F(Repair, LiveEventsWaitAndAllComeInOrderWithTheirOwnTerms) {
  start();
  host.publish("newX0", ACKLINE_EXECUTION_NEW, "X0");
  host.publish("fillX0", ACKLINE_EXECUTION_FILL, "X0", 100, 100);
  fill("lost", 30, 30);
  ackline_execution lost = *host.log.back();
  lost.trade_id = sdk::str("T1");
  lost.last_price_scaled = 9;
  lost.commission_scaled = 7;
  host.log.back() = Execution(lost);
  trim();
  fill("live", 50, 20);
  host.run_ms(500);
  EXPECT_EQ(host.events, "");
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "P0"), ACKLINE_UNAVAILABLE);
  EXPECT_EQ(host.error, "executions that the feed lost are being fetched");

  host.answers_snapshots = false;
  host.run_ms(1'000);
  EXPECT_EQ(host.events, "newX0 fillX0 lost live ");
  EXPECT_EQ(host.sql("SELECT trade_id || last_price_scaled FROM order_log WHERE event_id = 'lost'"),
            "T19 ");
  EXPECT_EQ(host.commissions_scaled, 7);
  EXPECT_EQ(gap_counts(), "1 1 0");
  EXPECT_EQ(host.metric("ackline_executions_fetched_total"), 3);
  EXPECT_TRUE(host.health().ready);
}

TEST_F(Repair, ReadsOnlyFromJustBeforeTheFeedWasLastCaughtUpEvenAfterARestart) {
  start();
  host.run_ms(100'000);
  fill("told", 10, 10);
  host.run_ms(100);
  host.stop();
  fill("lost", 30, 20);
  trim();
  host.executions = Executions::by_hand;
  host.now.unix_ns += 3'600 * second_ns;
  ASSERT_EQ(host.start(), "");
  host.run_ms(1'100);
  EXPECT_EQ(host.commands.at(0)->since_unix_ns, host.log[1]->transact_unix_ns - 10 * second_ns);
}

TEST_F(Repair, ACrashLosesNeitherTheGapNorWhatWasHeld) {
  for (const bool holds : {false, true}) {
    start();
    fill("lost", 30, 30);
    trim();
    host.run_ms(200);
    if (holds) fill("live", 50, 20);
    host.run_ms(200);
    ASSERT_EQ(host.crash(), "");
    EXPECT_FALSE(host.health().ready);
    // The search has only the first, so the second must come from the feed again.
    host.executions = Executions::by_hand;
    host.run_ms(1'000);
    host.complete(ACKLINE_OK, {&host.log[1]});
    host.run_ms(50);
    EXPECT_EQ(host.events, holds ? "lost live " : "lost ");
    EXPECT_EQ(gap_counts(), "1 1 0");
    host.stop();
    host.log.clear();
    host.kafka.oldest = 0;
    std::filesystem::remove(host.journal_path());
  }
}

TEST_F(Repair, AJumpInATotalIsSeenBeforeTheChainTakesIt) {
  start();
  fill("lost", 30, 30);
  skip_silently();
  // So long ago that only a search for the order itself has it.
  host.run_ms(30'000);
  host.publish("outX0", ACKLINE_EXECUTION_CANCELED, "X0");
  host.run_ms(100);
  host.events.clear();
  host.publish("outO0", ACKLINE_EXECUTION_CANCELED, "O0", 30);
  host.run_ms(1'500);
  EXPECT_EQ(host.events, "lost outO0 ");
  EXPECT_EQ(gap_counts(), "1 1 0");
}

TEST_F(Repair, ASearchThatTrailsIsAskedAgainAndMayListTheNewestFirst) {
  start();
  host.executions = Executions::by_hand;
  fill("lost1", 10, 10);
  fill("lost2", 30, 20);
  trim();
  fill("live", 50, 20);
  host.run_ms(1'200);
  host.complete(ACKLINE_OK, {&host.log[0]});
  host.run_ms(50);
  EXPECT_EQ(cat(host.commands.at(0)->exchange_order_id), "EO0");
  host.complete(ACKLINE_OK, {&host.log[3], &host.log[2], &host.log[1]});
  host.run_ms(50);
  EXPECT_EQ(host.events, "lost1 lost2 live ");
}

TEST_F(Repair, OneThatFailsRestatesAndCountsAsLeft) {
  struct Row {
    const char* limits;
    ackline_status status;
    std::int64_t gives_up_ms;
  };
  const Row rows[] = {{"{}", ACKLINE_UNIMPLEMENTED, 1'200},
                      {"{}", ACKLINE_PERMISSION_DENIED, 1'200},
                      {"{}", ACKLINE_OK, 3'500},
                      {"{}", ACKLINE_UNAVAILABLE, 90'200},
                      {R"({"max_executions":1})", ACKLINE_OK, 200}};
  for (const Row& row : rows) {
    start(cat(R"({"orders":{"accounts":["A"],"repair":)", row.limits, "}}"));
    host.executions = Executions::by_hand;
    host.answers_snapshots = false;
    fill("lost", 30, 30);
    trim();
    fill("live1", 50, 20);
    fill("live2", 60, 10);
    std::int64_t elapsed_ms = 0;
    for (; host.events.empty() && elapsed_ms < 100'000; elapsed_ms += 50, host.run_ms(50)) {
      if (!host.commands.empty()) host.complete(row.status);
    }
    EXPECT_NEAR(static_cast<double>(elapsed_ms), static_cast<double>(row.gives_up_ms), 300);
    EXPECT_EQ(host.events, "O0:restated:30:3 live1 live2 ");
    EXPECT_EQ(gap_counts(), "1 0 1");
    EXPECT_THAT(cat(host.health().detail), testing::HasSubstr("being reconciled"));
    host.stop();
    host.log.clear();
    host.kafka.oldest = 0;
    host.answers_snapshots = true;
    std::filesystem::remove(host.journal_path());
  }
}

TEST_F(Repair, ALateFeedsExecutionsAreFetchedWithNoGapAndDeliveredOnce) {
  start(R"({"chains":{"kept_closed":1}})");
  for (const char* id : {"P0", "Q0"}) {
    host.submit(ACKLINE_REQUEST_PLACE, id);
    host.run_ms(50);
    host.complete();
    host.publish(cat("new", id), ACKLINE_EXECUTION_NEW, id);
    host.publish(cat("fill", id), ACKLINE_EXECUTION_FILL, id, 100, 100);
    host.kafka.published = 1;
  }
  for (const std::size_t last : {2U, 4U}) {
    while (host.commands.empty()) host.run_ms(50);
    host.complete(ACKLINE_OK, {&host.log[last]});
  }
  host.run_ms(62'000);
  EXPECT_EQ(host.events, "newP0 fillP0 newQ0 fillQ0 ");
  host.kafka.published = SIZE_MAX;
  host.run_ms(100);
  EXPECT_EQ(host.events, "newP0 fillP0 newQ0 fillQ0 ");
  EXPECT_EQ(gap_counts(), "0 0 0");
}

TEST_F(Repair, AFetchedAnswerFollowsWhatElseAStuckFeedHoldsOfItsSymbol) {
  start();
  host.kafka.published = 1;
  fill("earlier", 30, 30);
  host.run_ms(2'000);
  host.created_unix_ns = host.now.unix_ns;
  host.submit(ACKLINE_REQUEST_PLACE, "P0");
  host.run_ms(50);
  host.complete();
  host.publish("newP0", ACKLINE_EXECUTION_NEW, "P0");
  while (host.commands.empty()) host.run_ms(50);
  host.complete(ACKLINE_OK, {&host.log.back()});
  host.run_ms(62'000);
  host.kafka.published = SIZE_MAX;
  host.run_ms(100);
  EXPECT_EQ(host.events, "earlier newP0 ");
  EXPECT_EQ(gap_counts(), "0 0 0");
}

TEST_F(Repair, AnAuditFetchesAFillThatWasSkippedInSilence) {
  start();
  fill("lost", 30, 30);
  skip_silently();
  host.publish("outX0", ACKLINE_EXECUTION_CANCELED, "X0");
  host.run_ms(100);
  host.events.clear();
  host.answers_snapshots = false;
  ASSERT_EQ(host.start(), "");
  host.complete(ACKLINE_OK, {&host.log[1]});
  host.publish("outY0", ACKLINE_EXECUTION_CANCELED, "Y0");
  host.run_ms(62'000);
  EXPECT_THAT(host.events, testing::EndsWith("outY0 lost "));
  EXPECT_EQ(gap_counts(), "1 1 0");
}

TEST_F(Repair, AWholeOrderThatTheDropCopyClampedAwayIsFetched) {
  start(R"({"feed":"dropcopy"})");
  host.answers_snapshots = false;
  host.dropcopy.poll_status = ACKLINE_UNAVAILABLE;
  host.publish("fillX0", ACKLINE_EXECUTION_FILL, "X0", 100, 100);
  skip_silently();
  fill("live", 10, 10);
  host.run_ms(500);
  host.complete(ACKLINE_OK, {&host.log[2]});
  host.run_ms(6'000);
  EXPECT_EQ(host.events, "live X0:accepted fillX0 ");
  EXPECT_EQ(gap_counts(), "1 1 0");
}

TEST_F(Repair, AnAnswerThatTheDropCopyClampedAwayComesBeforeTheOrdersNextExecution) {
  struct Case {
    std::string_view name;
    std::int32_t request, answer;
    std::string order;
  };
  for (const Case& each :
       {Case{"place", ACKLINE_REQUEST_PLACE, ACKLINE_EXECUTION_NEW, "N1"},
        Case{"replace", ACKLINE_REQUEST_REPLACE, ACKLINE_EXECUTION_REPLACE, "O0"},
        Case{"placed elsewhere", 0, ACKLINE_EXECUTION_NEW, "N1"}}) {
    SCOPED_TRACE(each.name);
    TestHost side(TestHost::trading);
    side.configure(R"({"feed":"dropcopy"})");
    side.executions = Executions::from_log;
    ASSERT_EQ(side.start(), "");
    side.rest("O0");
    side.answers_snapshots = false;
    if (each.request != 0) {
      const auto edit = [&each](ackline_request& request) {
        if (each.request == ACKLINE_REQUEST_REPLACE) repricing("O0", 9)(request);
      };
      ASSERT_EQ(side.submit(each.request, "N1", edit), ACKLINE_OK);
      side.complete();
    }
    side.dropcopy.poll_status = ACKLINE_UNAVAILABLE;
    side.publish("answer", each.answer, "N1");
    const std::string exchange_order_id = "E" + each.order;
    ackline_execution answer = *side.log.back();
    answer.exchange_order_id = sdk::str(exchange_order_id);
    side.log.back() = Execution(answer);
    side.dropcopy.skipped = side.log.size() - 1;
    side.publish("out", ACKLINE_EXECUTION_CANCELED, each.order);
    side.run_ms(2'000);
    EXPECT_EQ(side.events, "newO0 answer out ");
    EXPECT_EQ(side.status("/gaps_repaired"), 1);
  }
}

TEST_F(Repair, AResumeThatSkipsNoAnswerHoldsNothingBack) {
  start(R"({"feed":"dropcopy"})");
  host.executions = Executions::by_hand;
  ASSERT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "O1"), ACKLINE_OK);
  host.complete();
  host.dropcopy.poll_status = ACKLINE_UNAVAILABLE;
  host.publish("newO1", ACKLINE_EXECUTION_NEW, "O1");
  host.publish("fillO1", ACKLINE_EXECUTION_PARTIAL_FILL, "O1", 10, 10);
  host.run_ms(500);
  // It can have had no answer before the resume, so a fill may pass it.
  ASSERT_EQ(host.submit(ACKLINE_REQUEST_REPLACE, "R1", repricing("O0", 9)), ACKLINE_OK);
  fill("live", 10, 10);
  host.run_ms(50);
  EXPECT_EQ(host.events, "newO1 fillO1 live ");
}

TEST_F(Repair, AFetchedReplaceDoesNotDisplaceOneThatTookEffectAfterIt) {
  start(R"({"feed":"dropcopy"})");
  host.answers_snapshots = false;
  for (const char* id : {"R1", "R2"}) {
    ASSERT_EQ(host.submit(ACKLINE_REQUEST_REPLACE, id, repricing("O0", 9)), ACKLINE_OK);
    host.complete(ACKLINE_DEADLINE_EXCEEDED);
  }
  host.dropcopy.poll_status = ACKLINE_UNAVAILABLE;
  for (const char* id : {"R2", "R1"}) {
    host.publish(cat("ok", id), ACKLINE_EXECUTION_REPLACE, id);
    ackline_execution replaced = *host.log.back();
    replaced.exchange_order_id = sdk::str("EO0");
    host.log.back() = Execution(replaced);
    if (id == std::string_view("R2")) skip_silently();
  }
  host.run_ms(500);
  host.complete(ACKLINE_OK, {&host.log.back()});
  host.run_ms(6'000);
  EXPECT_EQ(host.events, "okR1 ");
}

TEST_F(Repair, ARestatedTotalThatACrashRepeatsCountsAsAGap) {
  host.options.confirms = 1;
  start();
  fill("fill", 30, 30);
  host.publish("bust", ACKLINE_EXECUTION_PARTIAL_FILL, "O0", 10);
  host.run_ms(1'500);
  ASSERT_THAT(host.events, testing::HasSubstr("O0:lowered"));
  host.answers_snapshots = false;
  host.kafka.start_status = ACKLINE_UNAVAILABLE;
  ASSERT_EQ(host.crash(), "");
  EXPECT_EQ(host.status("/gaps"), 1);
}

TEST_F(Repair, AHostWithNoChainCountsEveryGapAsLeft) {
  TestHost store;
  ASSERT_EQ(store.start(), "");
  store.kafka.oldest = 1;
  store.publish("e1");
  store.run_ms(100);
  EXPECT_EQ(store.status("/gaps_left"), 1);
}

}  // namespace
}  // namespace ackline::test
