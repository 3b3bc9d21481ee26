// Many small hash tables in place of one, for a table with an entry for each open order. One table
// would rehash all of its entries at once as it grew, on the owner thread.
#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <string_view>

namespace ackline::runtime {

// It borrows its keys, usually from what its values point to.
template <class Value>
class ShardedByText {
 public:
  // Null if there is none. Valid until the next insert.
  [[nodiscard]] const Value* find(std::string_view key) const {
    const Key hashed = key_of(key);
    const Shard& shard = shards_[hashed.hash % shard_count];
    const auto found = shard.find(hashed);
    return found == shard.end() ? nullptr : &found->second;
  }

  // The key must be new.
  void insert(std::string_view key, Value value) {
    const Key hashed = key_of(key);
    shards_[hashed.hash % shard_count].emplace(hashed, std::move(value));
  }

  void erase(std::string_view key) {
    const Key hashed = key_of(key);
    shards_[hashed.hash % shard_count].erase(hashed);
  }

 private:
  // With its hash, so that a rehash reads no text.
  struct Key {
    std::size_t hash;
    std::string_view text;
    bool operator==(const Key&) const = default;
    friend std::size_t hash_value(const Key& key) noexcept { return key.hash; }
  };
  using Shard = boost::unordered_flat_map<Key, Value>;
  static constexpr std::size_t shard_count = 128;

  static Key key_of(std::string_view text) noexcept {
    return {std::hash<std::string_view>()(text), text};
  }

  std::array<Shard, shard_count> shards_;
};

}  // namespace ackline::runtime
