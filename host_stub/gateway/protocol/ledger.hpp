// The margin ledger: the notional of each account's open orders, held against its limit.
#pragma once

#include "settings.hpp"

#include <ackline/order.h>

#include <unordered_map>

namespace ackline::gateway {

class Ledger {
 public:
  explicit Ledger(const Settings& settings);

  // Puts the exposure in place of the chain's last. False, with nothing changed, if it may be
  // refused and would raise the account past its limit.
  [[nodiscard]] bool apply(const ackline_exposure& exposure);

  // Zero for an account with no limit, whose orders are not tracked.
  [[nodiscard]] Int128 reserved_billionths(const Account& account) const {
    return totals_[account.index];
  }

 private:
  const Settings& settings_;
  std::vector<Int128> totals_;
  std::unordered_map<std::string, Int128> chains_;
  std::string key_;  // Reused, so that a look-up allocates nothing.
};

}  // namespace ackline::gateway
