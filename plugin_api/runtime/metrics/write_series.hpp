// The latencies that end when the host writes an event to a client.
#pragma once

#include <ackline/order.h>

#include <ackline/sdk/host.hpp>
#include <array>

namespace ackline::runtime {

// For an event that has its arrival and its sequence.
[[nodiscard]] inline ackline_trace trace_of(const ackline_event& event) noexcept {
  return {event.type, event.order->state, event.stamp, event.arrival_monotonic_ns, event.sequence};
}

class WriteSeries {
 public:
  WriteSeries() = default;  // Records nothing.
  explicit WriteSeries(const sdk::Host& host);

  // As ackline_runtime_written.
  void record(const ackline_trace& trace, std::uint64_t session,
              std::int64_t written_monotonic_ns) const noexcept;

 private:
  struct OfEvent {
    sdk::Metric from_arrival;
    sdk::Metric from_request;  // Unset if it answers no request.
  };

  [[nodiscard]] const OfEvent& of(const ackline_trace& trace) const noexcept;

  std::array<OfEvent, ACKLINE_EVENT_RESTATED + 1> by_type_;
  OfEvent last_fill_;
  sdk::Metric unanswered_stamps_;
};

}  // namespace ackline::runtime
