// Admission and recovery, through the C API.
#include <gmock/gmock.h>

#include "test_host.hpp"

namespace ackline::test {
namespace {

using sdk::cat;
using testing::HasSubstr;

TEST(Admission, APlaceLeavesInTheSameCallAndIsAnsweredOnItsReturn) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  host.submit(ACKLINE_REQUEST_PLACE, "O0");
  EXPECT_EQ(host.sent(), "O0 ");
  host.run_ms(50);
  EXPECT_EQ(host.sql("SELECT chain_id FROM chains"), "O0 ");
  EXPECT_EQ(host.replies, "");
  host.complete();
  EXPECT_EQ(host.replies, "O0:Ok ");
}

TEST(Admission, WithNoHealthyFeedOnlyCancelsGoThrough) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  host.rest("O0");
  host.kafka.healthy = false;
  host.run_ms(50);
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "P0"), ACKLINE_UNAVAILABLE);
  EXPECT_EQ(host.error, "feed kafka is not healthy");
  EXPECT_EQ(cat(host.health().detail), "feed kafka is not healthy: it is silent");
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_CANCEL, "O0"), ACKLINE_OK);
  EXPECT_EQ(host.commands.size(), 1);
}

TEST(Admission, ChecksAccountSymbolTickAndRoom) {
  TestHost host(TestHost::trading);
  host.configure(
      R"({"orders":{"accounts":["A"],"symbols":[{"symbol":"S","tick_scaled":5}],"max_commands":1}})");
  ASSERT_EQ(host.start(), "");
  host.rest("O0");
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "P1",
                        [](auto& request) { request.account = sdk::str("B"); }),
            ACKLINE_INVALID_ARGUMENT);
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "P2",
                        [](auto& request) { request.symbol = sdk::str("T"); }),
            ACKLINE_INVALID_ARGUMENT);
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_REPLACE, "R1",
                        [](auto& request) {
                          request.target_id = sdk::str("O0");
                          request.set = ACKLINE_SET_PRICE;
                          request.price_scaled = 11;
                        }),
            ACKLINE_INVALID_ARGUMENT);
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "P3"), ACKLINE_OK);
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "P4"), ACKLINE_RESOURCE_EXHAUSTED);
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_CANCEL, "O0"), ACKLINE_OK);
  EXPECT_EQ(host.events, "newO0 P2:rejected ");
}

TEST(Recovery, ReadsEveryPageBeforeItTakesOrdersAndCancelsWorkMeanwhile) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  host.rest("O0");
  host.answers_snapshots = false;
  host.forget_what_is_owed();
  ASSERT_EQ(host.start(), "");
  EXPECT_EQ(host.exposures["O0"], 100);
  const Execution ours = TestHost::order("O0", ACKLINE_STATE_ACCEPTED, 0);
  const Execution unknown = TestHost::order("Q0", ACKLINE_STATE_ACCEPTED, 40);
  host.complete(ACKLINE_OK, {&ours}, "page2");
  host.run_ms(50);
  EXPECT_EQ(cat(host.commands.at(0)->page_token), "page2");
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "P0"), ACKLINE_UNAVAILABLE);
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_CANCEL, "O0"), ACKLINE_OK);
  host.complete(ACKLINE_OK, {&unknown});
  host.run_ms(100);
  EXPECT_TRUE(host.health().ready);
  EXPECT_EQ(host.exposures["Q0"], 60);
}

TEST(Recovery, FillsMadeWhileDownAreLoggedOnceThoughTheSnapshotIsFirst) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  host.rest("O0");
  host.forget_what_is_owed();
  host.publish("fill1", ACKLINE_EXECUTION_PARTIAL_FILL, "O0", 30, 30);
  host.kafka.visible = 1;
  host.answers_snapshots = false;
  ASSERT_EQ(host.start(), "");
  const Execution order = TestHost::order("O0", ACKLINE_STATE_PARTIALLY_FILLED, 30);
  host.complete(ACKLINE_OK, {&order});
  host.run_ms(500);
  EXPECT_FALSE(host.health().ready);
  host.kafka.visible = SIZE_MAX;
  host.run_ms(100);
  EXPECT_TRUE(host.health().ready);
  EXPECT_EQ(host.sql("SELECT event_id FROM order_log ORDER BY sequence"), "newO0 fill1 ");
}

TEST(Recovery, AResyncGivesTheBusAMomentToPublishWhatTheSnapshotShows) {
  for (const bool published : {true, false}) {
    TestHost host(TestHost::trading);
    ASSERT_EQ(host.start(), "");
    host.rest("O0");
    host.answers_snapshots = false;
    host.forget_what_is_owed();
    ASSERT_EQ(host.start(), "");
    host.publish("fill1", ACKLINE_EXECUTION_PARTIAL_FILL, "O0", 30, 30);
    Execution fill = std::move(host.log.back());
    host.log.pop_back();
    host.complete(ACKLINE_OK, {&fill});
    host.run_ms(500);
    if (published) host.log.push_back(std::move(fill));
    host.run_ms(published ? 100 : 700);
    EXPECT_EQ(host.events, published ? "newO0 fill1 " : "newO0 O0:restated:30:3 ");
    EXPECT_EQ(host.gaps.size(), published ? 0 : 1);
  }
}

