// Views of a metrics snapshot, for exporters.
#pragma once

#include <ackline/telemetry.h>
#include <ackline/sdk/error.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include <span>
#include <vector>

namespace ackline::sdk {

// The series of one name. Never empty.
using Family = std::vector<const ackline_series*>;

// Leaves out the kinds that this release does not know.
[[nodiscard]] inline std::vector<Family> families(const ackline_snapshot& snapshot) {
  const Strided<ackline_series> all(snapshot.series, snapshot.series_count, snapshot.series_stride);
  if (!all.well_formed()) fail(ACKLINE_INVALID_ARGUMENT, "the snapshot has a bad series_stride");
  std::vector<Family> found;
  for (const ackline_series& series : all) {
    if (series.kind < ACKLINE_METRIC_COUNTER || series.kind > ACKLINE_METRIC_LATENCY) continue;
    if (found.empty() || view(found.back()[0]->name) != view(series.name)) found.emplace_back();
    found.back().push_back(&series);
  }
  return found;
}

[[nodiscard]] inline std::span<const ackline_label> labels(const ackline_series& series) noexcept {
  return {series.labels, series.label_count};
}

[[nodiscard]] inline std::string window_help(const ackline_series& latency) {
  return cat("Minimum (quantile 0) and maximum (quantile 1) of ", latency.name, " over 60 seconds");
}

// Prometheus and OTLP both refuse a whole export for one string that is not UTF-8.
[[nodiscard]] inline bool is_exportable(std::string_view text) {
  boost::system::error_code error;
  boost::json::parse(boost::json::serialize(boost::json::string_view(text)), error);
  return !error;
}

}  // namespace ackline::sdk
