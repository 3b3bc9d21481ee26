// Holds the open chains and the lately closed, under their three indexes. Chains are recycled, so
// a steady load allocates nothing.
#pragma once

#include <boost/circular_buffer.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include <memory>
#include <span>

#include "chain.hpp"
#include "index.hpp"

namespace ackline::chain {

class Store {
 public:
  explicit Store(std::size_t kept_closed) : closed_(kept_closed) {}

  [[nodiscard]] Chain* by_order_id(std::string_view order_id) const;
  [[nodiscard]] Chain* by_exchange_id(std::string_view exchange_order_id) const;
  [[nodiscard]] Chain* by_cid(std::string_view account, std::uint64_t cid) const;

  // Copies the record. None of its ids may be taken.
  Chain& add(const ackline_chain_record& record);
  // Invalidates references to the chain's other versions.
  Version& append(Chain& chain, const ackline_version& version);
  void set_exchange_id(Chain& chain, std::string_view exchange_order_id);
  // Drops the oldest settled versions past the given number. The chain's own id still finds it.
  void prune(Chain& chain, std::size_t kept_settled);
  // Puts a chain that has changed on the right lists. One that has ended gives up its cid, and
  // stays so that a late report on it is not taken for a new order.
  void refile(Chain& chain);
  // Takes a closed chain out of the indexes.
  void forget(Chain& chain);
  // The same for any chain. An open one is recycled at once.
  void drop(Chain& chain);

  [[nodiscard]] std::size_t open_count() const noexcept { return open_count_; }
  [[nodiscard]] std::span<Chain* const> open_of(std::string_view account) const;
  // Those with a request unanswered or a cancel wanted.
  [[nodiscard]] std::span<Chain* const> unsettled() const noexcept { return unsettled_.chains; }
  [[nodiscard]] const boost::circular_buffer<Chain*>& closed() const noexcept { return closed_; }

  // Both stop when visit returns false, and return whether they reached the end.
  template <class Visit>
  bool each_open(Visit visit) const {
    return std::all_of(accounts_.begin(), accounts_.end(),
                       [&](const auto& account) { return each_of(account.second->chains, visit); });
  }
  template <class Chains, class Visit>
  static bool each_of(const Chains& chains, Visit visit) {
    for (std::size_t at = 0; at < chains.size(); ++at) {
      if (at + 2 < chains.size()) prefetch(chains[at + 2], sizeof(Chain));
      if (!visit(*chains[at])) return false;
    }
    return true;
  }

 private:
  using Slab = std::array<Chain, 64>;

  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  template <class Matches>
  Chain* find(const Index& index, std::size_t hash, Matches matches) const;
  [[nodiscard]] Chain& numbered(std::uint32_t number) const;
  Chain& blank();
  void file_open(Chain& chain);
  void unfile_open(Chain& chain);
  void file_closed(Chain& chain);

  std::vector<std::unique_ptr<Slab>> pool_;
  std::uint32_t pool_size_ = 0;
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
