// Rounded division and decimal text, in 128 bits.
#include "ep3/arithmetic.hpp"

namespace ackline::ep3 {
namespace {

__extension__ using Uint128 = unsigned __int128;

constexpr std::size_t max_decimals = 38;

Uint128 magnitude(Int128 value) noexcept {
  return value < 0 ? -static_cast<Uint128>(value) : static_cast<Uint128>(value);
}

template <class Unsigned>
std::uint64_t divide_rounded(Unsigned dividend, Unsigned divisor) noexcept {
  const Unsigned rest = dividend % divisor;
  return static_cast<std::uint64_t>(dividend / divisor + (rest >= divisor - rest ? 1 : 0));
}

bool shift_left(Int128& units, std::size_t places) noexcept {
  for (; places > 0; --places) {
    if (__builtin_mul_overflow(units, 10, &units)) return false;
  }
  return true;
}

bool add_digits(Int128& units, std::string_view digits) noexcept {
  for (const char digit : digits) {
    if (digit < '0' || digit > '9' || !shift_left(units, 1) ||
        __builtin_add_overflow(units, digit - '0', &units)) {
      return false;
    }
  }
  return true;
}

}  // namespace

std::int64_t AveragePrice::value() const noexcept {
  if (quantity_ == 0) return 0;
  const Uint128 notional = magnitude(notional_);
  const Uint128 quantity = magnitude(quantity_);
  const std::uint64_t average = (notional | quantity) >> 64 == 0
                                    ? divide_rounded(static_cast<std::uint64_t>(notional),
                                                     static_cast<std::uint64_t>(quantity))
                                    : divide_rounded(notional, quantity);
  return static_cast<std::int64_t>(notional_ < 0 ? -average : average);
}

bool DecimalSum::add(std::string_view text) noexcept {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const std::size_t point = text.find('.');
  const std::string_view whole = text.substr(0, point);
  std::string_view fraction = point == std::string_view::npos ? "" : text.substr(point + 1);
  if (whole.empty() && fraction.empty()) return false;
  fraction = fraction.substr(0, fraction.find_last_not_of('0') + 1);

  Int128 units = 0;
  if (fraction.size() > max_decimals || !add_digits(units, whole) || !add_digits(units, fraction)) {
    return false;
  }
  if (fraction.size() > decimals_) {
    if (!shift_left(units_, fraction.size() - decimals_)) return false;
    decimals_ = fraction.size();
  }
  return shift_left(units, decimals_ - fraction.size()) &&
         !__builtin_add_overflow(units_, negative ? -units : units, &units_);
}

std::string_view DecimalSum::write(Buffer& buffer) const noexcept {
  if (units_ == 0) return "0";
  char* const end = buffer.data() + buffer.size();
  char* at = end;
  Uint128 rest = magnitude(units_);
  const auto next_digit = [&rest] {
    const auto small = static_cast<std::uint64_t>(rest);
    const Uint128 tenth =
        rest == small ? small / 10 : rest / 10;  // A 128-bit division is a library call.
    const auto digit = static_cast<char>('0' + static_cast<int>(rest - tenth * 10));
    rest = tenth;
    return digit;
  };
  for (std::size_t place = 0; place < decimals_; ++place) {
    if (const char digit = next_digit(); digit != '0' || at != end) *--at = digit;
  }
  if (at != end) *--at = '.';
  do {
    *--at = next_digit();
  } while (rest != 0);
  if (units_ < 0) *--at = '-';
  return {at, end};
}

}  // namespace ackline::ep3
