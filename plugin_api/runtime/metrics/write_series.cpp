#include "metrics/write_series.hpp"

#include "support/time_units.hpp"

namespace ackline::runtime {

WriteSeries::WriteSeries(const sdk::Host& host)
    : unanswered_stamps_(host.metric(ACKLINE_METRIC_COUNTER, "ackline_unanswered_stamps_total",
                                     "Timed requests that ended with no latency sample")) {
  const auto event = [&host](std::string_view label, sdk::Metric from_request = {}) {
    return OfEvent{
        host.metric(ACKLINE_METRIC_LATENCY, "og_dropcopy_to_ws_ms",
                    "From the arrival of a feed's batch to the write of its event on each session",
                    {{"event", label}}),
        from_request};
  };
  const auto ack = [&host](std::string_view request, std::string_view result) {
    return host.metric(
        ACKLINE_METRIC_LATENCY, "og_ws_order_to_ack_ms",
        "From the read of a WebSocket place or replace to the write of its answering event",
        {{"request", request}, {"result", result}});
  };
  const sdk::Metric cancel =
      host.metric(ACKLINE_METRIC_LATENCY, "og_ws_cancel_to_out_ms",
                  "From the read of a WebSocket cancel to the write of its canceled event");
  event("heartbeat");  // It has no samples, but dashboards may name it.
  by_type_[ACKLINE_EVENT_ACCEPTED] = event("acked", ack("place", "accepted"));
  by_type_[ACKLINE_EVENT_FILL] = event("partially_filled");
  last_fill_ = event("filled");
  by_type_[ACKLINE_EVENT_CANCELED] = event("canceled", cancel);
  by_type_[ACKLINE_EVENT_REPLACED] = event("replaced", ack("replace", "accepted"));
  by_type_[ACKLINE_EVENT_REJECTED] = event("rejected", ack("place", "rejected"));
  by_type_[ACKLINE_EVENT_EXPIRED] = event("expired");
  by_type_[ACKLINE_EVENT_DONE_FOR_DAY] = event("done_for_day");
  by_type_[ACKLINE_EVENT_CANCEL_REFUSED] = event("cancel_rejected");
  by_type_[ACKLINE_EVENT_REPLACE_REFUSED] = event("cancel_rejected");
  by_type_[ACKLINE_EVENT_RESTATED] = event("restated");
}

// A host takes only the order's state from a type that it does not know, as from a restatement.
const WriteSeries::OfEvent& WriteSeries::of(const ackline_trace& trace) const noexcept {
  if (trace.type == ACKLINE_EVENT_FILL && trace.state == ACKLINE_STATE_FILLED) return last_fill_;
  return by_type_[std::min(static_cast<std::size_t>(trace.type), by_type_.size() - 1)];
}

void WriteSeries::record(const ackline_trace& trace, std::uint64_t session,
                         std::int64_t written_monotonic_ns) const noexcept {
  const bool asked = session != 0 && session == trace.stamp.session;
  // The slowest requests are the likeliest to end so, which is why they are counted.
  if (written_monotonic_ns == 0) return unanswered_stamps_.record(asked ? 1 : 0);
  const OfEvent& series = of(trace);
  if (trace.arrival_monotonic_ns != 0)
    series.from_arrival.record(to_ms(written_monotonic_ns - trace.arrival_monotonic_ns));
  if (asked)
    series.from_request.record(to_ms(written_monotonic_ns - trace.stamp.read_monotonic_ns));
}

}  // namespace ackline::runtime
