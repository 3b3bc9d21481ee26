// Fans events out to sessions.
#include "session_registry.hpp"

#include <ackline/sdk/clock.hpp>

namespace ackline::gateway {

std::uint64_t SessionRegistry::add(const Account& account, Peer& peer) {
  // The journal holds the ids of earlier runs, as the owners of orders.
  last_session_ = std::max(last_session_ + 1, static_cast<std::uint64_t>(sdk::unix_ns()));
  by_account_[account].push_back({last_session_, &peer});
  return last_session_;
}

void SessionRegistry::remove(const Account& account, std::uint64_t session) {
  std::erase_if(by_account_[account],
                [session](const Entry& entry) { return entry.session == session; });
}

void SessionRegistry::reply(const Account& account, std::uint64_t session,
                            std::string_view text) const {
  for (const Entry& entry : by_account_[account]) {
    if (entry.session == session) entry.peer->send(text, {});
  }
}

void SessionRegistry::broadcast(const ackline_event& event) {
  ++event_count_;
  const Account* account = settings_.find_account(sdk::view(event.order->account));
  if (account == nullptr) return;
  text_.clear();
  if (!by_account_[*account].empty())
    Renderer(settings_, *account).event(text_, kind_of(event), event);
  broadcast(*account, text_, {.trace = event.trace, .sequence = event.sequence});
}

void SessionRegistry::broadcast(const Account& account, std::string_view text, Timing timing) {
  sequence_ = std::max(sequence_, timing.sequence);
  const std::uint64_t requester = timing.trace.stamp.session;
  bool requester_reached = requester == 0;
  for (const Entry& entry : by_account_[account]) {
    requester_reached = requester_reached || entry.session == requester;
    timing.session = entry.session;
    entry.peer->send(text, timing);
  }
  if (!requester_reached) series_.event_dropped({timing.trace, requester});
}

}  // namespace ackline::gateway
