// Shares the limit on connections among accounts, so that one client's leak shuts nobody out.
#pragma once

#include "answer.hpp"
#include "settings.hpp"

namespace ackline::gateway {

class Seats {
 public:
  enum class Use : std::uint8_t { request, cancel, session };
  // Sockets past the limit. Half are kept for connections that have not yet said whose they are.
  static constexpr std::size_t spare = 64;

  explicit Seats(const Settings& settings)
      : limits_(settings.limits), by_account_(settings.accounts.size()) {}

  // Returns the refusal, if any. Sessions have a limit of their own for each account.
  [[nodiscard]] std::optional<Answer> take(const Account& account, Use use) {
    std::size_t& own = by_account_[account.index];
    const std::size_t own_limit = limits_.connections_per_account * (use == Use::cancel ? 3 : 2);
    if (use != Use::session && own >= own_limit)
      return Answer{429, sdk::cat("the account is at its limit of ", own_limit, " connections")};
    if (taken_ >= limits_.connections + (use == Use::cancel ? spare / 2 : 0)) {
      return Answer{
          503, sdk::cat("the gateway is at its limit of ", limits_.connections, " connections")};
    }
    ++taken_;
    if (use != Use::session) ++own;
    return std::nullopt;
  }

  void leave(const Account& account, Use use) noexcept {
    --taken_;
    if (use != Use::session) --by_account_[account.index];
  }

  // Whether a connection that has a seat may keep it after its response. Idle ones never take the
  // last quarter.
  [[nodiscard]] bool may_keep(const Account& account) const noexcept {
    return by_account_[account.index] <= limits_.connections_per_account &&
           taken_ <= limits_.connections - limits_.connections / 4;
  }

 private:
  const Limits& limits_;
  std::vector<std::size_t> by_account_;
  std::size_t taken_ = 0;
};

}  // namespace ackline::gateway
