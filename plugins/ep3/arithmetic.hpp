// The exact sums behind avg_px and the commission rates.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ackline::ep3 {

__extension__ using Int128 = __int128;

// The quantity-weighted average of prices, rounded half away from zero.
class AveragePrice {
 public:
  // False for a negative quantity, and for totals that no order can reach.
  [[nodiscard]] bool add(std::int64_t price, std::int64_t quantity) noexcept {
    quantity_ += quantity;
    return quantity >= 0 &&
           !__builtin_add_overflow(notional_, Int128{price} * quantity, &notional_);
  }
  // 0 when nothing has been filled.
  [[nodiscard]] std::int64_t value() const noexcept;

 private:
  Int128 notional_ = 0;
  Int128 quantity_ = 0;
};

// A sum of decimal texts such as "2.50" and "-2", with up to 38 digits.
class DecimalSum {
 public:
  using Buffer = std::array<char, 48>;

  // False, with the sum left invalid, if text is no plain decimal or the sum would not be exact.
  [[nodiscard]] bool add(std::string_view text) noexcept;
  // With no trailing zero and no sign on zero: "102.5", "110", "0".
  [[nodiscard]] std::string_view write(Buffer& buffer) const noexcept;

 private:
  Int128 units_ = 0;
  std::size_t decimals_ = 0;
};

}  // namespace ackline::ep3
