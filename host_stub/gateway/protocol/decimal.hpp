// Exact conversion between decimal text and the exchange's scaled integers.
#pragma once

#include <ackline/sdk/decimal.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ackline::gateway {

using sdk::billion;
using sdk::Int128;
using sdk::is_decimal;
using sdk::parse_wide;

// Only such a scale gives every scaled integer a decimal form that ends.
[[nodiscard]] constexpr bool is_decimal_scale(std::int64_t scale) noexcept {
  return scale > 0 && billion % scale == 0;
}

// As parse_wide, and empty too if the product does not fit.
[[nodiscard]] std::optional<std::int64_t> parse_scaled(std::string_view text,
                                                       std::int64_t scale) noexcept;

// Appends scaled / scale with no trailing zeros. scale is a product of two decimal scales at most.
void append_decimal(std::string& out, std::int64_t scaled, std::int64_t scale);

// Digits alone, over the whole range.
[[nodiscard]] std::optional<std::uint64_t> parse_unsigned(std::string_view text) noexcept;

}  // namespace ackline::gateway
