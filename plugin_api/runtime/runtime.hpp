// A runtime, and the changes of its role. api.cpp is its only caller.
//   runtime.cpp        the calls, and what they report
//   runtime_roles.cpp  standing by, taking over, handing over and being replaced
#pragma once

#include <ackline/runtime.h>

#include <shared_mutex>

#include "control/outlets.hpp"
#include "journal/standby.hpp"
#include "metrics/write_series.hpp"
#include "trading.hpp"

namespace ackline::runtime {

class Runtime {
 public:
  Runtime(const ackline_runtime_options& options, Settings settings);
  ~Runtime() { close(); }
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  // As the C functions of these names. For the owner thread.
  void poll(std::uint32_t max_batches);
  void complete(const ackline_completion& completion);
  void control(std::uint64_t control_id, std::string_view json);
  [[nodiscard]] boost::json::object status();
  [[nodiscard]] ackline_health health();
  void visit_chains(const ackline_chain_query& query, ackline_record_visitor visit, void* context);
  // For the other calls. Throws UNAVAILABLE unless this side is active.
  [[nodiscard]] Trading& active();
  // Ends each of those calls.
  void end_call();

  // For any thread.
  [[nodiscard]] int descriptor() const noexcept { return services_.descriptor(); }
  [[nodiscard]] const ackline_host& metrics() const noexcept { return services_.for_plugins(); }
  void enable_metric(std::string_view name, bool on) { services_.recorder().enable(name, on); }
  ackline_status render_metrics(ackline_writer text, ackline_error* error) const {
    return outlets_.exporters().render(text, error);
  }
  void written(const ackline_trace& trace, std::uint64_t session,
               std::int64_t written_monotonic_ns) noexcept {
    write_series_.record(trace, session, written_monotonic_ns);
    if (stopwatch_) stopwatch_->written(trace, session, written_monotonic_ns);
  }
  void explain(const ackline_explain_query& query, ackline_timing_visitor visit, void* context);
  void history(const ackline_history_query& query, ackline_event_visitor visit, void* context,
               std::uint64_t* total);
  void replay(const ackline_replay_query& query, ackline_event_visitor visit, void* context);

 private:
  struct Gauges {
    Gauges(const sdk::Host& host, const Settings& settings);
    sdk::Metric ready, active, journal_healthy, journal_lag_bytes, standbys, standby_expected,
        standby_lag_seconds, takeovers, lease_lost, replica_lag_bytes, replaced;
  };
  // A standby's reload waits until it can build itself again.
  struct WaitingReload {
    Operation operation;
    std::string json;
    std::uint32_t uid;
    Respond respond;
  };

  // runtime.cpp
  void request(std::string_view json, std::uint32_t uid, Respond respond);
  void follow_clock();
  void tick();
  [[nodiscard]] bool is_active() const noexcept { return role_ == ACKLINE_ROLE_ACTIVE; }
  [[nodiscard]] std::vector<StandbyReport> standbys() const;
  void describe_role(boost::json::object& status) const;
  // Waits until SQLite has all that the host was told. Returns the last sequence that was given.
  std::uint64_t await_commit(std::string_view what);

  // runtime_roles.cpp
  void start(const ackline_runtime_options& options);
  void drop_trading();
  void stand_by(bool ticked);
  Steps apply(Standby::Update update);
  Steps reload_standby();
  void build(const JournalContents& stored, bool stands_by);
  void take_over(Standby::Update update);
  void step_down();
  void become_standby();
  void follow_handover();
  void close() noexcept;

  Settings settings_;
  const std::optional<JournalSettings> journal_settings_;  // For any thread.
  Services services_;
  Gauges gauges_;
  WriteSeries write_series_;
  Counters counters_;
  std::optional<JournalLock> lock_;
  Outlets outlets_;
  std::optional<Stopwatch> stopwatch_;  // With a journal and a chain.
  std::shared_mutex journal_mutex_;     // Other threads hold it while they use journal_.
  std::unique_ptr<Journal> journal_;    // While it is active, and until the next poll after that.
  std::optional<Standby> standby_;
  std::unique_ptr<Trading> trading_;  // A standby may be without.
  Steps applying_;

  std::int32_t role_ = 0;  // 0 during the start.
  std::optional<Control::Handover> handover_;
  std::vector<WaitingReload> reloads_;
  std::optional<std::string> reloaded_;  // The journal's setting, as of the last config read.
  std::uint64_t last_former_command_id_ = 0;
  bool expects_standby_;
  std::string standby_detail_;
  std::int64_t ticked_ns_ = INT64_MIN / 2;
  std::atomic<std::uint64_t> calls_ended_ = 0;
};

}  // namespace ackline::runtime
