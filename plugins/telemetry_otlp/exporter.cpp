// The OTLP exporter: one thread that pushes a snapshot at start, at each interval and at stop.
#include <ackline/sdk/telemetry_plugin.hpp>

#include <ackline/sdk/condition.hpp>
#include <mutex>
#include <random>
#include <thread>

#include "request.hpp"
#include "schedule.hpp"

namespace ackline::otlp {
namespace {

// For the request under way and the last export together.
constexpr std::chrono::seconds stop_grace(2);

class OtlpExporter {
 public:
  OtlpExporter(sdk::Config& config, const sdk::Host& host)
      : host_(host), settings_(read_settings(config, host)) {}
  ~OtlpExporter() { stop(); }

  std::string start() {
    if (!worker_.joinable()) {
      sent_ = counter("sent");
      failed_ = counter("failed");
      deadline_ = Clock::time_point::max();
      collector_ = std::make_unique<Collector>(settings_, deadline_);
      worker_ = std::thread([this] { sdk::guard(nullptr, [this] { run(); }); });
    }
    return settings_.shown_url;
  }

  void stop() {
    if (!worker_.joinable()) return;
    {
      const std::lock_guard lock(mutex_);
      deadline_ = Clock::now() + stop_grace;
    }
    stop_signal_.notify_all();
    worker_.join();
    collector_.reset();
  }

  static std::string render() {
    sdk::fail(ACKLINE_UNIMPLEMENTED, "the OTLP exporter pushes, and has no text form");
  }

 private:
  [[nodiscard]] sdk::Metric counter(std::string_view result) const {
    return host_.metric(ACKLINE_METRIC_COUNTER, "ackline_otlp_exports_total",
                        "Requests to the OTLP collector", {{"result", result}});
  }

  void run() {
    std::minstd_rand random(std::random_device{}());
    int failures = 0;
    for (bool stopping = false; !stopping;) {
      const Outcome outcome = export_once();
      failures = outcome.kind == Outcome::Kind::transient ? std::min(failures + 1, 64) : 0;
      const double jitter = std::uniform_real_distribution<>()(random);
      stopping = wait_for_stop(wait_after(outcome, failures, settings_.interval, jitter));
    }
    // No last export to a collector that we are backing off from.
    if (failures == 0) export_once();
  }

  bool wait_for_stop(Clock::duration longest) {
    std::unique_lock lock(mutex_);
    return stop_signal_.wait_for(lock, longest,
                                 [this] { return deadline_.load() != Clock::time_point::max(); });
  }

  Outcome export_once() {
    Outcome outcome;
    try {
      std::string body;
      host_.snapshot([&](const ackline_snapshot& snapshot) {
        body = encode_request(snapshot, settings_.resource);
      });
      outcome = collector_->post(std::move(body));
    } catch (const std::exception& failure) {
      outcome = {Outcome::Kind::refused, failure.what()};
    }
    (outcome.kind == Outcome::Kind::sent ? sent_ : failed_).record(1);
    log_change(outcome);
    return outcome;
  }

  void log_change(const Outcome& outcome) {
    if (outcome.problem == last_problem_) return;
    last_problem_ = outcome.problem;
    if (outcome.problem.empty()) {
      host_.log(ACKLINE_LOG_INFO, "OTLP export to ", settings_.shown_url, " works again");
      return;
    }
    const char* verdict = outcome.kind == Outcome::Kind::sent ? " drew a warning: " : " failed: ";
    host_.log(ACKLINE_LOG_WARN, "OTLP export to ", settings_.shown_url, verdict, outcome.problem);
  }

  const sdk::Host host_;
  const Settings settings_;
  sdk::Metric sent_, failed_;
  std::string last_problem_;

  std::mutex mutex_;
  sdk::Condition stop_signal_;
  std::atomic<Clock::time_point> deadline_{Clock::time_point::max()};  // Set by stop.
  std::unique_ptr<Collector> collector_;
  std::thread worker_;
};

}  // namespace
}  // namespace ackline::otlp

// `ackline validate` puts a port of its own in the place of port 0.
ACKLINE_DEFINE_PLUGIN(ACKLINE_KIND_TELEMETRY, "otlp", ACKLINE_VERSION,
                      R"({"endpoint": "http://127.0.0.1:0"})",
                      ackline::sdk::telemetry_api<ackline::otlp::OtlpExporter>)
