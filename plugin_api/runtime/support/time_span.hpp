// Stretches of the exchange's time, and how few searches can cover many of them.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "support/time_units.hpp"

namespace ackline::runtime {

// Both bounds are inclusive.
struct TimeSpan {
  static constexpr std::int64_t open_end = INT64_MAX;

  std::int64_t since_unix_ns = 0;
  std::int64_t until_unix_ns = open_end;

  [[nodiscard]] TimeSpan joined(TimeSpan other) const noexcept {
    return {std::min(since_unix_ns, other.since_unix_ns),
            std::max(until_unix_ns, other.until_unix_ns)};
  }
};

// Splits spans, which are sorted by their starts, at the widest stretches that none of them covers.
// Returns the index at which each group ends.
inline std::vector<std::size_t> group_ends(std::span<const TimeSpan> spans, std::size_t most) {
  // Reading on through a shorter stretch is likely to cost less than another search.
  constexpr std::int64_t least_stretch_ns = 10 * second_ns;
  std::vector<std::pair<std::int64_t, std::size_t>> stretches;
  std::int64_t covered_unix_ns = 0;
  for (std::size_t index = 0; index < spans.size(); ++index) {
    const std::int64_t stretch_ns = spans[index].since_unix_ns - covered_unix_ns;
    if (index != 0 && stretch_ns > least_stretch_ns) stretches.emplace_back(stretch_ns, index);
    covered_unix_ns = std::max(covered_unix_ns, spans[index].until_unix_ns);
  }
  std::ranges::sort(stretches, std::greater());
  std::vector<std::size_t> ends{spans.size()};
  for (const auto& [stretch_ns, index] : stretches) {
    if (ends.size() < most) ends.push_back(index);
  }
  std::ranges::sort(ends);
  return ends;
}

}  // namespace ackline::runtime
