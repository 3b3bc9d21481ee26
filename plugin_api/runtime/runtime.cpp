// The calls, and what they report.
#include "runtime.hpp"

#include <unistd.h>

#include <boost/json/serialize.hpp>

#include "control/status.hpp"
#include "journal/explain.hpp"
#include "journal/history.hpp"
#include "journal/replay.hpp"

namespace ackline::runtime {
namespace {

constexpr std::int64_t explain_patience_ns = 250 * millisecond_ns;
constexpr std::size_t max_waiting_reloads = 8;
constexpr std::string_view is_standby = "this side is a standby";

}  // namespace

Runtime::Gauges::Gauges(const sdk::Host& host, const Settings& settings) {
  const auto gauge = [&host](std::string_view name, std::string_view help) {
    return host.metric(ACKLINE_METRIC_GAUGE, name, help);
  };
  ready = gauge("ackline_ready", "1 while a feed delivers and orders are taken");
  active = gauge("ackline_active", "1 on the active side, and 0 on a standby");
  if (!settings.journal) return;
  journal_healthy = gauge("ackline_journal_healthy", "1 while the journal can write");
  journal_lag_bytes = gauge("ackline_journal_lag_bytes", "Of the log that SQLite has yet to take");
  standbys = gauge("ackline_standbys_warm", "Those that could take over; a standby counts itself");
  standby_expected =
      gauge("ackline_standby_expected", "1 with a replica, or once there has been a standby");
  standby_lag_seconds =
      gauge("ackline_standby_lag_seconds", "How far behind the best standby's chains are");
  takeovers = host.metric(ACKLINE_METRIC_COUNTER, "ackline_takeovers_total",
                          "Times this side has gone from standby to active");
  lease_lost = gauge("ackline_lease_lost", "1 while the active side cannot be sure of its lease");
  replica_lag_bytes =
      gauge("ackline_replica_lag_bytes", "Of the log that the replica has yet to take");
  replaced = host.metric(ACKLINE_METRIC_COUNTER, "ackline_replaced_total",
                         "Times this side has found that another had taken its lease");
}

Runtime::Runtime(const ackline_runtime_options& options, Settings settings)
    : settings_(std::move(settings)),
      journal_settings_(settings_.journal),
      services_(options, settings_.threaded),
      gauges_(services_.host(), settings_),
      outlets_(services_, settings_.control_socket, std::bind_front(&Runtime::request, this)),
      expects_standby_(!settings_.replica.plugin.empty()) {
  for (const std::string& name : settings_.disabled_metrics) enable_metric(name, false);
  if (!settings_.selection.chain.empty()) write_series_ = WriteSeries(services_.host());
  if (!settings_.selection.chain.empty() && settings_.journal)
    stopwatch_.emplace([this](std::string_view marks) { journal_->put_timing(marks); });
  follow_clock();
  start(options);
  services_.wake();
}

void Runtime::poll(std::uint32_t max_batches) {
  const Wakeup::Causes causes = services_.wakeup().clear();
  const std::int64_t now_ns = services_.now().monotonic_ns;
  // A tick's work waits for the timer's own poll, so that no ack waits for it. Half the period lets
  // a timer that is a little early count. With no threads, only the host's clock does.
  const bool is_timers = causes.timer || !services_.threaded();
  const bool ticked = now_ns - ticked_ns_ >= (is_timers ? tick_ns / 2 : 2 * tick_ns);
  if (ticked) ticked_ns_ = now_ns;
  const std::int32_t role = role_;
  if (!is_active()) {
    stand_by(ticked);
  } else {
    const auto is_replaced = [this] { return journal_ && journal_->is_replaced(); };
    if (!is_replaced()) trading_->poll(max_batches, ticked);
    handover_ = trading_->control().take_handover();
    if (handover_ || is_replaced()) step_down();
  }
  outlets_.poll(causes.watched);
  if (ticked || role != role_) tick();
  const ackline_runtime_options& host = services_.callbacks();
  if (role != role_ && host.on_role != nullptr) host.on_role(host.context, role_);
}

void Runtime::tick() {
  services_.recorder().advance(sdk::monotonic_ns());
  services_.reap_discarded();
  follow_clock();
  if (is_active()) outlets_.keep_open();
  const ackline_health now = health();
  gauges_.ready.record(now.ready);
  gauges_.active.record(is_active() ? 1 : 0);
  expects_standby_ = expects_standby_ || now.warm_standbys != 0;
  gauges_.standbys.record(now.warm_standbys);
  gauges_.standby_expected.record(expects_standby_ ? 1 : 0);
  gauges_.standby_lag_seconds.record(static_cast<double>(now.standby_lag_ms) / 1'000);
  const Journal* const journal = is_active() ? journal_.get() : nullptr;
  const ReplicaWriter* const replica = journal != nullptr ? journal->replica() : nullptr;
  gauges_.journal_healthy.record(journal == nullptr || journal->healthy() ? 1 : 0);
  gauges_.journal_lag_bytes.record(journal != nullptr ? static_cast<double>(journal->lag_bytes())
                                                      : 0);
  gauges_.lease_lost.record(replica != nullptr && !replica->is_leased() ? 1 : 0);
  gauges_.replica_lag_bytes.record(
      replica != nullptr ? static_cast<double>(journal->replica_lag_bytes()) : 0);
}

void Runtime::follow_clock() {
  if (!stopwatch_) return;
  const ackline_time first = services_.now();
  stopwatch_->follow_clock(first, services_.now());
}

Trading& Runtime::active() {
  if (!is_active()) sdk::fail(ACKLINE_UNAVAILABLE, is_standby);
  return *trading_;
}

void Runtime::visit_chains(const ackline_chain_query& query, ackline_record_visitor visit,
                           void* context) {
  if (trading_) trading_->need_orders().visit_chains(query, visit, context);
}

// The successor settles the calls of an active spell that has ended.
void Runtime::complete(const ackline_completion& completion) {
  if (completion.command_id == 0 || completion.command_id > last_former_command_id_)
    active().complete(completion);
}

void Runtime::end_call() {
  if (is_active()) trading_->end_call();
  calls_ended_.store(calls_ended_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

void Runtime::control(std::uint64_t control_id, std::string_view json) {
  request(json, getuid(),
          [&host = services_.callbacks(), control_id](std::string_view answer, bool done) {
            if (host.on_control != nullptr)
              host.on_control(host.context, control_id, sdk::str(answer), done);
          });
}

void Runtime::request(std::string_view json, std::uint32_t uid, Respond respond) {
  Operation operation = read_operation(json);
  if (operation.op == "status") {
    operation.conclude("status");
    operation.result["status"] = status();
    return respond(result_of(operation, ACKLINE_OK, {}), true);
  }
  if (is_active())
    return trading_->control().request(std::move(operation), json, uid, std::move(respond));
  if (operation.op == "reload" && standby_ && !handover_ && reloads_.size() < max_waiting_reloads) {
    reloads_.push_back({std::move(operation), std::string(json), uid, std::move(respond)});
    return standby_->want_whole();
  }
  operation.impact = "none; nothing has changed";
  operation.next = "ask the active side; a standby follows its halts and swaps";
  respond(result_of(operation, ACKLINE_FAILED_PRECONDITION, is_standby), true);
}

std::vector<StandbyReport> Runtime::standbys() const {
  if (standby_) return {standby_->report()};
  return is_active() && journal_ ? journal_->standbys() : std::vector<StandbyReport>();
}

ackline_health Runtime::health() {
  auto health = is_active() ? trading_->health() : sdk::sized<ackline_health>();
  health.role = role_;
  const ReplicaWriter* const replica = is_active() && journal_ ? journal_->replica() : nullptr;
  health.sole_active = is_active() && (replica == nullptr || replica->is_leased()) ? 1 : 0;
  const std::vector<StandbyReport> reports = standbys();
  for (const StandbyReport& report : reports) {
    health.warm_standbys += report.warm ? 1 : 0;
    if (&report == reports.data() || report.lag_ms < health.standby_lag_ms)
      health.standby_lag_ms = report.lag_ms;
  }
  if (is_active()) return health;
  const std::string_view trouble = reports.empty() ? std::string_view() : reports[0].detail;
  standby_detail_ = sdk::cat(is_standby, trouble.empty() ? "" : ", and ", trouble);
  health.summary = sdk::str(is_standby);
  health.detail = sdk::str(standby_detail_);
  return health;
}

boost::json::object Runtime::status() {
  boost::json::object status = blank_status(services_, outlets_.exporters(), health());
  if (trading_ && !handover_) trading_->describe(status);
  describe_role(status);
  return status;
}

void Runtime::describe_role(boost::json::object& status) const {
  status["role"] = is_active() ? "active" : "standby";
  status["standby_expected"] = expects_standby_;
  boost::json::array& reports = status["standbys"].emplace_array();
  for (const StandbyReport& report : standbys()) reports.push_back(report.describe());
  status["replica"] = nullptr;
  const ReplicaWriter* const replica = is_active() && journal_ ? journal_->replica() : nullptr;
  if (replica == nullptr) return;
  status["replica"] = boost::json::object{
      {"name", replica->module().name},     {"version", replica->module().plugin->version},
      {"deployment", replica->name()},      {"epoch", replica->epoch()},
      {"lease_held", replica->is_leased()}, {"lag_bytes", journal_->replica_lag_bytes()},
      {"detail", replica->view().failure}};
}

std::uint64_t Runtime::await_commit(std::string_view what) {
  if (!journal_settings_)
    sdk::fail(ACKLINE_FAILED_PRECONDITION, "there is no ", what, " without a journal");
  const std::shared_lock lock(journal_mutex_);
  if (!journal_) sdk::fail(ACKLINE_UNAVAILABLE, is_standby);
  journal_->await_commit();
  return journal_->last_sequence();
}

void Runtime::history(const ackline_history_query& query, ackline_event_visitor visit,
                      void* context, std::uint64_t* total) {
  await_commit("history");
  read_history(journal_settings_->path, query, visit, context, total);
}

void Runtime::replay(const ackline_replay_query& query, ackline_event_visitor visit,
                     void* context) {
  if (query.after_sequence > await_commit("replay")) {
    sdk::fail(ACKLINE_OUT_OF_RANGE, "the sequence ", query.after_sequence,
              " has not been given yet, so it is of another journal");
  }
  read_replay(journal_settings_->path, query, visit, context);
}

// Marks reach the log as a call of the owner's ends. One that is under way may be past that point.
void Runtime::explain(const ackline_explain_query& query, ackline_timing_visitor visit,
                      void* context) {
  const std::uint64_t wanted = calls_ended_ + 2;
  const std::int64_t until_ns = sdk::monotonic_ns() + explain_patience_ns;
  while (stopwatch_ && services_.threaded() && calls_ended_ < wanted &&
         sdk::monotonic_ns() < until_ns) {
    services_.wake();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  runtime::explain(journal_settings_, query, visit, context);
}

}  // namespace ackline::runtime
