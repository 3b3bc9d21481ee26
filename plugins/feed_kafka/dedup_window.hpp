// The ids seen in each partition's latest records.
//
// The window is counted in offsets, and every occurrence renews an id. So its contents depend on
// those records alone, and reading them again rebuilds it: the token need not carry it.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <cstdint>
#include <deque>

namespace ackline::bus {

class DedupWindow {
 public:
  [[nodiscard]] bool contains(std::int64_t id) const { return latest_.contains(id); }
  [[nodiscard]] std::size_t size() const noexcept { return latest_.size(); }

  // Offsets do not fall within a partition.
  void add(std::int32_t partition, std::int64_t offset, std::int64_t id) {
    latest_[id] = {partition, offset};
    by_partition_[partition].push_back({offset, id});
  }

  void forget_before(std::int32_t partition, std::int64_t offset) {
    std::deque<Occurrence>& occurrences = by_partition_[partition];
    for (; !occurrences.empty() && occurrences.front().offset < offset; occurrences.pop_front()) {
      const auto found = latest_.find(occurrences.front().id);
      if (found != latest_.end() && found->second == Place{partition, occurrences.front().offset}) {
        latest_.erase(found);
      }
    }
  }

 private:
  struct Occurrence {
    std::int64_t offset, id;
  };
  using Place = std::pair<std::int32_t, std::int64_t>;

  boost::unordered_flat_map<std::int64_t, Place> latest_;
  boost::unordered_flat_map<std::int32_t, std::deque<Occurrence>> by_partition_;
};

}  // namespace ackline::bus
