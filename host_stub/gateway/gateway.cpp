// Wires the gateway's parts to the runtime on one event loop, which is the runtime's owner thread.
#include "gateway.hpp"

#include "frontend.hpp"
#include "log.hpp"
#include "protocol/settings_changes.hpp"

#include <ackline/sdk/clock.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/json/serialize.hpp>

#include <fcntl.h>

namespace ackline::gateway {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using OnReady = std::function<void(const boost::json::object&)>;
using ReadConfig = std::function<GatewayConfig()>;
using RuntimePtr = std::unique_ptr<ackline_runtime, void (*)(ackline_runtime*)>;

constexpr std::chrono::milliseconds tick_period(100);
constexpr std::chrono::milliseconds fast_tick_period(5);  // While starting and stopping.
constexpr std::uint32_t batches_per_poll = 16;  // Few, since their events wait for the poll's end.
constexpr int most_polls_per_turn = 16;
constexpr std::int64_t closing_ns = 2 * sdk::second_ns;

class Gateway {
 public:
  Gateway(const GatewayConfig& config, ReadConfig read_config, OnReady on_ready)
      : read_config_(std::move(read_config)),
        configured_(config.settings),
        on_ready_(std::move(on_ready)),
        runtime_(create_runtime(config)) {
    frontend_.emplace(io_, config.settings, runtime_.get(), executors_,
                      [this] { return why_not_ready(); });
    // The runtime closes its own.
    runtime_fd_.assign(fcntl(ackline_runtime_fd(runtime_.get()), F_DUPFD_CLOEXEC, 0));
  }

  void run() {
    log(ACKLINE_LOG_INFO, "listening on ", frontend_->server.url());
    await_signal();
    poll();
    tick();
    while (!io_.stopped()) configured_.busy_poll ? io_.poll() : io_.run();
    if (failure_) std::rethrow_exception(failure_);
    if (const std::uint64_t left = health().cancels_standing; left != 0) {
      sdk::fail(ACKLINE_ABORTED, "stopped with ", left, left == 1 ? " order" : " orders",
                " not known to be canceled, after a cancel-all or a disconnect. They may be live");
    }
    log(ACKLINE_LOG_INFO, "stopped");
  }

 private:
  enum class Phase : std::uint8_t { serving, settling, closing };

  // A config that has been read, and that a reload may yet apply.
  struct NextConfig {
    explicit NextConfig(Settings read) : settings(std::move(read)) {}
    Settings settings;
    Authenticator keys{settings};
  };

  // No exception may cross the ABI, and one here could have lost an event: stop, loudly.
  template <class Body>
  static void guard_callback(void* context, Body body) noexcept {
    Gateway& self = *static_cast<Gateway*>(context);
    try {
      body(self);
    } catch (...) {
      self.failure_ = std::current_exception();
      self.io_.stop();
    }
  }

  RuntimePtr create_runtime(const GatewayConfig& config) {
    const std::string json = boost::json::serialize(config.runtime_config);
    auto options = sdk::sized<ackline_runtime_options>();
    options.context = this;
    options.config = sdk::str(json);
    options.base_dir = sdk::str(config.base_dir);
    options.log = [](void*, std::int32_t level, ackline_str line) {
      log_line(level, sdk::view(line));
    };
    options.on_event = [](void* context, const ackline_event* event) {
      guard_callback(context, [event](Gateway& self) {
        if (self.frontend_) self.frontend_->handler.on_event(*event);
      });
    };
    options.on_reply = [](void* context, const ackline_reply* reply) {
      guard_callback(context, [reply](Gateway& self) {
        if (self.frontend_) self.frontend_->handler.on_reply(*reply);
      });
    };
    options.on_exposure = [](void* context, const ackline_exposure* exposure) -> ackline_status {
      bool taken = false;
      guard_callback(context, [&](Gateway& self) {
        taken = !self.frontend_ || self.frontend_->ledger.apply(*exposure);
      });
      return taken ? ACKLINE_OK : ACKLINE_FAILED_PRECONDITION;
    };
    options.read_config = [](void* context, const ackline_config_sink* sink, ackline_error* error) {
      return sdk::guard(error, [&] { static_cast<Gateway*>(context)->read_again(*sink); });
    };
    options.on_reload = [](void* context) {
      guard_callback(context, std::mem_fn(&Gateway::reload));
    };
    ackline_runtime* runtime = nullptr;
    sdk::ErrorSlot error;
    error.check(ackline_runtime_create(&options, &runtime, &error));
    return {runtime, ackline_runtime_destroy};
  }

  // On a worker of the runtime's, as deriving a password's key is slow.
  void read_again(const ackline_config_sink& sink) {
    GatewayConfig config = read_config_();
    sink.write(sink.context, sdk::str(boost::json::serialize(config.runtime_config)));
    for (const SettingsChange& change : changes_between(configured_, config.settings))
      sink.changed(sink.context, sdk::str(change.what), change.needs_restart);
    next_.emplace(std::move(config.settings));
  }

  void reload() {
    frontend_->adopt(next_->settings, std::move(next_->keys));
    configured_ = std::move(next_->settings);
    next_.reset();
    executors_.owner([this] { frontend_->end_drainings(); });
  }

  void poll() {
    // A turn of the loop can take hundreds of requests, so a busy feed gets as much, or it falls
    // behind.
    for (int polls = 0; polls < most_polls_per_turn; ++polls) {
      const std::uint64_t events_before = frontend_->sessions.event_count();
      frontend_->server.promise_flush();
      sdk::ErrorSlot error;
      error.check(ackline_runtime_poll(runtime_.get(), batches_per_poll, &error));
      frontend_->server.flush();
      if (frontend_->sessions.event_count() - events_before < batches_per_poll / 2) break;
    }
    runtime_fd_.async_wait(asio::posix::stream_descriptor::wait_read, [this](error_code failure) {
      if (failure) throw boost::system::system_error(failure, "cannot wait for the runtime");
      poll();
    });
  }

