// Made-up orders, with names as long as the gateway's and the exchange's.
#pragma once

#include <ackline/sdk/abi.hpp>

#include <array>
#include <cstdint>

namespace ackline::bench {

inline constexpr ackline_str account = sdk::str("firms/sim/accounts/A1");
inline constexpr ackline_str user = sdk::str("U1");
inline constexpr ackline_str symbol = sdk::str("EURUSD-PERP");

template <std::size_t size>
struct Id {
  Id() = default;
  explicit Id(std::uint64_t serial) noexcept {
    for (std::size_t at = size; at-- > 0; serial >>= 5) {
      text[at] = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"[serial & 31];
    }
  }
  [[nodiscard]] ackline_str str() const noexcept { return {text.data(), size}; }

  std::array<char, size> text;
};

using OrderId = Id<28>;
using ExchangeId = Id<13>;

}  // namespace ackline::bench
