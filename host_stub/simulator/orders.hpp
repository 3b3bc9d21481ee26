// The simulated exchange's vocabulary: requests, orders, executions and events, as plain structs.
// Prices and quantities are scaled integers. Times are nanoseconds since 1970, and 0 means none.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace ackline::sim {

// Each enum has the numbering of its namesake in protos/.
enum class Side { undefined, buy, sell };
enum class OrderType { undefined, market_to_limit, limit, stop, stop_limit };
enum class TimeInForce { undefined, day, gtc, ioc, gtt, fok };
enum class OrderState { accepted, partially_filled, filled, canceled, replaced, rejected, expired };
enum class ExecutionType {
  accepted,
  partial_fill,
  fill,
  canceled,
  replace,
  rejected,
  expired,
  done_for_day
};
enum class RejectReason {
  exchange_option,
  unknown_symbol,
  exchange_closed,
  incorrect_quantity,
  invalid_price_increment,
  incorrect_order_type,
  price_out_of_bounds,
  no_liquidity
};
enum class CancelReason { requested, connection_loss, logout, exchange_option, other };
enum class CancelRejectReason {
  exchange_option,
  unknown_order,
  too_late,
  duplicate_clord_id,
  invalid_price_increment,
  other
};
enum class SelfMatch { undefined, reject_aggressor, cancel_resting, remove_both };
enum class PostOnly { reject, one_tick_away, join_best };

struct Instrument {
  std::string symbol{};
  int partition = 0;  // One for each product group.
  std::int64_t price_scale = 1;
  std::int64_t quantity_scale = 1;
  std::int64_t tick = 1;
  std::int64_t reference_price = 0;  // Where traders might quote. Matching does not read it.
  std::string front_leg{};           // A calendar spread names two legs: front minus back.
  std::string back_leg{};
};

// See CommissionRule in protos/ for each field's meaning.
struct CommissionRule {
  std::string id{};
  std::string basis_points{};
  std::string maker_basis_points{};
  std::int64_t flat_fee = 0;
  std::int64_t minimum_notional = 0;
  std::int64_t maximum_notional = 0;
  bool skip_balance_adjustment = false;
  bool order_entry_override = false;
  std::int64_t currency_rounding = 0;
  bool apply_as_spread = false;
  std::string expression{};
};

// What a replace restates.
struct Terms {
  std::string clord_id{};
  std::int64_t price = 0;
  std::int64_t order_qty = 0;  // The total, fills included.
  TimeInForce time_in_force = TimeInForce::gtc;
  std::int64_t good_till_ns = 0;
  std::int64_t stop_price = 0;
  std::int64_t min_qty = 0;
  bool all_or_none = false;
  bool post_only = false;
  PostOnly post_only_instruction = PostOnly::reject;
  // Reported back, with no effect on matching.
  bool strict_limit = false;
  bool best_limit = false;
  bool immediately_executable_limit = false;
  int manual_order_indicator = 0;
};

// An insert request and, with its last members set by the exchange, the order itself.
struct Order {
  std::string symbol{};
  std::string account{};
  Side side = Side::buy;
  Terms terms{};
  OrderType type = OrderType::limit;
  std::string participant{};
  std::string self_match_id{};  // Orders of one participant that share it never trade together.
  SelfMatch self_match = SelfMatch::undefined;
  bool ignore_price_validity_checks = false;       // Allows a price of zero or less.
  std::vector<CommissionRule> commission_rules{};  // When empty, the account's.
  // Reported back, with no effect on matching.
  std::int64_t cash_order_qty = 0;
  int order_capacity = 0;
  std::string submitting_participant{};
  std::string client_account_id{};
  std::string client_participant_id{};
  std::string cross_id{};
  std::string parent_order_id{};

  std::string id{};  // From Exchange::reserve_order_id, or empty to have one assigned.
  std::int64_t create_ns = 0;
  std::int64_t insert_ns = 0;
  std::int64_t price_scale = 0;
  std::int64_t quantity_scale = 0;
  std::string host_cross_id{};
  bool block_trade = false;
};

// An empty symbol or participant is not checked against the order's.
struct CancelRequest {
  std::string order_id{};
  std::string clord_id{};  // When empty, the order keeps its own.
  std::string symbol{};
  std::string participant{};
};

struct ReplaceRequest {
  std::string order_id{};
  Terms terms{};
  std::string symbol{};
  std::string participant{};
};

struct OrderStatus {
  OrderState state = OrderState::accepted;
  std::int64_t cum_qty = 0;
  std::int64_t leaves_qty = 0;
  std::string last_trade_id{};
  std::vector<std::pair<std::int64_t, std::int64_t>> fills{};  // Price, and quantity at it.
  std::vector<std::int64_t> commissions{};  // So far: one for each rule once anything has filled.

  [[nodiscard]] bool is_open() const { return leaves_qty > 0; }
};

struct LegPrice {
  std::string symbol{};
  std::int64_t price = 0;
  Side side = Side::buy;
};

// One change to an order, with the whole order as that change left it.
struct Execution {
  std::string id{};
  ExecutionType type = ExecutionType::accepted;
  std::shared_ptr<const Order> order{};
  OrderStatus status{};
  std::int64_t transact_ns = 0;
  std::uint64_t trace = 0;  // The same throughout an event.
  std::int64_t last_px = 0;
  std::int64_t last_qty = 0;
  std::string trade_id{};
  bool aggressor = false;
  std::vector<std::int64_t> commissions{};  // On a fill, one for each rule.
  std::int64_t commission_spread_px = 0;
  std::vector<LegPrice> leg_prices{};
  std::string text{};
  RejectReason reject_reason = RejectReason::exchange_option;
  CancelReason cancel_reason = CancelReason::requested;
};

struct CancelReject {
  std::string order_id{};
  std::string clord_id{};  // Of the refused request.
  std::string account{};   // Empty if the order is unknown. No feed carries it.
  bool is_replace = false;
  CancelRejectReason reason = CancelRejectReason::other;
  std::string text{};
  std::int64_t transact_ns = 0;
};

// All that one request did to one book.
struct Event {
  std::string symbol{};
  int partition = 0;
  std::int64_t transact_ns = 0;
  std::uint64_t trace = 0;
  std::vector<Execution> executions{};
  std::optional<CancelReject> cancel_reject{};
};
using Events = std::vector<Event>;

}  // namespace ackline::sim
