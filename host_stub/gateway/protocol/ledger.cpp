// The margin ledger: the notional of each account's open orders, held against its limit.
#include "ledger.hpp"

namespace ackline::gateway {

bool Ledger::apply(const ackline_exposure& exposure) {
  key_ = sdk::view(exposure.chain_id);
  const auto held = chains_.find(key_);
  const Int128 before = held == chains_.end() ? 0 : held->second;
  Int128 after = 0;
  if (exposure.qty_scaled > 0) {
    const Symbol symbol = settings_.scales_of(sdk::view(exposure.symbol));
    after = sdk::billionths_of(Int128{exposure.price_scaled} * exposure.qty_scaled,
                               Int128{symbol.price_scale} * symbol.quantity_scale);
  }
  const std::string_view name = sdk::view(exposure.account);
  const auto known = totals_.find(name);
  Int128& total = known != totals_.end() ? known->second : totals_[std::string(name)];
  if (exposure.may_refuse != 0 && after > before) {
    const Account* const account = settings_.find_account(name);
    if (account != nullptr && account->margin_limit_billionths &&
        total - before + after > *account->margin_limit_billionths) {
      return false;
    }
  }
  total += after - before;
  if (held == chains_.end()) {
    if (after != 0) chains_.emplace(key_, after);
  } else if (after == 0) {
    chains_.erase(held);
  } else {
    held->second = after;
  }
  return true;
}

}  // namespace ackline::gateway
