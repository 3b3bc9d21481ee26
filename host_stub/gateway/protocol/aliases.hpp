// Finds an order that was placed by another route from the alias that clients know it by.
#pragma once

#include "order_id.hpp"

#include <deque>
#include <unordered_map>
#include <utility>

namespace ackline::gateway {

class Aliases {
 public:
  // Any id may be given. One that has ended is kept among the latest few.
  void note(std::string_view order_id, bool ended) {
    if (is_order_id(order_id)) return;
    auto& [alias, entry] = *entries_.try_emplace(public_order_id(order_id), order_id).first;
    if (std::exchange(entry.ended, ended) || !ended) return;
    ended_.push_back(alias);
    if (ended_.size() <= kept_ended) return;
    const auto oldest = entries_.find(ended_.front());
    if (oldest != entries_.end() && oldest->second.ended) entries_.erase(oldest);
    ended_.pop_front();
  }

  // Puts the runtime's own id in place of an alias.
  void resolve(std::string& order_id) const {
    if (!is_alias(order_id)) return;
    if (const auto found = entries_.find(order_id); found != entries_.end())
      order_id = found->second.order_id;
  }

 private:
  static constexpr std::size_t kept_ended = 65'536;

  struct Entry {
    explicit Entry(std::string_view id) : order_id(id) {}
    std::string order_id;
    bool ended = false;
  };

  std::unordered_map<std::string, Entry> entries_;
  std::deque<std::string> ended_;
};

}  // namespace ackline::gateway
