#include "metrics/recorder.hpp"

#include <gmock/gmock.h>
#include <ackline/sdk/series.hpp>

#include <atomic>
#include <cmath>
#include <map>
#include <random>
#include <thread>

#include "metrics/buckets.hpp"
#include "metrics/quantile.hpp"

namespace {
thread_local std::size_t allocations = 0;
}

// The array forms call these.
void* operator new(std::size_t size) {
  ++allocations;
  if (void* block = std::malloc(size)) return block;
  throw std::bad_alloc();
}
void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
  ++allocations;
  return std::malloc(size);
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t) noexcept { std::free(block); }

namespace ackline::runtime {
namespace {

using sdk::str;
using testing::HasSubstr;

constexpr std::int64_t second_ns = 1'000'000'000;
constexpr double infinity = std::numeric_limits<double>::infinity();

struct Reading : ackline_series {
  std::vector<std::uint64_t> buckets;
  double p50_ms, p99_ms;
};

class RecorderTest : public testing::Test {
 protected:
  ackline_metric* open(std::int32_t kind, std::string_view name,
                       const std::vector<ackline_label>& labels = {}) {
    return recorder.open(
        {sizeof(ackline_metric_desc), kind, str(name), str("help"), labels.data(), labels.size()});
  }
  ackline_metric* latency(std::string_view name = "t_ms") {
    return open(ACKLINE_METRIC_LATENCY, name);
  }

  // By name; the last series of a name stands for it.
  std::map<std::string, Reading> read() {
    std::map<std::string, Reading> all;
    recorder.snapshot(
        [](void* context, const ackline_snapshot* snapshot) {
          for (const sdk::Family& family : sdk::families(*snapshot)) {
            const ackline_series& series = *family.back();
            Reading reading{series,
                            {},
                            quantile_ms(*snapshot, series, 0.5),
                            quantile_ms(*snapshot, series, 0.99)};
            if (series.bucket_counts != nullptr) {
              reading.buckets.assign(series.bucket_counts, series.bucket_counts + bucket_count);
            }
            (*static_cast<decltype(all)*>(context))[sdk::cat(series.name)] = reading;
          }
        },
        &all);
    return all;
  }

  std::string refusal(std::int32_t kind, std::string_view name,
                      const std::vector<ackline_label>& labels = {}) {
    sdk::ErrorSlot error;
    sdk::guard(&error, [&] { open(kind, name, labels); });
    return error.message;
  }

