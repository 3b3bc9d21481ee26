// Decimal text as an exact integer, and an order's notional in the same units.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

namespace ackline::sdk {

using Int128 = __int128_t;

inline constexpr std::int64_t billion = 1'000'000'000;

// An optional minus, digits, and optionally a point and more digits. At most 64 characters.
[[nodiscard]] inline bool is_decimal(std::string_view text) noexcept {
  const auto all_digits = [](std::string_view part) {
    return !part.empty() && part.find_first_not_of("0123456789") == std::string_view::npos;
  };
  if (text.size() > 64) return false;
  if (text.starts_with('-')) text.remove_prefix(1);
  const std::size_t point = text.find('.');
  return all_digits(text.substr(0, point)) &&
         (point == std::string_view::npos || all_digits(text.substr(point + 1)));
}

// text * scale. Empty unless text is a decimal below 10^20 and the product is whole. The scale must
// divide a billion.
[[nodiscard]] inline std::optional<Int128> parse_wide(std::string_view text,
                                                      std::int64_t scale) noexcept {
  if (!is_decimal(text)) return std::nullopt;
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  const std::string_view whole = text.substr(0, text.find('.'));
  const std::string_view fraction = text.substr(std::min(text.size(), whole.size() + 1));

  Int128 billionths = 0;
  for (const char digit : whole) {
    billionths = billionths * 10 + (digit - '0');
    if (billionths >= Int128{100} * billion * billion) return std::nullopt;
  }
  for (std::size_t place = 0; place < 9; ++place) {
    billionths = billionths * 10 + (place < fraction.size() ? fraction[place] - '0' : 0);
  }
  const std::int64_t step = billion / scale;
  if (fraction.find_first_not_of('0', 9) != std::string_view::npos || billionths % step != 0) {
    return std::nullopt;
  }
  return (negative ? -billionths : billionths) / step;
}

// The size of scaled / scale, in billionths and rounded up. The scale is at most 10^18. It stops at
// a ceiling that is over any decimal above, yet a hundred million of which add up without overflow.
[[nodiscard]] constexpr Int128 billionths_of(Int128 scaled, Int128 scale) noexcept {
  constexpr Int128 ceiling = Int128{1} << 100;
  const Int128 size = scaled < 0 ? -scaled : scaled;
  if (size / scale >= ceiling / billion) return ceiling;
  return size / scale * billion + (size % scale * billion + scale - 1) / scale;
}

}  // namespace ackline::sdk
