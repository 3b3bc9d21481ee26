// All that recovery may do with the orders. OrderManager implements these.
#pragma once

#include <ackline/chain.h>

#include <optional>
#include <string>
#include <vector>

#include "orders/open_orders.hpp"

namespace ackline::runtime {

class SearchSender {
 public:
  // Queues the search behind the exchange's rate, and returns its command id.
  virtual std::uint64_t send_search(ackline_command command) = 0;
  virtual void withdraw_search(std::uint64_t command_id) = 0;

 protected:
  ~SearchSender() = default;
};

// How far an order has filled, as of the exchange's latest report on it.
struct Filled {
  std::int64_t cum_qty_scaled = 0;
  std::int64_t transact_unix_ns = 0;

  // Whether fills are missing between the two. An older report may be from before a bust.
  [[nodiscard]] bool is_short_of(const ackline_execution& report) const noexcept {
    return report.block_trade == 0 &&
           report.cum_qty_scaled - report.last_qty_scaled > cum_qty_scaled &&
           (report.transact_unix_ns == 0 || report.transact_unix_ns >= transact_unix_ns);
  }
};

// What a gap's repair needs.
class ExecutionSink {
 public:
  // The executions that apply stops before.
  struct Checks {
    bool totals = false;  // One that shows fills missing.
    // If set, one that comes ahead of the answer to a place or replace from before then.
    std::optional<std::int64_t> answers_until_unix_ns{};
  };

  // Applies all that it can, then throws if any execution failed. If a check stops it, it sets
  // jump to that execution's index.
  virtual void apply(const ackline_batch& batch, std::int64_t arrival_monotonic_ns, Checks checks,
                     std::optional<std::size_t>& jump) = 0;
  // For one that a search found. Returns whether the chain had not had it.
  virtual bool apply_fetched(const ackline_execution& execution) = 0;
  // Empty if no chain holds the order.
  [[nodiscard]] virtual std::optional<Filled> filled(const ackline_execution& report) const = 0;
  // Of an order that no chain holds: whether it may have ended here long ago.
  [[nodiscard]] virtual bool has_forgotten(const ackline_execution& report) const = 0;

 protected:
  ~ExecutionSink() = default;
};

struct OrderSummary {
  std::string chain_id;
  std::string account;
  std::string exchange_order_id;
  std::int32_t state;
  std::int64_t transact_unix_ns;
  bool missing;
  std::optional<OpenOrders::Facts> facts;  // Empty once it has ended.
};

// What a check of the orders against the exchange's needs.
class OrderReconciler {
 public:
  [[nodiscard]] virtual const OpenOrders& open() const noexcept = 0;
  // Empty if no such chain is held.
  [[nodiscard]] virtual std::optional<OrderSummary> find(std::string_view chain_id) const = 0;
  // Open, with a request that has been at the exchange since before then and has no answer.
  [[nodiscard]] virtual std::vector<OrderSummary> overdue(std::int64_t before_unix_ns) const = 0;
  // The same test of one order, for when too many await an answer to be read in one turn.
  [[nodiscard]] virtual bool is_overdue(std::string_view chain_id,
                                        std::int64_t before_unix_ns) const = 0;
  // Of the chain that holds the order, or empty.
  [[nodiscard]] virtual std::string chain_id_of(const ackline_execution& order) const = 0;
  // It may be too long ago for the chain to remember.
  [[nodiscard]] virtual bool has_ended(ackline_str exchange_order_id) const = 0;
  [[nodiscard]] virtual std::optional<Filled> filled(const ackline_execution& report) const = 0;
  // As in chain.h. Returns whether the finding differs from what the chain holds.
  virtual bool reconcile(ackline_finding finding) = 0;
  // Notes the order's terms that a replace would drop.
  virtual void note_terms(const ackline_execution& order) = 0;

 protected:
  ~OrderReconciler() = default;
};

// An open order whose cancel or replace the exchange has refused as if it had ended.
struct SuspectedEnd {
  std::string chain_id;
  bool refused_on_feed;  // Then the ending came before it there, and is lost rather than late.
};

class RecoveryTarget : public SearchSender, public ExecutionSink, public OrderReconciler {
 public:
  // The exchange's time of the latest report that the journal's chains had, or 0.
  [[nodiscard]] virtual std::int64_t restored_unix_ns() const noexcept = 0;
  [[nodiscard]] virtual std::vector<SuspectedEnd> take_suspected_ends() noexcept = 0;
  // While it is set, a cancel-all also cancels the account's orders that recovery finds later.
  virtual void set_recovering(std::string_view account, bool recovering) = 0;

 protected:
  ~RecoveryTarget() = default;
};

}  // namespace ackline::runtime
