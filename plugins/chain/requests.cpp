// Clients' requests, and what the return of each RPC means.
#include <ackline/sdk/clock.hpp>

#include "core.hpp"

namespace ackline::chain {
namespace {

using sdk::Refusal;
using sdk::str;
using sdk::view;

constexpr std::int64_t cancel_retry_ns = sdk::second_ns;
constexpr std::int64_t depth_window_ns = 60 * sdk::second_ns;
constexpr std::uint32_t every_term = ACKLINE_SET_PRICE | ACKLINE_SET_QTY |
                                     ACKLINE_SET_TIME_IN_FORCE | ACKLINE_SET_POST_ONLY |
                                     ACKLINE_SET_REPRICE;

constexpr Refusal not_found{ACKLINE_NOT_FOUND, "order not found"};
constexpr Refusal too_early{ACKLINE_ABORTED,
                            "the exchange has not yet given this order an id; try again"};
constexpr Refusal behind_replace{ACKLINE_ABORTED,
                                 "a replace of this order is in flight; try again"};
constexpr Refusal id_taken{ACKLINE_ALREADY_EXISTS, "the order id has been used before"};
constexpr Refusal no_margin{ACKLINE_FAILED_PRECONDITION, "insufficient margin",
                            ACKLINE_REJECT_INSUFFICIENT_MARGIN};

Refusal check_shape(const ackline_request& request) {
  const bool makes_version =
      request.kind == ACKLINE_REQUEST_PLACE || request.kind == ACKLINE_REQUEST_REPLACE;
  for (const ackline_str& name :
       {request.account, request.user, request.order_id, request.symbol, request.tag}) {
    if (name.size > ACKLINE_MAX_NAME_SIZE)
      return {ACKLINE_INVALID_ARGUMENT, "an id, name or tag is longer than 128 bytes"};
  }
  if (request.request_id == 0) return {ACKLINE_INVALID_ARGUMENT, "request_id is 0"};
  if (request.account.size == 0) return {ACKLINE_INVALID_ARGUMENT, "the account is empty"};
  if (makes_version && request.order_id.size == 0)
    return {ACKLINE_INVALID_ARGUMENT, "the new order id is empty"};
  if ((request.set & ~every_term) != 0)
    return {ACKLINE_UNIMPLEMENTED, "the request sets a term that this chain does not know"};
  return {};
}

// A version for the request. It takes the given terms from the request, and the rest from base.
ackline_version version_from(const ackline_request& request, std::uint32_t terms,
                             const ackline_version& base) {
  const auto pick = [&]<class Term>(std::uint32_t term, Term given, Term inherited) {
    return (terms & term) != 0 ? given : inherited;
  };
  auto version = new_version();
  version.send_state = ACKLINE_SEND_QUEUED;
  version.order_id = request.order_id;
  version.request_id = request.request_id;
  version.received_unix_ns = request.received_unix_ns;
  version.stamp = request.stamp;
  version.price_scaled = pick(ACKLINE_SET_PRICE, request.price_scaled, base.price_scaled);
  version.qty_scaled = pick(ACKLINE_SET_QTY, request.qty_scaled, base.qty_scaled);
  version.time_in_force =
      pick(ACKLINE_SET_TIME_IN_FORCE, request.time_in_force, base.time_in_force);
  version.post_only = pick(ACKLINE_SET_POST_ONLY, request.post_only, base.post_only);
  version.reprice = pick(ACKLINE_SET_REPRICE, request.reprice, base.reprice);
  return version;
}

ackline_command command_for(const Chain& chain, std::int32_t kind) {
  auto command = sdk::sized<ackline_command>();
  command.kind = kind;
  command.chain_id = chain.chain_id;
  command.exchange_order_id = chain.exchange_order_id;
  command.account = chain.account;
  command.user = chain.user;
  command.symbol = chain.symbol;
  command.side = chain.side;
  command.self_trade_prevention = chain.self_trade_prevention;
  return command;
}

}  // namespace

Refusal Core::submit(const ackline_request& request, std::int64_t now_unix_ns) {
  now_unix_ns_ = now_unix_ns;
  if (const Refusal refusal = check_shape(request)) return refusal;
  switch (request.kind) {
    case ACKLINE_REQUEST_PLACE: return place(request);
    case ACKLINE_REQUEST_REPLACE: return replace(request);
    case ACKLINE_REQUEST_CANCEL:
    case ACKLINE_REQUEST_STANDING_CANCEL: return cancel(request);
    case ACKLINE_REQUEST_CANCEL_ALL: cancel_all(request); return {};
    default: return {ACKLINE_UNIMPLEMENTED, "unknown kind of request"};
  }
}

Refusal Core::place(const ackline_request& request) {
  const std::string_view account = view(request.account);
  if (request.side != ACKLINE_SIDE_BUY && request.side != ACKLINE_SIDE_SELL) {
    return {ACKLINE_INVALID_ARGUMENT, "the side is neither buy nor sell"};
  }
  if (store_.by_order_id(view(request.order_id)) != nullptr) return id_taken;
  if (request.qty_scaled <= 0) {
    return {ACKLINE_INVALID_ARGUMENT, "the quantity must be above zero",
            ACKLINE_REJECT_INCORRECT_QUANTITY};
  }
  if (request.has_cid != 0 && store_.by_cid(account, request.cid) != nullptr) {
    return {ACKLINE_ALREADY_EXISTS, "an open order has this client order id",
            ACKLINE_REJECT_DUPLICATE_CID};
  }
  if (store_.open_of(account).size() >= policy_.max_open_orders) {
    return {ACKLINE_FAILED_PRECONDITION, "the account is at its limit of open orders",
            ACKLINE_REJECT_MAX_OPEN_ORDERS};
  }

  const ackline_version version = version_from(request, every_term, {});
  auto record = sdk::sized<ackline_chain_record>();
  record.state = ACKLINE_STATE_PENDING;
  record.chain_id = request.order_id;
  record.account = request.account;
  record.user = request.user;
  record.symbol = request.symbol;
  record.tag = request.tag;
  record.versions = &version;
  record.version_count = 1;
  record.version_stride = sizeof version;
  record.has_cid = request.has_cid;
  record.cid = request.has_cid != 0 ? request.cid : 0;
  record.owner = request.owner;
  record.side = request.side;
  record.self_trade_prevention = request.self_trade_prevention;
  if (!report_exposure(record, exposure_of(version, 0), true)) return no_margin;

  Chain& chain = store_.add(record);
  send_next(chain);
  finish(chain);
  return {};
}

// Another account's order is treated as not found.
Chain* Core::target_of(const ackline_request& request) const {
  Chain* chain = nullptr;
  if (request.target_id.size != 0) {
    chain = store_.by_order_id(view(request.target_id));
  } else if (request.has_cid != 0) {
    chain = store_.by_cid(view(request.account), request.cid);
  }
  const bool reachable =
      chain != nullptr && !chain->ended() && view(chain->account) == view(request.account);
  return reachable ? chain : nullptr;
}

Refusal Core::replace_gate(const Chain& chain) const {
  const std::size_t depth = chain.replaces_in_flight();
  if (chain.being_canceled()) return {ACKLINE_FAILED_PRECONDITION, "the order is being canceled"};
  if (policy_.gates == Gates::depth1) {
    if (chain.awaits_ack())
      return {ACKLINE_FAILED_PRECONDITION, "the order is pending and cannot be replaced yet"};
    if (depth != 0) return behind_replace;
  }
  if (!chain.has_exchange_id()) return too_early;
  if (depth >= policy_.max_depth)
    return {ACKLINE_RESOURCE_EXHAUSTED, "too many replaces of this order await an answer"};
  return {};
}

Refusal Core::replace(const ackline_request& request) {
  Chain* const chain = target_of(request);
  if (chain == nullptr) return not_found;
  check_invariants(*chain);  // Before anything is reserved or sent.
  if (const Refusal refusal = replace_gate(*chain)) return refusal;
  if (store_.by_order_id(view(request.order_id)) != nullptr) return id_taken;
  const ackline_version version = version_from(request, request.set, chain->head());
  if (version.qty_scaled <= chain->cum_qty_scaled) {
    return {ACKLINE_INVALID_ARGUMENT, "the quantity must be above what has filled",
            ACKLINE_REJECT_INCORRECT_QUANTITY};
  }
  // The host may refuse only a rise: an account short of margin must be able to reduce. The host's
  // margin need not be notional, so a rise in either term counts, whatever the other does.
  const Exposure wanted = exposure_of(version, chain->cum_qty_scaled);
  const bool raises = version.price_scaled > chain->head().price_scaled ||
                      version.qty_scaled > chain->head().qty_scaled ||
                      wanted.exceeds({chain->exposure_price_scaled, chain->exposure_qty_scaled});
  if (raises && !report_exposure(*chain, wanted, true)) return no_margin;
  store_.append(*chain, version);
  deepest_ = std::max(deepest_, chain->replaces_in_flight());
  send_next(*chain);
  finish(*chain);
  return {};
}

Refusal Core::cancel(const ackline_request& request) {
  Chain* const chain = target_of(request);
  if (chain == nullptr) return not_found;
  if (!chain->has_exchange_id()) return too_early;
  if (policy_.gates == Gates::depth1 && chain->replaces_in_flight() != 0 &&
      request.kind != ACKLINE_REQUEST_STANDING_CANCEL) {
    return behind_replace;
  }
  if (chain->cancel_stamp.session == 0) chain->cancel_stamp = request.stamp;
  send_cancel(*chain, request.kind, request.request_id, request.stamp);
  finish_cancel(*chain);
  return {};
}

// For a host that drives a chain itself. The runtime sends standing cancels instead, in slices.
void Core::cancel_all(const ackline_request& request) {
  ackline_stamp stamp = request.stamp;
  const auto want = [&](Chain& chain) {
    if (request.symbol.size != 0 && view(request.symbol) != view(chain.symbol)) return;
    if (request.owner != 0 && request.owner != chain.owner) return;
    if (chain.cancel_wanted != 0) return;
    chain.cancel_wanted = 1;
    if (chain.has_exchange_id() && !chain.ended())
      send_cancel(chain, request.kind, 0, std::exchange(stamp, {}));
    finish_cancel(chain);
  };
  // No chain ends here, so the lists do not change. Only a broken one is ended yet listed open.
  for (Chain* const chain : store_.open_of(view(request.account))) {
    if (!chain->ended()) want(*chain);
  }
  for (Chain* const chain : store_.closed()) {
    if (sdk::is_presumed_rejected(*chain) && !chain->forgotten &&
        view(chain->account) == view(request.account)) {
      want(*chain);
    }
  }
  reply(request.request_id, ACKLINE_OK, {}, {});
}

// Unary RPCs can overtake each other, which would leave an old price live. So a chain has one
// place or replace outstanding, and the next leaves when that returns.
void Core::send_next(Chain& chain) {
  if (chain.rpcs_outstanding() != 0) return;
  for (Version& version : chain.lineage) {
    if (version.send_state != ACKLINE_SEND_QUEUED) continue;
    const bool is_place = version.id() == chain.id();
    version.send_state = ACKLINE_SEND_OUTSTANDING;
    version.sent_unix_ns = now_unix_ns_;
    ackline_command command =
        command_for(chain, is_place ? ACKLINE_COMMAND_INSERT : ACKLINE_COMMAND_REPLACE);
    command.request_kind = is_place ? ACKLINE_REQUEST_PLACE : ACKLINE_REQUEST_REPLACE;
    command.request_id = version.request_id;
    command.clord_id = version.order_id;
    command.price_scaled = version.price_scaled;
    command.qty_scaled = version.qty_scaled;
    command.time_in_force = version.time_in_force;
    command.post_only = version.post_only;
    command.reprice = version.reprice;
    command.stamp = version.stamp;
    sink_.command(sink_.context, &command);
    return;
  }
}

// A cancel does not queue, and the replaces that it overtakes never leave.
void Core::send_cancel(Chain& chain, std::int32_t request_kind, std::uint64_t request_id,
                       ackline_stamp stamp) {
  ++chain.cancel_count;
  chain.cancel_sent_unix_ns = std::max<std::int64_t>(now_unix_ns_, 1);
  ackline_command command = command_for(chain, ACKLINE_COMMAND_CANCEL);
  command.request_kind = request_kind;
  command.request_id = request_id;
  command.clord_id = str(cancel_clord_id(chain));
  command.stamp = stamp;
  sink_.command(sink_.context, &command);
  for (Version& version : chain.lineage) {
    if (version.send_state != ACKLINE_SEND_QUEUED) continue;
    if (version.in_flight() && &version != &chain.standing()) {
      reject_orphan(chain, version, Trigger::overtaken_by_cancel);
    } else {
      drop_if_queued(version);  // A report has named it though it never left, and that stands.
    }
  }
}

ackline_status Core::complete(const ackline_command& command, const ackline_completion& completion,
                              std::int64_t now_unix_ns) {
  now_unix_ns_ = now_unix_ns;
  Chain* const chain = store_.by_order_id(view(command.chain_id));
  if (chain == nullptr) return sdk::reply_status(completion);
  ackline_status status = sdk::reply_status(completion);
  if (command.kind == ACKLINE_COMMAND_CANCEL) {
    if (status == ACKLINE_OK) return status;
    status = cancel_returned(*chain, view(command.clord_id), completion);
  } else if (Version* const version = chain->find(view(command.clord_id))) {
    status = version_returned(*chain, *version, completion);
  }
  finish(*chain);
  return status;
}

ackline_status Core::version_returned(Chain& chain, Version& version,
                                      const ackline_completion& completion) {
  version.send_state = ACKLINE_SEND_DONE;
  version.sent_unix_ns = now_unix_ns_;
  ackline_status status = sdk::reply_status(completion);
  const bool refused = status != ACKLINE_OK && !sdk::effect_unknown(completion);
  if (!version.in_flight()) {
    // The feed has already answered it, and a late error does not undo that.
    if (!refused || !version.is(Status::rejected)) status = ACKLINE_OK;
  } else if (refused) {
    version.presumed = completion.not_sent == 0;
    if (version.id() == chain.id()) {
      reject_place(chain, {}, 0, view(completion.message));
    } else {
      refuse_replace(chain, version, 0, view(completion.message));
    }
  } else if (status != ACKLINE_OK) {
    version.presumed = 1;
  }
  const std::string_view exchange_order_id = view(completion.exchange_order_id);
  if (completion.status == ACKLINE_OK && !chain.has_exchange_id() &&
      store_.by_exchange_id(exchange_order_id) == nullptr) {
    store_.set_exchange_id(chain, exchange_order_id);
  }
  send_wanted_cancel(chain);
  send_next(chain);
  return status;
}

ackline_status Core::cancel_returned(Chain& chain, std::string_view clord_id,
                                     const ackline_completion& completion) {
  const ackline_status status = sdk::reply_status(completion);
  const bool unknown = sdk::effect_unknown(completion);
  if (unknown && chain.state == ACKLINE_STATE_CANCELED) return ACKLINE_OK;
  if (chain.cancel_sent_unix_ns == 0 || clord_id != cancel_clord_id(chain)) return status;
  const bool final = status == ACKLINE_INVALID_ARGUMENT || status == ACKLINE_NOT_FOUND ||
                     status == ACKLINE_FAILED_PRECONDITION;
  if (chain.missing != 0 && status == ACKLINE_NOT_FOUND && completion.not_sent == 0) {
    end_missing(chain);
  } else if (chain.cancel_wanted != 0 && final) {
    refuse_cancel(chain, 0, view(completion.message));  // A cancel-all has no reply to carry it.
  } else if (chain.cancel_wanted != 0 || !unknown) {
    chain.cancel_sent_unix_ns = 0;  // A wanted cancel is safe to send twice, so tick will.
    drop_stamp(chain.cancel_stamp);
  }
  return status;
}

bool Core::send_wanted_cancel(Chain& chain) {
  if (chain.cancel_wanted == 0 || chain.cancel_sent_unix_ns != 0 || !chain.has_exchange_id() ||
      chain.ended()) {
    return false;
  }
  send_cancel(chain, ACKLINE_REQUEST_CANCEL_ALL, 0, {});
  return true;
}

void Core::tick(std::int64_t now_unix_ns) {
  now_unix_ns_ = now_unix_ns;
  // The wall clock can step back, so the distance counts, not the order.
  const auto due = [now_unix_ns](std::int64_t& last_unix_ns, std::int64_t period_ns) {
    if (now_unix_ns >= last_unix_ns && now_unix_ns - last_unix_ns < period_ns) return false;
    last_unix_ns = now_unix_ns;
    return true;
  };
  open_chains_.record(static_cast<double>(store_.open_count()));
  depth_.record(static_cast<double>(deepest_));
  if (due(depth_reset_unix_ns_, depth_window_ns)) deepest_ = 0;
  if (due(retried_unix_ns_, cancel_retry_ns) && std::exchange(cancels_wanted_, false)) {
    // A chain whose cancel has just left is still unsettled, so the list does not change.
    for (Chain* const chain : store_.unsettled()) {
      cancels_wanted_ = cancels_wanted_ || chain->cancel_wanted != 0;
      if (send_wanted_cancel(*chain)) finish_cancel(*chain);
    }
  }
  if (deferred_failure_) throw sdk::Error(*std::exchange(deferred_failure_, std::nullopt));
}

}  // namespace ackline::chain
