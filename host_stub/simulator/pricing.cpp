// Commission and average-price arithmetic.
#include "simulator/pricing.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace ackline::sim {
namespace {

using Wide = __int128_t;

// Rates are held in millionths of a basis point, which is exact for any that the simulator uses.
constexpr std::int64_t rate_scale = 1'000'000;
constexpr std::int64_t basis_points_in_one = 10'000;

std::int64_t divide_rounding_away(Wide dividend, Wide divisor) {
  const Wide half = dividend < 0 ? -divisor : divisor;
  return static_cast<std::int64_t>((2 * dividend + half) / (2 * divisor));
}

// Text that is not a number counts as 0.
std::int64_t rate_scaled(const CommissionRule& rule, bool is_maker) {
  const std::string& text =
      is_maker && !rule.maker_basis_points.empty() ? rule.maker_basis_points : rule.basis_points;
  double rate = 0;
  std::from_chars(text.data(), text.data() + text.size(), rate);
  return std::llround(rate * rate_scale);
}

}  // namespace

std::int64_t commission(const CommissionRule& rule, bool is_maker, std::int64_t price,
                        std::int64_t quantity) {
  const Wide notional = Wide{std::abs(price)} * quantity;
  std::int64_t charge =
      rule.flat_fee + divide_rounding_away(notional * rate_scaled(rule, is_maker),
                                           Wide{rate_scale} * basis_points_in_one);
  if (rule.minimum_notional != 0) charge = std::max(charge, rule.minimum_notional);
  if (rule.maximum_notional != 0) charge = std::min(charge, rule.maximum_notional);
  if (rule.currency_rounding != 0) {
    charge = divide_rounding_away(charge, rule.currency_rounding) * rule.currency_rounding;
  }
  return charge;
}

std::string total_basis_points(const std::vector<CommissionRule>& rules, bool is_maker) {
  std::int64_t total = 0;
  for (const CommissionRule& rule : rules) total += rate_scaled(rule, is_maker);
  return decimal_text(total, rate_scale);
}

std::int64_t average_price(const OrderStatus& status) {
  Wide notional = 0;
  for (const auto& [price, quantity] : status.fills) notional += Wide{price} * quantity;
  return status.cum_qty == 0 ? 0 : divide_rounding_away(notional, status.cum_qty);
}

std::string decimal_text(std::int64_t scaled, std::int64_t scale) {
  const std::int64_t size = std::abs(scaled);
  std::string text = (scaled < 0 ? "-" : "") + std::to_string(size / scale);
  if (size % scale == 0) return text;
  text += '.' + std::to_string(scale + size % scale).substr(1);
  text.erase(text.find_last_not_of('0') + 1);
  return text;
}

}  // namespace ackline::sim
