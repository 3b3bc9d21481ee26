// The registry of series, the lock-free writes to them, and snapshots.
#include "metrics/recorder.hpp"

#include <ackline/sdk/clock.hpp>
#include <ackline/sdk/series.hpp>

#include <atomic>
#include <cmath>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "metrics/buckets.hpp"

namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::int64_t window_seconds = 60;

struct Extremes {
  double min_ms = infinity;
  double max_ms = -infinity;
};

}  // namespace

// Aligned so that threads writing different series share no cache line.
struct alignas(64) ackline_metric {
  std::int32_t kind = 0;
  std::atomic<double> value{0};          // A latency's sum.
  std::atomic<double> min_ms{infinity};  // Of the current second.
  std::atomic<double> max_ms{-infinity};
  std::array<std::atomic<std::uint64_t>, ackline::runtime::bucket_count> buckets{};

  // The rest is under the recorder's lock.
  std::array<Extremes, window_seconds> past_seconds;
  std::vector<ackline_label> labels;
};

namespace ackline::runtime {
namespace {

using sdk::fail;
using Labels = std::map<std::string, std::string>;

constexpr auto relaxed = std::memory_order_relaxed;
constexpr std::size_t max_series = 10'000;
constexpr std::size_t max_labels = 16;
constexpr std::size_t max_name_size = 200;
constexpr std::size_t max_text_size = 1024;
// One wild sample must not make a sum infinite for good.
constexpr double longest_sample_ms = 1e12;
// Exporters add these to a latency's name.
constexpr std::array<std::string_view, 6> derived_suffixes = {
    "_bucket", "_sum", "_count", "_window", "_window_sum", "_window_count"};

static_assert(std::atomic<double>::is_always_lock_free);

struct Family {
  std::int32_t kind;
  std::string help;
  std::map<Labels, ackline_metric> series;
};
using Families = std::map<std::string, Family, std::less<>>;

std::string checked_name(ackline_str raw, std::string_view what) {
  const std::string_view name = sdk::view(raw);
  constexpr std::string_view allowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
  if (name.empty() || name.size() > max_name_size || name.starts_with("__") ||
      name.find_first_not_of(allowed) != name.npos || (name[0] >= '0' && name[0] <= '9')) {
    fail(ACKLINE_INVALID_ARGUMENT, what, " \"", name.substr(0, max_name_size), "\" must be 1 to ",
         max_name_size, " letters, digits and underscores, and not begin with a digit or __");
  }
  return std::string(name);
}

std::string checked_text(ackline_str raw, const std::string& what) {
  if (raw.size > max_text_size) {
    fail(ACKLINE_INVALID_ARGUMENT, what, " is longer than ", max_text_size, " bytes");
  }
  if (!sdk::is_exportable(sdk::view(raw))) fail(ACKLINE_INVALID_ARGUMENT, what, " is not UTF-8");
  return std::string(sdk::view(raw));
}

Labels checked_labels(const ackline_metric_desc& desc) {
  if (desc.label_count > max_labels || (desc.label_count > 0 && desc.labels == nullptr)) {
    fail(ACKLINE_INVALID_ARGUMENT, "metric ", desc.name, " must have 0 to ", max_labels, " labels");
  }
  Labels labels;
  for (std::size_t index = 0; index < desc.label_count; ++index) {
    const std::string name = checked_name(desc.labels[index].name, "the label name");
    const std::string what = sdk::cat("label ", name, " of metric ", desc.name);
    if (name == "le" || name == "quantile") fail(ACKLINE_INVALID_ARGUMENT, what, " is reserved");
    if (!labels.emplace(name, checked_text(desc.labels[index].value, what)).second) {
      fail(ACKLINE_INVALID_ARGUMENT, what, " is given twice");
    }
  }
  // To Prometheus an empty label is no label, so the two must be one series here too.
  std::erase_if(labels, [](const auto& label) { return label.second.empty(); });
  return labels;
}

void check_no_clash(const Families& families, const std::string& name, std::int32_t kind) {
  const auto same = families.find(name);
  if (same != families.end() && same->second.kind != kind) {
    fail(ACKLINE_ALREADY_EXISTS, "metric ", name, " already exists with another kind");
  }
  for (const std::string_view suffix : derived_suffixes) {
    if (kind == ACKLINE_METRIC_LATENCY && families.contains(sdk::cat(name, suffix))) {
      fail(ACKLINE_ALREADY_EXISTS, "latency ", name, " would clash with metric ", name, suffix);
    }
    if (!name.ends_with(suffix)) continue;
    const auto stem = families.find(name.substr(0, name.size() - suffix.size()));
    if (stem != families.end() && stem->second.kind == ACKLINE_METRIC_LATENCY) {
      fail(ACKLINE_ALREADY_EXISTS, "metric ", name, " would clash with latency ", stem->first);
    }
  }
}

// Two atomic writes, and a third only for a new extreme of this second.
void record_latency(ackline_metric& metric, double sample_ms) noexcept {
  if (!(sample_ms > 0 && sample_ms <= longest_sample_ms)) [[unlikely]] {
    if (std::isnan(sample_ms)) return;
    sample_ms = sample_ms > 0 ? longest_sample_ms : 0;
  }
  double least = metric.min_ms.load(relaxed);
  while (sample_ms < least && !metric.min_ms.compare_exchange_weak(least, sample_ms, relaxed)) {
  }
  double most = metric.max_ms.load(relaxed);
  while (sample_ms > most && !metric.max_ms.compare_exchange_weak(most, sample_ms, relaxed)) {
  }
  metric.value.fetch_add(sample_ms, relaxed);
  metric.buckets[bucket_of(sample_ms)].fetch_add(1, relaxed);
}

// Files the ended second, then empties the slots that the seconds since have taken over.
void move_window(ackline_metric& metric, std::uint64_t ended_second, std::uint64_t elapsed) {
  auto& slots = metric.past_seconds;
  slots[ended_second % slots.size()] = {metric.min_ms.exchange(infinity, relaxed),
                                        metric.max_ms.exchange(-infinity, relaxed)};
  for (std::uint64_t step = 1; step <= std::min(elapsed, slots.size()); ++step) {
    slots[(ended_second + step) % slots.size()] = {};
  }
}

void read_latency(const ackline_metric& metric, ackline_series& out, std::uint64_t* counts) {
  for (std::size_t bucket = 0; bucket < bucket_count; ++bucket) {
    counts[bucket] = metric.buckets[bucket].load(relaxed);
    out.count += counts[bucket];
  }
  out.bucket_counts = counts;
  out.sum_ms = metric.value.load(relaxed);
  Extremes window{metric.min_ms.load(relaxed), metric.max_ms.load(relaxed)};
  for (const Extremes& second : metric.past_seconds) {
    window = {std::min(window.min_ms, second.min_ms), std::max(window.max_ms, second.max_ms)};
  }
  const bool empty = window.min_ms > window.max_ms;
  out.window_min_ms = empty ? std::nan("") : window.min_ms;
  out.window_max_ms = empty ? std::nan("") : window.max_ms;
}

}  // namespace

// Nothing is ever erased, so handles and the strings in snapshots stay valid.
struct Recorder::State {
  const std::int64_t start_unix_ns = sdk::unix_ns();
  std::mutex mutex;
  Families families;
  std::vector<ackline_metric*> latencies;
  std::size_t series_count = 0;
  std::set<std::string, std::less<>> disabled;
  std::optional<std::int64_t> second;
};

Recorder::Recorder() : state_(std::make_unique<State>()) {}
Recorder::~Recorder() = default;

ackline_metric* Recorder::open(const ackline_metric_desc& desc) {
  sdk::whole(&desc, "ackline_metric_desc");
  const std::string name = checked_name(desc.name, "the metric name");
  if (desc.kind < ACKLINE_METRIC_COUNTER || desc.kind > ACKLINE_METRIC_LATENCY) {
    fail(ACKLINE_INVALID_ARGUMENT, "metric ", name, " has the unknown kind ", desc.kind);
  }
  const std::string help = checked_text(desc.help, "the help of metric " + name);
  const Labels labels = checked_labels(desc);

  const std::lock_guard lock(state_->mutex);
  check_no_clash(state_->families, name, desc.kind);
  if (const auto family = state_->families.find(name); family != state_->families.end()) {
    const auto known = family->second.series.find(labels);
    if (known != family->second.series.end()) return &known->second;
  }
  if (state_->series_count == max_series) {
    fail(ACKLINE_RESOURCE_EXHAUSTED, "cannot open metric ", name, ": the limit is ", max_series,
         " series");
  }
  Family& family = state_->families.try_emplace(name, Family{desc.kind, help, {}}).first->second;
  auto& [kept_labels, metric] = *family.series.try_emplace(labels).first;
  metric.kind = desc.kind;
  for (const auto& [label, value] : kept_labels) {
    metric.labels.push_back({sdk::str(label), sdk::str(value)});
  }
  if (desc.kind == ACKLINE_METRIC_LATENCY) state_->latencies.push_back(&metric);
  ++state_->series_count;
  return &metric;
}

void Recorder::record(ackline_metric* metric, double value) noexcept {
  if (metric == nullptr) return;
  if (metric->kind == ACKLINE_METRIC_LATENCY) {
    record_latency(*metric, value);
  } else if (metric->kind == ACKLINE_METRIC_GAUGE) {
    metric->value.store(value, relaxed);
  } else if (value > 0 && value < infinity) {
    metric->value.fetch_add(value, relaxed);
  }
}

void Recorder::enable(std::string_view name, bool enabled) {
  const std::string checked = checked_name(sdk::str(name), "the metric name");
  const std::lock_guard lock(state_->mutex);
  if (enabled) {
    state_->disabled.erase(checked);
  } else {
    state_->disabled.insert(checked);
  }
}

void Recorder::snapshot(ackline_snapshot_visitor visit, void* context) {
  if (visit == nullptr) fail(ACKLINE_INVALID_ARGUMENT, "a snapshot needs a visitor");
  std::vector<ackline_series> all;
  std::unique_lock lock(state_->mutex);
  std::vector<std::uint64_t> counts(state_->latencies.size() * bucket_count);
  std::uint64_t* free_counts = counts.data();
  all.reserve(state_->series_count);
  for (const auto& [name, family] : state_->families) {
    if (state_->disabled.contains(name)) continue;
    for (const auto& [labels, metric] : family.series) {
      ackline_series& out = all.emplace_back(sdk::sized<ackline_series>());
      out.kind = family.kind;
      out.name = sdk::str(name);
      out.help = sdk::str(family.help);
      out.labels = metric.labels.data();
      out.label_count = metric.labels.size();
      if (family.kind == ACKLINE_METRIC_LATENCY) {
        read_latency(metric, out, free_counts);
        free_counts += bucket_count;
      } else {
        out.value = metric.value.load(relaxed);
      }
    }
  }
  lock.unlock();  // A visitor may be slow, or open a series.

  const ackline_snapshot taken{.struct_size = sizeof(ackline_snapshot),
                               .start_unix_ns = state_->start_unix_ns,
                               .taken_unix_ns = sdk::unix_ns(),
                               .bounds_ms = bounds_ms.data(),
                               .bound_count = bound_count,
                               .series = all.data(),
                               .series_count = all.size(),
                               .series_stride = sizeof(ackline_series)};
  visit(context, &taken);
}

void Recorder::advance(std::int64_t now_monotonic_ns) {
  // The owner thread must not wait for an exporter. The next call catches up.
  const std::unique_lock lock(state_->mutex, std::try_to_lock);
  if (!lock.owns_lock()) return;
  const std::int64_t now = now_monotonic_ns / 1'000'000'000;
  const std::int64_t last = state_->second.value_or(now);
  state_->second = std::max(now, last);
  if (now <= last) return;
  for (ackline_metric* metric : state_->latencies) {
    move_window(*metric, static_cast<std::uint64_t>(last), static_cast<std::uint64_t>(now - last));
  }
}

}  // namespace ackline::runtime
