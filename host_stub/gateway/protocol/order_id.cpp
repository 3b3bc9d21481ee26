// Order ids as clients know them: "O-" and a ULID.
#include "order_id.hpp"

#include "crypto.hpp"

#include <algorithm>

namespace ackline::gateway {
namespace {

constexpr std::string_view base32 = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
constexpr std::size_t id_size = 28;
constexpr int entropy_bits = 80;

__uint128_t entropy_of(std::span<const unsigned char> bytes) noexcept {
  __uint128_t entropy = 0;
  for (std::size_t index = 0; index < entropy_bits / 8; ++index) {
    entropy = entropy << 8 | bytes[index];
  }
  return entropy;
}

std::string spell(__uint128_t ulid) {
  std::string id(id_size, '-');
  id.front() = 'O';
  for (std::size_t at = id_size - 1; at >= 2; --at, ulid >>= 5) {
    id[at] = base32[static_cast<std::size_t>(ulid & 31)];
  }
  return id;
}

// A table, as a takeover reads every open order's id, and their letters defeat branch prediction.
constexpr auto base32_letters = [] {
  std::array<bool, 256> letters{};
  for (const char letter : base32) letters.at(static_cast<unsigned char>(letter)) = true;
  return letters;
}();

constexpr bool is_base32(unsigned char letter) noexcept { return base32_letters[letter]; }

}  // namespace

std::string OrderIdGenerator::next(std::int64_t now_unix_ns) {
  const auto now_ms = static_cast<__uint128_t>(std::max<std::int64_t>(now_unix_ns / 1'000'000, 1));
  if (now_ms <= last_ >> entropy_bits) return spell(++last_);
  if (unused_bytes_ < entropy_bits / 8) {
    fill_at_random(random_);
    unused_bytes_ = random_.size();
  }
  unused_bytes_ -= entropy_bits / 8;
  last_ = now_ms << entropy_bits | entropy_of(std::span(random_).subspan(unused_bytes_));
  return spell(last_);
}

bool is_order_id(std::string_view id) noexcept {
  return id.size() == id_size && (id.starts_with("O-") || id.starts_with("L-")) && id[2] <= '7' &&
         std::all_of(id.begin() + 2, id.end(), is_base32);
}

std::string public_order_id(std::string_view id) {
  return is_order_id(id) ? std::string(id) : spell(entropy_of(sha256(id)));
}

bool is_alias(std::string_view id) noexcept {
  return id.starts_with("O-0000000000") && is_order_id(id);
}

}  // namespace ackline::gateway
