// The margin ledger: the notional of each account's open orders, held against its limit.
#pragma once

#include "settings.hpp"

#include <ackline/order.h>

#include <unordered_map>

namespace ackline::gateway {

class Ledger {
 public:
  explicit Ledger(const Settings& settings) : settings_(settings) {}

  // Puts the exposure in place of the chain's last. False, with nothing changed, if it may be
  // refused and would raise the account past its limit.
  [[nodiscard]] bool apply(const ackline_exposure& exposure);

  [[nodiscard]] Int128 reserved_billionths(const Account& account) const {
    const auto total = totals_.find(account.exchange_account);
    return total != totals_.end() ? total->second : 0;
  }

 private:
  const Settings& settings_;
  // Of every account, since a reload can list one or give it a limit while it has orders open.
  std::map<std::string, Int128, std::less<>> totals_;
  std::unordered_map<std::string, Int128> chains_;
  std::string key_;  // Reused, so that a look-up allocates nothing.
};

}  // namespace ackline::gateway
