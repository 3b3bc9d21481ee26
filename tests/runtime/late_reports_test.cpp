// Reports that come late or not at all, clocks that disagree, and output that is lost.
#include <gmock/gmock.h>

#include "test_host.hpp"

namespace ackline::test {
namespace {

using sdk::cat;
using testing::HasSubstr;

constexpr std::int64_t minute_ns = 60'000'000'000;

TEST(LateFeed, AnOrderThatASearchEndedIsAnsweredOnceAndItsFillIsStillDelivered) {
  for (const bool restarts : {false, true}) {
    TestHost host(TestHost::trading);
    host.configure(R"({"feed":"dropcopy","chains":{"kept_closed":1}})");
    ASSERT_EQ(host.start(), "");
    host.dropcopy.visible = 0;
    std::vector<const Execution*> page;
    for (const std::string id : {"O1", "O2", "O3", "O4"}) {
      host.rest(id);
      host.publish("fill" + id, ACKLINE_EXECUTION_FILL, id, 100, 100);
      page.push_back(&host.log.back());
    }
    host.run_ms(17'000);
    host.complete(ACKLINE_OK, page);
    host.run_ms(70'000);
    ASSERT_EQ(host.status("/chain/open_chains"), 0);
    if (restarts) {
      EXPECT_EQ(host.sql("SELECT count(*) FROM chains WHERE closed = 0"), "4 ");
      ASSERT_EQ(host.crash(), "");
    }
    host.events.clear();
    host.dropcopy.visible = SIZE_MAX;
    host.run_ms(100);
    EXPECT_EQ(host.events, "fillO1 fillO2 fillO3 fillO4 ");

    host.publish("later", ACKLINE_EXECUTION_CANCELED, "Q0");
    host.run_ms(100);
    EXPECT_EQ(host.sql("SELECT count(*) FROM chains WHERE closed = 0"), "0 ");
  }
}

TEST(LateFeed, ARepeatOfAForgottenOrderSaysNothing) {
  TestHost host(TestHost::trading);
  host.configure(R"({"chains":{"kept_closed":1},"feeds":{"window_ids":1}})");
  ASSERT_EQ(host.start(), "");
  for (const std::string id : {"O1", "O2"}) {
    host.rest(id);
    host.publish("fill" + id, ACKLINE_EXECUTION_FILL, id, 100, 100);
  }
  host.run_ms(50);
  ASSERT_EQ(host.crash(), "");
  host.events.clear();
  for (const std::size_t index : {0U, 1U}) host.log.emplace_back(*host.log[index]);
  host.run_ms(50);
  EXPECT_EQ(host.events, "");
  EXPECT_EQ(host.status("/chain/open_chains"), 0);
}

TEST(LateFeed, ACancelRefusedAsTooLateHasItsOrderLookedUp) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  host.rest("O0");
  host.publish("lost", ACKLINE_EXECUTION_FILL, "O0", 100, 100);
  const Execution filled = std::move(host.log.back());
  host.log.pop_back();
  host.submit(ACKLINE_REQUEST_CANCEL, "O0");
  host.reject_cancel(ACKLINE_REJECT_TOO_LATE);
  host.run_ms(2'200);
  ASSERT_EQ(host.commands.size(), 1);
  EXPECT_EQ(cat(host.commands.front()->exchange_order_id), "EO0");
  host.complete(ACKLINE_OK, {&filled});
  host.run_ms(200);
  EXPECT_EQ(host.events, "newO0 O0-X1:refused O0:restated:100:4 ");
  EXPECT_EQ(host.gaps.size(), 1);
}

TEST(Clocks, AStepNeitherStopsNorFiresATimeoutAndEventsFollowIt) {
  for (const std::int64_t step_ns : {-10 * minute_ns, 10 * minute_ns}) {
    TestHost host(TestHost::trading);
    ASSERT_EQ(host.start(), "");
    host.submit(ACKLINE_REQUEST_PLACE, "O0");
    host.run_ms(50);
    host.complete(ACKLINE_DEADLINE_EXCEEDED);
    host.now.unix_ns += step_ns;
    host.run_ms(9'000);
    EXPECT_TRUE(host.commands.empty());
    host.run_ms(3'000);
    host.complete();
    host.run_ms(100);
    EXPECT_EQ(host.events, "O0:rejected ");
    EXPECT_LT(std::abs(host.now.unix_ns - host.event_unix_ns), minute_ns);
  }
}

TEST(Clocks, ALookupReachesBackByTheExchangesClock) {
  TestHost host(TestHost::trading);
  host.skew_ns = -20 * minute_ns;
  ASSERT_EQ(host.start(), "");
  host.rest("O0");
  const std::int64_t created_unix_ns = host.now.unix_ns + host.skew_ns;
  for (int n = 0; n < 4; ++n) host.submit(ACKLINE_REQUEST_PLACE, cat('P', n));
  host.run_ms(50);
  while (!host.commands.empty()) host.complete(ACKLINE_DEADLINE_EXCEEDED);
  host.run_ms(12'000);
  EXPECT_THAT(
      host.commands.at(0)->since_unix_ns,
      testing::AllOf(testing::Le(created_unix_ns), testing::Gt(created_unix_ns - 6 * minute_ns)));
}

TEST(Clocks, AnExchangeThatIsBehindHidesNoSecondLoss) {
  TestHost host(R"({"feed":["kafka","dropcopy"],"feeds":{"drain_ms":100}})");
  host.skew_ns = -20 * minute_ns;
  ASSERT_EQ(host.start(), "");
  host.run_ms(1'000);
  host.publish("first");
  for (std::size_t loss = 1; loss <= 2; ++loss) {
    // One feed skips it, and the other then shows it before one that has been delivered.
    host.run_ms(1'000);
    host.publish(cat("lost", loss));
    Execution lost = std::move(host.log.back());
    host.log.pop_back();
    host.dropcopy.visible = host.log.size();
    host.publish(cat("seen", loss));
    host.run_ms(100);
    host.kafka.visible = host.log.size();
    host.log.insert(host.log.end() - 1, std::move(lost));
    host.dropcopy.visible = SIZE_MAX;
    host.run_ms(100);
    host.kafka.visible = SIZE_MAX;
    host.run_ms(100);
    EXPECT_EQ(host.gaps.size(), loss);
  }
}

TEST(OtherTerms, AnOrderPlacedElsewhereWithOneCannotBeReplacedEvenAfterARestart) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  host.submit(ACKLINE_REQUEST_PLACE, "ours", [](auto& request) { request.user = sdk::str("U"); });
  host.run_ms(50);
  host.complete();
  for (const std::string id : {"ours", "stop", "plain"}) {
    host.publish("new" + id, ACKLINE_EXECUTION_NEW, id);
    ackline_execution execution = *host.log.back();
    execution.native = sdk::str(id == "plain" ? "\x0a\x02\x18\x07" : "\x0a\x02\x10\x07");
    host.log.back() = Execution(execution);
  }
  host.run_ms(50);
  host.answers_snapshots = false;
  ASSERT_EQ(host.crash(), "");
  const Execution stop = TestHost::order("stop", ACKLINE_STATE_ACCEPTED, 0);
  const Execution ours = TestHost::order("ours", ACKLINE_STATE_ACCEPTED, 0);
  const Execution plain = TestHost::order("plain", ACKLINE_STATE_ACCEPTED, 0);
  host.complete(ACKLINE_OK, {&ours, &stop, &plain});
  host.run_ms(100);
  const auto replace = [&host](const std::string& id) {
    return host.submit(ACKLINE_REQUEST_REPLACE, id + "2",
                       [&](auto& request) { request.target_id = sdk::str(id); });
  };
  EXPECT_EQ(replace("ours"), ACKLINE_OK);
  EXPECT_EQ(replace("plain"), ACKLINE_OK);
  EXPECT_EQ(replace("stop"), ACKLINE_FAILED_PRECONDITION);
  EXPECT_THAT(host.error, HasSubstr("such as a stop price"));
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_CANCEL, "stop"), ACKLINE_OK);
}

TEST(ChainLatch, ALostOutputStopsOrdersAndARestartTellsItAgain) {
  TestHost host(TestHost::trading);
  host.configure(R"({"chain":"failing"})");
  ASSERT_EQ(host.start(), "");
  host.rest("O0");
  host.publish("garbled", ACKLINE_EXECUTION_PARTIAL_FILL, "O0", 30, 30);
  host.run_ms(100);
  EXPECT_EQ(host.health().latch, ACKLINE_INTERNAL);
  EXPECT_EQ(host.gaps.size(), 1);
  EXPECT_EQ(host.metric("ackline_chain_latched"), 1);
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "P0"), ACKLINE_UNAVAILABLE);
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_CANCEL, "O0"), ACKLINE_OK);

  host.configure(R"({"chain":"pipelined"})");
  host.events.clear();
  host.answers_snapshots = false;
  ASSERT_EQ(host.start(), "");
  EXPECT_EQ(host.events, "garbled ");
}

TEST(Health, AHostOfTheFirstAbiGetsNoByteMoreThanItHasRoomFor) {
  TestHost host(TestHost::trading);
  host.answers_snapshots = false;
  ASSERT_EQ(host.start(), "");
  ackline_health health{};
  health.struct_size = offsetof(ackline_health, summary);
  ASSERT_EQ(ackline_runtime_health(host.runtime, &health), ACKLINE_OK);
  EXPECT_THAT(cat(health.detail), HasSubstr("being reconciled"));
  EXPECT_EQ(health.summary.size, 0);
}

}  // namespace
}  // namespace ackline::test
