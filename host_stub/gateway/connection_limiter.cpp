// Assigns connections to accounts, and closes the oldest unassigned one to make room.
#include "connection_limiter.hpp"

#include "log.hpp"

#include <ackline/sdk/clock.hpp>

namespace ackline::gateway {

void ConnectionLimiter::add(Connection& connection) {
  // Assigned connections never take all of the spare sockets, unless a reload has lowered the
  // limit.
  const std::size_t most = std::max(settings_.limits.connections + ConnectionQuota::spare,
                                    open_count_ - unassigned_.size() + ConnectionQuota::spare / 2);
  if (open_count_ >= most) {
    report("closing connections that have sent no request, to make room for new ones");
    unassigned_.front()->drop();
  }
  ++open_count_;
  connection.position_ = unassigned_.insert(unassigned_.end(), &connection);
}

void ConnectionLimiter::remove(Connection& connection) {
  unassign(connection);
  unassigned_.erase(connection.position_);
  --open_count_;
}

std::optional<Answer> ConnectionLimiter::assign(Connection& connection, const Account& account,
                                                ConnectionUse use) {
  if (connection.account_ == &account && use != ConnectionUse::session) return std::nullopt;
  unassign(connection);
  if (std::optional<Answer> refusal = quota_.acquire(account, use)) {
    report(sdk::cat("refusing a connection of ", account.id, ": ", refusal->body));
    return refusal;
  }
  connection.account_ = &account;
  connection.use_ = use;
  unassigned_.erase(connection.position_);
  return std::nullopt;
}

void ConnectionLimiter::unassign(Connection& connection) {
  if (connection.account_ == nullptr) return;
  quota_.release(*std::exchange(connection.account_, nullptr), connection.use_);
  connection.position_ = unassigned_.insert(unassigned_.end(), &connection);
}

bool ConnectionLimiter::may_keep_alive(Connection& connection, const Account& account) {
  if (assign(connection, account, ConnectionUse::request)) return false;
  if (quota_.may_keep(account)) return true;
  report(sdk::cat("closing connections of ", account.id,
                  " after one request, as too many are kept open"));
  return false;
}

void ConnectionLimiter::report(const std::string& what) {
  std::int64_t& next_ns = next_report_ns_[what];
  if (sdk::monotonic_ns() < next_ns) return;
  next_ns = sdk::monotonic_ns() + 10 * sdk::second_ns;
  log(ACKLINE_LOG_WARN, what);
}

}  // namespace ackline::gateway
