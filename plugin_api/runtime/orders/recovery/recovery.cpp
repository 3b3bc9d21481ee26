#include "orders/recovery/recovery.hpp"

namespace ackline::runtime {
namespace {

constexpr std::int64_t suspected_end_patience_ns = second_ns;

// An audit leaves half the searches, and most of a burst, to what cannot wait.
Pacer audit_pacer(std::size_t per_minute) {
  return {std::max<std::size_t>(per_minute / 2, 1), search_rate_period_ns,
          std::max<std::size_t>(per_minute / 4, 1)};
}

}  // namespace

Recovery::Recovery(Services& services, const OrderSettings& settings, RecoveryTarget& orders,
                   FeedSet& feeds, Journal* journal, const JournalContents& stored)
    : services_(services),
      settings_(settings),
      orders_(orders),
      feeds_(feeds),
      journal_(journal),
      repair_(services, settings, orders, orders, feeds),
      every_order_(services, settings, orders, orders, feeds, repair_, lookups_),
      overdue_(services, settings, orders, orders, feeds, repair_, lookups_),
      audit_pacer_(audit_pacer(settings.searches_per_minute)),
      resyncs_metric_(services.host().metric(
          ACKLINE_METRIC_COUNTER, "ackline_resyncs_total",
          "Checks of every open order against the exchange, the one at the start too")),
      state_(stored.recovery_state),
      restored_gap_(state_.repair),
      journal_is_new_(journal != nullptr && !stored.has_chains && !stored.has_events &&
                      state_.reconciled_accounts.empty()) {
  find_unreconciled();
  if (state_.complete_unix_ns == 0) state_.complete_unix_ns = orders.restored_unix_ns();
  if (state_.complete_unix_ns == 0) state_.complete_unix_ns = services.now().unix_ns;
  if (state_.repair) repair_.after_gap(earliest_loss_unix_ns());
  save();
}

// The feed goes on without an account that is dropped, so it needs a snapshot if it comes back.
void Recovery::find_unreconciled() {
  std::erase_if(state_.reconciled_accounts,
                [&](const std::string& account) { return !settings_.accounts.contains(account); });
  unreconciled_.clear();
  std::ranges::set_difference(settings_.accounts, state_.reconciled_accounts,
                              std::inserter(unreconciled_, unreconciled_.end()));
}

void Recovery::configure() { audit_pacer_.retune(audit_pacer(settings_.searches_per_minute)); }

// A search that is under way may have passed over a new account, so its check starts again.
void Recovery::follow_accounts() {
  audit_wanted_ = audit_wanted_ || task_ == Task::audit;
  task_ = Task::none;
  every_order_.abandon();
  find_unreconciled();
  save();
  reported_.second = SIZE_MAX;
  report_recovering();
  services_.wake();
}

void Recovery::save() {
  saved_complete_unix_ns_ = state_.complete_unix_ns;
  if (journal_ != nullptr) journal_->put_recovery_state(encode(state_));
}

void Recovery::offer(const ackline_batch& batch, std::int64_t arrival_monotonic_ns) {
  if (unverified_ && unverified_->span.until_unix_ns == TimeSpan::open_end &&
      batch.execution_count != 0) {
    // A feed that resumes may repeat a little, which says nothing of what it skips after that.
    const std::int64_t unix_ns = sdk::executions(batch)[0].transact_unix_ns;
    if (unix_ns > state_.complete_unix_ns) unverified_->span.until_unix_ns = unix_ns;
  }
  repair_.offer(batch, arrival_monotonic_ns, resumed_unix_ns_);
}

void Recovery::on_gap(Remedy remedy, std::optional<std::int64_t> lost_unix_ns) {
  if (remedy == Remedy::done || remedy == Remedy::none) return;
  if (remedy == Remedy::resync) return want_resync();
  if (!repair_.is_possible()) {
    feeds_.close_gaps(false);
    return want_resync();
  }
  state_.complete_unix_ns = std::min(state_.complete_unix_ns, lost_unix_ns.value_or(INT64_MAX));
  state_.repair = true;
  save();
  repair_.after_gap(earliest_loss_unix_ns());
}

void Recovery::on_unverified_continuity() {
  // A snapshot has no trace of an order that the journal forgot and that has ended since.
  if (std::exchange(state_.lost_tail, false)) {
    return feeds_.count_gap(
        "the end of the journal's log may be lost, and the feed may not repeat it", Remedy::repair);
  }
  audit_wanted_ = true;
  if (!repair_.is_possible()) return;
  unverified_ = {{earliest_loss_unix_ns()}, feeds_.request_barrier()};
  resumed_unix_ns_ = services_.now().unix_ns;
}

void Recovery::want_resync() {
  every_order_.abandon();
  overdue_.abandon();
  task_ = Task::none;
  unreconciled_ = settings_.accounts;
  state_.reconciled_accounts.clear();
  state_.repair = repair_.in_gap();
  save();
}

void Recovery::complete(const ackline_completion& completion) {
  repair_.complete(completion);
  every_order_.complete(completion);
  overdue_.complete(completion);
}

void Recovery::poll(bool tick) {
  for (SuspectedEnd& suspect : orders_.take_suspected_ends()) {
    if (suspect.refused_on_feed) lookups_.refused_on_feed.insert(suspect.chain_id);
    lookups_.due_ns.emplace(std::move(suspect.chain_id),
                            services_.now().monotonic_ns + suspected_end_patience_ns);
  }
  follow_start();
  follow_repair();
  sdk::ErrorSlot error;
  const ackline_status status = sdk::guard(&error, [this] {
    if (!repair_.is_busy()) check_overdue();
    if (!repair_.is_busy()) check_every_order();
  });
  if (status != ACKLINE_OK) {
    services_.host().log(
        ACKLINE_LOG_ERROR,
        "cannot reconcile the orders with the exchange, so new ones are refused: ", error.message);
    want_resync();
  }
  if (tick) follow_feed();
  report_recovering();
}

// The journal and a feed that resumes exactly prove the chains current, once it has caught up.
void Recovery::follow_start() {
  if (std::exchange(restored_gap_, false))
    feeds_.count_gap("a gap from before the restart has yet to be repaired", Remedy::repair);
  if (!catching_up_ || !feeds_.serving()) return;
  if (start_barrier_ == 0) {
    const SupervisedFeed& feed = *feeds_.leader();
    if (must_resync() || !feed.resumed() || !feeds_.resumes_exactly() ||
        !feed.has_flag(ACKLINE_FEED_HAS_BARRIER)) {
      catching_up_ = false;
      return want_resync();
    }
    start_barrier_ = feeds_.request_barrier();
    services_.wake();
  }
  if (!feeds_.passed(start_barrier_)) return;
  catching_up_ = false;
  audit_wanted_ = true;
  services_.host().log(ACKLINE_LOG_INFO, "the feed has caught up with the exchange");
}

void Recovery::follow_repair() {
  if (unverified_) {
    const bool events_wait = held() != 0 && !repair_.in_gap();
    if (events_wait || (!repair_.is_busy() && feeds_.passed(unverified_->barrier)))
      repair_.fetch(std::exchange(unverified_, std::nullopt)->span, {});
  }
  const Repair::Outcome outcome = repair_.poll();
  if (!unverified_ && !repair_.is_busy()) resumed_unix_ns_.reset();
  if (outcome == Repair::Outcome::none) return;
  feeds_.close_gaps(outcome == Repair::Outcome::repaired);
  if (outcome == Repair::Outcome::failed) {
    repair_.suspend(true);
    return want_resync();
  }
  services_.host().log(ACKLINE_LOG_INFO, "the gap is repaired");
  state_.repair = false;
  save();
  audit_wanted_ = true;  // Where the gap began is only an estimate.
}

void Recovery::check_overdue() {
  const std::int64_t now_ns = services_.now().monotonic_ns;
  if (!overdue_.under_way()) {
    if (now_ns < overdue_check_ns_ || catching_up_ || must_resync() || !feeds_.healthy()) return;
    overdue_.begin_overdue();
  }
  if (overdue_.advance()) return;
  overdue_check_ns_ =
      now_ns + (overdue_.has_searched() ? settings_.answer_timeout_ns
                                        : std::min(second_ns, settings_.answer_timeout_ns));
}

void Recovery::check_every_order() {
  // Subscribed first, or an execution could fall between the snapshot and the feed.
  if (task_ == Task::none && !catching_up_ && feeds_.healthy()) begin_task();
  if (task_ != Task::none && !every_order_.advance()) end_task();
}

void Recovery::begin_task() {
  if (!unreconciled_.empty()) {
    task_ = must_resync() ? Task::resync : Task::reconcile_account;
    task_account_ = task_ == Task::resync ? "" : *unreconciled_.begin();
    audit_wanted_ = audit_wanted_ && task_ != Task::resync;
    every_order_.begin_resync(task_account_);
  } else if (std::exchange(audit_wanted_, false)) {
    task_ = Task::audit;
    every_order_.begin_audit([this] { return take_audit_turn(); });
  }
}

bool Recovery::take_audit_turn() {
  const std::int64_t now_ns = services_.now().monotonic_ns;
  if (overdue_.searches().awaits_page() || !audit_pacer_.allows(now_ns)) return false;
  audit_pacer_.count(now_ns);
  return true;
}

void Recovery::end_task() {
  services_.wake();
  if (std::exchange(task_, Task::none) == Task::reconcile_account) {
    state_.reconciled_accounts.insert(unreconciled_.extract(task_account_));
    services_.host().log(ACKLINE_LOG_INFO, "the open orders of ", task_account_, " are adopted");
    return save();
  }
  if (std::exchange(journal_is_new_, false) && every_order_.adopted() != 0) {
    feeds_.count_gap(sdk::cat("the journal is new, yet the exchange has ", every_order_.adopted(),
                              " open orders of these accounts; their cids and earlier fills are "
                              "not known here"),
                     Remedy::none);
  }
  state_.reconciled_accounts.merge(unreconciled_);
  state_.lost_tail = false;
  save();
  repair_.suspend(false);
  ++resyncs_;
  resyncs_metric_.record(1);
  services_.host().log(ACKLINE_LOG_INFO, "open orders are reconciled with the exchange");
}

// One partition can trail the others, so only a feed with nothing left to read moves this on.
void Recovery::follow_feed() {
  const std::int64_t latest_unix_ns = feeds_.progress().latest_unix_ns();
  if (latest_unix_ns == 0 || state_.repair || unverified_ || repair_.is_busy() ||
      !feeds_.has_no_lag())
    return;
  state_.complete_unix_ns = latest_unix_ns;
  if (std::abs(latest_unix_ns - saved_complete_unix_ns_) >= second_ns) save();
}

void Recovery::report_recovering() {
  const std::pair state(!why_not_ready().empty(), unreconciled_.size());
  if (std::exchange(reported_, state) == state) return;
  for (const std::string& account : settings_.accounts)
    orders_.set_recovering(account, state.first || needs_snapshot(account));
}

std::string_view Recovery::why_not_ready() const noexcept {
  if (state_.repair) return "executions that the feed lost are being fetched";
  if (must_resync()) return "open orders are being reconciled with the exchange";
  return catching_up_ ? "the feed is catching up" : "";
}

const std::string& Recovery::failure() const noexcept {
  return state_.repair ? repair_.failure() : every_order_.searches().failure();
}

}  // namespace ackline::runtime
