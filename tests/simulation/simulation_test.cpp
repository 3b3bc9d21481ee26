// ACKLINE_SEEDS=N runs N seeds in place of the usual number. ACKLINE_SEED=N runs that one and
// prints its story.
#include <gmock/gmock.h>

#include "run.hpp"

namespace ackline::simulation {
namespace {

constexpr int shards = 4;

std::uint64_t setting(const char* name, std::uint64_t fallback) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoull(value) : fallback;
}

class Simulation : public testing::TestWithParam<int> {
 protected:
  // Runs this shard's seeds. Returns whether they passed, and were enough to meet every fault.
  static bool run_seeds(decltype(run) play, std::uint64_t usual_count, Tally& tally) {
    const std::uint64_t only = setting("ACKLINE_SEED", 0);
    const std::uint64_t last = only != 0 ? only : setting("ACKLINE_SEEDS", usual_count);
    int failures = 0;
    for (std::uint64_t seed = std::max<std::uint64_t>(only, 1); seed <= last && failures < 10;
         ++seed) {
      if (static_cast<int>(seed % shards) != GetParam()) continue;
      const Problems problems = play({.seed = seed, .traced = only != 0}, tally);
      if (problems.empty()) continue;
      ++failures;
      ADD_FAILURE() << "ACKLINE_SEED=" << seed << ' ' << testing::PrintToString(problems);
    }
    if (only != 0 || last < usual_count || HasFailure()) return false;
    for (const auto& [what, count] : tally) std::cout << count << ' ' << what << '\n';
    return true;
  }
};

TEST_P(Simulation, EveryPairKeepsEveryPromise) {
  Tally tally;
  if (!run_seeds(run_pair, 400, tally)) return;
  for (const char* what :
       {"has taken over", "was replaced", "handed over", "has the replica's snapshot",
        "lease has run out", "kill", "lost machine", "freeze", "partition", "replica's restart",
        "write from an old epoch", "write whose answer was lost", "write that landed late",
        "call that landed after a takeover", "late place adopted",
        "replace that landed after its refusal", "too late", "is filled again", "resumed client"}) {
    EXPECT_GT(tally[what], 0) << "no run had: " << what;
  }
  EXPECT_LT(tally["client that could not resume"] * 10, tally["resumed client"]);
}

TEST_P(Simulation, EveryRunKeepsEveryPromise) {
  Tally tally;
  if (!run_seeds(run, 1'000, tally)) return;
  for (const char* what : {"fill",
                           "refused RPC",
                           "unsent RPC",
                           "broken RPC",
                           "lost request",
                           "lost reply",
                           "request after its deadline",
                           "redelivery",
                           "cut feed",
                           "black hole",
                           "stall",
                           "out of range",
                           "silent clamp",
                           "poison record",
                           "late feed",
                           "stalled journal",
                           "failing log",
                           "crash between the log and SQLite",
                           "crash with the ring full",
                           "lost ring",
                           "power cut",
                           "call over the rate",
                           "cancel refused by its RPC",
                           "cancel refused on the feed",
                           "clock step",
                           "never sent: the journal cannot write",
                           "never sent: it could not leave for the exchange in time",
                           "never sent: the order was canceled first",
                           "gap",
                           "fetched fill",
                           "unknown command",
                           "crash during a repair",
                           "lost leader",
                           "rewind",
                           "crash",
                           "crash during a control request",
                           "feed swap",
                           "feed swap that failed",
                           "chain swap",
                           "chain swap that failed",
                           "entry swap",
                           "entry swap that failed",
                           "halt",
                           "halt that cancels",
                           "halt that says what is missing",
                           "crash during a halt",
                           "never sent: trading was halted first",
                           "trading is halted",
                           "reload",
                           "reload in part",
                           "refused reload",
                           "crash during a reload",
                           "the account is being removed",
                           "the symbol is removed",
                           "the quantity is over the limit",
                           "replay",
                           "event repeated in a later epoch",
                           "hung entry plugin",
                           "failed entry plugin",
                           "call abandoned in a swap",
                           "send that failed after its call left"}) {
    EXPECT_GT(tally[what], 0) << "no run had a " << what;
  }
  // With no repair, gaps excuse lost fills, so they must be the exception for the check to mean
  // anything.
  EXPECT_LT(tally["fill lost in a gap"] * 10, tally["fill"]);
}

INSTANTIATE_TEST_SUITE_P(Seeds, Simulation, testing::Range(0, shards));

TEST(SimulationChecks, NoticeAFeedThatLosesFillsSilently) {
  Tally tally;
  int noticed = 0;
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    noticed += run({.seed = seed, .loses_fills = true}, tally).empty() ? 0 : 1;
  }
  EXPECT_GT(noticed, 0);
}

TEST(SimulationChecks, ASeedGivesTheSameRunAgain) {
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    Tally first;
    Tally second;
    EXPECT_EQ(run({.seed = seed}, first), run({.seed = seed}, second));
    EXPECT_EQ(run_pair({.seed = seed}, first), run_pair({.seed = seed}, second));
    EXPECT_EQ(first, second) << seed;
  }
}

}  // namespace
}  // namespace ackline::simulation
