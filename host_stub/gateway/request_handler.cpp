// Turns clients' requests into the runtime's, and its replies into answers.
#include "request_handler.hpp"

#include "chains.hpp"
#include "protocol/terms.hpp"

#include <ackline/sdk/clock.hpp>

#include <limits>

namespace ackline::gateway {
namespace {

using sdk::Refusal;
using sdk::str;
using sdk::view;

constexpr Refusal is_stopping{ACKLINE_UNAVAILABLE, "the gateway is stopping"};

// Listing this many orders takes about as long as a request does.
constexpr std::size_t orders_per_request = 20;

Answer forwarded(std::string_view order_id) {
  return {200, sdk::cat(R"({"oid":")", order_id, R"("})")};
}

constexpr bool is_write(Action action) noexcept {
  return action == Action::place || action == Action::replace || is_cancel(action);
}

}  // namespace

RequestHandler::RequestHandler(const Settings& settings, ackline_runtime* runtime,
                               SessionRegistry& sessions, const Executors& executors)
    : settings_(settings),
      runtime_(runtime),
      sessions_(sessions),
      queries_(settings, runtime, aliases_, executors),
      // The journal holds the ids of earlier runs, and a reply to one must find nobody.
      last_request_id_(static_cast<std::uint64_t>(sdk::unix_ns())) {}

void RequestHandler::note_ids(const ackline_chain_record& record) {
  for (const ackline_version& version : sdk::versions(record)) {
    aliases_.note(view(version.order_id), version.status != ACKLINE_VERSION_LIVE &&
                                              version.status != ACKLINE_VERSION_IN_FLIGHT);
  }
}

void RequestHandler::deactivate() {
  is_active_ = false;
  aliases_ = {};
  for (const auto& [request_id, pending] : std::exchange(pending_, {}))
    pending.respond(unknown_outcome({}, "this gateway is no longer the active side"));
}

void RequestHandler::on_event(const ackline_event& event) {
  const ackline_order& order = *event.order;
  if (event.related != nullptr) aliases_.note(view(event.related->order_id), true);
  aliases_.note(view(order.order_id), sdk::has_ended(order.state));
  // The first version's id names the chain for as long as that is open.
  if (event.type != ACKLINE_EVENT_REJECTED)
    aliases_.note(view(order.chain_id), sdk::has_ended(order.state));
  sessions_.broadcast(event);
}

std::optional<Answer> RequestHandler::check_access(const Grant& grant, const Request& request) {
  if (!is_active_) return Answer{503, "this side is a standby"};
  if (!request.account_id.empty() && request.account_id != grant.account->id) {
    return Answer{403, "this key has no access to that account"};
  }
  if (grant.read_only && is_write(request.action)) return Answer{403, "this key is read-only"};
  Rates& rates = rates_[*grant.account];
  if (!(is_cancel(request.action) ? rates.cancels : rates.others)
           .admit(settings_.limits.requests_per_second, sdk::monotonic_ns())) {
    return Answer{429, sdk::cat("over the account's limit of ",
                                settings_.limits.requests_per_second, " requests a second")};
  }
  return std::nullopt;
}

void RequestHandler::handle(const Caller& caller, Request request, const Respond& respond) {
  if (const std::optional<Answer> refusal = check_access(caller.grant, request))
    return respond(*refusal);
  const Account& account = *caller.grant.account;
  aliases_.resolve(request.order_id);
  switch (request.action) {
    case Action::place: return place(caller, request, respond);
    case Action::replace: return replace(caller, request, respond);
    case Action::cancel:
      return submit(new_request(ACKLINE_REQUEST_CANCEL, caller, request), request.action, respond);
    case Action::cancel_all: return cancel_all(caller, request, respond);
    case Action::open_orders:
      return rates_[account].others.charge(
          settings_.limits.requests_per_second,
          queries_.open_orders(account, request, respond) / orders_per_request);
    case Action::status: return queries_.status(account, request, respond);
    case Action::fills: return queries_.fills(account, request, respond);
    case Action::funding: return respond({404, "there is no funding estimate for that symbol"});
    default: return respond({400, "not a request"});
  }
}

void RequestHandler::handle(const Caller& caller, HistoryRequest history, const Respond& respond) {
  if (const auto refusal = check_access(caller.grant, history.request)) return respond(*refusal);
  for (std::string& id : history.filter.order_ids) aliases_.resolve(id);
  queries_.history(*caller.grant.account, history, respond);
}

// The result points into the request.
ackline_request RequestHandler::new_request(std::int32_t kind, const Caller& caller,
                                            const Request& request) {
  auto order = sdk::sized<ackline_request>();
  order.kind = kind;
  order.request_id = ++last_request_id_;
  order.account = str(caller.grant.account->exchange_account);
  order.user = str(caller.grant.account->id);
  order.target_id = str(request.order_id);
  order.symbol = str(request.symbol);
  order.has_cid = request.cid.has_value();
  order.cid = request.cid.value_or(0);
  order.received_unix_ns = sdk::unix_ns();
  order.stamp = caller.stamp;
  return order;
}

// Returns the refusal, if any. Otherwise respond gets the reply.
std::optional<Answer> RequestHandler::try_submit(const ackline_request& order, Action action,
                                                 const Respond& respond) {
  pending_.emplace(order.request_id, Pending{action, respond, order.stamp.session != 0});
  sdk::ErrorSlot error;
  const ackline_status status = ackline_runtime_submit(runtime_, &order, &error);
  if (status == ACKLINE_OK) return std::nullopt;
  pending_.erase(order.request_id);
  return failure(status, error.message);
}

void RequestHandler::submit(const ackline_request& order, Action action, const Respond& respond) {
  if (const std::optional<Answer> refusal = try_submit(order, action, respond)) respond(*refusal);
}

void RequestHandler::place(const Caller& caller, const Request& request, const Respond& respond) {
  ackline_request order = new_request(ACKLINE_REQUEST_PLACE, caller, request);
  const std::string order_id = order_ids_.next(order.received_unix_ns);
  order.order_id = str(order_id);
  order.tag = str(request.tag);
  order.side = request.side;
  order.self_trade_prevention = request.self_trade_prevention;
  order.owner = caller.owner;
  const Refusal refusal =
      stopping_ ? is_stopping : scale_terms(request, settings_.find_symbol(request.symbol), order);
  const std::uint64_t events_before = sessions_.event_count();
  const std::optional<Answer> refused = refusal ? failure(refusal.status, refusal.message)
                                                : try_submit(order, request.action, respond);
  if (!refused) return;

  // Some clients only log an error reply, and learn of the refusal from the event.
  if (sessions_.event_count() == events_before) {
    std::string event;
    Renderer(settings_, *caller.grant.account)
        .refused_place(event, request, order_id, refusal.reject_reason, refused->body,
                       order.received_unix_ns);
    announce_refusal(caller, std::move(event));
  }
  const bool left_to_event = settings_.events_settle_places && caller.stamp.session != 0;
  respond(left_to_event ? forwarded(order_id) : *refused);
}

// If the journal cannot take it, it has no sequence, and only the sessions that are open get it.
void RequestHandler::announce_refusal(const Caller& caller, std::string event) {
  const Account& account = *caller.grant.account;
  Timing timing{{ACKLINE_EVENT_REJECTED, 0, caller.stamp, 0, 0}};
  if (ackline_runtime_note(runtime_, str(account.exchange_account), str(event), &timing.sequence,
                           nullptr) == ACKLINE_OK) {
    add_sequence(event, timing.sequence);
  }
  sessions_.broadcast(account, event, timing);
}

void RequestHandler::replace(const Caller& caller, const Request& request, const Respond& respond) {
  ackline_request order = new_request(ACKLINE_REQUEST_REPLACE, caller, request);
  const std::string order_id = order_ids_.next(order.received_unix_ns);
  order.order_id = str(order_id);
  Refusal refusal{ACKLINE_NOT_FOUND, "order not found"};
  visit_named_chain(
      runtime_, *caller.grant.account, request, [&](const ackline_chain_record& record) {
        if (sdk::has_ended(record.state)) return;
        refusal = scale_terms(request, settings_.find_symbol(view(record.symbol)), order);
      });
  if (stopping_) refusal = is_stopping;
  if (refusal) return respond(failure(refusal.status, refusal.message));
  submit(order, request.action, respond);
}

void RequestHandler::cancel_all(const Caller& caller, const Request& request,
                                const Respond& respond) {
  // A misspelt symbol would cancel nothing, and seem to have worked.
  if (!request.symbol.empty() && settings_.find_symbol(request.symbol) == nullptr &&
      !settings_.former_symbols.contains(request.symbol)) {
    return respond(failure(unknown_symbol.status, unknown_symbol.message));
  }
  submit(new_request(ACKLINE_REQUEST_CANCEL_ALL, caller, request), request.action, respond);
}

void RequestHandler::on_reply(const ackline_reply& reply) {
  const auto entry = pending_.extract(reply.request_id);
  if (!entry) return;
  const Pending& pending = entry.mapped();
  const std::string_view order_id = is_cancel(pending.action) ? "" : view(reply.order_id);
  const bool unknown = reply.status == ACKLINE_DEADLINE_EXCEEDED;
  // Some clients forget an order on any error, even one that says that it may be live.
  const bool left_to_event = settings_.events_settle_places && pending.action == Action::place &&
                             (unknown || pending.receives_events);
  if (reply.status != ACKLINE_OK && !left_to_event) {
    pending.respond(unknown ? unknown_outcome(order_id, view(reply.message))
                            : failure(reply.status, view(reply.message)));
  } else if (is_cancel(pending.action)) {
    pending.respond({200, pending.action == Action::cancel ? R"({"cxl_rx":true})" : "{}"});
  } else {
    pending.respond(forwarded(order_id));
  }
}

void RequestHandler::cancel_owned(const Account& account, std::uint64_t owner) {
  if (!is_active_) return;  // The side that has taken over cancels them.
  const Request everything;
  ackline_request order = new_request(ACKLINE_REQUEST_CANCEL_ALL, {{&account}}, everything);
  order.owner = owner;
  sdk::ErrorSlot error;
  const ackline_status status = ackline_runtime_submit(runtime_, &order, &error);
  if (status == ACKLINE_UNAVAILABLE) return;  // It has just learned that it was replaced.
  // The runtime forgets an account that has been removed, once it has no order open.
  if (status != ACKLINE_INVALID_ARGUMENT || account.state == Account::State::listed)
    error.check(status);
}

bool RequestHandler::settled() const {
  if (!pending_.empty()) return false;
  ackline_chain_query query = chain_query(ACKLINE_SELECT_OVERDUE, {});
  query.before_unix_ns = std::numeric_limits<std::int64_t>::max();
  bool found = false;
  visit_chains(runtime_, query, [&found](const ackline_chain_record&) {
    found = true;
    return false;
  });
  return !found;
}

}  // namespace ackline::gateway
