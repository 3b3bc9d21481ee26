// The drop copy's resume token: for each partition, its number and the offset to read next.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ackline::sim {

using Offsets = std::vector<std::int64_t>;  // By partition.

inline std::string big_endian(std::int64_t value, std::size_t width) {
  std::string bytes(width, '\0');
  for (std::size_t i = width; i-- > 0; value >>= 8) bytes[i] = static_cast<char>(value);
  return bytes;
}

inline std::string encode_token(const Offsets& offsets) {
  std::string token;
  std::int64_t partition = 0;
  for (const std::int64_t offset : offsets) {
    token += big_endian(partition++, 4);
    token += big_endian(offset, 8);
  }
  return token;
}

inline std::optional<Offsets> decode_token(std::string_view token) {
  constexpr std::size_t pair_bytes = 12;
  Offsets offsets;
  for (; token.size() >= pair_bytes; token.remove_prefix(pair_bytes)) {
    if (!token.starts_with(big_endian(std::ssize(offsets), 4))) return std::nullopt;
    std::uint64_t offset = 0;
    for (const char byte : token.substr(4, 8))
      offset = offset << 8 | static_cast<std::uint8_t>(byte);
    offsets.push_back(static_cast<std::int64_t>(offset));
  }
  if (!token.empty()) return std::nullopt;
  return offsets;
}

}  // namespace ackline::sim
