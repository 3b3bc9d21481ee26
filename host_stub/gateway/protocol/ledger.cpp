// The margin ledger: the notional of each account's open orders, held against its limit.
#include "ledger.hpp"

namespace ackline::gateway {
namespace {

// Over any limit, yet a hundred million of them still add up without overflow.
constexpr Int128 ceiling_billionths = Int128{1} << 100;

// Rounded up, so that no order is free.
Int128 notional_billionths(const ackline_exposure& exposure, const Symbol& symbol) noexcept {
  const Int128 price = exposure.price_scaled;
  const Int128 product = (price < 0 ? -price : price) * exposure.qty_scaled;
  const Int128 scale = Int128{symbol.price_scale} * symbol.quantity_scale;
  if (product / scale >= ceiling_billionths / billion) return ceiling_billionths;
  return product / scale * billion + (product % scale * billion + scale - 1) / scale;
}

}  // namespace

Ledger::Ledger(const Settings& settings) : settings_(settings), totals_(settings.accounts.size()) {}

bool Ledger::apply(const ackline_exposure& exposure) {
  const Account* account = settings_.find_account(sdk::view(exposure.account));
  if (account == nullptr || !account->margin_limit_billionths) return true;
  key_ = sdk::view(exposure.chain_id);
  const auto held = chains_.find(key_);
  const Int128 before = held == chains_.end() ? 0 : held->second;
  const Int128 after =
      exposure.qty_scaled > 0
          ? notional_billionths(exposure, settings_.scales_of(sdk::view(exposure.symbol)))
          : 0;
  Int128& total = totals_[account->index];
  if (exposure.may_refuse != 0 && after > before &&
      total - before + after > *account->margin_limit_billionths) {
    return false;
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
