// Which accounts and symbols may trade. One that leaves the config is *draining* for as long as it
// has orders open: they are still followed and can be canceled, but none is added. No I/O.
#pragma once

#include "settings.hpp"

namespace ackline::runtime {

class Roster {
 public:
  // It keeps settings up to date from here on. stored is what encode gave in the last run.
  Roster(OrderSettings& settings, std::string_view stored, bool journal_may_lack_orders);

  // The accounts that would be draining under that config.
  [[nodiscard]] Accounts draining_under(const OrderSettings& next) const;
  void configure(OrderSettings next);
  // A new account is followed only once order entry can search for its orders. Returns whether it
  // was not followed before.
  bool follow(const std::string& account) { return settings_.accounts.insert(account).second; }
  void end_draining(const std::string& account);

  [[nodiscard]] const OrderSettings& settings() const noexcept { return settings_; }
  [[nodiscard]] const Accounts& draining() const noexcept { return draining_; }
  // They are kept for good, as past orders cannot be read without their scales.
  [[nodiscard]] const Symbols& former_symbols() const noexcept { return former_symbols_; }
  [[nodiscard]] bool is_former(std::string_view symbol) const {
    return !former_symbols_.empty() && !settings_.symbols.empty() &&
           former_symbols_.contains(symbol);
  }
  // By the exchange's name or the host's id. Null if there is none.
  [[nodiscard]] const Accounts::value_type* find_account(std::string_view name) const;
  [[nodiscard]] std::string encode() const;

 private:
  OrderSettings& settings_;
  Accounts draining_;
  Symbols former_symbols_;
};

}  // namespace ackline::runtime
