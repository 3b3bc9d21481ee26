// The orders that have ended, from much further back than a chain remembers them. A search can be
// seconds old and a feed minutes late, and what either says of one must not be taken for a new
// order.
#pragma once

#include <ackline/order.h>

#include <boost/unordered/unordered_flat_set.hpp>
#include <map>
#include <vector>

#include "support/by_text.hpp"

namespace ackline::runtime {

class EndedOrders {
 public:
  // At least the last million ids are kept, as hashes.
  void note(std::string_view id);
  [[nodiscard]] bool contains(std::string_view id) const;

  // Keeps the stored form of an order that ended ahead of the feed, until the feed is past
  // ended_unix_ns, by the exchange's clock. The feed may yet deliver fills, which need the whole
  // chain.
  void await_feed(const ackline_chain_record& record, std::string stored,
                  std::int64_t ended_unix_ns);
  // Null if the order is not kept.
  [[nodiscard]] const std::string* awaited(std::string_view exchange_order_id) const;
  [[nodiscard]] std::size_t awaited_count() const noexcept { return awaited_.size(); }
  // Whether one of those is the account's, and has filled further than its fills have shown.
  [[nodiscard]] bool awaits_fills(std::string_view account) const;
  // Lets go of some that the feed has passed, and returns them.
  std::vector<std::string> take_passed(std::size_t most);

  // Moves the symbol's place in the feed on. Returns whether this is later than all before it.
  bool advance(std::string_view symbol, std::int64_t transact_unix_ns);

 private:
  // Small tables, so that growing or clearing one takes no time.
  struct Shard {
    boost::unordered_flat_set<std::size_t> young;
    boost::unordered_flat_set<std::size_t> old;
  };
  struct Symbol {
    std::int64_t fed_unix_ns = 0;
    std::multimap<std::int64_t, std::string> awaited_ids;  // By when they ended.
  };
  static constexpr std::size_t shard_count = 640;
  static constexpr std::size_t shard_size = 1'660;  // Just under where Boost's table doubles.

  std::vector<Shard> shards_ = std::vector<Shard>(shard_count);
  ByText<Symbol> symbols_;
  std::map<std::string, std::string, std::less<>> awaited_;  // A tree, so that it never rehashes.
  std::map<std::string, std::string> short_of_fills_;        // Of those, with their accounts.
  std::int64_t fed_unix_ns_ = 0;
};

}  // namespace ackline::runtime
