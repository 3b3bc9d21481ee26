#include "lobby.hpp"

#include "clock.hpp"
#include "log.hpp"

namespace ackline::gateway {

void Lobby::enter(Guest& guest) {
  // Seats never take all of the spare sockets, so there is one to make way.
  if (guests_ >= settings_.limits.connections + Seats::spare) {
    report("closing connections that have sent no request, to make room for new ones");
    unseated_.front()->drop();
  }
  ++guests_;
  guest.place_ = unseated_.insert(unseated_.end(), &guest);
}

void Lobby::leave(Guest& guest) {
  unseat(guest);
  unseated_.erase(guest.place_);
  --guests_;
}

std::optional<Answer> Lobby::seat(Guest& guest, const Account& account, Seats::Use use) {
  if (guest.account_ == &account && use != Seats::Use::session) return std::nullopt;
  unseat(guest);
  if (std::optional<Answer> refusal = seats_.take(account, use)) {
    report(sdk::cat("refusing a connection of ", account.id, ": ", refusal->body));
    return refusal;
  }
  guest.account_ = &account;
  guest.use_ = use;
  unseated_.erase(guest.place_);
  return std::nullopt;
}

void Lobby::unseat(Guest& guest) {
  if (guest.account_ == nullptr) return;
  seats_.leave(*std::exchange(guest.account_, nullptr), guest.use_);
  guest.place_ = unseated_.insert(unseated_.end(), &guest);
}

bool Lobby::may_stay(Guest& guest, const Account& account) {
  if (seat(guest, account, Seats::Use::request)) return false;
  if (seats_.may_keep(account)) return true;
  report(sdk::cat("closing connections of ", account.id,
                  " after one request, as too many are kept open"));
  return false;
}

void Lobby::report(const std::string& what) {
  std::int64_t& next_ns = next_report_ns_[what];
  if (monotonic_ns() < next_ns) return;
  next_ns = monotonic_ns() + 10 * billion;
  log(ACKLINE_LOG_WARN, what);
}

}  // namespace ackline::gateway
