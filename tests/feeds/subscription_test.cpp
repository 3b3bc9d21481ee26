// A subscription against a cluster in memory, on a virtual clock.
#include "feed_kafka/subscription.hpp"

#include <gmock/gmock.h>

#include <ackline/sdk/clock.hpp>

#include "feeds/topic.hpp"

namespace ackline::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class KafkaSubscription : public ::testing::Test {
 protected:
  static constexpr std::int64_t step_ms = 50, sample_ms = 250;

  // One partition, its leader, and the client library's place in it.
  struct Lane {
    Partition log;
    std::int32_t leader = 1;
    bool hung = false;
    bool stalled = false;                    // It answers fetches, but with no records.
    std::optional<std::int64_t> says_end{};  // When asked, in place of the truth.
    std::optional<std::int64_t> fetching{};
    std::int64_t answered_ns = 0;
  };

  // From offset 0, unless the bus has been given positions.
  void start(std::initializer_list<const char*> scripts) {
    std::vector<std::int32_t> leaders;
    for (const char* script : scripts) {
      lanes.push_back({log_of(script), static_cast<std::int32_t>(lanes.size()) + 1});
      leaders.push_back(lanes.back().leader);
    }
    ASSERT_FALSE(bus.fit_to(lanes.size()));
    subscription.emplace(
        bus, leaders,
        bus::Subscription::Timing{2000 * sdk::millisecond_ns, 50 * sdk::millisecond_ns}, now_ns);
    run(250);
    offset_queries = 0;
  }

  void run(std::int64_t duration_ms) {
    for (std::int64_t ms = 0; ms < duration_ms; ms += step_ms) {
      now_ns += step_ms * sdk::millisecond_ns;
      if (now_ns % (sample_ms * sdk::millisecond_ns) == 0) subscription->note_sample(sample());
      subscription->note_responses(std::exchange(responses, {}), now_ns);
      answer(subscription->review(now_ns));
      if (!host_is_slow) fetch();
      health = subscription->health(now_ns);
    }
  }

  sdk::Error failure_within(std::int64_t duration_ms) {
    return error_of([&] { run(duration_ms); });
  }

  ep3::Synthesizer synthesizer{stand_in()};
  bus::Bus bus{{}, synthesizer};
  std::optional<bus::Subscription> subscription;
  std::vector<Lane> lanes;
  bus::Responses responses;
  bool host_is_slow = false, topic_is_missing = false;
  std::int64_t now_ns = 0;

  std::string story;
  bus::Subscription::Health health;
  std::size_t offset_queries = 0, leader_queries = 0, record_queries = 0;

 private:
  Lane& lane(std::int32_t partition) { return lanes.at(static_cast<std::size_t>(partition)); }

  [[nodiscard]] bus::Sample sample() const {
    bus::Sample taken{now_ns, host_is_slow, {}};
    for (const Lane& each : lanes) {
      taken.partitions.push_back({each.leader,
                                  each.fetching ? each.answered_ns : 0,
                                  {each.log.oldest, std::ssize(each.log.records)},
                                  host_is_slow && !each.hung});
    }
    return taken;
  }

  void answer(const bus::Requests& requests) {
    for (const std::int32_t partition : requests.stops) lane(partition).fetching.reset();
    for (const auto& [partition, offset] : requests.starts) lane(partition).fetching = offset;
    offset_queries += requests.ends.size() + requests.extents.size();
    record_queries += requests.records.size();
    leader_queries += requests.leaders ? 1 : 0;
    if (requests.leaders) responses.partition_count = topic_is_missing ? 0 : lanes.size();
    for (std::int32_t i = 0; i < std::ssize(lanes) && !topic_is_missing; ++i) {
      const Lane& each = lane(i);
      const std::int64_t end = std::ssize(each.log.records);
      if (each.hung) continue;
      if (requests.ends.contains(i) || requests.extents.contains(i)) {
        responses.offsets.push_back(
            {requests.sequence, i, each.leader, each.says_end.value_or(end)});
        if (requests.extents.contains(i)) responses.offsets.back().oldest = each.log.oldest;
      }
      const auto asked = requests.records.find(i);
      if (asked == requests.records.end() || asked->second >= end) continue;
      if (asked->second < each.log.oldest) continue;
      const Published& record = each.log.records[static_cast<std::size_t>(asked->second)];
      responses.rereads.push_back(
          {requests.sequence, i, bus::mark_of({i, asked->second, record.header_views(), {}})});
    }
  }

