// The expectations on a call, and the stand-in host.
#include "harness.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace ackline::validate {
namespace {

ackline_series series_of(std::int32_t kind, std::string_view name) {
  static constexpr ackline_label label{sdk::str("side"), sdk::str("buy")};
  static constexpr std::array<std::uint64_t, 3> counts{1, 2, 0};
  auto series = sdk::sized<ackline_series>();
  series.kind = kind;
  series.name = page_guarded(name);
  series.help = page_guarded("A series for the conformance suite");
  series.labels = &label;
  series.label_count = 1;
  if (kind != ACKLINE_METRIC_LATENCY) {
    series.value = 7;
    return series;
  }
  series.count = 3;
  series.sum_ms = 4;
  series.bucket_counts = counts.data();
  series.window_min_ms = 0.5;
  series.window_max_ms = 2;
  return series;
}

const std::array<ackline_series, 3>& known_series() {
  static const std::array series{series_of(ACKLINE_METRIC_COUNTER, "validate_total"),
                                 series_of(ACKLINE_METRIC_GAUGE, "validate_level"),
                                 series_of(ACKLINE_METRIC_LATENCY, "validate_ms")};
  return series;
}

ackline_snapshot snapshot_of(const ackline_series* first, std::size_t count, std::size_t stride) {
  static constexpr std::array<double, 2> bounds_ms{1, 2};
  return {sizeof(ackline_snapshot), 1, 2, bounds_ms.data(), bounds_ms.size(), first, count, stride};
}

ackline_status visit_snapshot(void*, ackline_snapshot_visitor visit, void* context) {
  const auto& series = known_series();
  const ackline_snapshot taken = snapshot_of(series.data(), series.size(), sizeof series[0]);
  visit(context, &taken);
  return ACKLINE_OK;
}

ackline_status visit_later_snapshot(void*, ackline_snapshot_visitor visit, void* context) {
  std::vector<Longer<ackline_series>> series(known_series().begin(), known_series().end());
  series.emplace_back(series_of(99, unknown_kind_series));
  const Longer taken(snapshot_of(&series[0].value, series.size(), sizeof series[0]));
  visit(context, &taken.value);
  return ACKLINE_OK;
}

}  // namespace

void require_ok(std::string_view what, const Call& call) {
  sdk::ErrorSlot error;
  const ackline_status status = call(&error);
  require(status == ACKLINE_OK, what, " failed with ", sdk::status_name(status), ": ",
          error.message);
}

sdk::Error require_refused(std::string_view what, const Call& call) {
  sdk::ErrorSlot error;
  const ackline_status status = call(&error);
  require(status != ACKLINE_OK, what, " was not refused");
  require(error.code == status && error.message[0] != '\0', what,
          " was refused, but the error lacks the code or a message");
  return {status, error.message};
}

void require_status(ackline_status wanted, std::string_view what, const Call& call) {
  const sdk::Error refusal = require_refused(what, call);
  require(refusal.code() == wanted, what, " gave ", sdk::status_name(refusal.code()), ", not ",
          sdk::status_name(wanted), ": ", refusal.what());
}

void* page_guarded(const void* bytes, std::size_t size) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t usable = (size / page + 1) * page;
  void* pages = mmap(nullptr, usable + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED || mprotect(pages, usable, PROT_READ | PROT_WRITE) != 0) {
    throw std::bad_alloc();
  }
  return std::memcpy(static_cast<char*>(pages) + usable - size, bytes, size);
}

ackline_host host_for(const Subject& subject, bool later_release) {
  auto host = sdk::sized<ackline_host>();
  host.base_dir = page_guarded(subject.base_dir);
  host.log = [](void*, std::int32_t, ackline_str) {};
  host.wake = [](void*) {};
  host.open_metric = [](void*, const ackline_metric_desc*, ackline_metric** metric,
                        ackline_error*) -> ackline_status {
    static char handle;
    *metric = reinterpret_cast<ackline_metric*>(&handle);
    return ACKLINE_OK;
  };
  host.record = [](ackline_metric*, double) {};
  host.snapshot = later_release ? visit_later_snapshot : visit_snapshot;
  return host;
}

ackline_chain_sink null_sink() {
  return {sizeof(ackline_chain_sink),
          nullptr,
          [](void*, const ackline_event*) {},
          [](void*, const ackline_command*) {},
          [](void*, const ackline_reply*) {},
          [](void*, const ackline_exposure*) -> ackline_status { return ACKLINE_OK; },
          [](void*, const ackline_chain_record*) {}};
}

}  // namespace ackline::validate
