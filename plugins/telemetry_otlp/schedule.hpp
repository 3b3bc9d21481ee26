// How long the OTLP exporter waits before its next request.
#pragma once

#include <ackline/sdk/backoff.hpp>
#include <ackline/sdk/clock.hpp>

#include "collector.hpp"

namespace ackline::otlp {

// failures counts the transient ones in a row, this one included, and jitter is from 0 to 1.
// Totals are cumulative, so a retry sends a fresh snapshot and nothing need queue.
[[nodiscard]] inline Clock::duration wait_after(const Outcome& outcome, int failures,
                                                Clock::duration interval, double jitter) {
  using namespace std::chrono_literals;
  if (outcome.kind != Outcome::Kind::transient) return interval;
  if (outcome.retry_after > 0s) return outcome.retry_after;
  const std::int64_t interval_ns = std::chrono::nanoseconds(interval).count();
  const sdk::Backoff backoff{std::min(interval_ns, sdk::second_ns),
                             std::max(interval_ns, 30 * sdk::second_ns)};
  const std::chrono::nanoseconds full(backoff.after_ns(failures));
  return std::chrono::duration_cast<Clock::duration>(full * (0.5 + jitter / 2));
}

}  // namespace ackline::otlp
