// Traces that break simpler rules. I is the incumbent and N the newcomer. "a2" is an execution of
// symbol a at time 2, "a2x" another at the same time, and "!r" a cancel reject.
#include "feeds/arbiter.hpp"

#include <gtest/gtest.h>

#include <ackline/sdk/error.hpp>
#include <random>
#include <sstream>

#include "journal/codec.hpp"

namespace ackline::runtime {
namespace {

constexpr Slot I = 0;
constexpr Slot N = 1;

struct Trace {
  explicit Trace(std::size_t window_ids = 100, std::size_t max_held = 100)
      : arbiter(window_ids, max_held) {
    arbiter.mark_caught_up(I, deliver);
  }

  Arbiter::Outcome show(Slot slot, const std::string& words) {
    std::istringstream stream(words);
    const std::vector<std::string> ids{std::istream_iterator<std::string>(stream), {}};
    std::vector<ackline_execution> executions;
    std::vector<ackline_cancel_reject> rejects;
    for (const std::string& id : ids) {
      if (id[0] == '!') {
        rejects.emplace_back(sdk::sized<ackline_cancel_reject>()).clord_id = sdk::str(id);
        continue;
      }
      ackline_execution& execution = executions.emplace_back(sdk::sized<ackline_execution>());
      execution.id = sdk::str(id);
      execution.symbol = {id.data(), 1};
      execution.transact_unix_ns = std::stoll(id.substr(1));
      execution.partition = slot == N ? id[0] - 'a' : -1;
    }
    return note(arbiter.offer(slot, sdk::batch_of(executions, rejects), deliver));
  }

  Arbiter::Outcome catch_up(Slot slot) { return note(arbiter.mark_caught_up(slot, deliver)); }

  Arbiter::Outcome note(const Arbiter::Outcome& outcome) {
    gaps += outcome.lost_unix_ns ? 1 : 0;
    return outcome;
  }