  Recorder recorder;
};

TEST(Buckets, Are155BoundsEightToTheOctaveFrom50MicrosecondsPast30Seconds) {
  ASSERT_EQ(bound_count, 155U);
  for (std::size_t index = 0; index < bound_count; ++index) {
    std::array<char, 32> four_figures{};
    std::snprintf(four_figures.data(), four_figures.size(), "%.3e",
                  0.05 * std::exp2(static_cast<double>(index) / 8));
    EXPECT_EQ(bounds_ms[index], std::stod(four_figures.data())) << index;
  }
  EXPECT_LT(bounds_ms[153], 30'000);
  EXPECT_GE(bounds_ms[154], 30'000);
}

TEST(Buckets, BoundsAreInclusive) {
  for (std::size_t index = 0; index < bound_count; ++index) {
    EXPECT_EQ(bucket_of(std::nextafter(bounds_ms[index], 0)), index);
    EXPECT_EQ(bucket_of(bounds_ms[index]), index);
    EXPECT_EQ(bucket_of(std::nextafter(bounds_ms[index], infinity)), index + 1);
  }
}

TEST(Buckets, AgreeWithASearch) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<> exponent(-12, 24);
  for (int round = 0; round < 100'000; ++round) {
    const double sample_ms = std::exp2(exponent(random));
    const auto* bound = std::lower_bound(bounds_ms.begin(), bounds_ms.end(), sample_ms);
    ASSERT_EQ(bucket_of(sample_ms), bound - bounds_ms.begin()) << sample_ms;
  }
}

TEST_F(RecorderTest, ALatencyHasCountSumBucketsAndExtremes) {
  for (const double sample_ms : {0.05, 0.1, 0.1, 60'000.0}) Recorder::record(latency(), sample_ms);
  const Reading reading = read().at("t_ms");
  EXPECT_EQ(reading.count, 4U);
  EXPECT_DOUBLE_EQ(reading.sum_ms, 60'000.25);
  EXPECT_EQ(reading.buckets[0], 1U);
  EXPECT_EQ(reading.buckets[8], 2U);
  EXPECT_EQ(reading.buckets[155], 1U);
  EXPECT_EQ(reading.window_min_ms, 0.05);
  EXPECT_EQ(reading.window_max_ms, 60'000);
}

TEST_F(RecorderTest, WildValuesPoisonNothing) {
  for (const double value : {std::nan(""), -5.0, infinity, -infinity, 2.0}) {
    Recorder::record(latency(), value);
    Recorder::record(open(ACKLINE_METRIC_COUNTER, "n_total"), value);
    Recorder::record(nullptr, value);
  }
  const auto all = read();
  EXPECT_EQ(all.at("n_total").value, 2);
  EXPECT_EQ(all.at("t_ms").count, 4U);
  EXPECT_EQ(all.at("t_ms").window_min_ms, 0);
  EXPECT_TRUE(std::isfinite(all.at("t_ms").sum_ms));
}

TEST_F(RecorderTest, ACounterAddsAndAGaugeIsSet) {
  for (const double value : {5.0, 3.0}) {
    Recorder::record(open(ACKLINE_METRIC_COUNTER, "n_total"), value);
    Recorder::record(open(ACKLINE_METRIC_GAUGE, "level"), -value);
  }
  EXPECT_EQ(read().at("n_total").value, 8);
  EXPECT_EQ(read().at("level").value, -3);
}

TEST_F(RecorderTest, QuantilesAreWithinOneBucket) {
  ackline_metric* metric = latency();
  EXPECT_TRUE(std::isnan(read().at("t_ms").p50_ms));
  for (int sample = 1; sample <= 10'000; ++sample) Recorder::record(metric, sample / 100.0);
  EXPECT_NEAR(read().at("t_ms").p50_ms, 50, 50 * 0.0905);
  EXPECT_NEAR(read().at("t_ms").p99_ms, 99, 99 * 0.0905);
}

TEST_F(RecorderTest, TheWindowForgetsAfterSixtySecondsAndIsThenNotANumber) {
  ackline_metric* metric = latency();
  const auto window_at = [&](std::int64_t second) {
    recorder.advance((1000 + second) * second_ns);
    const Reading reading = read().at("t_ms");
    return std::pair(reading.window_min_ms, reading.window_max_ms);
  };
  const auto empty = testing::Pair(testing::IsNan(), testing::IsNan());
  EXPECT_THAT(window_at(0), empty);
  Recorder::record(metric, 1);
  Recorder::record(metric, 900);
  EXPECT_EQ(window_at(30), std::pair(1.0, 900.0));
  Recorder::record(metric, 5);
  EXPECT_EQ(window_at(10), std::pair(1.0, 900.0)) << "a clock that steps back";
  EXPECT_EQ(window_at(59), std::pair(1.0, 900.0));
  EXPECT_EQ(window_at(60), std::pair(5.0, 5.0));
  EXPECT_EQ(window_at(89), std::pair(5.0, 5.0));
  EXPECT_THAT(window_at(90), empty);
  Recorder::record(metric, 7);
  EXPECT_THAT(window_at(100'000), empty);
  EXPECT_EQ(read().at("t_ms").count, 4U);
}

TEST_F(RecorderTest, RecordingAllocatesNothing) {
  const std::size_t at_start = allocations;
  const std::array metrics{latency(), open(ACKLINE_METRIC_COUNTER, "n_total"),
                           open(ACKLINE_METRIC_GAUGE, "level")};
  const std::size_t when_open = allocations;
  ASSERT_GT(when_open, at_start) << "the count must see the allocations of open";
  for (int sample = 0; sample < 100'000; ++sample) {
    for (ackline_metric* metric : metrics) Recorder::record(metric, sample * 0.7);
    if (sample % 100 == 0) recorder.advance(sample * second_ns / 500);
  }
  EXPECT_EQ(allocations, when_open);
  EXPECT_EQ(read().at("t_ms").count, 100'000U);
}

TEST_F(RecorderTest, ThreadsLoseNoSampleWhileOthersReadAndOpen) {
  constexpr int per_thread = 50'000;
  {
    std::vector<std::jthread> writers;
    for (int thread = 1; thread <= 4; ++thread) {
      writers.emplace_back([this, thread] {
        ackline_metric* metric = latency();
        ackline_metric* counter = open(ACKLINE_METRIC_COUNTER, "n_total");
        for (int sample = 0; sample < per_thread; ++sample) {
          Recorder::record(metric, thread);
          Recorder::record(counter, 1);
        }
      });
    }
    latency();
    std::uint64_t last_count = 0;
    for (int round = 0; round < 50; ++round) {
      latency(sdk::cat("other_", round));
      recorder.advance(round * second_ns);
      const std::uint64_t count = read().at("t_ms").count;
      EXPECT_GE(count, std::exchange(last_count, count));
    }
  }
  const auto all = read();
  EXPECT_EQ(all.at("n_total").value, 4 * per_thread);
  EXPECT_EQ(all.at("t_ms").count, 4U * per_thread);
  EXPECT_EQ(all.at("t_ms").sum_ms, 10 * per_thread);
  EXPECT_EQ(all.at("t_ms").window_min_ms, 1);
  EXPECT_EQ(all.at("t_ms").window_max_ms, 4);
}

TEST_F(RecorderTest, NameAndLabelsIdentifyASeries) {
  const ackline_label a{str("a"), str("1")}, b{str("b"), str("2")}, blank{str("c"), {}};
  ackline_metric* metric = open(ACKLINE_METRIC_GAUGE, "level", {a, b});
  EXPECT_EQ(open(ACKLINE_METRIC_GAUGE, "level", {b, a}), metric);
  EXPECT_EQ(open(ACKLINE_METRIC_GAUGE, "level", {b, blank, a}), metric);
  EXPECT_NE(open(ACKLINE_METRIC_GAUGE, "level", {a}), metric);
}

TEST_F(RecorderTest, ADisabledNameIsHiddenButKeepsCounting) {
  recorder.enable("t_ms", false);
  Recorder::record(latency(), 1);
  EXPECT_FALSE(read().contains("t_ms"));
  recorder.enable("t_ms", true);
  EXPECT_EQ(read().at("t_ms").count, 1U);
}

TEST_F(RecorderTest, RefusesWhatWouldBreakAnExport) {
  constexpr std::int32_t gauge = ACKLINE_METRIC_GAUGE;
  latency();
  open(gauge, "u_ms_count");
  for (const char* name : {"", "9lives", "a-b", "a b", "__a"}) {
    EXPECT_THAT(refusal(gauge, name), HasSubstr("letters, digits and underscores")) << name;
  }
  EXPECT_THAT(refusal(9, "a"), HasSubstr("unknown kind 9"));
  EXPECT_THAT(refusal(gauge, "t_ms"), HasSubstr("another kind"));
  EXPECT_THAT(refusal(gauge, "t_ms_window"), HasSubstr("clash"));
  EXPECT_THAT(refusal(ACKLINE_METRIC_LATENCY, "u_ms"), HasSubstr("clash"));
  EXPECT_THAT(refusal(gauge, "a", {{str("le"), str("1")}}), HasSubstr("reserved"));
  EXPECT_THAT(refusal(gauge, "a", {{str("b"), str("\xFF")}}), HasSubstr("not UTF-8"));
  EXPECT_THAT(refusal(gauge, "a", {{str("b"), str("1")}, {str("b"), str("2")}}),
              HasSubstr("twice"));
  EXPECT_EQ(read().size(), 2U);
}

TEST_F(RecorderTest, TheNumberOfSeriesIsBounded) {
  for (int index = 0; index < 10'000; ++index) open(ACKLINE_METRIC_GAUGE, sdk::cat('g', index));
  EXPECT_THAT(refusal(ACKLINE_METRIC_GAUGE, "one_more"), HasSubstr("limit is 10000"));
  EXPECT_EQ(refusal(ACKLINE_METRIC_GAUGE, "g0"), "");
}

}  // namespace
}  // namespace ackline::runtime
