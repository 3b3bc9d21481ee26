// Requests, and the events and replies that the host gets.
#include "orders/order_manager.hpp"

#include "metrics/write_series.hpp"

namespace ackline::runtime {
namespace {

using sdk::Refusal;
using sdk::str;
using sdk::view;

constexpr std::int64_t commit_patience_ns = 250 * millisecond_ns;
constexpr Refusal overloaded{ACKLINE_RESOURCE_EXHAUSTED,
                             "too many calls to the exchange are outstanding"};

constexpr bool makes_version(std::int32_t request_kind) noexcept {
  return request_kind == ACKLINE_REQUEST_PLACE || request_kind == ACKLINE_REQUEST_REPLACE;
}

}  // namespace

OrderManager::OrderManager(Services& services, const Roster& roster, Stopwatch* stopwatch,
                           Counters& counters, const FeedSet& feeds, OrderEntry& entry,
                           std::unique_ptr<HostedChain> chain)
    : services_(services),
      roster_(roster),
      stopwatch_(stopwatch),
      counters_(counters),
      feeds_(feeds),
      entry_(entry),
      chain_(std::move(chain)) {
  const sdk::Host& host = services.host();
  std::size_t kind = ACKLINE_REQUEST_PLACE;
  for (const std::string_view request : {"place", "replace", "cancel", "cancel_all"}) {
    to_exchange_ms_[kind++] =
        host.metric(ACKLINE_METRIC_LATENCY, "og_ws_order_to_ep3_ms",
                    "From reading a request to calling the exchange", {{"request", request}});
  }
  const auto ack = [&host](std::string_view request, std::string_view result) {
    return host.metric(ACKLINE_METRIC_LATENCY, "og_ws_order_to_ep3_ack_ms",
                       "From reading a request to applying the execution that answers it",
                       {{"request", request}, {"result", result}});
  };
  place_accepted_ms_ = ack("place", "accepted");
  place_rejected_ms_ = ack("place", "rejected");
  replace_accepted_ms_ = ack("replace", "accepted");
  waiting_metric_ = host.metric(ACKLINE_METRIC_GAUGE, "ackline_commands_waiting",
                                "Places, replaces and cancels that have yet to leave");
  const auto unsent = [&host](std::string_view cause) {
    return host.metric(ACKLINE_METRIC_COUNTER, "ackline_orders_shed_total",
                       "Places and replaces refused because they could not leave in time",
                       {{"cause", cause}});
  };
  late_metric_ = unsent("deadline");
  overloaded_metric_ = unsent("overload");
  standing_metric_ = host.metric(ACKLINE_METRIC_GAUGE, "ackline_cancels_standing",
                                 "Open orders that a cancel-all or a disconnect is canceling");
  standing_refused_metric_ = host.metric(ACKLINE_METRIC_GAUGE, "ackline_cancels_refused",
                                         "Those of them whose cancel has failed, and is retried");
  latched_metric_ = host.metric(ACKLINE_METRIC_GAUGE, "ackline_chain_latched",
                                "1 once the chain cannot be trusted, until a restart");
  halted_metric_ = host.metric(ACKLINE_METRIC_COUNTER, "ackline_halted_requests_total",
                               "Places and replaces refused or withdrawn because of a halt");
  stale_metric_ = host.metric(ACKLINE_METRIC_COUNTER, "ackline_stale_replaces_total",
                              "Orders canceled because a replaced side's replace landed late");
  // An earlier active spell has left its own values in these.
  for (const sdk::Metric* gauge :
       {&waiting_metric_, &standing_metric_, &standing_refused_metric_, &latched_metric_}) {
    gauge->record(0);
  }
  chain_->serve(this);
}

std::int64_t OrderManager::chain_time() {
  now_ = services_.now();
  return services_.steady_unix_ns(now_);
}

ackline_status OrderManager::submit(const ackline_request& request, std::string_view not_ready,
                                    ackline_error* error) {
  if (makes_version(request.kind) && !not_ready.empty())
    return sdk::report(error, ACKLINE_UNAVAILABLE, not_ready);
  // A cancel-all is journaled, so the successor finishes it.
  if (leaving_ == Leaving::closed && request.kind == ACKLINE_REQUEST_CANCEL)
    return sdk::report(error, ACKLINE_UNAVAILABLE, not_ready);
  sdk::ErrorSlot failure;
  Refusal refusal = check_request(request);
  if (!refusal) {
    switch (request.kind) {
      case ACKLINE_REQUEST_CANCEL_ALL: cancel_all(request); break;
      case ACKLINE_REQUEST_CANCEL: refusal = cancel(request, failure); break;
      case ACKLINE_REQUEST_PLACE:
      case ACKLINE_REQUEST_REPLACE: refusal = admit(request, failure); break;
      default: refusal = submit_to_chain(request, failure);
    }
  }
  if (!refusal) return ACKLINE_OK;
  if (request.kind == ACKLINE_REQUEST_PLACE && refusal.reject_reason != 0 &&
      request.order_id.size != 0) {
    announce_refusal(request, refusal.reject_reason, refusal.message);
  }
  return sdk::report(error, refusal.status, refusal.message);
}

// The refusal borrows from failure.
Refusal OrderManager::submit_to_chain(const ackline_request& request, sdk::ErrorSlot& failure) {
  return chain_->submit(request, chain_time(), failure);
}

Refusal OrderManager::admit(const ackline_request& request, sdk::ErrorSlot& failure) {
  const std::int64_t now_ns = services_.now().monotonic_ns;
  if (dispatch_.is_full(view(request.account), request.kind, now_ns)) {
    overloaded_metric_.record(1);
    return overloaded;
  }
  if (const Refusal refusal = check_policies(request, now_ns, failure)) return refusal;
  admissions_[request.request_id] = {journal_ != nullptr ? journal_->expedite() : 0, now_ns};
  const Refusal refusal = submit_to_chain(request, failure);
  if (refusal) admissions_.erase(request.request_id);
  return refusal;
}

Refusal OrderManager::cancel(const ackline_request& request, sdk::ErrorSlot& failure) {
  const std::string_view account = view(request.account);
  if (dispatch_.is_full(account, request.kind, 0)) return overloaded;
  std::string chain_id;
  chain_->with_target(
      request, [&](const ackline_chain_record& record) { chain_id = view(record.chain_id); });
  // The chain goes first, to reject the replaces that it still holds: withdrawing one from
  // dispatch would only make it send the next.
  Refusal refusal = submit_to_chain(request, failure);
  if (!chain_id.empty() && withdraw(account, chain_id) && refusal) {
    if (open_.find(chain_id) != nullptr) {
      refusal = submit_to_chain(request, failure);
    } else {
      reply_ok(request.request_id);  // It was the place.
      return {};
    }
  }
  if (!refusal) standing_.asked_by_client(chain_id);
  return refusal;
}

// Only flags the orders. advance cancels them, as fast as the exchange takes it.
void OrderManager::cancel_every(std::string_view account, std::string_view symbol,
                                std::uint64_t owner, const ackline_stamp& stamp) {
  const bool flagged_late_finds = standing_.flags_late_finds(account, symbol);
  const bool flags_any = standing_.flag(account, symbol, owner) != 0;
  const bool flags_late_finds = standing_.flags_late_finds(account, symbol);
  if (!flags_any && flags_late_finds == flagged_late_finds) return;
  // A disconnect's needs no record, since a restart cancels every order that has an owner.
  if (journal_ != nullptr && owner == 0) {
    journal_->put_cancel_all(
        account, symbol,
        flags_late_finds ? StandingCancels::and_late_finds : standing_.last_serial());
    cancel_all_ticket_ = journal_->expedite();
  }
  entry_of(cancel_all_stamps_, account) = stamp;
  const auto is_flagged = [this](const ackline_command& unsent) {
    return standing_.is_flagged(view(unsent.chain_id));
  };
  withdraw_later(account, is_flagged, canceled_first);
}

// No place is taken during a recovery, so the log has this before any order that it must spare.
void OrderManager::set_recovering(std::string_view account, bool recovering) {
  for (const std::string_view symbol : standing_.set_recovering(account, recovering)) {
    if (journal_ != nullptr) journal_->put_cancel_all(account, symbol, standing_.last_serial());
  }
}

void OrderManager::cancel_all(const ackline_request& request) {
  cancel_every(view(request.account), view(request.symbol), request.owner, request.stamp);
  const bool recorded = journal_ != nullptr && request.owner == 0;
  if (!recorded || journal_->committed(cancel_all_ticket_)) return reply_ok(request.request_id);
  held_replies_.push_back(
      {request.request_id, cancel_all_ticket_, services_.now().monotonic_ns + commit_patience_ns});
}

void OrderManager::release_replies() {
  for (; !held_replies_.empty(); held_replies_.pop_front()) {
    const HeldReply& held = held_replies_.front();
    if (!journal_->committed(held.ticket) && journal_->healthy() &&
        services_.now().monotonic_ns < held.until_ns) {
      return;
    }
    reply_ok(held.request_id);
  }
}

void OrderManager::reply_ok(std::uint64_t request_id) {
  on_reply({sizeof(ackline_reply), ACKLINE_OK, request_id, {}, {}});
}

void OrderManager::announce_refusal(const ackline_request& place, std::int32_t reject_reason,
                                    std::string_view text) {
  auto order = sdk::sized<ackline_order>();
  order.state = ACKLINE_STATE_REJECTED;
  order.order_id = order.chain_id = place.order_id;
  order.account = place.account;
  order.user = place.user;
  order.symbol = place.symbol;
  order.tag = place.tag;
  order.text = str(text);
  order.cid = place.cid;
  order.has_cid = place.has_cid;
  order.price_scaled = place.price_scaled;
  order.qty_scaled = place.qty_scaled;
  order.received_unix_ns = place.received_unix_ns;
  order.side = place.side;
  order.time_in_force = place.time_in_force;
  order.reprice = place.reprice;
  order.post_only = place.post_only;
  order.reject_reason = reject_reason;

  const std::string id = sdk::cat(place.order_id, ":rejected");
  auto event = sdk::sized<ackline_event>();
  event.type = ACKLINE_EVENT_REJECTED;
  event.id = str(id);
  event.order = &order;
  event.text = order.text;
  event.reject_reason = reject_reason;
  event.event_unix_ns = chain_time();
  event.stamp = place.stamp;
  on_event(event);
}

void OrderManager::on_event(const ackline_event& given) {
  const std::string_view chain_id = view(sdk::whole(given.order, "an event's order").chain_id);
  if (given.type == ACKLINE_EVENT_CANCEL_REFUSED || given.type == ACKLINE_EVENT_REPLACE_REFUSED) {
    const bool of_cancel = given.type == ACKLINE_EVENT_CANCEL_REFUSED;
    const bool is_new = !of_cancel || standing_.is_first_refusal(chain_id);
    // EP3's names for these reasons are not published, so a schema may leave them unnamed.
    const bool as_if_ended = given.reject_reason == ACKLINE_REJECT_TOO_LATE ||
                             given.reject_reason == ACKLINE_REJECT_UNKNOWN_ORDER ||
                             (given.reject_reason == 0 && of_cancel && is_new);
    if (as_if_ended && arrival_monotonic_ns_ != 0)
      suspected_ends_.push_back({std::string(chain_id), true});
    if (!is_new) return;
  }
  ackline_event event = sdk::widened(given);
  // The chain dates its own events by its clock, which does not follow steps in the time of day.
  if (event.type != ACKLINE_EVENT_FILL && event.event_unix_ns == services_.steady_unix_ns(now_))
    event.event_unix_ns = now_.unix_ns;
  event.arrival_monotonic_ns = arrival_monotonic_ns_;
  event.sequence = counters_.event_sequence = counters_.next_sequence();
  event.trace = trace_of(event);
  const bool rejects_replace =
      event.type == ACKLINE_EVENT_REJECTED && view(event.order->order_id) != chain_id;
  event.follows_end = rejects_replace && chain_id == last_ended_chain_;
  if (!rejects_replace && sdk::has_ended(event.order->state)) last_ended_chain_ = chain_id;
  restated_ = restated_ || event.type == ACKLINE_EVENT_RESTATED;
  if (event.stamp.session != 0 && arrival_monotonic_ns_ != 0) record_ack(event);
  if (journal_ != nullptr) journal_->put_event(event);
  if (inherited_.shows_stale_replace(event)) cancel_stale(*event.order);
  if (stopwatch_ != nullptr) stopwatch_->answered(event, report_, now_.monotonic_ns);
  outputs_.hold(event);
  if (!chain_->is_in_call()) on_call_end();
}

// The chain's change follows, and so journals the flag.
void OrderManager::cancel_stale(const ackline_order& order) {
  const std::string_view chain_id = view(order.chain_id);
  services_.host().log(ACKLINE_LOG_ERROR, "canceling order ", chain_id, ": the replace ",
                       order.order_id, ", from before a takeover, has changed it too late");
  stale_metric_.record(1);
  standing_.flag_one(chain_id);
  withdraw_later(
      view(order.account),
      [chain_id](const ackline_command& unsent) { return view(unsent.chain_id) == chain_id; },
      canceled_first);
}

// The host learns of a change only once the log has the whole of it.
void OrderManager::on_call_end() {
  sdk::ErrorSlot error;
  const ackline_status status = sdk::guard(&error, [this] {
    if (journal_ != nullptr) journal_->seal();
    outputs_.release();
  });
  if (status != ACKLINE_OK) latch(error.message);
}

void OrderManager::record_ack(const ackline_event& event) const {
  const double elapsed_ms = to_ms(services_.now().monotonic_ns - event.stamp.read_monotonic_ns);
  if (event.type == ACKLINE_EVENT_ACCEPTED) place_accepted_ms_.record(elapsed_ms);
  if (event.type == ACKLINE_EVENT_REJECTED) place_rejected_ms_.record(elapsed_ms);
  if (event.type == ACKLINE_EVENT_REPLACED) replace_accepted_ms_.record(elapsed_ms);
}

void OrderManager::on_reply(const ackline_reply& reply) {
  if (!standing_account_.empty() && reply.request_id == standing_request_id) return;
  admissions_.erase(reply.request_id);
  outputs_.pass(reply);
}

ackline_status OrderManager::on_exposure(const ackline_exposure& exposure) {
  return outputs_.pass(exposure);
}

// The chain may have moved on where the host or the journal has not. If the journal followed it,
// the loss would be for good. Frozen, the journal lets a restart replay the feed and deliver all of
// it.
void OrderManager::latch(std::string_view cause) noexcept {
  if (latch_.code != ACKLINE_OK) return;
  sdk::report(&latch_, ACKLINE_INTERNAL, cause);
  if (journal_ != nullptr) journal_->freeze();
  latched_metric_.record(1);
  services_.wake();
}

}  // namespace ackline::runtime
