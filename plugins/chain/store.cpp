#include "store.hpp"

namespace ackline::chain {
namespace {

using sdk::view;

std::size_t hash_of(std::string_view text) noexcept { return std::hash<std::string_view>{}(text); }

std::size_t hash_of(std::string_view account, std::uint64_t cid) noexcept {
  return hash_of(account) ^ cid;
}

void join(ChainList& list, Chain& chain, std::uint32_t Chain::*place) {
  if (chain.*place != Chain::unlisted) return;
  chain.*place = static_cast<std::uint32_t>(list.chains.size());
  list.chains.push_back(&chain);
}

void leave(ChainList& list, Chain& chain, std::uint32_t Chain::*place) {
  if (chain.*place == Chain::unlisted) return;
  chain.require(chain.*place < list.chains.size() && list.chains[chain.*place] == &chain,
                "its place in each list must be the one it records");
  Chain* const last = list.chains.back();
  list.chains[chain.*place] = last;
  last->*place = chain.*place;
  list.chains.pop_back();
  chain.*place = Chain::unlisted;
}

void unindex(Index& index, std::size_t hash, const Chain& chain) {
  chain.require(index.erase(hash, chain.number), "each of its ids must be in its index");
}

}  // namespace

Chain& Store::numbered(std::uint32_t number) const {
  if (number >= pool_size_) [[unlikely]]
    fail_invariant("(unknown)", "an index must name only chains in the pool");
  constexpr std::size_t slab_size = std::tuple_size_v<Slab>;
  return (*pool_[number / slab_size])[number % slab_size];
}

// A transition reads nearly all of a chain. Prefetching it whole makes its cache misses overlap.
template <class Matches>
Chain* Store::find(const Index& index, std::size_t hash, Matches matches) const {
  const std::uint32_t found = index.find(hash, [&](std::uint32_t number) {
    Chain& chain = numbered(number);
    prefetch(&chain, sizeof chain);
    prefetch(chain.versions, chain.version_count * sizeof(Version));
    return matches(chain);
  });
  return found == Index::none ? nullptr : &numbered(found);
}

Chain* Store::by_order_id(std::string_view order_id) const {
  return find(order_ids_, hash_of(order_id), [order_id](Chain& chain) {
    return chain.id() == order_id || chain.find(order_id) != nullptr;
  });
}

Chain* Store::by_exchange_id(std::string_view exchange_order_id) const {
  return find(exchange_ids_, hash_of(exchange_order_id), [exchange_order_id](const Chain& chain) {
    return view(chain.exchange_order_id) == exchange_order_id;
  });
}

Chain* Store::by_cid(std::string_view account, std::uint64_t cid) const {
  return find(cids_, hash_of(account, cid), [account, cid](const Chain& chain) {
    return chain.cid == cid && view(chain.account) == account;
  });
}

std::span<Chain* const> Store::open_of(std::string_view account) const {
  const auto entry = accounts_.find(account);
  if (entry == accounts_.end()) return {};
  return entry->second->chains;
}

Chain& Store::blank() {
  if (spare_.empty()) {
    if (pool_size_ % std::tuple_size_v<Slab> == 0)
      pool_.push_back(std::make_unique_for_overwrite<Slab>());
    const std::uint32_t number = pool_size_++;
    Chain& chain = numbered(number);
    chain.number = number;
    return chain;
  }
  Chain& chain = *spare_.back();
  spare_.pop_back();
  chain.lineage.clear();
  chain.forgotten = false;
  chain.last_report_unix_ns = chain.last_bust_unix_ns = 0;
  return chain;
}

Chain& Store::add(const ackline_chain_record& record) {
  Chain& chain = blank();
  static_cast<ackline_chain_record&>(chain) = record;
  chain.struct_size = sizeof(ackline_chain_record);
  chain.chain_id = hold(chain.id_text, view(record.chain_id));
  chain.account = hold(chain.account_text, view(record.account));
  chain.user = hold(chain.user_text, view(record.user));
  chain.symbol = hold(chain.symbol_text, view(record.symbol));
  chain.tag = hold(chain.tag_text, view(record.tag));
  chain.text = hold(chain.reject_text, view(record.text));
  set_exchange_id(chain, view(record.exchange_order_id));
  order_ids_.insert(hash_of(chain.id()), chain.number);
  chain.lineage.reserve(record.version_count);
  for (const ackline_version& version : sdk::versions(record)) append(chain, version);
  chain.max_rpcs_outstanding =
      static_cast<std::uint16_t>(std::max<std::size_t>(1, chain.rpcs_outstanding()));
  if (chain.ended()) {
    file_closed(chain);
  } else {
    file_open(chain);
  }
  return chain;
}

Version& Store::append(Chain& chain, const ackline_version& version) {
  Version& added = chain.lineage.emplace_back();
  static_cast<ackline_version&>(added) = version;
  added.struct_size = sizeof(ackline_version);
  added.order_id = hold(added.id_text, view(version.order_id));
  chain.relink();
  if (added.id() != chain.id()) order_ids_.insert(hash_of(added.id()), chain.number);
  return added;
}

void Store::set_exchange_id(Chain& chain, std::string_view exchange_order_id) {
  chain.exchange_order_id = hold(chain.exchange_id_text, exchange_order_id);
  if (chain.has_exchange_id()) exchange_ids_.insert(hash_of(exchange_order_id), chain.number);
}

void Store::prune(Chain& chain, std::size_t kept_settled) {
  if (chain.lineage.size() <= kept_settled + 1) return;
  const Version* const standing = &chain.standing();
  const auto settled = [standing](const Version& version) {
    return !version.in_flight() && version.send_state == ACKLINE_SEND_DONE && &version != standing;
  };
  auto count =
      static_cast<std::size_t>(std::count_if(chain.lineage.begin(), chain.lineage.end(), settled));
  if (count <= kept_settled) return;
  const auto dropped = std::ranges::remove_if(chain.lineage, [&](const Version& version) {
    if (count <= kept_settled || !settled(version)) return false;
    --count;
    if (version.id() != chain.id()) unindex(order_ids_, hash_of(version.id()), chain);
    return true;
  });
  chain.lineage.erase(dropped.begin(), dropped.end());
  chain.relink();
}

void Store::file_open(Chain& chain) {
  auto account = accounts_.find(view(chain.account));
  if (account == accounts_.end()) {
    account = accounts_.emplace(view(chain.account), std::make_unique<ChainList>()).first;
  }
  chain.account_list = account->second.get();
  join(*chain.account_list, chain, &Chain::account_place);
  if (chain.has_cid != 0) cids_.insert(hash_of(view(chain.account), chain.cid), chain.number);
  ++open_count_;
  refile(chain);
}

void Store::refile(Chain& chain) {
  if (!chain.ended()) {
    if (chain.being_canceled() || chain.awaits_ack() || chain.replaces_in_flight() != 0) {
      join(unsettled_, chain, &Chain::unsettled_place);
    } else {
      leave(unsettled_, chain, &Chain::unsettled_place);
    }
  } else if (chain.account_list != nullptr) {
    unfile_open(chain);
    file_closed(chain);
  }
}

void Store::unfile_open(Chain& chain) {
  leave(unsettled_, chain, &Chain::unsettled_place);
  leave(*chain.account_list, chain, &Chain::account_place);
  chain.account_list = nullptr;
  if (chain.has_cid != 0) unindex(cids_, hash_of(view(chain.account), chain.cid), chain);
  --open_count_;
}

void Store::drop(Chain& chain) {
  forget(chain);
  if (chain.account_list == nullptr) return;
  unfile_open(chain);
  spare_.push_back(&chain);
}

void Store::file_closed(Chain& chain) {
  if (closed_.full()) {
    chain.require(!closed_.empty(), "there must be room for one closed order");
    forget(*closed_.front());
    spare_.push_back(closed_.front());
    if (closed_.size() > 1) prefetch(closed_[1], sizeof(Chain));
  }
  closed_.push_back(&chain);
}

void Store::forget(Chain& chain) {
  if (std::exchange(chain.forgotten, true)) return;
  unindex(order_ids_, hash_of(chain.id()), chain);
  for (const Version& version : chain.lineage) {
    if (version.id() != chain.id()) unindex(order_ids_, hash_of(version.id()), chain);
  }
  if (chain.has_exchange_id())
    unindex(exchange_ids_, hash_of(view(chain.exchange_order_id)), chain);
}

}  // namespace ackline::chain
