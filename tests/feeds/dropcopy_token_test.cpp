// The drop copy's token, read as offsets of the bus.
#include <gmock/gmock.h>

#include "feed_dropcopy/bus_offsets.hpp"

namespace ackline::dropcopy {
namespace {

using Pairs = std::vector<std::pair<std::int64_t, std::int64_t>>;

std::string token_of_pairs(const Pairs& pairs, bool big_endian = true) {
  std::string token;
  const auto add = [&](std::int64_t value, std::size_t width) {
    for (std::size_t byte = 0; byte < width; ++byte)
      token += static_cast<char>(value >> 8 * (big_endian ? width - 1 - byte : byte));
  };
  for (const auto& [partition, offset] : pairs) {
    add(partition, 4);
    add(offset, 8);
  }
  return token;
}

TEST(DropCopyToken, GivesItsOffsetsInEitherByteOrderAndAnyOrderOfPartitions) {
  for (const bool big_endian : {true, false}) {
    EXPECT_THAT(read_bus_offsets(token_of_pairs({{2, 1LL << 40}, {0, 7}, {1, 0}}, big_endian)),
                ::testing::ElementsAre(7, 0, 1LL << 40));
  }
}

TEST(DropCopyToken, GivesNoneWhereItWouldHaveToGuess) {
  for (const Pairs& pairs :
       std::vector<Pairs>{{}, {{0, 7}}, {{0, 7}, {0, 8}}, {{0, 7}, {2, 8}}, {{0, 7}, {1, -1}}}) {
    EXPECT_THAT(read_bus_offsets(token_of_pairs(pairs)), ::testing::IsEmpty());
  }
  EXPECT_THAT(read_bus_offsets("ADRP1234" + token_of_pairs({{0, 7}, {1, 8}})),
              ::testing::IsEmpty());
}

}  // namespace
}  // namespace ackline::dropcopy
