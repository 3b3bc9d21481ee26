#include "runtime.hpp"

#include <unistd.h>

#include "feeds/feed_start.hpp"
#include "journal/explain.hpp"
#include "journal/history.hpp"
#include "journal/replay.hpp"

namespace ackline::runtime {
namespace {

using sdk::cat;

// Each is kept whole, in memory and in the journal.
constexpr std::size_t max_ended_ahead_of_feed = 1'000'000;
constexpr std::size_t max_note_bytes = 8'192;
constexpr std::uint32_t completions_per_turn = 128;
constexpr std::int64_t explain_patience_ns = 250 * millisecond_ns;

}  // namespace

Runtime::Runtime(const ackline_runtime_options& options, Settings settings)
    : settings_(std::move(settings)),
      services_(options, settings_.threaded),
      feeds_(services_, settings_.feeds, *this) {
  for (const std::string& name : settings_.disabled_metrics) enable_metric(name, false);
  ready_ = services_.host().metric(ACKLINE_METRIC_GAUGE, "ackline_ready",
                                   "1 while a feed delivers and orders are taken");
  JournalContents stored = open_journal(options);
  const Selection& selection =
      selection_.emplace(settings_, services_.host(), journal_.get(), stored.selection).chosen();
  roster_.emplace(settings_.orders, stored.roster, stored.recovery_state.lost_tail);
  loader_.emplace(plugin_settings(settings_, roster_->draining()), services_.for_plugins());
  const bool feeds_are_selected = start_feeds(feeds_, *loader_, services_.host(), selection,
                                              decode_cursor(stored.cursor), stored.latches);
  // Left in the journal, one would stop its feed at a later start, long after its cause.
  for (const auto& [name, latch] : stored.latches) journal_->put_latch(name, std::nullopt);
  start_orders(selection, stored);
  Exporters::List started;
  for (const std::string& name : selection.telemetry)
    started.emplace_back(std::make_shared<Exporter>(loader_->exporter(name)))->start();
  exporters_.set(std::move(started));
  if (journal_) journal_->flush();
  start_control(feeds_are_selected, stored.last_control_id);
  services_.wake();
}

Runtime::~Runtime() {
  socket_.reset();
  control_.reset();  // It may be waiting for a worker that uses the other parts.
  if (stopwatch_) sdk::guard(nullptr, [this] { stopwatch_->flush(); });
  if (cursor_keeper_) sdk::guard(nullptr, [this] { save_cursor(); });
}

JournalContents Runtime::open_journal(const ackline_runtime_options& options) {
  JournalContents stored;
  if (!settings_.journal) {
    stored.cursor = sdk::view(options.cursor);
    return stored;
  }
  if (options.cursor.size != 0) {
    sdk::fail(ACKLINE_INVALID_ARGUMENT,
              "the journal keeps the cursor, so the host must not pass one");
  }
  journal_ = std::make_unique<Journal>(*settings_.journal, services_, stored);
  journal_healthy_ = services_.host().metric(ACKLINE_METRIC_GAUGE, "ackline_journal_healthy",
                                             "1 while the journal can write");
  journal_lag_bytes_ = services_.host().metric(ACKLINE_METRIC_GAUGE, "ackline_journal_lag_bytes",
                                               "Of the log that SQLite has yet to take");
  counters_.sequence = stored.last_sequence;
  counters_.journal = journal_.get();
  unconfirmed_events_ = std::move(stored.unconfirmed_events);
  cursor_keeper_.emplace(*journal_, options.confirms != 0,
                         unconfirmed_events_.empty() ? stored.last_sequence : 0);
  return stored;
}

void Runtime::start_orders(const Selection& selection, const JournalContents& stored) {
  if (selection.chain.empty()) {
    if (stored.chains.empty()) return;
    sdk::fail(ACKLINE_FAILED_PRECONDITION,
              "the journal holds orders, and with no \"chain\" its cursor would pass their fills");
  }
  write_series_ = WriteSeries(services_.host());
  if (journal_) stopwatch_.emplace([this](std::string_view marks) { journal_->put_timing(marks); });
  follow_clock();
  entry_.emplace(services_, selection.entry.empty()
                                ? nullptr
                                : std::make_unique<HostedEntry>(*loader_, selection.entry));
  orders_.emplace(services_, *roster_, journal_.get(), stopwatch_ ? &*stopwatch_ : nullptr,
                  counters_, feeds_, *entry_,
                  std::make_unique<HostedChain>(*loader_, selection.chain));
  orders_->restore(stored);
  recovery_.emplace(services_, settings_.orders, *orders_, feeds_, journal_.get(), stored);
  roster_keeper_.emplace(services_, *roster_, *orders_, *recovery_, *entry_, journal_.get(),
                         stored.roster);
  Policies policies;
  for (const std::string& name : selection.policies)
    policies.push_back(std::make_shared<HostedPolicy>(*loader_, services_.host(), name));
  orders_->set_policies(std::move(policies));
}

void Runtime::start_control(bool feeds_are_selected, std::uint64_t last_control_id) {
  const auto pointer_to = [](auto& part) { return part ? &*part : nullptr; };
  control_.emplace(Parts{services_, settings_, *selection_, feeds_, exporters_, journal_.get(),
                         pointer_to(entry_), pointer_to(orders_), pointer_to(recovery_),
                         pointer_to(roster_keeper_)},
                   std::bind_front(&Runtime::health, this), last_control_id);
  if (!feeds_are_selected) {
    const Selection& chosen = selection_->chosen();
    control_->begin_at_start({"swap", "feed", chosen.feeds.front()}, [&](Operation& operation) {
      return reach_selection({services_, *loader_, settings_.feeds.swap_timeout_ns}, feeds_, chosen,
                             operation);
    });
  }
  if (!settings_.control_socket.empty())
    socket_.emplace(settings_.control_socket, services_, *control_);
}

void Runtime::control(std::uint64_t control_id, std::string_view json) {
  control_->request(
      json, getuid(),
      [&host = services_.callbacks(), control_id](std::string_view answer, bool done) {
        if (host.on_control != nullptr)
          host.on_control(host.context, control_id, sdk::str(answer), done);
      });
}

// With orders live, a host that saw its poll fail could do no better than exit.
template <class Body>
void Runtime::latch_on_fault(Body body) {
  sdk::ErrorSlot error;
  const ackline_status status = sdk::guard(&error, body);
  if (status == ACKLINE_INTERNAL && orders_) return orders_->latch(error.message);
  error.check(status);
}

void Runtime::poll(std::uint32_t max_batches) {
  const Wakeup::Causes causes = services_.wakeup().clear();
  const std::int64_t now_ns = services_.now().monotonic_ns;
  // A tick's work waits for the timer's own poll, so that no ack waits for it. Half the period lets
  // a timer that is a little early count. With no threads, only the host's clock does.
  const bool is_timers = causes.timer || !services_.threaded();
  ticked_ = now_ns - ticked_ns_ >= (is_timers ? tick_ns / 2 : 2 * tick_ns);
  if (ticked_) ticked_ns_ = now_ns;
  cursor_is_due_ = cursor_is_due_ || ticked_;
  latch_on_fault([&] { take_turn(max_batches); });
  if (orders_) report_chain_latch();
  // A choice of feeds and the cursor go to the journal together, so that both name the same feed.
  cursor_is_due_ = control_->poll() || cursor_is_due_;
  if (socket_) socket_->poll(causes.watched);
  if (!ticked_) return;
  services_.recorder().advance(sdk::monotonic_ns());
  services_.reap_discarded();
  follow_clock();
  ready_.record(health().ready);
  if (!journal_) return;
  journal_healthy_.record(journal_->healthy() ? 1 : 0);
  journal_lag_bytes_.record(static_cast<double>(journal_->lag_bytes()));
}

void Runtime::take_turn(std::uint32_t max_batches) {
  repeat_unconfirmed();
  if (journal_) journal_->poll();
  if (orders_) {
    // Each completion lets another call leave, whose execution the feed must then read. While the
    // feed is behind, calls get half its pace, or an overload would pile up as late acks.
    const std::uint32_t most = feeds_.used_budget()
                                   ? std::clamp(max_batches / 2, 1U, completions_per_turn)
                                   : completions_per_turn;
    entry_->poll(most, [this](const ackline_completion& completion) {
      // Nothing repeats a completion, so any failure here loses it.
      sdk::ErrorSlot error;
      if (sdk::guard(&error, [&] { take_completion(completion); }) != ACKLINE_OK)
        orders_->latch(error.message);
    });
    orders_->advance();
  }
  feeds_.poll(journal_ && journal_->backed_up() ? 0 : max_batches, ticked_);
  if (!orders_) return;
  recovery_->poll(ticked_);
  count_silent_loss();
  if (ticked_) {
    orders_->tick();
    roster_keeper_->tick();
  }
  orders_->advance();
}

// The chains have moved past these, so a replay of the feed would not give them again.
void Runtime::repeat_unconfirmed() {
  const ackline_runtime_options& host = services_.callbacks();
  for (const std::string& bytes : std::exchange(unconfirmed_events_, {})) {
    DecodedEvent stored(bytes);
    stored.event.trace = trace_of(stored.event);
    counters_.event_sequence = stored.event.sequence;
    // The process may have died before it counted the gap.
    if (orders_ && stored.event.type == ACKLINE_EVENT_RESTATED) orders_->note_restated();
    if (host.on_event != nullptr) host.on_event(host.context, &stored.event);
  }
}

void Runtime::end_call() {
  if (!journal_) return;
  cursor_keeper_->end_call(counters_.event_sequence);
  // A cursor that lags only makes a restart read a little again, so a batch does not pay for one.
  // But with none at all, a restart would go to the live edge.
  if (std::exchange(cursor_is_due_, false) || !cursor_keeper_->has_followed()) save_cursor();
  if (stopwatch_) stopwatch_->flush();
  journal_->flush();
  calls_ended_.store(calls_ended_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

void Runtime::follow_clock() {
  if (!stopwatch_) return;
  const ackline_time first = services_.now();
  stopwatch_->follow_clock(first, services_.now());
}

void Runtime::save_cursor() {
  if (!recovery_ || recovery_->held() == 0) cursor_keeper_->follow(feeds_, counters_.sequence);
}

void Runtime::on_batch(const ackline_batch& batch, std::string_view feed,
                       std::int64_t arrival_monotonic_ns) {
  if (stopwatch_ && batch.execution_count + batch.cancel_reject_count != 0)
    stopwatch_->arriving(feed, arrival_monotonic_ns);
  const ackline_runtime_options& host = services_.callbacks();
  if (host.on_batch != nullptr) host.on_batch(host.context, &batch, counters_.next_sequence());
  if (recovery_) recovery_->offer(batch, arrival_monotonic_ns);
}

// A total is restated when fills were lost in silence and cannot be fetched, or after a bust.
void Runtime::count_silent_loss() {
  if (orders_->take_restated() && !resyncing_gap_)
    feeds_.count_gap("an order has filled more or less than the feed delivered", Remedy::resync);
  resyncing_gap_ = resyncing_gap_ && !recovery_->why_not_ready().empty();
}

// As a gap too, since a host with no journal keeps the cursor itself.
void Runtime::report_chain_latch() {
  if (orders_->latched().code == ACKLINE_OK || std::exchange(chain_latch_reported_, true)) return;
  feeds_.count_gap(
      cat("chain ", orders_->chain_module().name,
          " has latched, so new orders are refused until a restart: ", orders_->latched().message),
      Remedy::resync);
}

void Runtime::on_gap(const std::string& cause, Remedy remedy,
                     std::optional<std::int64_t> lost_unix_ns) {
  resyncing_gap_ = true;
  // The gap takes a number, so a host that confirms gets it again after a restart, unless it has
  // confirmed something later.
  counters_.next_sequence();
  const ackline_runtime_options& host = services_.callbacks();
  if (host.on_gap != nullptr) host.on_gap(host.context, sdk::str(cause));
  if (recovery_) return recovery_->on_gap(remedy, lost_unix_ns);
  feeds_.close_gaps(false);
}

void Runtime::on_unverified_continuity(std::string_view cause) {
  resyncing_gap_ = false;  // What is found lost from now on may be a loss of its own.
  services_.host().log(ACKLINE_LOG_INFO, cause,
                       recovery_ ? "; checking open orders against a snapshot" : "");
  if (recovery_) recovery_->on_unverified_continuity();
}

void Runtime::on_latch(const std::string& feed, const std::optional<Latch>& latch) {
  if (!journal_) return;
  cursor_is_due_ = true;
  journal_->put_latch(feed, latch);
  journal_->expedite();
}

OrderManager& Runtime::need_orders() {
  if (!orders_) sdk::fail(ACKLINE_FAILED_PRECONDITION, "the config names no \"chain\"");
  return *orders_;
}

ackline_status Runtime::submit(const ackline_request& request, ackline_error* error) {
  OrderManager& orders = need_orders();
  repeat_unconfirmed();
  std::string_view not_ready = why_not_ready();
  if (not_ready.empty() && recovery_->needs_snapshot(sdk::view(request.account)))
    not_ready = "the account's open orders are being reconciled with the exchange";
  const ackline_status status = orders.submit(request, not_ready, error);
  latch_on_fault([&] { orders.advance(); });
  return status;
}

void Runtime::complete(const ackline_completion& completion) {
  OrderManager& orders = need_orders();
  if (entry_->has_plugin())
    sdk::fail(ACKLINE_FAILED_PRECONDITION, "the entry plugin completes the commands, not the host");
  latch_on_fault([&] {
    take_completion(completion);
    orders.advance();
  });
}

void Runtime::take_completion(const ackline_completion& completion) {
  if (!orders_->complete(completion)) recovery_->complete(completion);
}

ackline_status Runtime::note(std::string_view account, std::string_view bytes,
                             std::uint64_t& sequence, ackline_error* error) {
  if (account.empty() || account.size() > ACKLINE_MAX_NAME_SIZE || bytes.size() > max_note_bytes) {
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "a note needs an account, and has at most ", max_note_bytes,
              " bytes");
  }
  if (journal_ && (!journal_->healthy() || journal_->has_backlog()))
    return sdk::report(error, ACKLINE_UNAVAILABLE, "the journal is behind");
  repeat_unconfirmed();
  sequence = counters_.next_sequence();
  if (journal_) journal_->put_note(sequence, account, bytes);
  return ACKLINE_OK;
}

void Runtime::confirm(std::uint64_t sequence) {
  if (sequence > counters_.sequence)
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "sequence ", sequence, " has not been given yet");
  if (cursor_keeper_) cursor_keeper_->confirm(sequence);
}

const std::string& Runtime::why_not_ready() {
  const SupervisedFeed* const leader = feeds_.leader();
  const auto because = [this](std::string summary, std::string_view cause) {
    not_ready_detail_ = cause.empty() ? summary : cat(summary, ": ", cause);
    not_ready_ = std::move(summary);
  };
  not_ready_.clear();
  not_ready_detail_.clear();
  if (orders_ && orders_->latched().code != ACKLINE_OK) {
    because("the order chain is latched until a restart", orders_->latched().message);
  } else if (entry_ && entry_->latch()) {
    because("order entry is latched", entry_->latch()->message);
  } else if (leader != nullptr && !(orders_ ? feeds_.serving() : feeds_.healthy())) {
    because(cat("feed ", leader->name(), leader->latch() ? " is latched" : " is not healthy"),
            leader->detail());
  } else if (journal_ && !journal_->healthy()) {
    because("the journal cannot write", journal_->failure());
  } else if (journal_ && journal_->backed_up()) {
    because("the journal is far behind", {});
  } else if (recovery_ && !recovery_->why_not_ready().empty()) {
    because(std::string(recovery_->why_not_ready()), recovery_->failure());
  } else if (orders_ && orders_->ended_ahead_of_feed() >= max_ended_ahead_of_feed) {
    because("the feed is far behind what searches have shown", {});
  }
  return not_ready_;
}

ackline_health Runtime::health() {
  why_not_ready();
  // Requests are still admitted then: the plugin knows best, at each call, whether it can send.
  if (entry_ && !entry_->latch() && !entry_->connected()) {
    not_ready_ = "not connected to the exchange's order entry";
    not_ready_detail_ = cat(not_ready_, not_ready_detail_.empty() ? "" : "; ", not_ready_detail_);
  }
  auto health = sdk::sized<ackline_health>();
  health.feed_healthy = feeds_.healthy();
  health.ready = not_ready_.empty();
  health.detail = sdk::str(not_ready_detail_);
  health.summary = sdk::str(not_ready_);
  health.sequence = counters_.sequence;
  if (orders_) {
    health.latch = entry_->latch() ? entry_->latch()->code : orders_->latched().code;
    health.cancels_standing = orders_->standing().count();
  }
  const SupervisedFeed* const leader = feeds_.leader();
  if (leader != nullptr && leader->latch()) health.latch = leader->latch()->code;
  return health;
}

std::string Runtime::cursor() const {
  std::optional<Cursor> position = feeds_.cursor();
  if (!position) return {};
  const std::vector<std::string>& configured = settings_.selection.feeds;
  if (position->marks.empty() && !configured.empty() && position->feed == configured.front())
    position->feed.clear();
  return encode(*position);
}

void Runtime::history(const ackline_history_query& query, ackline_event_visitor visit,
                      void* context, std::uint64_t* total) {
  if (!journal_) sdk::fail(ACKLINE_FAILED_PRECONDITION, "there is no history without a journal");
  journal_->await_commit();
  read_history(journal_->path(), query, visit, context, total);
}

void Runtime::replay(const ackline_replay_query& query, ackline_event_visitor visit,
                     void* context) {
  if (!journal_) sdk::fail(ACKLINE_FAILED_PRECONDITION, "there is no replay without a journal");
  if (query.after_sequence > journal_->last_sequence()) {
    sdk::fail(ACKLINE_OUT_OF_RANGE, "the sequence ", query.after_sequence,
              " has not been given yet, so it is of another journal");
  }
  journal_->await_commit();
  read_replay(journal_->path(), query, visit, context);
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
  runtime::explain(settings_.journal, query, visit, context);
}

}  // namespace ackline::runtime
