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

ackline_metric* open_resumes(ackline_runtime* runtime, std::string_view result) {
  return open(runtime, ACKLINE_METRIC_COUNTER, "og_ws_resumes_total",
              "Sessions that asked for what they had missed", {{str("result"), str(result)}});
}

}  // namespace

Series::Series(ackline_runtime* runtime)
    : runtime_(runtime),
      evictions_(open(runtime, ACKLINE_METRIC_COUNTER, "og_ws_slow_consumer_evictions_total",
                      "Sessions closed for falling too far behind")),
      resumes_served_(open_resumes(runtime, "served")),
      resumes_refused_(open_resumes(runtime, "refused")),
      replayed_(open(runtime, ACKLINE_METRIC_COUNTER, "og_ws_replayed_events_total",
                     "Events read from the journal for sessions that resumed")) {}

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
