// The names, labels and descriptions of the gateway's metrics.
#include "series.hpp"

#include "protocol/routes.hpp"

#include <ackline/sdk/clock.hpp>
#include <ackline/sdk/error.hpp>

namespace ackline::gateway {
namespace {

using sdk::str;

ackline_metric* open(ackline_runtime* runtime, std::int32_t kind, std::string_view name,
                     std::string_view help, std::initializer_list<ackline_label> labels = {}) {
  const ackline_metric_desc desc{sizeof desc, kind,           str(name),
                                 str(help),   labels.begin(), labels.size()};
  ackline_metric* metric = nullptr;
  sdk::ErrorSlot error;
  error.check(ackline_metric_open(runtime, &desc, &metric, &error));
  return metric;
}

ackline_metric* open_from_request(ackline_runtime* runtime, const EventTraits& event) {
  if (!event.answers) return nullptr;
  if (event.answers == Action::cancel) {
    return open(runtime, ACKLINE_METRIC_LATENCY, "og_ws_cancel_to_out_ms",
                "From the read of a WebSocket cancel to the write of its canceled event");
  }
  return open(runtime, ACKLINE_METRIC_LATENCY, "og_ws_order_to_ack_ms",
              "From the read of a WebSocket place or replace to the write of its answering event",
              {{str("request"), str(event.answers == Action::place ? "place" : "replace")},
               {str("result"), str(event.label == "rejected" ? "rejected" : "accepted")}});
}

}  // namespace

Series::Series(ackline_runtime* runtime)
    : runtime_(runtime),
      evictions_(open(runtime, ACKLINE_METRIC_COUNTER, "og_ws_slow_consumer_evictions_total",
                      "Sessions closed for falling too far behind")),
      unanswered_stamps_(open(runtime, ACKLINE_METRIC_COUNTER, "ackline_unanswered_stamps_total",
                              "Timed requests that ended with no latency sample")) {
  for (std::size_t index = 0; index < event_traits.size(); ++index) {
    from_request_[index] = open_from_request(runtime, event_traits[index]);
    from_arrival_[index] =
        open(runtime, ACKLINE_METRIC_LATENCY, "og_dropcopy_to_ws_ms",
             "From the arrival of a feed's batch to the write of its event on each session",
             {{str("event"), str(event_traits[index].label)}});
  }
}

void Series::event_written(const Timing& timing, std::int64_t now_ns) const noexcept {
  const auto index = static_cast<std::size_t>(timing.kind);
  if (timing.arrival_ns != 0) {
    ackline_metric_record(from_arrival_[index], sdk::to_ms(now_ns - timing.arrival_ns));
  }
  if (timing.read_ns != 0 && from_request_[index] != nullptr) {
    ackline_metric_record(from_request_[index], sdk::to_ms(now_ns - timing.read_ns));
  }
}

void Series::event_dropped(const Timing& timing) const noexcept {
  if (timing.read_ns != 0) ackline_metric_record(unanswered_stamps_, 1);
}

void Series::rest_answered(std::string_view route_label, int code, std::int64_t span_ns) {
  ackline_metric*& metric = rest_[{route_label, code}];
  if (metric == nullptr) {
    metric = open(runtime_, ACKLINE_METRIC_LATENCY, "og_rest_request_to_response_ms",
                  "From the start of a REST order request's authorization to its response",
                  {{str("route"), str(route_label)}, {str("status"), str(status_label(code))}});
  }
  ackline_metric_record(metric, sdk::to_ms(span_ns));
}

}  // namespace ackline::gateway
