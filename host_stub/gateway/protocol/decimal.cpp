// Exact conversion between decimal text and the exchange's scaled integers.
#include "decimal.hpp"

#include <charconv>
#include <limits>

namespace ackline::gateway {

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