  std::string delivered;
  int gaps = 0;
  Arbiter::Deliver deliver = [this](const ackline_batch& batch) {
    for (const auto& execution : sdk::executions(batch)) delivered += sdk::cat(execution.id, ' ');
    for (const auto& reject : sdk::cancel_rejects(batch))
      delivered += sdk::cat(reject.clord_id, ' ');
  };
  Arbiter arbiter;
};

TEST(Arbiter, TheFirstArrivalWinsARace) {
  Trace trace;
  trace.catch_up(N);
  trace.show(N, "a1 a1x");
  trace.show(I, "a1 a1x b1 !r");
  EXPECT_EQ(trace.show(N, "b1 a2 !r !r").duplicates, 2);
  EXPECT_EQ(trace.delivered, "a1 a1x b1 !r a2 !r ");
  EXPECT_EQ(trace.gaps, 0);
}

TEST(Arbiter, AnEvictedIdIsNotDeliveredAgain) {
  Trace trace(2);
  trace.catch_up(N);
  trace.show(I, "a1 b2 a3 a4");
  EXPECT_TRUE(trace.show(N, "b2").fell_behind);
  EXPECT_EQ(trace.delivered, "a1 b2 a3 a4 ");
  EXPECT_FALSE(trace.arbiter.caught_up(N));
  EXPECT_EQ(trace.gaps, 0);
}

TEST(Arbiter, AStaleIdOnTheOnlyCaughtUpFeedIsAGap) {
  Trace trace(2);
  trace.show(I, "a1 b2 a3 a4");
  trace.arbiter.reset(N);
  trace.catch_up(N);
  trace.arbiter.reset(I);
  trace.show(N, "b2 a3 a4 a5");
  EXPECT_EQ(trace.delivered, "a1 b2 a3 a4 a5 ");
  EXPECT_EQ(trace.gaps, 1);
}

TEST(Arbiter, ANewcomerThatPredatesTheIncumbentIsNeitherStuckNorOutOfOrder) {
  for (const bool newcomer_first : {true, false}) {
    Trace trace;
    if (newcomer_first) trace.show(N, "a1 b1 a2");
    trace.show(I, "a2");
    if (!newcomer_first) trace.show(N, "a1 b1 a2");
    trace.catch_up(N);
    EXPECT_EQ(trace.delivered, "a2 b1 ");
    EXPECT_TRUE(trace.arbiter.caught_up(N));
    EXPECT_EQ(trace.gaps, 0);
  }
}

TEST(Arbiter, ASkippedExecutionIsReportedAndNeverDeliveredOutOfOrder) {
  for (const bool caught_up : {true, false}) {
    for (const bool newcomer_first : {true, false}) {
      if (caught_up && newcomer_first) continue;  // It would simply win the race.
      Trace trace;
      if (caught_up) trace.catch_up(N);
      trace.show(I, "a1");
      if (newcomer_first) trace.show(N, "a1 a2 a3");
      trace.show(I, "a3");
      if (!newcomer_first) trace.show(N, "a1 a2 a3");
      trace.catch_up(N);
      EXPECT_EQ(trace.delivered, "a1 a3 ");
      EXPECT_EQ(trace.gaps, 1);
    }
  }
}

TEST(Arbiter, ACancelRejectKeepsItsPlaceInTheQueue) {
  Trace trace;
  trace.show(N, "a1 !q");
  trace.show(N, "a2 !r");
  trace.show(N, "a3");
  EXPECT_EQ(trace.delivered, "");
  trace.show(I, "a1 !q");
  trace.catch_up(N);
  trace.show(I, "a2 !r");
  EXPECT_EQ(trace.delivered, "a1 !q a2 !r a3 ");
}

TEST(Arbiter, AFullQueueIsEmptiedAndReported) {
  Trace trace(100, 2);
  EXPECT_FALSE(trace.show(N, "a1 a2").overflowed);
  EXPECT_TRUE(trace.show(N, "!r").overflowed);
  EXPECT_EQ(trace.arbiter.held(), 0);
}

TEST(Arbiter, OnlyAPartitionWithAnIdFromBothFeedsIsProven) {
  Trace trace;
  trace.show(N, "a1 c1");
  trace.show(I, "a1 b1");
  trace.show(N, "b1");
  EXPECT_EQ(trace.arbiter.proven_partitions(), (std::set{0, 1}));
  EXPECT_EQ(trace.arbiter.highest_partition(), 2);
}

TEST(Arbiter, ACursorsMarksStandInForTheWindowAfterACrash) {
  Trace before;
  before.catch_up(N);
  before.show(I, "a1 a2 a2x b2");
  before.show(N, "b2");
  const Cursor cursor{"n", "token", before.arbiter.marks(N)};
  EXPECT_EQ(cursor.marks, (std::vector<SymbolMark>{{"a", 2, {"a2", "a2x"}}}));
  EXPECT_TRUE(before.arbiter.marks(I).empty());

  Trace after;
  after.arbiter.restore(decode_cursor(encode(cursor)).marks);
  after.show(I, "a1 a2 a2x a2y b3");
  EXPECT_EQ(after.delivered, "a2y b3 ");
  EXPECT_EQ(after.gaps, 0);
}

TEST(Arbiter, ADamagedCursorIsRefused) {
  std::string bytes = encode(Cursor{"n", "token", {}});
  bytes[bytes.size() - 6] ^= 1;
  EXPECT_THROW(decode_cursor(bytes), sdk::Error);
}

// Events hold several executions at one time, and each feed runs its symbols at its own pace.
TEST(Arbiter, AnyInterleavingOfASwapDeliversEachOnceInOrder) {
  constexpr std::size_t symbols = 3;
  constexpr std::size_t events = 12;
  for (unsigned seed = 0; seed < 500; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::array<std::vector<std::string>, symbols> log;
    std::array<std::array<std::size_t, symbols>, 2> next{};
    for (std::size_t symbol = 0; symbol < symbols; ++symbol) {
      for (std::size_t time = 1; time <= events; ++time) {
        std::string& event = log[symbol].emplace_back();
        for (auto count = 1 + random() % 3; count != 0; --count)
          event += sdk::cat(static_cast<char>('a' + symbol), time, '_', count, ' ');
      }
      next[N][symbol] = random() % events;
    }
    const auto start = next[N];
    Trace trace(200, 200);
    bool retired = false;
    for (int step = 0; step < 2000; ++step) {
      const Slot slot = retired ? N : random() % 2;
      const std::size_t symbol = random() % symbols;
      if (next[slot][symbol] < events) trace.show(slot, log[symbol][next[slot][symbol]++]);
      if (retired || !std::ranges::equal(next[I], start, std::greater_equal())) continue;
      if (!trace.arbiter.caught_up(N)) trace.catch_up(N);
      retired = random() % 8 == 0;
      if (retired) trace.arbiter.reset(I);
    }
    std::array<std::string, symbols> delivered;
    std::istringstream stream(trace.delivered);
    for (std::string id; stream >> id;)
      delivered[static_cast<std::size_t>(id[0] - 'a')] += id + ' ';
    for (std::size_t symbol = 0; symbol < symbols; ++symbol) {
      ASSERT_EQ(delivered[symbol],
                std::accumulate(log[symbol].begin(), log[symbol].end(), std::string()));
    }
    ASSERT_EQ(trace.gaps, 0);
  }
}

}  // namespace
}  // namespace ackline::runtime
