// Owns a runtime's parts, wires them together, and gives each its turn. api.cpp is its only caller.
#pragma once

#include <ackline/runtime.h>

#include "control/control_socket.hpp"
#include "journal/cursor_keeper.hpp"
#include "metrics/write_series.hpp"

namespace ackline::runtime {

class Runtime final : FeedSet::Listener {
 public:
  Runtime(const ackline_runtime_options& options, Settings settings);
  ~Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  // As the C functions of these names. For the owner thread.
  void poll(std::uint32_t max_batches);
  ackline_status submit(const ackline_request& request, ackline_error* error);
  void complete(const ackline_completion& completion);
  void confirm(std::uint64_t sequence);
  void seed(const ackline_chain_record& record) { need_orders().seed(record); }
  void visit_chains(const ackline_chain_query& query, ackline_record_visitor visit, void* context) {
    need_orders().visit_chains(query, visit, context);
  }
  std::size_t open_orders(const ackline_open_orders_query& query, ackline_record_visitor visit,
                          void* context) {
    return need_orders().open_orders(query, visit, context);
  }
  ackline_status note(std::string_view account, std::string_view bytes, std::uint64_t& sequence,
                      ackline_error* error);
  void control(std::uint64_t control_id, std::string_view json);
  [[nodiscard]] boost::json::object status() { return control_->status(); }
  [[nodiscard]] ackline_health health();
  [[nodiscard]] std::string cursor() const;
  // Ends each of those calls: what it changed goes to the journal as one.
  void end_call();

  // For any thread.
  [[nodiscard]] int descriptor() const noexcept { return services_.descriptor(); }
  [[nodiscard]] const ackline_host& metrics() const noexcept { return services_.for_plugins(); }
  void enable_metric(std::string_view name, bool on) { services_.recorder().enable(name, on); }
  ackline_status render_metrics(ackline_writer text, ackline_error* error) const {
    return exporters_.render(text, error);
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
  // FeedSet::Listener
  void on_batch(const ackline_batch& batch, std::string_view feed,
                std::int64_t arrival_monotonic_ns) override;
  void on_gap(const std::string& cause, Remedy remedy,
              std::optional<std::int64_t> lost_unix_ns) override;
  void on_unverified_continuity(std::string_view cause) override;
  void on_latch(const std::string& feed, const std::optional<Latch>& latch) override;

  JournalContents open_journal(const ackline_runtime_options& options);
  void start_orders(const Selection& selection, const JournalContents& stored);
  void start_control(bool feeds_are_selected, std::uint64_t last_control_id);
  // Throws if the config names no chain.
  [[nodiscard]] OrderManager& need_orders();
  void take_turn(std::uint32_t max_batches);
  void take_completion(const ackline_completion& completion);
  // Runs body. If it finds an invariant broken, latches the chain and does not throw.
  template <class Body>
  void latch_on_fault(Body body);
  void follow_clock();
  void save_cursor();
  void repeat_unconfirmed();
  void count_silent_loss();
  void report_chain_latch();
  // Returns the summary, which is empty while places and replaces are admitted.
  const std::string& why_not_ready();

  Settings settings_;
  Services services_;
  std::optional<Roster> roster_;
  std::optional<Loader> loader_;  // Of the start.
  Exporters exporters_;
  Counters counters_;
  std::unique_ptr<Journal> journal_;
  std::optional<CursorKeeper> cursor_keeper_;
  std::optional<Stopwatch> stopwatch_;  // With a journal and a chain.
  std::optional<SelectionStore> selection_;
  FeedSet feeds_;
  // These four are set if the config names a chain.
  std::optional<OrderEntry> entry_;
  std::optional<OrderManager> orders_;
  std::optional<Recovery> recovery_;
  std::optional<RosterKeeper> roster_keeper_;
  std::optional<Control> control_;
  std::optional<ControlSocket> socket_;

  std::vector<std::string> unconfirmed_events_;
  std::string not_ready_;         // Fit for clients.
  std::string not_ready_detail_;  // It can name any firm's orders.
  bool chain_latch_reported_ = false;
  std::int64_t ticked_ns_ = INT64_MIN / 2;
  bool ticked_ = false;
  bool cursor_is_due_ = false;
  std::atomic<std::uint64_t> calls_ended_ = 0;
  bool resyncing_gap_ = false;
  WriteSeries write_series_;
  sdk::Metric ready_;
  sdk::Metric journal_healthy_;
  sdk::Metric journal_lag_bytes_;
};

}  // namespace ackline::runtime
