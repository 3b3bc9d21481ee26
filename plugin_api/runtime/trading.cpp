#include "trading.hpp"

#include "control/status.hpp"
#include "journal/standby.hpp"
#include "metrics/write_series.hpp"

namespace ackline::runtime {
namespace {

using sdk::cat;

// Each is kept whole, in memory and in the journal.
constexpr std::size_t max_ended_ahead_of_feed = 1'000'000;
constexpr std::size_t max_note_bytes = 8'192;
constexpr std::uint32_t completions_per_turn = 128;

}  // namespace

Trading::Trading(const Shared& shared, const JournalContents& stored, bool stands_by)
    : services_(shared.services),
      settings_(shared.settings),
      exporters_(shared.exporters),
      counters_(shared.counters),
      stopwatch_(shared.stopwatch),
      feeds_(services_, settings_.feeds, *this) {
  const JournalSetup& setup = stored.point.setup;
  selection_.emplace(settings_, sdk::Host(), nullptr, setup.selection);
  settings_.orders.accounts.clear();
  // An account that only the active side lists may have an order open at any takeover.
  roster_.emplace(settings_.orders, setup.roster, stands_by || stored.recovery_state.lost_tail);
  if (!setup.roster.empty())
    other_accounts_ =
        accounts_difference(names_of(settings_.orders.listed), listed_accounts(setup.roster));
  loader_.emplace(plugin_settings(settings_, roster_->draining()), services_.for_plugins());
  loaded_feeds_ = load_feeds(feeds_, *loader_, selection());
  // Or their series would say that they are unhealthy.
  for (const auto& [name, feed] : loaded_feeds_) {
    if (stands_by) feed->record_retired();
  }
  if (!selection().chain.empty()) load_order_plugins();
}

void Trading::load_order_plugins() {
  const Selection& chosen = selection();
  entry_.emplace(services_, chosen.entry.empty()
                                ? nullptr
                                : std::make_unique<HostedEntry>(*loader_, chosen.entry));
  orders_.emplace(services_, *roster_, stopwatch_, counters_, feeds_, *entry_,
                  std::make_unique<HostedChain>(*loader_, chosen.chain));
  Policies policies;
  for (const std::string& name : chosen.policies)
    policies.push_back(std::make_shared<HostedPolicy>(*loader_, services_.host(), name));
  orders_->set_policies(std::move(policies));
}

Steps Trading::restore(const JournalContents& stored, bool is_last) {
  if (!is_last) followed_cursor_ = decode_cursor(stored.cursor);
  if (orders_) {
    co_await orders_->restore(stored, is_last, !settings_.replica.plugin.empty());
  } else if (stored.has_chains) {
    sdk::fail(ACKLINE_FAILED_PRECONDITION,
              "the journal holds orders, and with no \"chain\" its cursor would pass their fills");
  }
}

std::string Trading::stand_by() {
  if (const auto feed = loaded_feeds_.find(followed_cursor_.feed); feed != loaded_feeds_.end())
    feed->second->prepare(followed_cursor_.token);
  if (!entry_) return {};
  entry_->poll(1, [](const ackline_completion&) {});
  if (entry_->latch()) return "its order entry has failed: " + entry_->latch()->message;
  if (!entry_->connected()) return "it is not connected to the exchange's order entry";
  return other_accounts_;
}

void Trading::activate(Journal* journal, JournalContents stored) {
  journal_ = counters_.journal = journal;
  counters_.sequence = stored.last_sequence;
  counters_.event_sequence = 0;
  if (journal_ != nullptr) {
    unconfirmed_events_ = std::move(stored.unconfirmed_events);
    cursor_keeper_.emplace(*journal_, services_.callbacks().confirms != 0,
                           unconfirmed_events_.empty() ? stored.last_sequence : 0);
  }
  selection_.emplace(settings_, services_.host(), journal_, stored.point.setup.selection);
  const bool feeds_are_selected =
      start_feeds(feeds_, std::move(loaded_feeds_), *loader_, services_.host(), selection(),
                  decode_cursor(stored.cursor), stored.latches);
  // Left in the journal, one would stop its feed at a later start, long after its cause.
  for (const auto& [name, latch] : stored.latches) journal_->put_latch(name, std::nullopt);
  if (orders_) {
    orders_->activate(journal_);
    recovery_.emplace(services_, settings_.orders, *orders_, feeds_, journal_, stored);
    roster_keeper_.emplace(services_, *roster_, *orders_, *recovery_, *entry_, journal_,
                           stored.point.setup.roster);
  }
  start_control(feeds_are_selected, stored.last_control_id);
  if (journal_ == nullptr) return;
  // A standby that starts straight after this checks its accounts against these.
  if (orders_ && roster_->encode() != stored.point.setup.roster) journal_->sync_soon();
  journal_->flush();
}

void Trading::close() {
  control_.reset();  // It may be waiting for a worker that uses the other parts.
  for (const Slot slot : feeds_.slots()) feeds_[slot].feed->record_retired();
  if (stopwatch_ != nullptr && journal_ != nullptr)
    sdk::guard(nullptr, [this] { stopwatch_->flush(); });
  if (cursor_keeper_) sdk::guard(nullptr, [this] { save_cursor(); });
  counters_.journal = nullptr;
}

Parts Trading::parts() {
  const auto pointer_to = [](auto& part) { return part ? &*part : nullptr; };
  return {services_,
          settings_,
          *selection_,
          feeds_,
          exporters_,
          journal_,
          pointer_to(entry_),
          pointer_to(orders_),
          pointer_to(recovery_),
          pointer_to(roster_keeper_)};
}

void Trading::start_control(bool feeds_are_selected, std::uint64_t last_control_id) {
  control_.emplace(parts(), std::bind_front(&Trading::health, this), last_control_id);
  if (feeds_are_selected) return;
  const Selection& chosen = selection();
  control_->begin_at_start({"swap", "feed", chosen.feeds.front()}, [&](Operation& operation) {
    return reach_selection({services_, *loader_, settings_.feeds.swap_timeout_ns}, feeds_, chosen,
                           operation);
  });
}

void Trading::describe(boost::json::object& status) {
  describe_parts(parts(), status);
  if (control_) control_->describe(status);
}

// With orders live, a host that saw its poll fail could do no better than exit.
template <class Body>
void Trading::latch_on_fault(Body body) {
  sdk::ErrorSlot error;
  const ackline_status status = sdk::guard(&error, body);
  if (status == ACKLINE_INTERNAL && orders_) return orders_->latch(error.message);
  error.check(status);
}

void Trading::poll(std::uint32_t max_batches, bool ticked) {
  cursor_is_due_ = cursor_is_due_ || ticked;
  latch_on_fault([&] { take_turn(max_batches, ticked); });
  if (orders_) report_chain_latch();
  // A choice of feeds and the cursor go to the journal together, so that both name the same feed.
  cursor_is_due_ = control_->poll() || cursor_is_due_;
}

void Trading::take_turn(std::uint32_t max_batches, bool ticked) {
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
  feeds_.poll(journal_ && journal_->backed_up() ? 0 : max_batches, ticked);
  if (!orders_) return;
  recovery_->poll(ticked);
  count_silent_loss();
  if (ticked) {
    orders_->tick();
    roster_keeper_->tick();
  }
  orders_->advance();
}

// The chains have moved past these, so a replay of the feed would not give them again.
void Trading::repeat_unconfirmed() {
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

void Trading::end_call() {
  if (!journal_) return;
  cursor_keeper_->end_call(counters_.event_sequence);
  // A cursor that lags only makes a restart read a little again, so a batch does not pay for one.
  // But with none at all, a restart would go to the live edge.
  if (std::exchange(cursor_is_due_, false) || !cursor_keeper_->has_followed()) save_cursor();
  if (stopwatch_) stopwatch_->flush();
  journal_->flush();
}

void Trading::save_cursor() {
  if (!recovery_ || recovery_->held() == 0) cursor_keeper_->follow(feeds_, counters_.sequence);
}

void Trading::on_batch(const ackline_batch& batch, std::string_view feed,
                       std::int64_t arrival_monotonic_ns) {
  if (stopwatch_ && batch.execution_count + batch.cancel_reject_count != 0)
    stopwatch_->arriving(feed, arrival_monotonic_ns);
  const ackline_runtime_options& host = services_.callbacks();
  if (host.on_batch != nullptr) host.on_batch(host.context, &batch, counters_.next_sequence());
  if (recovery_) recovery_->offer(batch, arrival_monotonic_ns);
}

// A total is restated when fills were lost in silence and cannot be fetched, or after a bust.
void Trading::count_silent_loss() {
  if (orders_->take_restated() && !resyncing_gap_)
    feeds_.count_gap("an order has filled more or less than the feed delivered", Remedy::resync);
  resyncing_gap_ = resyncing_gap_ && !recovery_->why_not_ready().empty();
}

// As a gap too, since a host with no journal keeps the cursor itself.
void Trading::report_chain_latch() {
  if (orders_->latched().code == ACKLINE_OK || std::exchange(chain_latch_reported_, true)) return;
  feeds_.count_gap(
      cat("chain ", orders_->chain_module().name,
          " has latched, so new orders are refused until a restart: ", orders_->latched().message),
      Remedy::resync);
}

void Trading::on_gap(const std::string& cause, Remedy remedy,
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

void Trading::on_unverified_continuity(std::string_view cause) {
  resyncing_gap_ = false;  // What is found lost from now on may be a loss of its own.
  services_.host().log(ACKLINE_LOG_INFO, cause,
                       recovery_ ? "; checking open orders against a snapshot" : "");
  if (recovery_) recovery_->on_unverified_continuity();
}

void Trading::on_latch(const std::string& feed, const std::optional<Latch>& latch) {
  if (!journal_) return;
  cursor_is_due_ = true;
  journal_->put_latch(feed, latch);
  journal_->expedite();
}

OrderManager& Trading::need_orders() {
  if (!orders_) sdk::fail(ACKLINE_FAILED_PRECONDITION, "the config names no \"chain\"");
  return *orders_;
}

ackline_status Trading::submit(const ackline_request& request, ackline_error* error) {
  OrderManager& orders = need_orders();
  if (journal_ != nullptr && journal_->is_replaced())
    return sdk::report(error, ACKLINE_UNAVAILABLE, journal_->why_not_leased());
  repeat_unconfirmed();
  std::string_view not_ready = why_not_ready();
  if (not_ready.empty() && recovery_->needs_snapshot(sdk::view(request.account)))
    not_ready = "the account's open orders are being reconciled with the exchange";
  const ackline_status status = orders.submit(request, not_ready, error);
  latch_on_fault([&] { orders.advance(); });
  return status;
}

void Trading::complete(const ackline_completion& completion) {
  OrderManager& orders = need_orders();
  if (entry_->has_plugin())
    sdk::fail(ACKLINE_FAILED_PRECONDITION, "the entry plugin completes the commands, not the host");
  latch_on_fault([&] {
    take_completion(completion);
    orders.advance();
  });
}

void Trading::take_completion(const ackline_completion& completion) {
  if (!orders_->complete(completion)) recovery_->complete(completion);
}

ackline_status Trading::note(std::string_view account, std::string_view bytes,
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

void Trading::confirm(std::uint64_t sequence) {
  if (sequence > counters_.sequence)
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "sequence ", sequence, " has not been given yet");
  if (cursor_keeper_) cursor_keeper_->confirm(sequence);
}

const std::string& Trading::why_not_ready() {
  const SupervisedFeed* const leader = feeds_.leader();
  const auto because = [this](std::string summary, std::string_view cause) {
    not_ready_detail_ = cause.empty() ? summary : cat(summary, ": ", cause);
    not_ready_ = std::move(summary);
  };
  not_ready_.clear();
  not_ready_detail_.clear();
  const std::string_view unleased = journal_ != nullptr ? journal_->why_not_leased() : "";
  if (orders_ && orders_->leaving() != OrderManager::Leaving::no) {
    because("this side is handing over", {});
  } else if (!unleased.empty()) {
    because(std::string(unleased), journal_->replica()->view().failure);
  } else if (orders_ && orders_->latched().code != ACKLINE_OK) {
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

ackline_health Trading::health() {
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

std::string Trading::cursor() const {
  std::optional<Cursor> position = feeds_.cursor();
  if (!position) return {};
  const std::vector<std::string>& configured = settings_.selection.feeds;
  if (position->marks.empty() && !configured.empty() && position->feed == configured.front())
    position->feed.clear();
  return encode(*position);
}

}  // namespace ackline::runtime
