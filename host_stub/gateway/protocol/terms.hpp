// Puts a place's or a replace's terms into the exchange's integers, exactly or not at all.
#pragma once

#include "request.hpp"
#include "settings.hpp"

#include <ackline/sdk/records.hpp>

namespace ackline::gateway {

inline constexpr sdk::Refusal unknown_symbol{ACKLINE_INVALID_ARGUMENT, "unknown symbol",
                                             ACKLINE_REJECT_UNKNOWN_SYMBOL};

// symbol is null if it is not configured. The runtime checks the tick and the least quantity.
[[nodiscard]] inline sdk::Refusal scale_terms(const Request& request, const Symbol* symbol,
                                              ackline_request& order) noexcept {
  if (symbol == nullptr) return unknown_symbol;
  if (!request.price.empty()) {
    const std::optional<std::int64_t> price = parse_scaled(request.price, symbol->price_scale);
    const auto whole = std::string_view(request.price).substr(0, request.price.find('.'));
    if (!price && !parse_scaled(whole, symbol->price_scale)) {
      return {ACKLINE_INVALID_ARGUMENT, "the price is too large",
              ACKLINE_REJECT_PRICE_OUT_OF_BOUNDS};
    }
    if (!price) {
      return {ACKLINE_INVALID_ARGUMENT, "the price is not a multiple of the symbol's tick",
              ACKLINE_REJECT_INVALID_PRICE_INCREMENT};
    }
    order.price_scaled = *price;
    order.set |= ACKLINE_SET_PRICE;
  }
  if (request.quantity) {
    if (__builtin_mul_overflow(*request.quantity, symbol->quantity_scale, &order.qty_scaled)) {
      return {ACKLINE_INVALID_ARGUMENT, "the quantity is too large",
              ACKLINE_REJECT_INCORRECT_QUANTITY};
    }
    order.set |= ACKLINE_SET_QTY;
  }
  order.time_in_force = request.time_in_force;
  order.post_only = request.post_only.value_or(false);
  order.reprice = request.reprice;
  if (request.time_in_force != 0) order.set |= ACKLINE_SET_TIME_IN_FORCE;
  if (request.post_only) order.set |= ACKLINE_SET_POST_ONLY;
  if (request.reprice != 0) order.set |= ACKLINE_SET_REPRICE;
  return {};
}

}  // namespace ackline::gateway
