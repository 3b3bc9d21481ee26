#include "orders/ended_orders.hpp"

#include <ackline/sdk/abi.hpp>
#include <algorithm>

#include "support/time_units.hpp"

namespace ackline::runtime {
namespace {

// A search may not date what it shows, and then the time of the ending is only our estimate.
constexpr std::int64_t ending_slack_ns = 60 * second_ns;
// For a symbol that never trades again.
constexpr std::int64_t quiet_symbol_ns = 7 * day_ns;

}  // namespace

void EndedOrders::note(std::string_view id) {
  const std::size_t hash = TextHash()(id);
  Shard& shard = shards_[hash % shard_count];
  if (shard.young.size() == shard_size) {
    shard.old.clear();
    shard.old.swap(shard.young);
  }
  shard.young.insert(hash);
}

bool EndedOrders::contains(std::string_view id) const {
  const std::size_t hash = TextHash()(id);
  const Shard& shard = shards_[hash % shard_count];
  return shard.young.contains(hash) || shard.old.contains(hash) || awaited(id) != nullptr;
}

void EndedOrders::await_feed(const ackline_chain_record& record, std::string stored,
                             std::int64_t ended_unix_ns) {
  const auto [entry, fresh] = awaited_.insert_or_assign(
      std::string(sdk::view(record.exchange_order_id)), std::move(stored));
  if (fresh)
    entry_of(symbols_, sdk::view(record.symbol)).awaited_ids.emplace(ended_unix_ns, entry->first);
  if (record.announced_qty_scaled < record.cum_qty_scaled) {
    short_of_fills_[entry->first] = sdk::view(record.account);
  } else {
    short_of_fills_.erase(entry->first);
  }
}

bool EndedOrders::awaits_fills(std::string_view account) const {
  return std::ranges::any_of(short_of_fills_,
                             [account](const auto& order) { return order.second == account; });
}

const std::string* EndedOrders::awaited(std::string_view exchange_order_id) const {
  if (awaited_.empty()) return nullptr;
  const auto found = awaited_.find(exchange_order_id);
  return found == awaited_.end() ? nullptr : &found->second;
}

std::vector<std::string> EndedOrders::take_passed(std::size_t most) {
  std::vector<std::string> passed;
  if (awaited_.empty()) return passed;
  for (auto& [name, symbol] : symbols_) {
    const std::int64_t passed_unix_ns =
        std::max(symbol.fed_unix_ns - ending_slack_ns, fed_unix_ns_ - quiet_symbol_ns);
    auto& ids = symbol.awaited_ids;
    for (; !ids.empty() && ids.begin()->first < passed_unix_ns && passed.size() < most;
         ids.erase(ids.begin())) {
      note(ids.begin()->second);
      short_of_fills_.erase(ids.begin()->second);
      passed.push_back(std::move(awaited_.extract(ids.begin()->second).mapped()));
    }
  }
  return passed;
}

bool EndedOrders::advance(std::string_view symbol, std::int64_t transact_unix_ns) {
  std::int64_t& fed_unix_ns = entry_of(symbols_, symbol).fed_unix_ns;
  if (transact_unix_ns <= fed_unix_ns) return false;
  fed_unix_ns_ = fed_unix_ns = transact_unix_ns;
  return true;
}

}  // namespace ackline::runtime
