// The Prometheus exporter: turns a snapshot into metric families, to serve or to hand over as text.
#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>
#include <ackline/sdk/series.hpp>
#include <ackline/sdk/telemetry_plugin.hpp>

#include <charconv>
#include <limits>

namespace ackline::telemetry {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;

// The serializer writes help as it is, and these two would break the line.
std::string on_one_line(std::string help) {
  std::replace(help.begin(), help.end(), '\n', ' ');
  std::replace(help.begin(), help.end(), '\\', '/');
  return help;
}

ClientMetric& add_labelled(MetricFamily& family, const ackline_series& series) {
  ClientMetric& metric = family.metric.emplace_back();
  for (const ackline_label& label : sdk::labels(series)) {
    metric.label.push_back({sdk::cat(label.name), sdk::cat(label.value)});
  }
  return metric;
}

ClientMetric::Histogram histogram_of(const ackline_snapshot& snapshot,
                                     const ackline_series& series) {
  ClientMetric::Histogram histogram{series.count, series.sum_ms, {}};
  std::uint64_t total = 0;
  for (std::size_t bucket = 0; bucket < snapshot.bound_count; ++bucket) {
    total += series.bucket_counts[bucket];
    histogram.bucket.push_back({total, snapshot.bounds_ms[bucket]});
  }
  histogram.bucket.push_back({series.count, std::numeric_limits<double>::infinity()});
  return histogram;
}

void add_family(std::vector<MetricFamily>& out, const ackline_snapshot& snapshot,
                const sdk::Family& family) {
  const ackline_series& first = *family.front();
  MetricFamily main{sdk::cat(first.name), on_one_line(sdk::cat(first.help)), {}, {}};
  if (first.kind != ACKLINE_METRIC_LATENCY) {
    main.type = first.kind == ACKLINE_METRIC_COUNTER ? MetricType::Counter : MetricType::Gauge;
    for (const ackline_series* series : family) {
      ClientMetric& metric = add_labelled(main, *series);
      metric.counter.value = metric.gauge.value = series->value;
    }
    out.push_back(std::move(main));
    return;
  }
  main.type = MetricType::Histogram;
  MetricFamily window{main.name + "_window", sdk::window_help(first), MetricType::Summary, {}};
  for (const ackline_series* series : family) {
    add_labelled(main, *series).histogram = histogram_of(snapshot, *series);
    add_labelled(window, *series).summary = {
        series->count, series->sum_ms, {{0, series->window_min_ms}, {1, series->window_max_ms}}};
  }
  out.push_back(std::move(main));
  out.push_back(std::move(window));
}

class Snapshots final : public prometheus::Collectable {
 public:
  explicit Snapshots(const sdk::Host& host) : host_(host) {}

  [[nodiscard]] std::vector<MetricFamily> take() const {
    std::vector<MetricFamily> out;
    host_.snapshot([&out](const ackline_snapshot& snapshot) {
      for (const sdk::Family& family : sdk::families(snapshot)) add_family(out, snapshot, family);
    });
    return out;
  }

  // Runs on the web server's threads, where an exception would end the process.
  [[nodiscard]] std::vector<MetricFamily> Collect() const override {
    try {
      return take();
    } catch (const std::exception& failure) {
      host_.log(ACKLINE_LOG_ERROR, "a Prometheus scrape got no snapshot: ", failure.what());
      return {};
    }
  }

 private:
  sdk::Host host_;
};

struct Address {
  std::string host;  // Empty: do not listen.
  std::uint16_t port = 0;
};

// Checked here because the server reads much else into a sloppy address, and a bare port as public.
Address read_address(sdk::Config& config) {
  const std::string text = config.text("listen", "");
  if (text.empty()) return {};
  const std::size_t colon = text.rfind(':');
  Address address{text.substr(0, colon == text.npos ? 0 : colon)};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + (colon + 1), end, address.port);
  if (error != std::errc() || stop != end || address.host.find_first_of(",+ ") != text.npos ||
      (address.host.find(':') != text.npos && !address.host.ends_with(']'))) {
    config.refuse("listen", sdk::cat("is \"", text, "\", but must be HOST:PORT"));
  }
  if (address.host.empty() || address.host == "localhost") address.host = "127.0.0.1";
  return address;
}

class PrometheusExporter {
 public:
  PrometheusExporter(sdk::Config& config, const sdk::Host& host)
      : address_(read_address(config)), snapshots_(std::make_shared<Snapshots>(host)) {}

  std::string start() {
    if (address_.host.empty()) return "";
    if (!server_) listen();
    return sdk::cat("http://", address_.host, ':', server_->GetListeningPorts().at(0), "/metrics");
  }

  void stop() { server_.reset(); }

  [[nodiscard]] std::string render() const {
    return prometheus::TextSerializer().Serialize(snapshots_->take());
  }

 private:
  void listen() {
    const std::string address = sdk::cat(address_.host, ':', address_.port);
    try {
      // Each connection holds a thread, so a silent one must not stay long.
      server_ = std::make_unique<prometheus::Exposer>(std::vector<std::string>{
          "listening_ports", address, "num_threads", "4", "request_timeout_ms", "5000"});
    } catch (const std::runtime_error&) {
      sdk::fail(ACKLINE_UNAVAILABLE, "cannot listen on ", address,
                ": the port is in use or privileged, or the address is not this machine's");
    }
    server_->RegisterCollectable(snapshots_);
  }

  Address address_;
  std::shared_ptr<Snapshots> snapshots_;
  std::unique_ptr<prometheus::Exposer> server_;
};

}  // namespace
}  // namespace ackline::telemetry

ACKLINE_DEFINE_PLUGIN(ACKLINE_KIND_TELEMETRY, "prometheus", ACKLINE_VERSION,
                      R"({"listen": "127.0.0.1:0"})",
                      ackline::sdk::telemetry_api<ackline::telemetry::PrometheusExporter>)
