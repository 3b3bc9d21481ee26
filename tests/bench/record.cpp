// One latency sample: the recorder through the C API, against prometheus-cpp's histogram.
#include "bench/embedded.hpp"

#include <prometheus/histogram.h>

#include <future>
#include <random>

namespace ackline::bench {
namespace {

struct Recorded {
  std::vector<double> bounds_ms;
  std::uint64_t count = 0;
};

constexpr std::string_view series_name = "bench_sample_ms";

Recorded read_back(const Embedded& runtime) {
  Recorded recorded;
  const auto visit = [](void* context, const ackline_snapshot* snapshot) {
    Recorded& out = *static_cast<Recorded*>(context);
    out.bounds_ms.assign(snapshot->bounds_ms, snapshot->bounds_ms + snapshot->bound_count);
    for (const ackline_series& series :
         sdk::Strided(snapshot->series, snapshot->series_count, snapshot->series_stride)) {
      if (sdk::view(series.name) == series_name) out.count = series.count;
    }
  };
  ackline_metrics_snapshot(runtime.get(), visit, &recorded);
  return recorded;
}

}  // namespace

Figures measure_record(Run& run) {
  // Like acks: a median of 1 ms and a p99 of 10. Too many for a branch predictor to learn.
  std::vector<double> samples_ms(1 << 16);
  std::mt19937_64 random(1);
  std::ranges::generate(samples_ms, [&] { return std::lognormal_distribution(0., 1.)(random); });

  // Until a process has had a second thread, glibc's mutex skips its atomic instructions.
  std::async(std::launch::async, [] {}).get();

  Embedded runtime({});
  const ackline_metric_desc desc{
      sizeof desc, ACKLINE_METRIC_LATENCY, sdk::str(series_name), sdk::str("Samples"), nullptr, 0};
  ackline_metric* metric = nullptr;
  runtime.call(ackline_metric_open, &desc, &metric);
  prometheus::Histogram histogram(read_back(runtime).bounds_ms);

  const auto time = [&](auto record) {
    return cpu_ns_each(samples_ms.size(), [&] { std::ranges::for_each(samples_ms, record); });
  };
  const Figure figure = compare(
      "record", run.full_or_quick(200, 20),
      [&] {
        runtime.call(ackline_runtime_poll, 1U);  // Moves the window on.
        return time([metric](double sample_ms) { ackline_metric_record(metric, sample_ms); });
      },
      [&] { return time([&histogram](double sample_ms) { histogram.Observe(sample_ms); }); });
  if (read_back(runtime).count != histogram.Collect().histogram.sample_count) {
    sdk::fail(ACKLINE_INTERNAL, "record: the two histograms hold different counts");
  }
  return {figure};
}

}  // namespace ackline::bench
