// How long the OTLP exporter waits before its next request.
#pragma once

#include "collector.hpp"

namespace ackline::otlp {

// failures counts the transient ones in a row, this one included, and jitter is from 0 to 1.
// Totals are cumulative, so a retry sends a fresh snapshot and nothing need queue.
[[nodiscard]] inline Clock::duration wait_after(const Outcome& outcome, int failures,
                                                Clock::duration interval, double jitter) {
  using namespace std::chrono_literals;
  if (outcome.kind != Outcome::Kind::transient) return interval;
  if (outcome.retry_after > 0s) return outcome.retry_after;
  const Clock::duration ceiling = std::max<Clock::duration>(interval, 30s);
  const Clock::duration first = std::min<Clock::duration>(interval, 1s);
  const Clock::duration full = std::min(ceiling, first * (1 << std::min(failures - 1, 20)));
  return std::chrono::duration_cast<Clock::duration>(full * (0.5 + jitter / 2));
}

}  // namespace ackline::otlp
