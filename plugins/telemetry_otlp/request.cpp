// The field numbers are those of opentelemetry.proto.metrics.v1, which is stable.
#include "request.hpp"

#include <ackline/sdk/series.hpp>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <cmath>

namespace ackline::otlp {
namespace {

using Writer = protozero::pbf_writer;

enum Request : std::uint32_t { resource_metrics = 1 };
enum ResourceMetrics : std::uint32_t { resource_field = 1, scope_metrics = 2 };
enum Resource : std::uint32_t { resource_attributes = 1 };
enum ScopeMetrics : std::uint32_t { scope = 1, metrics = 2 };
enum Scope : std::uint32_t { scope_name = 1, scope_version = 2 };
enum KeyValue : std::uint32_t { key = 1, any_value = 2 };
enum AnyValue : std::uint32_t { string_value = 1 };
enum Metric : std::uint32_t {
  metric_name = 1,
  description = 2,
  gauge = 5,
  sum = 7,
  histogram = 9,
  summary = 11
};
enum Data : std::uint32_t { data_points = 1, temporality = 2, is_monotonic = 3 };
// The three kinds of data point, which agree where they overlap but for their attributes.
enum Point : std::uint32_t {
  start_time = 2,
  point_time = 3,
  as_double = 4,
  sample_count = 4,
  sample_sum = 5,
  bucket_counts = 6,
  quantile_values = 6,
  explicit_bounds = 7,
  attributes = 7,
  histogram_attributes = 9
};
enum ValueAtQuantile : std::uint32_t { quantile = 1, quantile_value = 2 };
enum Response : std::uint32_t { partial_success = 1 };
enum PartialSuccess : std::uint32_t { rejected_data_points = 1 };
constexpr std::uint32_t message_field = 2;  // Of both a partial success and a Status.
constexpr int cumulative = 2;

void add_attribute(Writer& parent, std::uint32_t tag, std::string_view name,
                   std::string_view text) {
  Writer pair(parent, tag);
  pair.add_string(key, name.data(), name.size());
  Writer(pair, any_value).add_string(string_value, text.data(), text.size());
}

Writer begin_point(Writer& data, std::uint32_t attribute_tag, const ackline_snapshot& snapshot,
                   const ackline_series& series) {
  Writer point(data, data_points);
  for (const ackline_label& label : sdk::labels(series)) {
    add_attribute(point, attribute_tag, sdk::view(label.name), sdk::view(label.value));
  }
  point.add_fixed64(start_time, static_cast<std::uint64_t>(snapshot.start_unix_ns));
  point.add_fixed64(point_time, static_cast<std::uint64_t>(snapshot.taken_unix_ns));
  if (series.kind == ACKLINE_METRIC_LATENCY) {
    point.add_fixed64(sample_count, series.count);
    point.add_double(sample_sum, series.sum_ms);
  } else {
    point.add_double(as_double, series.value);
  }
  return point;
}

// No unit: names carry theirs, and a backend would add a second one to the name.
Writer begin_metric(Writer& parent, const std::string& name, const std::string& help) {
  Writer metric(parent, metrics);
  metric.add_string(metric_name, name);
  metric.add_string(description, help);
  return metric;
}

void add_family(Writer& parent, const ackline_snapshot& snapshot, const sdk::Family& family) {
  const ackline_series& first = *family.front();
  const bool is_latency = first.kind == ACKLINE_METRIC_LATENCY;
  const bool is_counter = first.kind == ACKLINE_METRIC_COUNTER;
  Writer metric = begin_metric(parent, sdk::cat(first.name), sdk::cat(first.help));
  Writer data(metric, is_latency ? histogram : is_counter ? sum : gauge);
  if (is_latency || is_counter) data.add_enum(temporality, cumulative);
  if (is_counter) data.add_bool(is_monotonic, true);
  for (const ackline_series* series : family) {
    Writer point =
        begin_point(data, is_latency ? histogram_attributes : attributes, snapshot, *series);
    if (!is_latency) continue;
    // Separate counts, one more than the bounds: Prometheus's running totals would be misread.
    point.add_packed_fixed64(bucket_counts, series->bucket_counts,
                             series->bucket_counts + snapshot.bound_count + 1);
    point.add_packed_double(explicit_bounds, snapshot.bounds_ms,
                            snapshot.bounds_ms + snapshot.bound_count);
  }
}

void add_quantile(Writer& point, double fraction, double value_ms) {
  if (std::isnan(value_ms)) return;
  Writer pair(point, quantile_values);
  pair.add_double(quantile, fraction);
  pair.add_double(quantile_value, value_ms);
}

void add_window(Writer& parent, const ackline_snapshot& snapshot, const sdk::Family& family) {
  const ackline_series& first = *family.front();
  Writer metric = begin_metric(parent, sdk::cat(first.name, "_window"), sdk::window_help(first));
  Writer data(metric, summary);
  for (const ackline_series* series : family) {
    Writer point = begin_point(data, attributes, snapshot, *series);
    add_quantile(point, 0, series->window_min_ms);
    add_quantile(point, 1, series->window_max_ms);
  }
}

void add_scope(Writer& parent, const ackline_snapshot& snapshot) {
  Writer out(parent, scope_metrics);
  {
    Writer identity(out, scope);
    identity.add_string(scope_name, "ackline");
    identity.add_string(scope_version, ACKLINE_VERSION);
  }
  for (const sdk::Family& family : sdk::families(snapshot)) {
    add_family(out, snapshot, family);
    if (family.front()->kind == ACKLINE_METRIC_LATENCY) add_window(out, snapshot, family);
  }
}

// A collector's messages go into our log: keep them short and on one line.
std::string message_in(protozero::pbf_reader reader) {
  if (!reader.next(message_field, protozero::pbf_wire_type::length_delimited)) return "";
  std::string text = reader.get_string().substr(0, 300);
  std::replace_if(
      text.begin(), text.end(), [](char letter) { return letter < ' ' || letter > '~'; }, ' ');
  return text;
}

}  // namespace

std::string encode_request(const ackline_snapshot& snapshot, const Pairs& resource) {
  std::string bytes;
  {
    Writer request(bytes);
    Writer out(request, resource_metrics);
    {
      Writer identity(out, resource_field);
      for (const auto& [name, text] : resource) {
        add_attribute(identity, resource_attributes, name, text);
      }
    }
    add_scope(out, snapshot);
  }
  return bytes;
}

std::string partial_success_in(std::string_view response) try {
  protozero::pbf_reader reader(response.data(), response.size());
  if (!reader.next(partial_success, protozero::pbf_wire_type::length_delimited)) return "";
  protozero::pbf_reader partial = reader.get_message();
  std::string message = message_in(partial);
  const bool counted = partial.next(rejected_data_points, protozero::pbf_wire_type::varint);
  const std::int64_t rejected = counted ? partial.get_int64() : 0;
  return rejected == 0 ? message : sdk::cat(rejected, " data points rejected: ", message);
} catch (const protozero::exception&) {
  return "";
}

std::string status_message_in(std::string_view response) try {
  return message_in({response.data(), response.size()});
} catch (const protozero::exception&) {
  return "";
}

}  // namespace ackline::otlp
