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
using Announce = std::function<void(const boost::json::object&)>;
using ReadConfig = std::function<GatewayConfig()>;
using RuntimePtr = std::unique_ptr<ackline_runtime, void (*)(ackline_runtime*)>;

constexpr std::chrono::milliseconds tick_period(100);
constexpr std::chrono::milliseconds fast_tick_period(5);  // While starting and stopping.
constexpr std::uint32_t batches_per_poll = 16;  // Few, since their events wait for the poll's end.
constexpr int most_polls_per_turn = 16;
constexpr std::int64_t closing_ns = 2 * sdk::second_ns;
constexpr std::int64_t port_wait_ns = 2 * sdk::second_ns;

class Gateway {
 public:
  Gateway(const GatewayConfig& config, ReadConfig read_config, bool may_stand_by, Announce announce)
      : read_config_(std::move(read_config)),
        configured_(config.settings),
        announce_(std::move(announce)),
        runtime_(create_runtime(config, may_stand_by)),
        role_(health().role) {
    frontend_.emplace(io_, config.settings, runtime_.get(), executors_,
                      [this] { return readiness(); });
    // The runtime closes its own.
    runtime_fd_.assign(fcntl(ackline_runtime_fd(runtime_.get()), F_DUPFD_CLOEXEC, 0));
  }

  void run() {
    follow_role();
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

  RuntimePtr create_runtime(const GatewayConfig& config, bool may_stand_by) {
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
    options.standby = may_stand_by;
    options.on_role = [](void* context, std::int32_t role) {
      static_cast<Gateway*>(context)->next_role_ = role;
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
      if (next_role_) {
        role_ = *std::exchange(next_role_, std::nullopt);
        role_changed_ns_ = sdk::monotonic_ns();
        follow_role();
        timer_.cancel();
      }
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
  Readiness readiness() {
    const ackline_health runtime = health();
    Readiness now{{}, is_active(), runtime.warm_standbys, runtime.standby_lag_ms};
    now.wants_clients = phase_ == Phase::serving && runtime.sole_active != 0;
    if (phase_ != Phase::serving) {
      now.why_not = "the gateway is stopping";
    } else if (runtime.ready == 0) {
      now.why_not = runtime.summary.size != 0 ? sdk::view(runtime.summary) : "starting";
    }
    return now;
  }

  [[nodiscard]] bool is_active() const noexcept { return role_ == ACKLINE_ROLE_ACTIVE; }

  void follow_role() {
    const bool was_active = frontend_->handler.is_active();
    if (was_active != is_active() || !has_begun_) {
      is_announced_ = ready_ = false;
      spell_began_ns_ = sdk::monotonic_ns();
      next_reminder_ns_ = spell_began_ns_ + 2 * sdk::second_ns;
    }
    if (is_active() && !was_active) frontend_->activate();
    if (!is_active() && was_active) frontend_->deactivate();
    if (role_ == ACKLINE_ROLE_HANDED_OVER) return close();
    if (role_ == ACKLINE_ROLE_LOCAL_STANDBY) frontend_->server.stop_listening();
    listen();
    has_begun_ = true;
  }

  // After a takeover, the port may be the last thing that a dying process lets go of.
  void listen() {
    Server& server = frontend_->server;
    if (role_ == ACKLINE_ROLE_LOCAL_STANDBY || phase_ != Phase::serving || server.is_listening())
      return;
    sdk::ErrorSlot error;
    if (sdk::guard(&error, [&server] { server.listen(); }) == ACKLINE_OK)
      return log(ACKLINE_LOG_INFO, "listening on ", server.url());
    if (!has_begun_ || sdk::monotonic_ns() - role_changed_ns_ > port_wait_ns)
      error.check(error.code);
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
    const Readiness now = readiness();
    const std::string& why = now.why_not;
    if (!is_active()) return report_standing_by(now.warm_standbys != 0, now_ns);
    if (!frontend_->server.is_listening()) return;
    if (why.empty() && !std::exchange(is_announced_, true))
      announce_({{"url", frontend_->server.url()}, {"metrics", metrics_url()}});
    if (why.empty() && !ready_) log(ACKLINE_LOG_INFO, "ready");
    if (!why.empty() && (ready_ || now_ns >= next_reminder_ns_)) {
      const ackline_health runtime = health();
      log(ACKLINE_LOG_WARN,
          "not ready: ", why == sdk::view(runtime.summary) ? sdk::view(runtime.detail) : why);
      next_reminder_ns_ = now_ns + 10 * sdk::second_ns;
    }
    ready_ = why.empty();
  }

  void report_standing_by(bool is_warm, std::int64_t now_ns) {
    if (is_warm && !std::exchange(is_announced_, true)) announce_({{"standby", true}});
    if (is_warm && !ready_) log(ACKLINE_LOG_INFO, "standing by, warm");
    if (!is_warm && (ready_ || now_ns >= next_reminder_ns_)) {
      log(ACKLINE_LOG_WARN, "not warm: ", health().detail);
      next_reminder_ns_ = now_ns + 10 * sdk::second_ns;
    }
    ready_ = is_warm;
  }

  void tick() {
    const std::int64_t now_ns = sdk::monotonic_ns();
    listen();
    frontend_->server.tick(now_ns);
    frontend_->end_drainings();
    if (phase_ == Phase::serving) {
      report_readiness(now_ns);
    } else {
      advance_stop(now_ns);
    }
    const bool starting = !is_announced_ && now_ns < spell_began_ns_ + 2 * sdk::second_ns;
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
    if (!is_active()) return close();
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
    close();
  }

  void close() {
    phase_ = Phase::closing;
    phase_end_ns_ = sdk::monotonic_ns() + closing_ns;
    frontend_->server.close();
  }

  const ReadConfig read_config_;
  Settings configured_;  // As last applied, with no draining account. read_again reads it.
  std::optional<NextConfig> next_;
  const Announce announce_;
  asio::io_context io_{1};
  asio::signal_set signals_{io_, SIGINT, SIGTERM, SIGHUP};
  asio::steady_timer timer_{io_};
  const Executors executors_{[this](Task task) { asio::post(io_, std::move(task)); },
                             [this](Task task) { asio::post(worker_, std::move(task)); }};
  std::exception_ptr failure_;
  Phase phase_ = Phase::serving;
  bool has_begun_ = false;
  std::int64_t role_changed_ns_ = 0;
  // These four are of the present spell as the active side or as a standby.
  bool ready_ = false;  // Or warm.
  bool is_announced_ = false;
  std::int64_t spell_began_ns_ = 0;
  std::int64_t next_reminder_ns_ = 0;
  std::int64_t phase_end_ns_ = 0;
  std::uint64_t cancels_standing_ = 0;
  std::size_t fewest_pending_replies_ = SIZE_MAX;
  std::optional<Frontend> frontend_;
  RuntimePtr runtime_;
  std::int32_t role_;
  std::optional<std::int32_t> next_role_;
  asio::posix::stream_descriptor runtime_fd_{io_};
  asio::thread_pool worker_{1};  // Last, so that it is joined while all that its tasks use stands.
};

}  // namespace

void serve(const ReadConfig& read_config, bool may_stand_by, const Announce& announce) {
  const GatewayConfig config = read_config();
  const LogWriter log_writer(config.settings.log_level);
  Gateway(config, read_config, may_stand_by, announce).run();
}

}  // namespace ackline::gateway
