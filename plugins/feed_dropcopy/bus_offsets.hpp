// The Kafka offsets in EP3's resume token. The drop copy is itself a reader of the bus.
#pragma once

#include <boost/endian/conversion.hpp>
#include <cstdint>
#include <string_view>
#include <vector>

namespace ackline::dropcopy {

// The token is pairs of a 4-byte partition and an 8-byte offset, in a byte order that is not
// published. Only one order can make two or more partitions count from 0. Empty for any other form.
inline std::vector<std::int64_t> read_bus_offsets(std::string_view token) {
  namespace endian = boost::endian;
  constexpr std::size_t pair_bytes = 12;
  const std::size_t count = token.size() / pair_bytes;
  if (count < 2 || token.size() % pair_bytes != 0) return {};
  for (const bool big : {true, false}) {
    std::vector<std::int64_t> offsets(count, -1);
    std::size_t read = 0;
    for (; read < count; ++read) {
      const auto* pair = reinterpret_cast<const unsigned char*>(token.data()) + read * pair_bytes;
      const std::uint32_t partition =
          big ? endian::load_big_u32(pair) : endian::load_little_u32(pair);
      const std::int64_t offset =
          big ? endian::load_big_s64(pair + 4) : endian::load_little_s64(pair + 4);
      if (partition >= count || offsets[partition] >= 0 || offset < 0) break;
      offsets[partition] = offset;
    }
    if (read == count) return offsets;
  }
  return {};
}

}  // namespace ackline::dropcopy
