// Holds the open chains and the lately closed, under their three indexes. Chains are recycled, so
// a steady load allocates nothing.
#pragma once

#include <boost/circular_buffer.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include <deque>
#include <memory>
#include <span>

#include "chain.hpp"

namespace ackline::chain {

class Store {
 public:
  explicit Store(std::size_t kept_closed) : closed_(kept_closed) {}

  [[nodiscard]] Chain* by_order_id(std::string_view order_id) const;
  [[nodiscard]] Chain* by_exchange_id(std::string_view exchange_order_id) const;
  [[nodiscard]] Chain* by_cid(std::string_view account, std::uint64_t cid) const;

  // Copies the record. None of its ids may be taken.
  Chain& add(const ackline_chain_record& record);
  // Moves the chain's other versions.
  Version& append(Chain& chain, const ackline_version& version);
  void set_exchange_id(Chain& chain, std::string_view exchange_order_id);
  // Drops the oldest settled versions past the given number. The chain's own id still finds it.
  void prune(Chain& chain, std::size_t kept_settled);
  // Puts a chain that has changed on the right lists. One that has ended gives up its cid, and
  // stays so that late news of it is not taken for a new order.
  void refile(Chain& chain);
  // Takes a closed chain out of the indexes.
  void forget(Chain& chain);

  [[nodiscard]] std::size_t open_count() const noexcept { return open_count_; }
  [[nodiscard]] std::span<Chain* const> open_of(std::string_view account) const;
  // Those with a request unanswered or a cancel wanted.
  [[nodiscard]] std::span<Chain* const> unsettled() const noexcept { return unsettled_.chains; }
  [[nodiscard]] const boost::circular_buffer<Chain*>& closed() const noexcept { return closed_; }

  // Stops when visit returns false.
  template <class Visit>
  void each_open(Visit visit) const {
    for (const auto& [account, list] : accounts_) {
      for (Chain* chain : list->chains) {
        if (!visit(*chain)) return;
      }
    }
  }

 private:
  // An index holds no key, only its hash: the chain has the key, and is about to be read anyway.
  struct Entry {
    std::size_t hash;
    Chain* chain;
  };
  struct Hash {
    using is_transparent = void;
    template <class Key>
    std::size_t operator()(const Key& key) const noexcept {
      return key.hash;
    }
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(const Entry& left, const Entry& right) const noexcept {
      return left.hash == right.hash && left.chain == right.chain;
    }
    template <class Probe>
    bool operator()(const Probe& probe, const Entry& entry) const noexcept {
      return probe.hash == entry.hash && probe.matches(*entry.chain);
    }
  };
  using Index = boost::unordered_flat_set<Entry, Hash, Equal>;

  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  template <class Matches>
  static Chain* find(const Index& index, std::size_t hash, Matches matches);
  Chain& blank();
  void file_open(Chain& chain);
  void file_closed(Chain& chain);

  std::deque<Chain> pool_;
  std::vector<Chain*> spare_;
  Index order_ids_;
  Index exchange_ids_;
  Index cids_;
  boost::unordered_flat_map<std::string, std::unique_ptr<ChainList>, TextHash, std::equal_to<>>
      accounts_;
  ChainList unsettled_;
  boost::circular_buffer<Chain*> closed_;
  std::size_t open_count_ = 0;
};

}  // namespace ackline::chain
