// A quantile from a snapshot's buckets, read as Prometheus's histogram_quantile reads it.
#pragma once

#include <ackline/telemetry.h>

#include <limits>

namespace ackline::runtime {

// fraction is from 0 to 1. The result is within one bucket (9%) of the true value, NaN with no
// sample, and the last bound for what passes every bound.
[[nodiscard]] inline double quantile_ms(const ackline_snapshot& snapshot,
                                        const ackline_series& series, double fraction) noexcept {
  if (series.count == 0) return std::numeric_limits<double>::quiet_NaN();
  double rank = fraction * static_cast<double>(series.count);
  double lower_ms = 0;
  for (std::size_t bucket = 0; bucket < snapshot.bound_count; ++bucket) {
    const auto inside = static_cast<double>(series.bucket_counts[bucket]);
    const double upper_ms = snapshot.bounds_ms[bucket];
    if (inside > 0 && rank <= inside) return lower_ms + (upper_ms - lower_ms) * rank / inside;
    rank -= inside;
    lower_ms = upper_ms;
  }
  return lower_ms;
}

}  // namespace ackline::runtime