  void fetch() {
    for (std::int32_t i = 0; i < std::ssize(lanes) && !topic_is_missing; ++i) {
      Lane& each = lane(i);
      if (each.hung || !each.fetching) continue;
      each.answered_ns = now_ns;
      const std::int64_t end = std::ssize(each.log.records);
      std::int64_t& offset = *each.fetching;
      if (offset > end || offset < each.log.oldest) subscription->detach(i, "out of range");
      for (; !each.stalled && offset >= each.log.oldest && offset < end; ++offset) {
        const Published& record = each.log.records[static_cast<std::size_t>(offset)];
        if (!subscription->accept({i, offset, record.header_views(), record.value})) continue;
        story += sdk::view(bus.batch().executions->id);
      }
    }
    subscription->note_drained(now_ns);
  }
};

TEST_F(KafkaSubscription, AHealthyStreamAsksForNoOffsetsOrLeaders) {
  start({"a", ""});
  run(60'000);
  EXPECT_EQ(record_queries, 0U) << "idle";
  for (std::int64_t id = 1000; id < 1600; ++id) {
    lanes[0].log.records.push_back(whole(id, message("x")));
    run(100);
    ASSERT_EQ(health.trouble, "");
  }
  EXPECT_EQ(story.size(), 601U);
  EXPECT_EQ(offset_queries + leader_queries, 0U);
  EXPECT_EQ(record_queries, 12U);
}

TEST_F(KafkaSubscription, AHungLeaderTroublesOnlyItsOwnPartitions) {
  start({"a", "b"});
  lanes[0] = {log_of("a c"), 1, true, false, {}, 1, now_ns};
  lanes[1].log = log_of("b d");
  run(2000);
  EXPECT_EQ(health.trouble, "");
  run(300);
  EXPECT_THAT(health.troubled, ElementsAre(0));
  EXPECT_THAT(health.trouble, HasSubstr("no answer for partition 0 from broker 1"));
  EXPECT_EQ(story, "abd");
  EXPECT_GT(leader_queries, 0U);

  lanes[1].hung = true;
  run(2500);
  EXPECT_THAT(health.troubled, IsEmpty()) << "the whole feed is in trouble";
  EXPECT_THAT(health.trouble, HasSubstr("2 of 2"));

  lanes[0].hung = lanes[1].hung = false;
  run(500);
  EXPECT_EQ(health.trouble, "");
  EXPECT_EQ(story, "abdc");
  EXPECT_EQ(offset_queries, 0U);
}

TEST_F(KafkaSubscription, APartitionWhoseLeaderIsHungAtTheStartJoinsLater) {
  lanes = {{log_of("a"), 1, true}, {log_of("b"), 2}};
  ASSERT_FALSE(bus.fit_to(2));
  subscription.emplace(bus, std::array{1, 2}, bus::Subscription::Timing{2000 * sdk::millisecond_ns},
                       now_ns);
  subscription->add_barrier(1);
  run(20'000);
  EXPECT_EQ(story, "b");
  EXPECT_THAT(health.troubled, ElementsAre(0));
  EXPECT_EQ(health.barrier_passed, 0U);
  lanes[0].hung = false;
  run(2500);
  EXPECT_EQ(story, "ba");
  EXPECT_EQ(health.trouble, "");
  EXPECT_EQ(health.barrier_passed, 1U);
}

TEST_F(KafkaSubscription, ASlowHostIsHealthyButHidesNoHungBroker) {
  start({"a", "b"});
  host_is_slow = true;
  lanes[0].log = log_of("a c");
  run(10'000);
  EXPECT_EQ(health.trouble, "");
  EXPECT_EQ(offset_queries + leader_queries, 0U);
  lanes[1].hung = true;
  run(2500);
  EXPECT_THAT(health.troubled, ElementsAre(1));
}

TEST_F(KafkaSubscription, APartitionThatIsAnsweredButGetsNoRecordsIsStuck) {
  start({"a", "b"});
  lanes[1].log = log_of("b c d");
  lanes[1].stalled = true;
  run(2000);
  EXPECT_EQ(health.trouble, "");
  EXPECT_EQ(health.lag_records, 2);
  run(500);
  EXPECT_THAT(health.troubled, ElementsAre(1));
  EXPECT_THAT(health.trouble, HasSubstr("stuck at offset 1"));
  lanes[1].stalled = false;
  run(50);
  EXPECT_EQ(health.trouble, "");
}

TEST_F(KafkaSubscription, AnEndThatTrailsForAMomentIsNoGap) {
  start({"a b c", "x"});
  lanes[0].log = log_of("a");
  lanes[1].log = log_of("x y");
  run(4000);
  EXPECT_THAT(health.troubled, ElementsAre(0));
  EXPECT_THAT(health.trouble, HasSubstr("ends at offset 1, not 3"));
  lanes[0].log = log_of("a b c d");
  run(1000);
  EXPECT_EQ(story, "abcxyd");
  EXPECT_EQ(health.trouble, "");
}

TEST_F(KafkaSubscription, APartitionInDoubtThatGetsNoMoreAnswersEndsInAReconnectAndNotAGap) {
  start({"a b c"});
  lanes[0].log = log_of("a");
  run(1000);
  lanes[0].hung = true;
  const sdk::Error failure = failure_within(16'000);
  EXPECT_EQ(failure.code(), ACKLINE_UNAVAILABLE);
  EXPECT_THAT(failure.what(), HasSubstr("no leader gives the offsets of partition 0"));
}

TEST_F(KafkaSubscription, AnOutageDoesNotConfirmATrailingEnd) {
  start({"a b c"});
  lanes[0].log = log_of("a");
  run(1000);
  lanes[0].hung = true;
  run(14'000);
  lanes[0].hung = false;
  run(1000);
  lanes[0].log = log_of("a b c d");
  run(1000);
  EXPECT_EQ(story, "abcd");
}

TEST_F(KafkaSubscription, LogsThatStayShortAreOneGap) {
  start({"a b", "c d", ""});
  lanes[0].log = log_of("x");
  run(300);
  lanes[1].log = log_of("");
  const sdk::Error gap = failure_within(6000);
  EXPECT_EQ(gap.code(), ACKLINE_OUT_OF_RANGE);
  EXPECT_THAT(gap.what(), ::testing::ContainsRegex("partition 0 .*recreated.*; partition 1 "));
}

TEST_F(KafkaSubscription, AShortLogThatOutgrowsUsWhileItIsConfirmedIsStillAGap) {
  start({"a b"});
  lanes[0].log = log_of("x");
  run(1000);
  lanes[0].log = log_of("x y z");
  EXPECT_THAT(failure_within(1000).what(), HasSubstr("recreated"));
  EXPECT_EQ(story, "ab");
}

TEST_F(KafkaSubscription, RetentionNeedsNoConfirming) {
  start({"a"});
  lanes[0].log = log_of("a b c", 2);
  EXPECT_THAT(failure_within(500).what(), HasSubstr("older than retention"));
}

TEST_F(KafkaSubscription, AnUnknownPartitionEndsTheStreamOnlyIfItStaysUnknown) {
  start({"a"});
  for (const char* script : {"a b", "a b c"}) {
    topic_is_missing = true;
    subscription->detach(0, "unknown partition");
    EXPECT_FALSE(subscription->accept({0, 9, {}, message("z")})) << "it was already queued";
    run(4000);
    EXPECT_THAT(health.trouble, HasSubstr("unknown partition"));
    topic_is_missing = false;
    lanes[0].log = log_of(script);
    run(1000);
  }
  EXPECT_EQ(story, "abc");
  topic_is_missing = true;
  EXPECT_EQ(failure_within(7000).code(), ACKLINE_NOT_FOUND);
}

TEST_F(KafkaSubscription, AGrownTopicEndsTheStream) {
  start({"a"});
  lanes.emplace_back();
  EXPECT_THAT(failure_within(300).what(), HasSubstr("now has 2 partitions"));
}

TEST_F(KafkaSubscription, ALogSwappedWithNoBreakIsFoundByRoutine) {
  start({"a b"});
  lanes[0].log = log_of("w x y z");
  EXPECT_THAT(failure_within(5500).what(), HasSubstr("recreated"));
}

TEST_F(KafkaSubscription, ALogSwappedDuringABreakHoldsBarriersAndTheTokenRemembers) {
  start({"a b"});
  subscription->add_barrier(1);
  lanes[0].log = log_of("a b c");
  lanes[0].stalled = true;
  run(100);
  lanes[0].hung = true;
  run(1000);
  lanes[0] = {log_of("w x y z"), 1, false, false, {}, 2};
  run(50);
  EXPECT_EQ(story, "abyz");
  const std::string token = bus::encode(subscription->token());
  EXPECT_EQ(Reader(synthesizer, {}, token).read({lanes[0].log}), "gap") << "after a crash";
  EXPECT_THAT(failure_within(1000).what(), HasSubstr("recreated"));
  EXPECT_EQ(health.barrier_passed, 0U);
}

TEST_F(KafkaSubscription, ALandmarkThatAgedOutHoldsNothingUp) {
  start({"a b"});
  lanes[0].hung = true;
  run(1000);
  lanes[0].log = log_of("a b c", 2);
  lanes[0].hung = false;
  subscription->add_barrier(1);
  run(2000);
  EXPECT_EQ(health.barrier_passed, 1U);
  EXPECT_EQ(story, "abc");
}

TEST_F(KafkaSubscription, ABarrierTakesNoEndThatWasAskedForBeforeIt) {
  start({"a"});
  subscription->add_barrier(1);
  run(50);
  lanes[0].log = log_of("a b");
  lanes[0].stalled = true;
  subscription->add_barrier(2);
  run(1000);
  EXPECT_EQ(health.barrier_passed, 1U);
  lanes[0].stalled = false;
  run(50);
  EXPECT_EQ(health.barrier_passed, 2U);
  EXPECT_EQ(offset_queries, 2U);
}

TEST_F(KafkaSubscription, ABarrierTakesNoEndThatTrailsWhatWasRead) {
  start({"a b"});
  lanes[0].says_end = 1;
  subscription->add_barrier(1);
  run(3000);
  EXPECT_EQ(health.barrier_passed, 0U);
  lanes[0].says_end.reset();
  run(600);
  EXPECT_EQ(health.barrier_passed, 1U);
}

TEST_F(KafkaSubscription, ABarrierWaitsForANewLeaderToLearnItsEnd) {
  start({"a"});
  lanes[0] = {log_of("a b"), 2, false, true, 1, 1};
  subscription->add_barrier(1);
  run(900);
  lanes[0].says_end.reset();
  run(1000);
  EXPECT_EQ(health.barrier_passed, 0U);
  lanes[0].stalled = false;
  run(50);
  EXPECT_EQ(health.barrier_passed, 1U);
}

TEST_F(KafkaSubscription, ABarrierWaitsForAMessageThatStraddlesIt) {
  start({"a A1"});
  subscription->add_barrier(1);
  run(1000);
  EXPECT_EQ(health.barrier_passed, 0U);
  lanes[0].log = log_of("a A1 A2 A3");
  run(50);
  EXPECT_EQ(health.barrier_passed, 1U);
}

TEST_F(KafkaSubscription, AMessageThatNeverCompletesHoldsABarrierOnlyUntilItIsReportedLost) {
  start({"a A1 b"});
  run(60'000);  // Nothing waits for it.
  subscription->add_barrier(1);
  run(1000);
  lanes[0].hung = true;
  run(60'000);  // Its rest may be on the broker.
  lanes[0].hung = false;
  run(28'000);
  EXPECT_EQ(health.barrier_passed, 0U);
  EXPECT_THAT(failure_within(2000).what(), HasSubstr("has not been published"));
  EXPECT_EQ(bus.reassembly_bytes(), 0U);
}

}  // namespace
}  // namespace ackline::testing
