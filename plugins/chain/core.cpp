// The steps that requests and reports share: events, answers, exposure and the end of a transition.
#include "core.hpp"

#include <ackline/sdk/config.hpp>

namespace ackline::chain {

using sdk::str;
using sdk::view;

constexpr std::string_view orphan_text = "the original order ended before this replace took effect";

Policy read_policy(sdk::Config& config, Gates gates) {
  const auto count = [&config](std::string_view key, std::size_t fallback, std::int64_t most) {
    return config.count(key, static_cast<std::int64_t>(fallback), 1, most);
  };
  Policy policy;
  policy.gates = gates;
  if (config.choice("margin", {"head", "worst_case"}) != "head") policy.margin = Margin::worst_case;
  policy.max_depth = count("max_depth", policy.max_depth, 256);
  policy.max_open_orders = count("max_open_orders", policy.max_open_orders, 10'000'000);
  policy.kept_versions = count("kept_versions", policy.kept_versions, 256);
  policy.kept_closed = count("kept_closed", policy.kept_closed, 1'000'000);
  return policy;
}

Core::Core(const Policy& policy, const sdk::Host& host, const ackline_chain_sink& sink)
    : policy_(policy),
      host_(host),
      sink_(sink),
      store_(policy.kept_closed),
      open_chains_(host.metric(ACKLINE_METRIC_GAUGE, "ackline_open_chains",
                               "Orders that are open or awaiting their ack")),
      depth_(host.metric(ACKLINE_METRIC_GAUGE, "ackline_chain_depth",
                         "The most replaces stacked on one order in the current minute")),
      unanswered_stamps_(host.metric(ACKLINE_METRIC_COUNTER, "ackline_unanswered_stamps_total",
                                     "Timed requests that ended with no latency sample")),
      missed_fills_(
          host.metric(ACKLINE_METRIC_COUNTER, "ackline_missed_fills_total",
                      "Times an order was found filled further than the feed had delivered")),
      missing_orders_(host.metric(ACKLINE_METRIC_COUNTER, "ackline_missing_orders_total",
                                  "Accepted orders that no search could find")) {
  if (sink.event == nullptr || sink.command == nullptr || sink.reply == nullptr ||
      sink.exposure == nullptr || sink.changed == nullptr) {
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "ackline_chain_sink lacks a function");
  }
}

ackline_event Core::event_of(std::int32_t type, std::string_view id) const {
  auto event = sdk::sized<ackline_event>();
  event.type = type;
  event.id = str(id);
  event.event_unix_ns = now_unix_ns_;
  return event;
}

void Core::emit(ackline_event event, const Chain& chain, const Version& version,
                const Version* related) const {
  const ackline_order order = sdk::order_of(chain, version);
  ackline_order other;
  event.order = &order;
  if (related != nullptr) {
    other = sdk::order_of(chain, *related);
    event.related = &other;
  }
  sink_.event(sink_.context, &event);
}

// An event with no execution of its own still needs an id that a replay would give it again.
std::string_view Core::derived_id(std::string_view base, std::string_view suffix) {
  return derived_id_.assign(base).append(suffix);
}

std::string_view Core::cancel_clord_id(const Chain& chain) {
  return cancel_clord_id_.assign(chain.id())
      .append(sdk::cancel_infix)
      .append(std::to_string(chain.cancel_count));
}

void Core::reply(std::uint64_t request_id, ackline_status status, std::string_view order_id,
                 std::string_view message) const {
  if (request_id == 0) return;
  const ackline_reply reply{sizeof reply, status, request_id, str(order_id), str(message)};
  sink_.reply(sink_.context, &reply);
}

// The slowest requests are the ones most likely to give no sample, so they are counted.
void Core::drop_stamp(ackline_stamp& stamp) const noexcept {
  if (std::exchange(stamp, {}).session != 0) unanswered_stamps_.record(1);
}

void Core::reject_place(Chain& chain, std::string_view event_id, std::int32_t reason,
                        std::string_view text) {
  Version& version = chain.standing();
  version.advance(Trigger::order_rejected);
  version.reject_reason = reason;
  chain.state = ACKLINE_STATE_REJECTED;
  chain.text = hold(chain.reject_text, text);
  ackline_event event = event_of(
      ACKLINE_EVENT_REJECTED, event_id.empty() ? derived_id(version.id(), ":rejected") : event_id);
  event.reject_reason = reason;
  event.text = chain.text;
  event.stamp = std::exchange(version.stamp, {});
  emit(event, chain, version);
  close(chain);
}

void Core::refuse_replace(Chain& chain, Version& version, std::int32_t reason,
                          std::string_view text) {
  version.advance(Trigger::replace_refused);
  version.reject_reason = reason;
  drop_stamp(version.stamp);
  ackline_event event =
      event_of(ACKLINE_EVENT_REPLACE_REFUSED, derived_id(version.id(), ":refused"));
  event.reject_reason = reason;
  event.text = str(text);
  emit(event, chain, chain.standing(), &version);
}

