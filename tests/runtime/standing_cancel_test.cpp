// Cancel-alls and cancels on disconnect, through the C API.
#include <gmock/gmock.h>

#include "test_host.hpp"

namespace ackline::test {
namespace {

using sdk::cat;
using testing::HasSubstr;

// With that many orders resting, named O0 and so on.
struct Resting : TestHost {
  explicit Resting(int count, std::string_view keys = "{}") : TestHost(trading) {
    configure(keys);
    EXPECT_EQ(start(), "");
    for (int n = 0; n < count; ++n) publish(cat("new", n), ACKLINE_EXECUTION_NEW, cat('O', n));
    run_ms(50);
    events.clear();
  }

  void cancel_all() { EXPECT_EQ(submit(ACKLINE_REQUEST_CANCEL_ALL, ""), ACKLINE_OK) << error; }
  // The exchange carries out the oldest command.
  void obey() {
    const std::string id = cat(commands.at(0)->chain_id);
    publish("out" + id, ACKLINE_EXECUTION_CANCELED, id);
    complete();
  }
};

TEST(CancelAll, GoesAWindowAtATimeWithOneCallAnOrderHoweverOftenItIsAsked) {
  Resting host(2'000);
  for (int again = 0; again < 100; ++again) host.cancel_all();
  host.run_ms(50);
  EXPECT_EQ(host.commands.size(), 128);
  EXPECT_EQ(host.status("/chain/commands_waiting"), 1);
  EXPECT_EQ(host.health().cancels_standing, 2'000);
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_REPLACE, "R1",
                        [](auto& request) { request.target_id = sdk::str("O1999"); }),
            ACKLINE_FAILED_PRECONDITION);
  int calls = 0;
  for (; !host.commands.empty(); ++calls) host.obey();
  host.run_ms(50);
  EXPECT_EQ(calls, 2'000);
  EXPECT_EQ(host.health().cancels_standing, 0);
}

TEST(CancelAll, IsRetriedWithBackoffUntilTheOrderEndsAndTellsOneRefusal) {
  // The chain named failing knows only the requests of ABI 1.0.
  for (const char* keys : {"{}", R"({"chain":"failing"})"}) {
    for (const bool on_the_feed : {false, true}) {
      Resting host(1, keys);
      host.cancel_all();
      int calls = 0;
      for (int elapsed_ms = 0; elapsed_ms < 60'000; elapsed_ms += 50, host.run_ms(50)) {
        if (host.commands.empty()) continue;
        ++calls;
        on_the_feed ? host.reject_cancel(ACKLINE_REJECT_EXCHANGE_OPTION)
                    : host.complete(ACKLINE_FAILED_PRECONDITION);
      }
      EXPECT_THAT(calls, testing::AllOf(testing::Gt(25), testing::Lt(35)));
      EXPECT_EQ(host.metric("ackline_cancels_refused"), 1);
      host.run_ms(2'000);
      host.obey();
      host.run_ms(100);
      EXPECT_EQ(host.events, "O0-X1:refused outO0 ");
      EXPECT_EQ(host.metric("ackline_cancels_refused") + host.metric("ackline_cancels_standing"),
                0);
    }
  }
}

TEST(CancelAll, AHaltedSymbolGetsFewRetriesAndIsClearedSoonAfter) {
  Resting host(3'000);
  host.cancel_all();
  int calls = 0;
  for (int elapsed_ms = 0; elapsed_ms < 10'000; elapsed_ms += 50, host.run_ms(50)) {
    for (; !host.commands.empty(); ++calls) host.complete(ACKLINE_FAILED_PRECONDITION);
  }
  EXPECT_LT(calls, 3'000 + 1'200);
  for (int elapsed_ms = 0; elapsed_ms < 3'000; elapsed_ms += 50, host.run_ms(50)) {
    while (!host.commands.empty()) host.obey();
  }
  EXPECT_EQ(host.health().cancels_standing, 0);
}

TEST(CancelAll, SlowsToARateThatOnlyTheExchangeKnows) {
  Resting host(900);
  host.cancel_all();
  int refused = 0;
  int allowed = 0;
  for (int tick = 0; tick < 20 * 13; ++tick, host.run_ms(50)) {
    if (tick % 20 == 0) allowed = 90;
    while (!host.commands.empty()) {
      refused += allowed <= 0 ? 1 : 0;
      allowed-- > 0 ? host.obey() : host.complete(ACKLINE_RESOURCE_EXHAUSTED);
    }
  }
  EXPECT_EQ(host.health().cancels_standing, 0);
  EXPECT_LT(refused, 350);
}

TEST(CancelAll, OutlastsACrashOnceAnsweredAndSparesLaterOrders) {
  Resting host(3, R"({"orders":{"accounts":["A"],"dispatch":{"cancel":{"window":1}}}})");
  host.cancel_all();
  EXPECT_EQ(host.replies, "");
  host.run_ms(50);
  EXPECT_EQ(host.replies, ":Ok ");
  host.publish("newP0", ACKLINE_EXECUTION_NEW, "P0");
  host.run_ms(50);
  host.answers_snapshots = false;
  for (int crashes = 0; crashes < 2; ++crashes) ASSERT_EQ(host.crash(), "");
  EXPECT_EQ(host.health().cancels_standing, 3);
  std::erase_if(host.commands,
                [](const Command& each) { return each->kind != ACKLINE_COMMAND_CANCEL; });
  while (!host.commands.empty()) host.obey();
  host.run_ms(50);
  EXPECT_EQ(host.events, "newP0 outO0 outO1 outO2 ");
}

TEST(CancelAll, NamesOnlyItsSymbolOrItsOwner) {
  Resting host(0);
  host.rest("P1", [](auto& request) { request.owner = 1; });
  host.rest("P2", [](auto& request) { request.owner = 2; });
  host.submit(ACKLINE_REQUEST_CANCEL_ALL, "",
              [](auto& request) { request.symbol = sdk::str("T"); });
  host.submit(ACKLINE_REQUEST_CANCEL_ALL, "", [](auto& request) { request.owner = 2; });
  EXPECT_EQ(host.sent(), "P2-X1 ");
}

TEST(CancelAll, CountsEachOrderOnceAndAtOnceWhateverFlaggedIt) {
  Resting host(0, R"({"orders":{"accounts":["A"],"dispatch":{"cancel":{"window":1}}}})");
  for (std::uint64_t n = 0; n < 9; ++n)
    host.rest(cat('P', n), [n](auto& request) { request.owner = n % 3; });
  host.publish("outP7", ACKLINE_EXECUTION_CANCELED, "P7");
  host.run_ms(50);
  host.submit(ACKLINE_REQUEST_CANCEL_ALL, "", [](auto& request) { request.owner = 1; });
  EXPECT_EQ(host.health().cancels_standing, 2);
  host.cancel_all();
  EXPECT_EQ(host.health().cancels_standing, 8);
  // One ends before its turn, and a later order of a flagged owner is spared.
  host.publish("outP8", ACKLINE_EXECUTION_CANCELED, "P8");
  host.publish("newQ0", ACKLINE_EXECUTION_NEW, "Q0");
  host.run_ms(50);
  EXPECT_EQ(host.health().cancels_standing, 7);
  int calls = 0;
  for (; !host.commands.empty(); ++calls) host.obey();
  host.run_ms(50);
  EXPECT_EQ(calls, 7);
  EXPECT_EQ(host.health().cancels_standing, 0);
  EXPECT_EQ(host.status("/chain/open_chains"), 1);
}

TEST(CancelAll, ThousandsOfCancelsWithNoAnswerAreLookedUpOnceOverdue) {
  Resting host(2'000);
  host.cancel_all();
  std::deque<Execution> orders;
  std::vector<const Execution*> page;
  for (host.run_ms(50); !host.commands.empty(); host.complete()) {
    const std::string id = cat(host.commands.front()->chain_id);
    page.push_back(&orders.emplace_back(TestHost::order(id, ACKLINE_STATE_CANCELED, 0)));
  }
  ASSERT_EQ(page.size(), 2'000);
  host.run_ms(9'000);
  EXPECT_TRUE(host.commands.empty());
  host.run_ms(3'000);
  ASSERT_EQ(host.commands.size(), 1);
  EXPECT_EQ(host.commands.front()->kind, ACKLINE_COMMAND_LOOKUP);
  host.complete(ACKLINE_OK, page, "more");
  host.run_ms(70'000);
  EXPECT_TRUE(host.commands.empty());
  EXPECT_EQ(host.status("/chain/open_chains"), 0);
}

TEST(CancelAll, PassesAReplaceThatDepth1Awaits) {
  Resting host(1, R"({"chain":"depth1"})");
  host.submit(ACKLINE_REQUEST_REPLACE, "R1",
              [](auto& request) { request.target_id = sdk::str("O0"); });
  host.run_ms(50);
  host.cancel_all();
  EXPECT_EQ(host.sent(), "R1 O0-X1 ");
}

TEST(CancelAll, DuringRecoveryReachesTheOrdersThatTheSnapshotBrings) {
  TestHost host(TestHost::trading);
  host.answers_snapshots = false;
  ASSERT_EQ(host.start(), "");
  host.submit(ACKLINE_REQUEST_CANCEL_ALL, "");
  const Execution unknown = TestHost::order("Q0", ACKLINE_STATE_ACCEPTED, 0);
  host.complete(ACKLINE_OK, {&unknown});
  host.run_ms(100);
  host.publish("newQ1", ACKLINE_EXECUTION_NEW, "Q1");
  host.run_ms(100);
  EXPECT_EQ(host.sent(), "Q0-X1 ");
}

TEST(CancelAll, DuringRecoveryOutlastsACrashAndSparesOrdersPlacedAfterIt) {
  for (const char* symbol : {"", "S"}) {
    TestHost host(TestHost::trading);
    host.answers_snapshots = false;
    ASSERT_EQ(host.start(), "");
    host.submit(ACKLINE_REQUEST_CANCEL_ALL, "", in_symbol(symbol));
    host.run_ms(50);
    ASSERT_EQ(host.crash(), "");
    const Execution unknown = TestHost::order("Q0", ACKLINE_STATE_ACCEPTED, 0);
    host.complete(ACKLINE_OK, {&unknown});
    host.run_ms(100);
    ASSERT_EQ(host.sent(), "Q0-X1 ");
    host.complete();
    host.rest("P0");
    ASSERT_EQ(host.crash(), "");
    EXPECT_EQ(host.health().cancels_standing, 1);
  }
}

}  // namespace
}  // namespace ackline::test
