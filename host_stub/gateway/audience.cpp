// Fans events out to sessions.
#include "audience.hpp"

#include "clock.hpp"

#include <ackline/sdk/records.hpp>

namespace ackline::gateway {

std::uint64_t Audience::join(const Account& account, Peer& peer) {
  // The journal holds the ids of earlier runs, as the owners of orders.
  last_session_ = std::max(last_session_ + 1, static_cast<std::uint64_t>(unix_ns()));
  listeners_[account.index].push_back({last_session_, &peer});
  return last_session_;
}

void Audience::leave(const Account& account, std::uint64_t session) {
  std::erase_if(listeners_[account.index],
                [session](const Listener& listener) { return listener.session == session; });
}

void Audience::reply(const Account& account, std::uint64_t session, std::string_view text) const {
  for (const Listener& listener : listeners_[account.index]) {
    if (listener.session == session) listener.peer->send(text, {});
  }
}

void Audience::broadcast(ackline_event event) {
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
  if (!listeners_[account->index].empty()) Renderer(settings_, *account).event(text_, kind, event);
  broadcast(*account, text_, {kind, event.arrival_monotonic_ns}, event.stamp);
}

void Audience::broadcast(const Account& account, std::string_view text, Timing timing,
                         ackline_stamp stamp) const {
  bool asker_heard = stamp.session == 0;
  for (const Listener& listener : listeners_[account.index]) {
    const bool asked = listener.session == stamp.session;
    asker_heard = asker_heard || asked;
    timing.read_ns = asked ? stamp.read_monotonic_ns : 0;
    listener.peer->send(text, timing);
  }
  if (!asker_heard) series_.event_dropped({timing.kind, 0, stamp.read_monotonic_ns});
}

}  // namespace ackline::gateway
