// Exact conversion between decimal text and the exchange's scaled integers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ackline::gateway {

using Int128 = __int128_t;

inline constexpr std::int64_t billion = 1'000'000'000;

// Only such a scale gives every scaled integer a decimal form that ends.
[[nodiscard]] constexpr bool is_decimal_scale(std::int64_t scale) noexcept {
  return scale > 0 && billion % scale == 0;
}

// An optional minus, digits, and optionally a point and more digits. At most 64 characters.
[[nodiscard]] bool is_decimal(std::string_view text) noexcept;

// text * scale. Empty unless text is a decimal below 10^20 and the product is whole.
[[nodiscard]] std::optional<Int128> parse_wide(std::string_view text, std::int64_t scale) noexcept;

// As parse_wide, and empty too if the product does not fit.
[[nodiscard]] std::optional<std::int64_t> parse_scaled(std::string_view text,
                                                       std::int64_t scale) noexcept;

// Appends scaled / scale with no trailing zeros. scale is a product of two decimal scales at most.
void append_decimal(std::string& out, std::int64_t scaled, std::int64_t scale);

// Digits alone, over the whole range.
[[nodiscard]] std::optional<std::uint64_t> parse_unsigned(std::string_view text) noexcept;

}  // namespace ackline::gateway
