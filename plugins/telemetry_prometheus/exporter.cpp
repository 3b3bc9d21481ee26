// The Prometheus exporter: turns a snapshot into metric families, to serve or to hand over as text.
#include <arpa/inet.h>
#include <prometheus/counter.h>
#include <prometheus/metric_family.h>
#include <prometheus/registry.h>
#include <prometheus/summary.h>
#include <prometheus/text_serializer.h>
#include <ackline/sdk/series.hpp>
#include <ackline/sdk/telemetry_plugin.hpp>

#include <charconv>
#include <limits>
#include <optional>

#include "../gzip.hpp"
#include "scrape_server.hpp"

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

std::vector<MetricFamily> take_snapshot(const sdk::Host& host) {
  std::vector<MetricFamily> out;
  host.snapshot([&out](const ackline_snapshot& snapshot) {
    for (const sdk::Family& family : sdk::families(snapshot)) add_family(out, snapshot, family);
  });
  return out;
}

// The server's own series, under the names that prometheus-cpp's server gives them.
struct ScrapeSeries {
  prometheus::Registry registry;
  prometheus::Counter& bytes = prometheus::BuildCounter()
                                   .Name("exposer_transferred_bytes_total")
                                   .Help("Bytes served")
                                   .Register(registry)
                                   .Add({});
  prometheus::Counter& scrapes = prometheus::BuildCounter()
                                     .Name("exposer_scrapes_total")
                                     .Help("Scrapes served")
                                     .Register(registry)
                                     .Add({});
  prometheus::Summary& latency_us =
      prometheus::BuildSummary()
          .Name("exposer_request_latencies")
          .Help("Time to serve a scrape, in microseconds")
          .Register(registry)
          .Add({}, prometheus::Summary::Quantiles{{0.5, 0.05}, {0.9, 0.01}, {0.99, 0.001}});
};

struct Address {
  std::string host;  // Empty: do not listen.
  std::uint16_t port = 0;

  [[nodiscard]] std::string with_port(std::uint16_t number) const {
    return sdk::cat(host.find(':') == host.npos ? host : '[' + host + ']', ':', number);
  }
};

Address read_address(sdk::Config& config) {
  const std::string text = config.text("listen", "");
  if (text.empty()) return {};
  const std::size_t colon = text.rfind(':');
  Address address{text.substr(0, colon == text.npos ? 0 : colon)};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + (colon + 1), end, address.port);
  in6_addr ipv6{};
  const bool bracketed = address.host.starts_with('[') && address.host.ends_with(']');
  if (bracketed) address.host = address.host.substr(1, address.host.size() - 2);
  const bool well_formed = bracketed ? inet_pton(AF_INET6, address.host.c_str(), &ipv6) == 1
                                     : address.host.find_first_of(",+ :[]") == text.npos;
  if (error != std::errc() || stop != end || !well_formed) {
    config.refuse("listen", sdk::cat("is \"", text, "\", but must be HOST:PORT"));
  }
  if (address.host.empty() || address.host == "localhost") address.host = "127.0.0.1";
  return address;
}

class PrometheusExporter {
 public:
  PrometheusExporter(sdk::Config& config, const sdk::Host& host)
      : host_(host), address_(read_address(config)) {}

  std::string start() {
    if (address_.host.empty()) return "";
    if (!server_) listen();
    return sdk::cat("http://", address_.with_port(server_->port()), "/metrics");
  }

  void stop() { server_.reset(); }

  [[nodiscard]] std::string render() const {
    return prometheus::TextSerializer().Serialize(take_snapshot(host_));
  }

 private:
  void listen() {
    try {
      server_.emplace(address_.host, address_.port, [this](bool gzip) { return scrape(gzip); });
    } catch (const std::runtime_error& failure) {
      sdk::fail(ACKLINE_UNAVAILABLE, "cannot listen on ", address_.with_port(address_.port), ": ",
                failure.what());
    }
  }

  std::string scrape(bool gzip) try {
    const auto began = std::chrono::steady_clock::now();
    std::string body =
        prometheus::TextSerializer().Serialize(series_.registry.Collect()) + render();
    if (gzip) body = gzipped(body);
    series_.scrapes.Increment();
    series_.bytes.Increment(static_cast<double>(body.size()));
    series_.latency_us.Observe(
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - began)
            .count());
    return body;
  } catch (const std::exception& failure) {
    host_.log(ACKLINE_LOG_ERROR, "a Prometheus scrape got no snapshot: ", failure.what());
    throw;
  }

  sdk::Host host_;
  Address address_;
  ScrapeSeries series_;
  std::optional<ScrapeServer> server_;
};

}  // namespace
}  // namespace ackline::telemetry

ACKLINE_DEFINE_PLUGIN(ACKLINE_KIND_TELEMETRY, "prometheus", ACKLINE_VERSION,
                      R"({"listen": "127.0.0.1:0"})",
                      ackline::sdk::telemetry_api<ackline::telemetry::PrometheusExporter>)