  ackline_health health() { return runtime_health(runtime_.get()); }

  // Anyone may ask, so it has no details.
  std::string why_not_ready() {
    if (phase_ != Phase::serving) return "the gateway is stopping";
    const ackline_health runtime = health();
    if (runtime.ready != 0) return {};
    return runtime.summary.size != 0 ? std::string(sdk::view(runtime.summary)) : "starting";
  }

  // Null when no exporter has a URL. A scraper's comes before a collector's.
  boost::json::value metrics_url() {
    const boost::json::object status = runtime_status(runtime_.get());
    boost::json::value url;
    for (const boost::json::value& exporter : status.at("telemetry").as_array()) {
      if (url.is_null() || exporter.at("name") == "prometheus") url = exporter.at("url");
    }
    return url;
  }

  void report_readiness(std::int64_t now_ns) {
    const std::string why = why_not_ready();
    if (why.empty() && on_ready_) {
      std::exchange(on_ready_, {})({{"url", frontend_->server.url()}, {"metrics", metrics_url()}});
    }
    if (why.empty() && !ready_) log(ACKLINE_LOG_INFO, "ready");
    if (!why.empty() && (ready_ || now_ns >= next_reminder_ns_)) {
      const ackline_health runtime = health();
      log(ACKLINE_LOG_WARN,
          "not ready: ", why == sdk::view(runtime.summary) ? sdk::view(runtime.detail) : why);
      next_reminder_ns_ = now_ns + 10 * sdk::second_ns;
    }
    ready_ = why.empty();
  }

  void tick() {
    const std::int64_t now_ns = sdk::monotonic_ns();
    frontend_->server.tick(now_ns);
    frontend_->end_drainings();
    if (phase_ == Phase::serving) {
      report_readiness(now_ns);
    } else {
      advance_stop(now_ns);
    }
    const bool starting = on_ready_ && now_ns < started_ns_ + 2 * sdk::second_ns;
    timer_.expires_after(starting || phase_ != Phase::serving ? fast_tick_period : tick_period);
    timer_.async_wait([this](error_code) { tick(); });
  }

  void await_signal() {
    signals_.async_wait([this](error_code, int signal) {
      if (signal == SIGHUP) {
        log(ACKLINE_LOG_INFO, "reloading on SIGHUP");
        sdk::ErrorSlot error;
        error.check(ackline_runtime_control(
            runtime_.get(), 0, sdk::str(R"({"op":"reload","reason":"SIGHUP"})"), &error));
        return await_signal();
      }
      if (phase_ != Phase::serving) return io_.stop();
      log(ACKLINE_LOG_INFO, "stopping; a second signal stops at once");
      phase_ = Phase::settling;
      phase_end_ns_ = sdk::monotonic_ns() + configured_.stop_timeout_ms * sdk::millisecond_ns;
      frontend_->handler.begin_stop();
      frontend_->server.cancel_on_disconnect();
      await_signal();
    });
  }

  void advance_stop(std::int64_t now_ns) {
    if (phase_ == Phase::closing) {
      if (now_ns >= phase_end_ns_ || frontend_->server.closed()) io_.stop();
      return;
    }
    // The timeout is on progress, so a stop takes as long as its cancels need. No order is added
    // now, but clients can go on asking, so of replies only a new low counts.
    const std::uint64_t standing = health().cancels_standing;
    const std::size_t pending = frontend_->handler.pending_replies();
    if (standing < std::exchange(cancels_standing_, standing) || pending < fewest_pending_replies_)
      phase_end_ns_ = now_ns + configured_.stop_timeout_ms * sdk::millisecond_ns;
    fewest_pending_replies_ = std::min(fewest_pending_replies_, pending);
    const bool settled = standing == 0 && frontend_->handler.settled();
    if (!settled && now_ns < phase_end_ns_) return;
    if (!settled)
      log(ACKLINE_LOG_WARN, "some requests are unanswered; the next start settles them");
    phase_ = Phase::closing;
    phase_end_ns_ = now_ns + closing_ns;
    frontend_->server.close();
  }

  const ReadConfig read_config_;
  Settings configured_;  // As last applied, with no draining account. read_again reads it.
  std::optional<NextConfig> next_;
  OnReady on_ready_;  // Empty once it has been called.
  asio::io_context io_{1};
  asio::signal_set signals_{io_, SIGINT, SIGTERM, SIGHUP};
  asio::steady_timer timer_{io_};
  const Executors executors_{[this](Task task) { asio::post(io_, std::move(task)); },
                             [this](Task task) { asio::post(worker_, std::move(task)); }};
  std::exception_ptr failure_;
  Phase phase_ = Phase::serving;
  bool ready_ = false;
  const std::int64_t started_ns_ = sdk::monotonic_ns();
  std::int64_t next_reminder_ns_ = started_ns_ + 2 * sdk::second_ns;
  std::int64_t phase_end_ns_ = 0;
  std::uint64_t cancels_standing_ = 0;
  std::size_t fewest_pending_replies_ = SIZE_MAX;
  std::optional<Frontend> frontend_;
  RuntimePtr runtime_;
  asio::posix::stream_descriptor runtime_fd_{io_};
  asio::thread_pool worker_{1};  // Last, so that it is joined while all that its tasks use stands.
};

}  // namespace

void serve(const ReadConfig& read_config, const OnReady& on_ready) {
  const GatewayConfig config = read_config();
  const LogWriter log_writer(config.settings.log_level);
  Gateway(config, read_config, on_ready).run();
}

}  // namespace ackline::gateway
