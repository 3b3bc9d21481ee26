// The client protocol's names for the ABI's numbers. The first name of a number is the one we send.
#pragma once

#include <ackline/order.h>

#include <span>
#include <string_view>

namespace ackline::gateway {

struct Name {
  std::string_view text;
  std::int32_t number;
};
using Names = std::span<const Name>;

inline constexpr Name side_names[] = {{"B", ACKLINE_SIDE_BUY}, {"S", ACKLINE_SIDE_SELL}};

inline constexpr Name time_in_force_names[] = {
    {"GTC", ACKLINE_TIF_GTC}, {"IOC", ACKLINE_TIF_IOC}, {"DAY", ACKLINE_TIF_DAY}};

inline constexpr Name self_trade_names[] = {{"CancelIncoming", ACKLINE_STP_CANCEL_INCOMING},
                                            {"CancelResting", ACKLINE_STP_CANCEL_RESTING},
                                            {"CancelBoth", ACKLINE_STP_CANCEL_BOTH},
                                            {"xi", ACKLINE_STP_CANCEL_INCOMING},
                                            {"xr", ACKLINE_STP_CANCEL_RESTING},
                                            {"xb", ACKLINE_STP_CANCEL_BOTH}};

inline constexpr Name reprice_names[] = {{"rej", ACKLINE_REPRICE_REJECT},
                                         {"bo", ACKLINE_REPRICE_BACK_OFF},
                                         {"tbl", ACKLINE_REPRICE_JOIN_BEST}};

inline constexpr Name state_names[] = {{"PENDING", ACKLINE_STATE_PENDING},
                                       {"ACCEPTED", ACKLINE_STATE_ACCEPTED},
                                       {"PARTIALLY_FILLED", ACKLINE_STATE_PARTIALLY_FILLED},
                                       {"FILLED", ACKLINE_STATE_FILLED},
                                       {"CANCELED", ACKLINE_STATE_CANCELED},
                                       {"REPLACED", ACKLINE_STATE_REPLACED},
                                       {"REJECTED", ACKLINE_STATE_REJECTED},
                                       {"EXPIRED", ACKLINE_STATE_EXPIRED},
                                       {"DONE_FOR_DAY", ACKLINE_STATE_DONE_FOR_DAY}};

inline constexpr Name reject_names[] = {
    {"UNKNOWN_SYMBOL", ACKLINE_REJECT_UNKNOWN_SYMBOL},
    {"EXCHANGE_CLOSED", ACKLINE_REJECT_EXCHANGE_CLOSED},
    {"INCORRECT_QUANTITY", ACKLINE_REJECT_INCORRECT_QUANTITY},
    {"INVALID_PRICE_INCREMENT", ACKLINE_REJECT_INVALID_PRICE_INCREMENT},
    {"INCORRECT_ORDER_TYPE", ACKLINE_REJECT_INCORRECT_ORDER_TYPE},
    {"PRICE_OUT_OF_BOUNDS", ACKLINE_REJECT_PRICE_OUT_OF_BOUNDS},
    {"NO_LIQUIDITY", ACKLINE_REJECT_NO_LIQUIDITY},
    {"INSUFFICIENT_MARGIN", ACKLINE_REJECT_INSUFFICIENT_MARGIN},
    {"MAX_OPEN_ORDERS_EXCEEDED", ACKLINE_REJECT_MAX_OPEN_ORDERS},
    {"DUPLICATE_CLIENT_ORDER_ID", ACKLINE_REJECT_DUPLICATE_CID},
    {"ORIGINAL_ORDER_TERMINATED", ACKLINE_REJECT_ORIGINAL_TERMINATED},
    {"ORDER_NOT_FOUND", ACKLINE_REJECT_UNKNOWN_ORDER},
    {"TOO_LATE", ACKLINE_REJECT_TOO_LATE},
    {"EXCHANGE_CLOSED", ACKLINE_REJECT_HALTED}};

[[nodiscard]] constexpr std::string_view name_of(Names names, std::int32_t number,
                                                 std::string_view fallback) noexcept {
  for (const Name& name : names) {
    if (name.number == number) return name.text;
  }
  return fallback;
}

// Zero if there is no such name.
[[nodiscard]] constexpr std::int32_t number_of(Names names, std::string_view text) noexcept {
  for (const Name& name : names) {
    if (name.text == text) return name.number;
  }
  return 0;
}

}  // namespace ackline::gateway