TEST(Recovery, ChainsMissingFromTheSnapshotAreLookedUpInBulk) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  std::deque<Execution> orders;
  std::vector<const Execution*> page;
  for (int n = 0; n < 20; ++n) {
    host.rest(cat('O', n));
    page.push_back(&orders.emplace_back(TestHost::order(cat('O', n), ACKLINE_STATE_CANCELED, 0)));
  }
  page.pop_back();
  host.run_ms(11'000);
  ASSERT_EQ(host.crash(), "");
  ASSERT_EQ(host.commands.size(), 1);
  EXPECT_EQ(host.commands.front()->kind, ACKLINE_COMMAND_LOOKUP);
  EXPECT_GT(host.commands.front()->since_unix_ns, 0);
  host.complete(ACKLINE_OK, page);
  host.run_ms(30'000);
  EXPECT_TRUE(host.health().ready && host.commands.empty());
  EXPECT_EQ(host.status("/chain/open_chains"), 1);
  EXPECT_EQ(host.status("/chain/missing_chains"), 1);
}

TEST(Recovery, SearchesKeepToTheRateLimit) {
  TestHost host(TestHost::trading);
  host.answers_snapshots = false;
  ASSERT_EQ(host.start(), "");
  int searches = 0;
  for (int elapsed_ms = 0; elapsed_ms < 60'000; elapsed_ms += 100, host.run_ms(100)) {
    if (!host.commands.empty()) host.complete(ACKLINE_OK, {}, cat(++searches));
  }
  EXPECT_EQ(searches, 12);
  host.run_ms(2'000);
  host.complete(ACKLINE_UNAVAILABLE);
  EXPECT_THAT(cat(host.health().detail),
              HasSubstr("being reconciled with the exchange: Unavailable"));
}

TEST(Recovery, ATimedOutPlaceKeepsItsMarginUntilALookupSettlesIt) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  host.submit(ACKLINE_REQUEST_PLACE, "O0");
  host.run_ms(50);
  host.complete(ACKLINE_DEADLINE_EXCEEDED);
  host.run_ms(9'000);
  EXPECT_TRUE(host.commands.empty());
  host.run_ms(3'000);
  EXPECT_EQ(host.exposures["O0"], 100);
  EXPECT_EQ(cat(host.commands.at(0)->clord_id), "O0");
  host.complete();
  host.run_ms(100);
  EXPECT_EQ(host.events, "O0:rejected ");
  EXPECT_EQ(host.exposures["O0"], 0);
}

TEST(Recovery, AFillThatWasLostSilentlyCountsOneGap) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  host.rest("O0");
  host.answers_snapshots = false;
  host.publish("fill2", ACKLINE_EXECUTION_PARTIAL_FILL, "O0", 50, 20);
  host.run_ms(1'200);
  EXPECT_EQ(host.gaps.size(), 1);
  const Execution order = TestHost::order("O0", ACKLINE_STATE_PARTIALLY_FILLED, 60);
  host.complete(ACKLINE_OK, {&order});
  host.run_ms(100);
  EXPECT_EQ(host.events, "newO0 O0:restated:30:3 fill2 O0:restated:60:3 ");
  EXPECT_EQ(host.gaps.size(), 1);
  EXPECT_TRUE(host.health().ready);
}

TEST(Recovery, AnOrderThatACancelRenamedJustBeforeACrashIsFound) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  host.submit(ACKLINE_REQUEST_PLACE, "O0");
  host.run_ms(50);
  host.commands.clear();
  ASSERT_EQ(host.crash(), "");
  host.run_ms(11'000);
  host.complete();
  host.run_ms(100);
  ASSERT_EQ(cat(host.commands.at(0)->clord_id), "O0-X1");
  const Execution order = TestHost::order("O0-X1", ACKLINE_STATE_CANCELED, 30);
  host.complete(ACKLINE_OK, {&order});
  host.run_ms(61'000);
  EXPECT_EQ(host.events, "O0:accepted O0:restated:30:3 O0:ended ");
}

TEST(Recovery, ADropCopyThatStallsWhileItHeartbeatsIsWaitedFor) {
  TestHost host(TestHost::trading);
  host.configure(R"({"feed":"dropcopy"})");
  ASSERT_EQ(host.start(), "");
  host.dropcopy.visible = 0;
  host.rest("O0");
  host.publish("fill1", ACKLINE_EXECUTION_PARTIAL_FILL, "O0", 30, 30);
  host.run_ms(17'000);
  host.complete(ACKLINE_OK, {&host.log.back()});
  host.run_ms(40'000);
  host.dropcopy.visible = SIZE_MAX;
  host.run_ms(10'000);
  EXPECT_EQ(host.events, "newO0 fill1 ");
  EXPECT_TRUE(host.gaps.empty());
}

TEST(Recovery, ARestartCancelsWhatALostConnectionOwned) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  host.rest("O0");
  host.rest("P0", [](auto& request) { request.owner = 5; });
  host.answers_snapshots = false;
  ASSERT_EQ(host.crash(), "");
  std::string canceled;
  for (const Command& command : host.commands) {
    if (command->kind == ACKLINE_COMMAND_CANCEL) canceled += cat(command->chain_id);
  }
  EXPECT_EQ(canceled, "P0");
}

TEST(Recovery, ARestartCancelsALostConnectionsOrderThatWasTakenForRejected) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  host.submit(ACKLINE_REQUEST_PLACE, "O0", [](auto& request) { request.owner = 5; });
  host.run_ms(50);
  host.complete(ACKLINE_RESOURCE_EXHAUSTED);
  ASSERT_EQ(host.start(), "");
  host.publish("newO0", ACKLINE_EXECUTION_NEW, "O0");
  host.run_ms(50);
  ASSERT_EQ(host.commands.size(), 1);
  EXPECT_EQ(host.commands.front()->kind, ACKLINE_COMMAND_CANCEL);
}

TEST(Recovery, ASlowSnapshotDoesNotReopenAnOrderThatHasEndedAndBeenForgotten) {
  for (const bool ours : {true, false}) {
    TestHost host(TestHost::trading);
    host.configure(R"({"feed":"dropcopy","chains":{"kept_closed":1}})");
    ASSERT_EQ(host.start(), "");
    if (ours) host.rest("O0");
    host.answers_snapshots = false;
    host.dropcopy.poll_status = ACKLINE_UNAVAILABLE;
    host.run_ms(500);
    const Execution stale = TestHost::order("O0", ACKLINE_STATE_ACCEPTED, 0);
    if (!ours) host.complete(ACKLINE_OK, {&stale});
    if (!ours) host.publish("newO0", ACKLINE_EXECUTION_NEW, "O0");
    host.publish("outO0", ACKLINE_EXECUTION_CANCELED, "O0");
    host.publish("newP0", ACKLINE_EXECUTION_NEW, "P0");
    host.publish("outP0", ACKLINE_EXECUTION_CANCELED, "P0");
    host.run_ms(50);
    host.events.clear();
    if (ours) host.complete(ACKLINE_OK, {&stale});
    host.run_ms(70'000);
    EXPECT_EQ(host.status("/resyncs"), 2);
    EXPECT_EQ(host.events, "");
    EXPECT_EQ(host.exposures["O0"], 0);
  }
}

TEST(Recovery, AMissingOrderEndsWhenItsCancelIsNotFound) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  host.rest("O0");
  host.run_ms(11'000);
  ASSERT_EQ(host.crash(), "");
  host.complete();
  host.run_ms(100);
  ASSERT_EQ(host.status("/chain/missing_chains"), 1);
  host.submit(ACKLINE_REQUEST_CANCEL, "O0");
  host.complete(ACKLINE_NOT_FOUND);
  EXPECT_EQ(host.events, "newO0 O0:ended ");
  EXPECT_EQ(host.exposures["O0"], 0);
}

TEST(Recovery, TheRejectionOfAnUnknownRequestLeavesItsOrderOpen) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  host.rest("O0");
  ackline_execution rejection = *host.log.back();
  rejection.id = sdk::str("noQ1");
  rejection.type = ACKLINE_EXECUTION_REJECTED;
  rejection.clord_id = sdk::str("Q1");
  host.log.emplace_back(rejection);
  host.run_ms(50);
  EXPECT_EQ(host.events, "newO0 ");
  EXPECT_EQ(host.exposures["O0"], 100);
}

TEST(Recovery, AHostCanSeedItsOwnOpenOrders) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  auto version = sdk::sized<ackline_version>();
  version.status = ACKLINE_VERSION_LIVE;
  version.order_id = sdk::str("O0");
  version.qty_scaled = 100;
  auto record = sdk::sized<ackline_chain_record>();
  record.state = ACKLINE_STATE_ACCEPTED;
  record.chain_id = version.order_id;
  record.exchange_order_id = sdk::str("EO0");
  record.account = sdk::str("A");
  record.versions = &version;
  record.version_count = 1;
  record.version_stride = sizeof version;
  ASSERT_EQ(ackline_runtime_seed(host.runtime, &record, nullptr), ACKLINE_OK);
  host.run_ms(50);
  ASSERT_EQ(host.crash(), "");
  EXPECT_EQ(host.exposures["O0"], 100);
}

}  // namespace
}  // namespace ackline::test
