#include "support/steps.hpp"

#include <gtest/gtest.h>

#include <memory>

namespace ackline::runtime {
namespace {

Steps waits(std::string& story, char name, int polls) {
  story += name;
  for (; polls > 0; --polls) co_await next_poll;
  if (name == '!') throw std::runtime_error("failed");
}

Steps calls(std::string& story, char last_name, int last_polls) {
  co_await waits(story, 'a', 0);
  co_await waits(story, 'b', 2);
  co_await waits(story, last_name, last_polls);
  story += '.';
}

Steps catches(std::string& story, char last_name, int last_polls) {
  try {
    co_await calls(story, last_name, last_polls);
  } catch (const std::runtime_error&) {
    story += " caught";
  }
}

// A bar for each poll that leaves more to do.
std::string play(char last_name, int last_polls) {
  std::string story;
  for (Steps steps = catches(story, last_name, last_polls); steps.advance();) story += '|';
  return story;
}

TEST(Steps, AwaitingCostsNoPollOfItsOwn) {
  EXPECT_EQ(play('c', 0), "ab||c.");
  EXPECT_EQ(play('c', 1), "ab||c|.");
}

TEST(Steps, AFailureReachesTheCallerAtOnceOrAfterAWait) {
  EXPECT_EQ(play('!', 0), "ab||! caught");
  EXPECT_EQ(play('!', 1), "ab||!| caught");
  std::string story;
  Steps steps = calls(story, '!', 0);
  EXPECT_TRUE(steps.advance() && steps.advance());
  EXPECT_THROW(steps.advance(), std::runtime_error);
  EXPECT_FALSE(steps.under_way());
}

Steps holds(std::weak_ptr<int>& seen, int depth) {
  if (depth > 0) co_await holds(seen, depth - 1);
  const auto held = std::make_shared<int>();
  seen = held;
  co_await next_poll;
}

TEST(Steps, AbandoningThemDestroysWhatTheyAwait) {
  std::weak_ptr<int> seen;
  Steps steps = holds(seen, 3);
  ASSERT_TRUE(steps.advance());
  EXPECT_FALSE(seen.expired());
  steps = {};
  EXPECT_TRUE(seen.expired());
}

}  // namespace
}  // namespace ackline::runtime
