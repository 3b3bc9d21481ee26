// Shares the limit on connections among accounts, so that one client's leak shuts nobody out.
#pragma once

#include "answer.hpp"
#include "settings.hpp"

#include <cstdint>

namespace ackline::gateway {

enum class ConnectionUse : std::uint8_t { request, cancel, session };

class ConnectionQuota {
 public:
  // Sockets past the limit. Half are kept for connections that have not yet said whose they are.
  static constexpr std::size_t spare = 64;

  explicit ConnectionQuota(const Settings& settings) : limits_(settings.limits) {}

  // Returns the refusal, if any. Sessions have a limit of their own for each account.
  [[nodiscard]] std::optional<Answer> acquire(const Account& account, ConnectionUse use) {
    std::size_t& own = by_account_[account];
    const std::size_t own_limit =
        limits_.connections_per_account * (use == ConnectionUse::cancel ? 3 : 2);
    if (use != ConnectionUse::session && own >= own_limit)
      return Answer{429, sdk::cat("the account is at its limit of ", own_limit, " connections")};
    if (total_ >= limits_.connections + (use == ConnectionUse::cancel ? spare / 2 : 0)) {
      return Answer{
          503, sdk::cat("the gateway is at its limit of ", limits_.connections, " connections")};
    }
    ++total_;
    if (use != ConnectionUse::session) ++own;
    return std::nullopt;
  }

  void release(const Account& account, ConnectionUse use) {
    --total_;
    if (use != ConnectionUse::session) --by_account_[account];
  }

  // Whether a counted connection may stay open after its response. Idle ones never take the last
  // quarter.
  [[nodiscard]] bool may_keep(const Account& account) const {
    return by_account_[account] <= limits_.connections_per_account &&
           total_ <= limits_.connections - limits_.connections / 4;
  }

 private:
  const Limits& limits_;
  ByAccount<std::size_t> by_account_;
  std::size_t total_ = 0;
};

}  // namespace ackline::gateway
