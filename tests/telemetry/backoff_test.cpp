#include "schedule.hpp"

#include <gtest/gtest.h>

namespace ackline::otlp {
namespace {

using namespace std::chrono_literals;
using enum Outcome::Kind;

TEST(OtlpBackoff, OnlyATransientFailureIsRetriedEarly) {
  EXPECT_EQ(wait_after({sent, ""}, 0, 60s, 1), 60s);
  EXPECT_EQ(wait_after({refused, ""}, 0, 60s, 1), 60s);
  EXPECT_EQ(wait_after({transient, ""}, 1, 60s, 1), 1s);
}

TEST(OtlpBackoff, DoublesWithJitterUpToACeiling) {
  EXPECT_EQ(wait_after({transient, ""}, 4, 60s, 1), 8s);
  EXPECT_EQ(wait_after({transient, ""}, 4, 60s, 0), 4s);
  EXPECT_EQ(wait_after({transient, ""}, 64, 60s, 1), 60s);
  EXPECT_EQ(wait_after({transient, ""}, 64, 10ms, 1), 30s);
}

TEST(OtlpBackoff, TheCollectorsOwnDelayWins) {
  EXPECT_EQ(wait_after({transient, "", 120s}, 1, 10ms, 0), 120s);
}

}  // namespace
}  // namespace ackline::otlp
