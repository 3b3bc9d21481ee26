// Order ids as clients know them: "O-" and a ULID.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace ackline::gateway {

// Each id sorts after the one before, even if the clock steps back.
class OrderIdGenerator {
 public:
  std::string next(std::int64_t now_unix_ns);

 private:
  __uint128_t last_ = 0;
  // A call to OpenSSL costs far more than its bytes, so one serves many ids.
  std::array<unsigned char, 2560> random_{};
  std::size_t unused_bytes_ = 0;
};

[[nodiscard]] bool is_order_id(std::string_view id) noexcept;

// An order placed at the exchange by some other route has an id that clients cannot decode. They
// know it by an alias: a ULID of time zero, made from a hash of that id.
[[nodiscard]] std::string public_order_id(std::string_view id);
[[nodiscard]] bool is_alias(std::string_view id) noexcept;

}  // namespace ackline::gateway
