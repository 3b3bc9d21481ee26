// The orders that have lately ended, from much further back than a chain remembers them. A search
// can be seconds old, and what it shows of one must not be taken for a new order.
#pragma once

#include <boost/circular_buffer.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <string_view>
#include <vector>

namespace ackline::runtime {

// It has no index, since it is written for every order and read only after a search.
class EndedOrders {
 public:
  void note(std::string_view exchange_order_id) { hashes_.push_back(hash_(exchange_order_id)); }

  [[nodiscard]] std::vector<std::string_view> among(
      const std::vector<std::string_view>& exchange_order_ids) const {
    boost::unordered_flat_map<std::size_t, std::string_view> sought;
    for (const std::string_view id : exchange_order_ids) sought.emplace(hash_(id), id);
    std::vector<std::string_view> ended;
    for (auto hash = hashes_.rbegin(); hash != hashes_.rend() && !sought.empty(); ++hash) {
      const auto found = sought.find(*hash);
      if (found == sought.end()) continue;
      ended.push_back(found->second);
      sought.erase(found);
    }
    return ended;
  }

 private:
  static constexpr std::size_t capacity = std::size_t{1} << 20;

  std::hash<std::string_view> hash_;
  boost::circular_buffer<std::size_t> hashes_{capacity};
};

}  // namespace ackline::runtime
