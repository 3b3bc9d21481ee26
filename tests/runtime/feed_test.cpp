// The supervisor, and feeds that overlap, through the C API.
#include <gmock/gmock.h>

#include <boost/json/serialize.hpp>

#include "test_host.hpp"

namespace ackline::test {
namespace {

using testing::HasSubstr;

constexpr const char* journaled = R"({"journal":{"path":"journal.db"}})";
constexpr const char* racing = R"({"feed":["kafka","dropcopy"],"journal":{"path":"journal.db"}})";
constexpr const char* to_dropcopy = R"({"op":"swap","kind":"feed","name":"dropcopy"})";
constexpr const char* to_kafka = R"({"op":"swap","kind":"feed","name":"kafka"})";

void publish(TestHost& host, std::initializer_list<const char*> ids) {
  for (const char* id : ids) host.publish(id);
  host.run_ms(100);
}

TEST(Supervisor, RetriesATransientFailureWithBackoffAndMissesNothing) {
  TestHost host;
  ASSERT_EQ(host.start(), "");
  publish(host, {"e1"});
  host.kafka.poll_status = host.kafka.start_status = ACKLINE_UNAVAILABLE;
  publish(host, {"e2"});
  host.run_ms(20'000);
  EXPECT_THAT(sdk::cat(host.health().detail), HasSubstr("no connection"));
  EXPECT_THAT(host.kafka.starts, testing::AllOf(testing::Gt(5), testing::Lt(15)));
  host.kafka.start_status = ACKLINE_OK;
  host.run_ms(6'000);
  EXPECT_EQ(host.delivered, "e1 e2 ");
  EXPECT_TRUE(host.health().ready && host.gaps.empty());
}

TEST(Supervisor, AGapIsDeliveredOnceAndResyncedOnce) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  host.kafka.oldest = 1;
  host.publish("e1", ACKLINE_EXECUTION_NEW, "O1");
  host.run_ms(5'000);
  EXPECT_THAT(host.gaps, testing::ElementsAre(HasSubstr("records were deleted")));
  EXPECT_EQ(host.status("/resyncs"), 2);  // One was at the start.
  EXPECT_EQ(host.metric("og_ep3_partition_repositioned_resyncs_total"), 1);
}

TEST(Supervisor, ALatchHoldsAcrossARestartUntilItIsRetried) {
  TestHost host(journaled);
  ASSERT_EQ(host.start(), "");
  host.kafka.poisoned = 1;
  publish(host, {"e1", "e2", "e3"});
  EXPECT_EQ(host.health().latch, ACKLINE_DATA_LOSS);
  EXPECT_EQ(host.control(R"({"op":"retry"})").at("code"), "DataLoss");

  host.kafka.poisoned = SIZE_MAX;
  ASSERT_EQ(host.crash(), "");
  host.run_ms(10'000);
  EXPECT_EQ(host.health().latch, ACKLINE_DATA_LOSS);
  EXPECT_EQ(host.control(R"({"op":"retry"})").at("ok"), true);
  ASSERT_EQ(host.crash(), "");
  EXPECT_EQ(host.delivered, "e1 e2 e3 ");
  EXPECT_TRUE(host.health().ready && host.gaps.empty());
}

TEST(Supervisor, ALatchDoesNotOutliveItsFeed) {
  TestHost host(journaled);
  host.configure(R"({"shadow":"dropcopy"})");
  ASSERT_EQ(host.start(), "");
  host.dropcopy.poisoned = 0;
  publish(host, {"e1"});
  ASSERT_EQ(host.status("/feeds/1/state"), "latched");
  host.config.erase("shadow");
  ASSERT_EQ(host.start(), "");
  ASSERT_EQ(host.control(to_dropcopy).at("ok"), true);
  ASSERT_EQ(host.crash(), "");
  EXPECT_TRUE(host.health().ready);
}

TEST(Supervisor, RetryingAnUnreadableFirstRecordWithNoPositionIsACountedGap) {
  TestHost host(R"({"feed":"dropcopy"})");
  host.dropcopy.start_status = ACKLINE_DATA_LOSS;
  ASSERT_EQ(host.start(), "");
  host.dropcopy.start_status = ACKLINE_OK;
  EXPECT_EQ(host.control(R"({"op":"retry"})", 6'000).at("ok"), true);
  EXPECT_EQ(host.gaps.size(), 1);
}

TEST(Supervisor, SkippingALatchIsACountedGap) {
  TestHost host;
  host.options.cursor = sdk::str("d0");
  ASSERT_EQ(host.start(), "");
  EXPECT_EQ(host.health().latch, ACKLINE_FAILED_PRECONDITION);
  EXPECT_EQ(host.control(R"({"op":"retry","skip":true})").at("ok"), true);
  EXPECT_EQ(host.gaps.size(), 1);
  EXPECT_TRUE(host.health().ready);
}

TEST(Supervisor, AnExecutionThatTheChainRefusesLatchesTheFeed) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  host.publish("e1", ACKLINE_EXECUTION_PARTIAL_FILL, "O1", 5, 50);
  host.run_ms(100);
  EXPECT_THAT(sdk::cat(host.health().detail),
              HasSubstr("is latched: FailedPrecondition: order EO1 reports a fill of 50"));
  EXPECT_EQ(host.gaps.size(), 1);
}

TEST(Cursor, AHostThatKeepsItResumesExactlyAcrossASwap) {
  TestHost host;
  ASSERT_EQ(host.start(), "");
  publish(host, {"e1"});
  EXPECT_EQ(host.cursor(), "k1");
  ASSERT_EQ(host.control(to_dropcopy).at("ok"), true);
  const std::string cursor = host.cursor();
  host.stop();
  host.publish("e2");
  host.options.cursor = sdk::str(cursor);
  ASSERT_EQ(host.start(), "");
  host.run_ms(6'000);
  publish(host, {"e3"});
  EXPECT_EQ(host.delivered, "e1 e2 e3 ");
  host.run_ms(61'000);
  EXPECT_EQ(host.cursor(), "k3");
  EXPECT_TRUE(host.gaps.empty());
}

TEST(Cursor, AGapIsDeliveredAgainUntilTheHostHasConfirmedPastIt) {
  TestHost host(journaled);
  host.options.confirms = 1;
  ASSERT_EQ(host.start(), "");
  host.kafka.oldest = 1;
  publish(host, {"e1"});
  ASSERT_EQ(host.crash(), "");
  EXPECT_EQ(host.gaps.size(), 2);
  publish(host, {"e2"});
  ASSERT_EQ(ackline_runtime_confirm(host.runtime, host.sequence, nullptr), ACKLINE_OK);
  ASSERT_EQ(host.start(), "");
  EXPECT_EQ(host.gaps.size(), 2);
  EXPECT_EQ(host.delivered, "e2 ");
}

TEST(Cursor, OneThatNoFeedTookUpIsAGapWhenAFeedIsAdded) {
  TestHost host(journaled);
  ASSERT_EQ(host.start(), "");
  host.config.erase("feed");
  ASSERT_EQ(host.start(), "");
  host.publish("e1");
  EXPECT_EQ(host.control(R"({"op":"add","name":"kafka","role":"active"})").at("ok"), true);
  EXPECT_EQ(host.gaps.size(), 1);
}

TEST(Swap, WaitsForWhatAShadowSawFirstAndDiscarded) {
  TestHost host(R"({"shadow":"dropcopy"})");
  ASSERT_EQ(host.start(), "");
  host.kafka.visible = 0;
  publish(host, {"e1"});
  EXPECT_TRUE(host.control(to_dropcopy).is_null());
  publish(host, {"e2"});
  EXPECT_EQ(host.delivered, "");
  host.kafka.visible = 1;
  host.run_ms(100);
  EXPECT_EQ(host.result.at("ok"), true);
  EXPECT_EQ(host.delivered, "e1 e2 ");
}

TEST(Swap, ACrashLosesNothingThatTheNewcomerHeld) {
  TestHost host(journaled);
  ASSERT_EQ(host.start(), "");
  host.kafka.visible = 0;
  publish(host, {"e1"});
  host.control(to_dropcopy);
  publish(host, {"e2"});
  EXPECT_EQ(host.status("/feeds/1/held"), 1);
  host.kafka.visible = SIZE_MAX;
  ASSERT_EQ(host.crash(), "");
  EXPECT_EQ(host.delivered, "e1 e2 ");
}

TEST(Swap, ACrashDoesNotRepeatWhatTheOldFeedDelivered) {
  TestHost host(journaled);
  ASSERT_EQ(host.start(), "");
  host.kafka.visible = host.dropcopy.visible = 0;
  publish(host, {"e1"});
  host.control(to_dropcopy);
  host.kafka.visible = SIZE_MAX;
  publish(host, {"e2", "e3"});
  ASSERT_EQ(host.result.at("ok"), true);
  host.dropcopy.visible = SIZE_MAX;
  ASSERT_EQ(host.crash(), "");
  publish(host, {"e4"});
  EXPECT_EQ(host.delivered, "e1 e2 e3 e4 ");
  EXPECT_TRUE(host.gaps.empty());
}

TEST(Swap, TakingOverFromADeadFeedCountsAGap) {
  TestHost host;
  ASSERT_EQ(host.start(), "");
  host.kafka.healthy = false;
  publish(host, {"e1"});
  host.control(to_dropcopy);
  publish(host, {"e2"});
  host.run_ms(4'000);
  EXPECT_EQ(host.result.at("gap"), true);
  EXPECT_THAT(host.gaps, testing::ElementsAre(HasSubstr("dropcopy took over from kafka")));
  EXPECT_EQ(host.delivered, "e2 ");
}

TEST(Swap, FromTheDropCopyEndsAsSoonAsItsOffsetsReachTheNewcomers) {
  TestHost host(R"({"feed":"dropcopy"})");
  ASSERT_EQ(host.start(), "");
  host.dropcopy.visible = 0;
  publish(host, {"e1"});
  EXPECT_TRUE(host.control(to_kafka).is_null());
  host.dropcopy.visible = SIZE_MAX;
  host.run_ms(50);
  EXPECT_EQ(host.result.at("proven"), true);
  EXPECT_EQ(host.delivered, "e1 ");
  EXPECT_EQ(host.kafka.starts, 1);
}

TEST(Swap, KafkaGoesBackForWhatAStalledOrDeadDropCopyOwes) {
  using Spoil = void (*)(Wire&);
  for (const char* keys : {R"({"feed":"dropcopy"})", R"({"feed":"dropcopy","shadow":"kafka"})"}) {
    for (const Spoil spoil : std::initializer_list<Spoil>{
             [](Wire& wire) { wire.visible = 1; }, [](Wire& wire) { wire.poisoned = 1; },
             [](Wire& wire) { wire.poll_status = wire.start_status = ACKLINE_UNAVAILABLE; }}) {
      TestHost host(keys);
      ASSERT_EQ(host.start(), "");
      publish(host, {"e1"});
      spoil(host.dropcopy);
      publish(host, {"e2"});
      host.control(to_kafka, 50);
      publish(host, {"e3"});
      host.run_ms(6'000);
      EXPECT_EQ(host.result.at("proven"), true);
      EXPECT_EQ(host.delivered, "e1 e2 e3 ");
      EXPECT_TRUE(host.gaps.empty());
    }
  }
}

TEST(Swap, ADropCopyTokenWithNoOffsetsMakesItAGap) {
  TestHost host(R"({"feed":"dropcopy"})");
  host.dropcopy.gives_offsets = false;
  ASSERT_EQ(host.start(), "");
  EXPECT_EQ(host.control(to_kafka, 6'000).at("gap"), true);
  EXPECT_EQ(host.result.at("proven"), false);
}

TEST(Swap, ADrainThatWasTooShortIsReportedAndAudited) {
  TestHost host(TestHost::trading);
  host.configure(R"({"feed":"foreign"})");
  ASSERT_EQ(host.start(), "");
  host.answers_snapshots = false;
  host.control(to_kafka);
  host.publish("e1", ACKLINE_EXECUTION_NEW, "O1", 0, 0, "T");
  host.dropcopy.visible = 1;
  host.publish("e2", ACKLINE_EXECUTION_NEW, "O2", 0, 0, "S");
  host.run_ms(6'000);
  EXPECT_EQ(boost::json::serialize(host.result.at("unproven_partitions")), "[0]");
  EXPECT_EQ(host.result.at("proven"), false);
  ASSERT_EQ(host.commands.size(), 2);
  EXPECT_EQ(host.commands.front()->kind, ACKLINE_COMMAND_SNAPSHOT);
  EXPECT_EQ(host.commands.back()->kind, ACKLINE_COMMAND_EXECUTIONS);
  EXPECT_TRUE(host.health().ready);
}

TEST(Swap, SilenceDoesNotCountTowardsADrain) {
  TestHost host;
  host.configure(R"({"feed":"foreign"})");
  ASSERT_EQ(host.start(), "");
  host.dropcopy.silence_ns = 2'000'000'000;
  EXPECT_TRUE(host.control(to_kafka, 6'000).is_null());
  host.dropcopy.silence_ns = 0;
  host.run_ms(500);
  EXPECT_EQ(host.result.at("ok"), true);
}

TEST(Swap, ADrainReadsAllThatASilenceHeldBack) {
  TestHost host;
  host.configure(R"({"feed":"foreign"})");
  ASSERT_EQ(host.start(), "");
  host.dropcopy.silence_ns = 2'000'000'000;
  host.dropcopy.visible = 0;
  for (int i = 0; i < 2000; ++i) host.publish(sdk::cat('e', i));
  EXPECT_TRUE(host.control(to_kafka, 6'000).is_null());
  host.dropcopy.silence_ns = 0;
  host.dropcopy.visible = SIZE_MAX;
  host.run_ms(500);
  EXPECT_EQ(host.result.at("ok"), true);
  EXPECT_EQ(std::ranges::count(host.delivered, ' '), 2000);
}

TEST(Swap, DoesNotWaitForAnEmptyQueue) {
  TestHost host;
  ASSERT_EQ(host.start(), "");
  host.kafka.visible = 0;
  publish(host, {"e0"});
  host.control(to_dropcopy);
  for (int symbol = 0; symbol < 2000; ++symbol)
    host.publish(sdk::cat('e', symbol + 1), 0, "", 0, 0, sdk::cat('S', symbol));
  host.run_ms(50);
  EXPECT_EQ(host.status("/feeds/1/held"), 2000);
  host.kafka.visible = 1;
  host.run_ms(50);
  EXPECT_EQ(host.result.at("ok"), true);
  EXPECT_EQ(std::ranges::count(host.delivered, ' '), 2001);
}

TEST(Swap, OneThatCannotFinishIsUndone) {
  using Spoil = void (*)(TestHost&);
  const std::pair<Spoil, const char*> rows[] = {
      {[](TestHost& host) { host.dropcopy.start_status = ACKLINE_UNAUTHENTICATED; },
       "no connection"},
      {[](TestHost& host) { host.dropcopy.poisoned = 2; }, "a poison record"},
      {[](TestHost& host) { host.dropcopy.healthy = false; }, "it was not healthy: it is silent"},
      {[](TestHost& host) { host.configure(R"({"feeds":{"max_held":1}})"); }, "feeds.max_held"},
      {[](TestHost&) {}, "after 60000 ms, the other feed had not caught up"}};
  for (const auto& [spoil, cause] : rows) {
    TestHost host;
    spoil(host);
    ASSERT_EQ(host.start(), "");
    host.kafka.visible = 0;
    publish(host, {"e1"});
    host.control(to_dropcopy);
    publish(host, {"e2", "e3"});
    host.run_ms(61'000);
    EXPECT_THAT(host.result.at("cause").as_string().c_str(), HasSubstr(cause));
    EXPECT_EQ(host.result.at("impact"), "none; feed kafka is still serving");
    host.kafka.visible = SIZE_MAX;
    host.run_ms(50);
    EXPECT_EQ(host.delivered, "e1 e2 e3 ");
    EXPECT_EQ(host.status("/feeds").as_array().size(), 1);
  }
}

TEST(Swap, OutlastsARestartUnlessTheConfigChangesItsChoice) {
  TestHost host(journaled);
  ASSERT_EQ(host.start(), "");
  host.control(R"({"op":"swap","kind":"feed","name":"dropcopy","dry_run":true})");
  EXPECT_EQ(host.status("/feeds/0/name"), "kafka");
  host.control(to_dropcopy);
  ASSERT_EQ(host.crash(), "");
  EXPECT_EQ(host.status("/feeds/0/name"), "dropcopy");
  EXPECT_EQ(host.status("/selection"), "journal");

  host.configure(R"({"feeds":{"drain_ms":100}})");
  ASSERT_EQ(host.start(), "");
  EXPECT_EQ(host.status("/feeds/0/name"), "dropcopy");

  host.stop();
  host.publish("e1");
  host.configure(R"({"shadow":"foreign"})");
  ASSERT_EQ(host.start(), "");
  host.run_ms(500);
  EXPECT_EQ(host.status("/feeds/0/name"), "kafka");
  EXPECT_EQ(host.status("/selection"), "config");
  EXPECT_EQ(host.delivered, "e1 ");
}

TEST(Race, EitherFeedCanFailWithNothingLost) {
  using Spoil = void (*)(Wire&);
  for (const bool kafka : {true, false}) {
    for (const Spoil spoil : std::initializer_list<Spoil>{
             [](Wire& wire) { wire.healthy = false; }, [](Wire& wire) { wire.poisoned = 1; },
             [](Wire& wire) { wire.oldest = 2; },
             [](Wire& wire) { wire.poll_status = wire.start_status = ACKLINE_UNAVAILABLE; }}) {
      TestHost host(racing);
      ASSERT_EQ(host.start(), "");
      publish(host, {"e1"});
      spoil(kafka ? host.kafka : host.dropcopy);
      publish(host, {"e2", "e3"});
      host.run_ms(6'000);
      publish(host, {"e4"});
      EXPECT_EQ(host.delivered, "e1 e2 e3 e4 ");
      EXPECT_TRUE(host.health().ready && host.gaps.empty());
    }
  }
}

TEST(Race, TheLastCaughtUpFeedCannotBeRemoved) {
  TestHost host(racing);
  ASSERT_EQ(host.start(), "");
  EXPECT_EQ(host.control(R"({"op":"remove","kind":"feed","name":"kafka"})").at("ok"), true);
  EXPECT_EQ(host.control(R"({"op":"remove","kind":"feed","name":"dropcopy"})").at("ok"), false);
  publish(host, {"e1"});
  EXPECT_EQ(host.delivered, "e1 ");
}

TEST(Shadow, DeliversNothingAndItsLatchStopsNothing) {
  TestHost host(R"({"shadow":"dropcopy"})");
  ASSERT_EQ(host.start(), "");
  host.dropcopy.poisoned = 1;
  host.kafka.visible = 0;
  publish(host, {"e1", "e2"});
  EXPECT_EQ(host.delivered, "");
  EXPECT_EQ(host.status("/feeds/1/state"), "latched");
  EXPECT_TRUE(host.health().ready);
  EXPECT_EQ(host.health().latch, ACKLINE_OK);
}

TEST(Shadow, IsNotReadInATurnThatHasEventsForTheHost) {
  TestHost host(R"({"shadow":"dropcopy"})");
  ASSERT_EQ(host.start(), "");
  host.dropcopy.poisoned = 0;
  host.publish("e1");
  ASSERT_EQ(ackline_runtime_poll(host.runtime, 16, nullptr), ACKLINE_OK);
  EXPECT_EQ(host.delivered, "e1 ");
  EXPECT_EQ(host.status("/feeds/1/state"), "running");
  ASSERT_EQ(ackline_runtime_poll(host.runtime, 16, nullptr), ACKLINE_OK);
  EXPECT_EQ(host.status("/feeds/1/state"), "latched");
}

TEST(Shadow, ItsLatchDoesNotStopAnActiveNamesakeAfterARestart) {
  TestHost host(journaled);
  host.configure(R"({"shadow":"kafka"})");
  ASSERT_EQ(host.start(), "");
  // The active feed is polled first, so only the shadow meets the failure.
  host.during_batch = [&host] { host.kafka.poisoned = 0; };
  publish(host, {"e1"});
  ASSERT_EQ(host.status("/feeds/1/state"), "latched");
  ASSERT_EQ(host.crash(), "");
  EXPECT_TRUE(host.health().ready);
}

TEST(Shadow, ARetryStartsItsReportAfreshAsItsSchemaMayHaveChanged) {
  TestHost host(R"({"shadow":"dropcopy"})");
  ASSERT_EQ(host.start(), "");
  const boost::json::value blank = host.status("/parity");
  host.dropcopy.poisoned = 1;
  publish(host, {"e1", "e2"});
  ASSERT_NE(host.status("/parity"), blank);
  EXPECT_EQ(host.control(R"({"op":"retry"})", 6'000).at("ok"), true);
  EXPECT_EQ(host.status("/parity"), blank);
}

}  // namespace
}  // namespace ackline::test
