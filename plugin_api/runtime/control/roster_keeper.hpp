// Acts on the roster: it has a new account followed, ends a draining once nothing more can come of
// it, and keeps both in the journal.
#pragma once

#include "orders/order_manager.hpp"
#include "orders/recovery/recovery.hpp"

namespace ackline::runtime {

class RosterKeeper {
 public:
  // journal may be null. stored is the roster that it held at the start.
  RosterKeeper(Services& services, Roster& roster, OrderManager& orders, Recovery& recovery,
               const OrderEntry& entry, Journal* journal, std::string stored);

  // Throws if a symbol with open orders would change its scales.
  void check(const OrderSettings& next) const;
  // Returns whether the journal has something new to keep.
  bool configure(OrderSettings next);
  // Follows each new account that order entry now serves.
  void follow_new_accounts();
  void tick();

  [[nodiscard]] const Roster& roster() const noexcept { return roster_; }
  // Of every account that is followed.
  [[nodiscard]] std::size_t open_in(std::string_view symbol) const;
  // The status keys "draining" and "former_symbols".
  void describe(boost::json::object& status) const;

 private:
  [[nodiscard]] bool has_drained(const std::string& account) const;
  void end_drainings();
  void note_draining_symbols();
  bool save();

  Services& services_;
  Roster& roster_;
  OrderManager& orders_;
  Recovery& recovery_;
  const OrderEntry& entry_;
  Journal* journal_;
  std::string saved_;
  std::set<std::string> draining_symbols_;
  std::int64_t next_check_ns_ = INT64_MIN;
  sdk::Metric draining_accounts_metric_;
  sdk::Metric draining_symbols_metric_;
};

}  // namespace ackline::runtime