// A replace whose order has ended, or is about to.
void Core::reject_orphan(Chain& chain, Version& version, Trigger trigger) {
  version.advance(trigger);
  version.reject_reason = ACKLINE_REJECT_ORIGINAL_TERMINATED;
  drop_stamp(version.stamp);
  ackline_event event = event_of(ACKLINE_EVENT_REJECTED, derived_id(version.id(), ":rejected"));
  event.reject_reason = version.reject_reason;
  event.text = str(orphan_text);
  emit(event, chain, version);
  drop_if_queued(version);
}

// Its RPC will never leave, so no return will reply to its request.
void Core::drop_if_queued(Version& version) const {
  if (version.send_state != ACKLINE_SEND_QUEUED) return;
  version.send_state = ACKLINE_SEND_DONE;
  reply(version.request_id, ACKLINE_FAILED_PRECONDITION, version.id(), orphan_text);
}

void Core::refuse_cancel(Chain& chain, std::int32_t reason, std::string_view text) {
  chain.cancel_sent_unix_ns = 0;
  drop_stamp(chain.cancel_stamp);  // If kept, it would inflate a later cancel's sample.
  ackline_event event =
      event_of(ACKLINE_EVENT_CANCEL_REFUSED, derived_id(cancel_clord_id(chain), ":refused"));
  event.reject_reason = reason;
  event.text = str(text);
  emit(event, chain, chain.standing());
}

// Answers whatever was still waiting on a chain that has just ended.
void Core::close(Chain& chain) {
  for (Version& version : chain.lineage) {
    if (version.is(Status::live)) version.advance(Trigger::order_ended);
    if (version.in_flight()) reject_orphan(chain, version, Trigger::order_ended);
  }
  chain.cancel_sent_unix_ns = 0;
  if (!sdk::is_presumed_rejected(chain)) chain.cancel_wanted = 0;
  drop_stamp(chain.cancel_stamp);
}

bool Core::Exposure::exceeds(const Exposure& other) const noexcept {
  const auto notional = [](const Exposure& exposure) {
    const __int128 value = static_cast<__int128>(exposure.price_scaled) * exposure.qty_scaled;
    return value < 0 ? -value : value;
  };
  return std::pair(notional(*this), qty_scaled) > std::pair(notional(other), other.qty_scaled);
}

Core::Exposure Core::exposure_of(const ackline_version& version,
                                 std::int64_t cum_qty_scaled) noexcept {
  if (version.qty_scaled <= cum_qty_scaled) return {};
  return {version.price_scaled, version.qty_scaled - cum_qty_scaled};
}

bool Core::report_exposure(ackline_chain_record& record, Exposure exposure, bool may_refuse) const {
  const ackline_exposure update{sizeof update,         record.side,        may_refuse,
                                record.chain_id,       record.account,     record.symbol,
                                exposure.price_scaled, exposure.qty_scaled};
  if (sink_.exposure(sink_.context, &update) != ACKLINE_OK && may_refuse) return false;
  record.exposure_price_scaled = exposure.price_scaled;
  record.exposure_qty_scaled = exposure.qty_scaled;
  return true;
}

// Worked out afresh each time, so that no order of answers can strand or double a reservation.
void Core::update_exposure(Chain& chain) const {
  Exposure exposure;
  if (!chain.ended()) {
    exposure = exposure_of(chain.head(), chain.cum_qty_scaled);
    if (policy_.margin == Margin::worst_case) {
      for (const Version& version : chain.lineage) {
        const Exposure own = exposure_of(version, chain.cum_qty_scaled);
        if (version.can_trade() && own.exceeds(exposure)) exposure = own;
      }
    }
  }
  if (exposure.price_scaled != chain.exposure_price_scaled ||
      exposure.qty_scaled != chain.exposure_qty_scaled) {
    report_exposure(chain, exposure, false);
  }
}

// Every change to a chain ends here. A broken chain keeps its margin and is not journaled.
void Core::finish(Chain& chain) {
  cancels_wanted_ = cancels_wanted_ || chain.cancel_wanted != 0;
  check_invariants(chain);
  update_exposure(chain);
  store_.prune(chain, policy_.kept_versions);
  store_.refile(chain);
  sink_.changed(sink_.context, &chain);
}

// The cancel has left, so its request has succeeded even if the chain is broken. And one broken
// chain must not keep a cancel-all from the rest.
void Core::finish_cancel(Chain& chain) {
  try {
    finish(chain);
  } catch (const sdk::Error& failure) {
    if (!deferred_failure_) deferred_failure_ = failure;
  }
}

}  // namespace ackline::chain
