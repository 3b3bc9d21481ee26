// Fans events out to sessions.
#include "session_registry.hpp"

#include <ackline/sdk/clock.hpp>
#include <ackline/sdk/records.hpp>

namespace ackline::gateway {

std::uint64_t SessionRegistry::add(const Account& account, Peer& peer) {
  // The journal holds the ids of earlier runs, as the owners of orders.
  last_session_ = std::max(last_session_ + 1, static_cast<std::uint64_t>(sdk::unix_ns()));
  by_account_[account.index].push_back({last_session_, &peer});
  return last_session_;
}

void SessionRegistry::remove(const Account& account, std::uint64_t session) {
  std::erase_if(by_account_[account.index],
                [session](const Entry& entry) { return entry.session == session; });
}

void SessionRegistry::reply(const Account& account, std::uint64_t session,
                            std::string_view text) const {
  for (const Entry& entry : by_account_[account.index]) {
    if (entry.session == session) entry.peer->send(text, {});
  }
}

void SessionRegistry::broadcast(ackline_event event) {
  ++event_count_;
  const Account* account = settings_.find_account(sdk::view(event.order->account));
  if (account == nullptr) return;
  // Clients find an order by its cid, and would take a replace's rejection for the order's own. So
  // it has the cid only if it follows the order's end.
  ackline_order order = *event.order;
  const std::string_view chain_id = sdk::view(order.chain_id);
  if (event.type == ACKLINE_EVENT_REJECTED && sdk::view(order.order_id) != chain_id) {
    if (chain_id != last_ended_chain_) order.has_cid = 0;
    event.order = &order;
  } else if (sdk::has_ended(order.state)) {
    last_ended_chain_ = chain_id;
  }
  const EventKind kind = kind_of(event);
  text_.clear();
  if (!by_account_[account->index].empty()) Renderer(settings_, *account).event(text_, kind, event);
  broadcast(*account, text_, event.trace);
}

void SessionRegistry::broadcast(const Account& account, std::string_view text,
                                const ackline_trace& trace) const {
  bool requester_reached = trace.stamp.session == 0;
  for (const Entry& entry : by_account_[account.index]) {
    requester_reached = requester_reached || entry.session == trace.stamp.session;
    entry.peer->send(text, {trace, entry.session});
  }
  if (!requester_reached) series_.event_dropped({trace, trace.stamp.session});
}

}  // namespace ackline::gateway
