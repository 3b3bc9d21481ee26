// Made-up orders, with names as long as the gateway's and the exchange's.
#pragma once

#include <ackline/feed.h>
#include <ackline/sdk/abi.hpp>

#include <array>
#include <cstdint>

namespace ackline::bench {

inline constexpr ackline_str account = sdk::str("firms/sim/accounts/A1");
inline constexpr ackline_str user = sdk::str("U1");
inline constexpr ackline_str symbol = sdk::str("EURUSD-PERP");
inline constexpr std::int64_t order_price_scaled = 100;
inline constexpr std::int64_t order_qty_scaled = 10;
inline constexpr std::string_view id_digits = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

template <std::size_t size>
struct Id {
  Id() = default;
  explicit Id(std::uint64_t serial) noexcept {
    for (std::size_t at = size; at-- > 0; serial >>= 5) {
      text[at] = id_digits[serial & 31];
    }
  }
  [[nodiscard]] ackline_str str() const noexcept { return {text.data(), size}; }

  std::array<char, size> text;
};

using OrderId = Id<28>;
using ExchangeId = Id<13>;

[[nodiscard]] inline std::uint64_t serial_of(ackline_str id) noexcept {
  std::uint64_t serial = 0;
  for (const char digit : sdk::view(id)) serial = serial << 5 | id_digits.find(digit);
  return serial;
}

// As a search shows it. It points to the two ids.
[[nodiscard]] inline ackline_execution resting_order(const ExchangeId& id,
                                                     std::string_view clord_id,
                                                     std::int64_t transact_unix_ns) noexcept {
  auto order = sdk::sized<ackline_execution>();
  order.order_state = ACKLINE_STATE_ACCEPTED;
  order.side = ACKLINE_SIDE_BUY;
  order.time_in_force = ACKLINE_TIF_GTC;
  order.exchange_order_id = id.str();
  order.clord_id = sdk::str(clord_id);
  order.symbol = symbol;
  order.account = account;
  order.price_scaled = order_price_scaled;
  order.order_qty_scaled = order.leaves_qty_scaled = order_qty_scaled;
  order.transact_unix_ns = transact_unix_ns;
  return order;
}

}  // namespace ackline::bench
