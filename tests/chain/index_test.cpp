// The chains' index against a standard container.
#include "chain/index.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace ackline::chain {
namespace {

TEST(Index, AgreesWithAMultisetThroughGrowthAndErasure) {
  // Few hashes, so that runs are long and one chain can be under a hash twice.
  constexpr std::size_t hashes = 6000;
  // Each hash has chains of its own, as a key's would be, since two hashes can share a tag.
  constexpr std::uint32_t chains = 8;
  Index index;
  std::multiset<std::pair<std::size_t, std::uint32_t>> expected;
  std::mt19937_64 random(1);
  for (const unsigned inserts_in_ten : {8U, 4U, 1U}) {
    for (int step = 0; step < 60'000; ++step) {
      const auto chain = static_cast<std::uint32_t>(random() % (hashes * chains));
      const std::pair<std::size_t, std::uint32_t> key(chain / chains, chain);
      if (random() % 10 < inserts_in_ten) {
        index.insert(key.first, key.second);
        expected.insert(key);
      } else {
        index.erase(key.first, key.second);
        expected.extract(key);
      }
    }
    for (std::uint32_t chain = 0; chain < hashes * chains; ++chain) {
      const std::size_t hash = chain / chains;
      const std::uint32_t found = index.find(hash, [chain](auto held) { return held == chain; });
      ASSERT_EQ(found, expected.contains({hash, chain}) ? chain : Index::none) << hash;
    }
  }
}

}  // namespace
}  // namespace ackline::chain
