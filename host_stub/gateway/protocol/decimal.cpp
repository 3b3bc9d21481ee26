// Exact conversion between decimal text and the exchange's scaled integers.
#include "decimal.hpp"

#include <charconv>
#include <limits>

namespace ackline::gateway {
namespace {

bool all_digits(std::string_view text) noexcept {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

}  // namespace

bool is_decimal(std::string_view text) noexcept {
  if (text.size() > 64) return false;
  if (text.starts_with('-')) text.remove_prefix(1);
  const std::size_t point = text.find('.');
  return all_digits(text.substr(0, point)) &&
         (point == std::string_view::npos || all_digits(text.substr(point + 1)));
}

std::optional<Int128> parse_wide(std::string_view text, std::int64_t scale) noexcept {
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

std::optional<std::int64_t> parse_scaled(std::string_view text, std::int64_t scale) noexcept {
  using Range = std::numeric_limits<std::int64_t>;
  const std::optional<Int128> wide = parse_wide(text, scale);
  if (!wide || *wide < Range::min() || *wide > Range::max()) return std::nullopt;
  return static_cast<std::int64_t>(*wide);
}

void append_decimal(std::string& out, std::int64_t scaled, std::int64_t scale) {
  const auto divisor = static_cast<std::uint64_t>(scale);
  auto magnitude = static_cast<std::uint64_t>(scaled);
  if (scaled < 0) {
    out += '-';
    magnitude = 0 - magnitude;
  }
  out += std::to_string(magnitude / divisor);
  std::uint64_t rest = magnitude % divisor;
  if (rest != 0) out += '.';
  for (; rest != 0; rest = rest * 10 % divisor) out += static_cast<char>('0' + rest * 10 / divisor);
}

std::optional<std::uint64_t> parse_unsigned(std::string_view text) noexcept {
  std::uint64_t number = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

}  // namespace ackline::gateway
