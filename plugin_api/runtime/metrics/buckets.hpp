// The bounds that every latency shares, and the bucket that a sample falls in.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>

namespace ackline::runtime {

inline constexpr std::size_t bound_count = 155;
inline constexpr std::size_t bucket_count = bound_count + 1;

namespace detail {

// For 0.001 to 99,999. Powers of ten are exact, so the result is the double nearest the decimal.
constexpr double to_four_figures(double value) {
  const auto nearest = [](double x) {
    const std::int64_t whole = (static_cast<std::int64_t>(2 * x) + 1) / 2;
    return static_cast<double>(whole);
  };
  if (value >= 10'000) return nearest(value / 10) * 10;
  double scale = 1;
  while (value * scale < 1000) scale *= 10;
  return nearest(value * scale) / scale;
}

// A cell is a double's exponent and first four fraction bits. It spans at most 6.25% and bounds are
// 9% apart, so it holds at most one bound.
inline constexpr int cell_shift = 48;
constexpr std::int64_t cell_of(double value) {
  return std::bit_cast<std::int64_t>(value) >> cell_shift;
}
inline constexpr std::int64_t first_cell = cell_of(0x1p-5);
inline constexpr std::int64_t last_cell = cell_of(0x1p15);

}  // namespace detail

// Inclusive upper bounds, eight to the octave from 0.05 ms. The last bucket's is infinite.
inline constexpr std::array<double, bucket_count> bounds_ms = [] {
  constexpr double eighth_root_of_two = 1.0905077326652577;
  std::array<double, bucket_count> bounds{};
  double exact = 0.05;
  for (double& bound : bounds) {
    bound = detail::to_four_figures(exact);
    exact *= eighth_root_of_two;
  }
  bounds.back() = std::numeric_limits<double>::infinity();
  return bounds;
}();

namespace detail {

inline constexpr auto first_bucket_in_cell = [] {
  std::array<std::uint8_t, last_cell - first_cell + 1> buckets{};
  std::uint8_t bucket = 0;
  for (std::int64_t cell = first_cell; cell <= last_cell; ++cell) {
    while (bounds_ms[bucket] < std::bit_cast<double>(cell << cell_shift)) ++bucket;
    buckets[static_cast<std::size_t>(cell - first_cell)] = bucket;
  }
  return buckets;
}();

}  // namespace detail

// No search and no branch: a binary search mispredicts on real latencies.
[[nodiscard]] constexpr std::size_t bucket_of(double sample_ms) noexcept {
  using namespace detail;
  const std::int64_t cell = std::clamp(cell_of(sample_ms), first_cell, last_cell);
  const std::size_t bucket = first_bucket_in_cell[static_cast<std::size_t>(cell - first_cell)];
  return bucket + static_cast<std::size_t>(sample_ms > bounds_ms[bucket]);
}

}  // namespace ackline::runtime
