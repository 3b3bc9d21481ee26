// Setters for the fields that lean and native messages have under the same name.
#pragma once

#include <ackline/sdk/clock.hpp>

#include <chrono>

#include "connamara/ep3/v1beta1/types.pb.h"
#include "simulator/native.hpp"

namespace ackline::sim {

inline void set_time(google::protobuf::Timestamp* out, std::int64_t time_ns) {
  out->set_seconds(time_ns / sdk::second_ns);
  out->set_nanos(static_cast<std::int32_t>(time_ns % sdk::second_ns));
}

inline std::string trace_id(std::uint64_t trace) {
  std::string text(32, '0');
  for (auto digit = text.rbegin(); trace != 0; trace >>= 4)
    *digit++ = "0123456789abcdef"[trace & 15];
  return text;
}

// What was asked for: on a native Order, or on a lean order's attributes.
template <typename Out>
void set_attributes(const Order& order, Out& out) {
  const Terms& terms = order.terms;
  out.set_symbol(order.symbol);
  out.set_account(order.account);
  out.set_clord_id(terms.clord_id);
  out.set_side(static_cast<ep3::Side>(order.side));
  out.set_type(static_cast<ep3::OrderType>(order.type));
  out.set_price(terms.price);
  out.set_order_qty(terms.order_qty);
  out.set_time_in_force(static_cast<ep3::TimeInForce>(terms.time_in_force));
  out.set_participant(order.participant);
  if (terms.good_till_ns != 0) set_time(out.mutable_good_till_time(), terms.good_till_ns);
  out.set_stop_price(terms.stop_price);
  out.set_min_qty(terms.min_qty);
  out.set_cash_order_qty(order.cash_order_qty);
  out.set_all_or_none(terms.all_or_none);
  out.set_participate_dont_initiate(terms.post_only);
  out.set_post_only_instruction(static_cast<ep3::PostOnlyInstruction>(terms.post_only_instruction));
  out.set_strict_limit(terms.strict_limit);
  out.set_best_limit(terms.best_limit);
  out.set_immediately_executable_limit(terms.immediately_executable_limit);
  out.set_ignore_price_validity_checks(order.ignore_price_validity_checks);
  out.set_block_trade_indicator(order.block_trade);
  out.set_self_match_prevention_instruction(
      static_cast<ep3::SelfMatchPreventionInstruction>(order.self_match));
  out.set_order_capacity(static_cast<ep3::OrderCapacity>(order.order_capacity));
  out.set_manual_order_indicator(
      static_cast<ep3::ManualOrderIndicator>(terms.manual_order_indicator));
  out.set_submitting_participant(order.submitting_participant);
  out.set_client_account_id(order.client_account_id);
  out.set_client_participant_id(order.client_participant_id);
  out.set_cross_id(order.cross_id);
}

// What the exchange added: on either kind of Order.
template <typename Out>
void set_metadata(const Order& order, Out& out) {
  out.set_id(order.id);
  if (order.insert_ns != 0) set_time(out.mutable_insert_time(), order.insert_ns);
  out.set_price_scale(order.price_scale);
  out.set_fractional_quantity_scale(order.quantity_scale);
  out.set_host_cross_id(order.host_cross_id);
  out.set_parent_order_id(order.parent_order_id);
}

// On a native Order, or on a lean OrderStatus.
template <typename Out>
void set_status(const Execution& execution, Out& out) {
  const OrderStatus& status = execution.status;
  out.set_state(static_cast<ep3::OrderState>(status.state));
  out.set_cum_qty(status.cum_qty);
  out.set_leaves_qty(status.leaves_qty);
  out.set_last_trade_id(status.last_trade_id);
  for (const auto& [price, quantity] : status.fills) {
    (*out.mutable_price_to_quantity_filled())[price] = quantity;
  }
  set_time(out.mutable_last_transact_time(), execution.transact_ns);
}

inline void set_date(ep3::Date* out, std::int64_t time_ns) {
  using namespace std::chrono;
  const year_month_day date{sys_days{floor<days>(nanoseconds{time_ns})}};
  out->set_year(static_cast<int>(date.year()));
  out->set_month(static_cast<int>(static_cast<unsigned>(date.month())));
  out->set_day(static_cast<int>(static_cast<unsigned>(date.day())));
}

// On either kind of Execution.
template <typename Out>
void set_execution(const Execution& execution, Out& out) {
  out.set_id(execution.id);
  out.set_type(static_cast<ep3::ExecutionType>(execution.type));
  out.set_trade_id(execution.trade_id);
  out.set_last_px(execution.last_px);
  out.set_last_shares(execution.last_qty);
  out.set_aggressor(execution.aggressor);
  out.set_text(execution.text);
  out.set_order_reject_reason(static_cast<ep3::OrdRejectReason>(execution.reject_reason));
  out.set_unsolicited_cancel_reason(
      static_cast<ep3::UnsolicitedCxlReason>(execution.cancel_reason));
  out.set_block_trade_indicator(execution.order->block_trade);
  set_date(out.mutable_transact_trade_date(), execution.transact_ns);
  out.set_trace_id(trace_id(execution.trace));
  out.set_commission_spread_px(execution.commission_spread_px);
  for (const LegPrice& leg : execution.leg_prices) {
    ep3::LegPrice& price = *out.add_leg_prices();
    price.set_symbol(leg.symbol);
    price.set_px(leg.price);
    price.set_qty(execution.last_qty);
    price.set_side(static_cast<ep3::Side>(leg.side));
  }
}

// On either kind of CancelReject.
template <typename Out>
void set_cancel_reject(const CancelReject& reject, Out& out) {
  out.set_order_id(reject.order_id);
  out.set_clord_id(reject.clord_id);
  out.set_is_replace(reject.is_replace);
  out.set_reject_reason(static_cast<ep3::CxlRejReason>(reject.reason));
  out.set_text(reject.text);
  set_time(out.mutable_transact_time(), reject.transact_ns);
}

}  // namespace ackline::sim
