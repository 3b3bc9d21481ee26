// A bounded queue that any thread may add to, and one at a time takes from. Neither waits for the
// other, or allocates. Boost's lock-free queue races on purpose, which the thread sanitizer
// reports.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

namespace ackline::runtime {

template <class Item, std::size_t capacity>
class Inbox {
 public:
  Inbox() {
    for (std::size_t index = 0; index < capacity; ++index) slots_[index].turn = index;
  }

  // False if it is full.
  bool push(const Item& item) noexcept {
    for (std::uint64_t at = pushed_.load(std::memory_order_relaxed);;) {
      Slot& slot = slots_[at % capacity];
      if (slot.turn.load(std::memory_order_acquire) < at) return false;
      if (!pushed_.compare_exchange_weak(at, at + 1, std::memory_order_relaxed)) continue;
      slot.item = item;
      slot.turn.store(at + 1, std::memory_order_release);
      return true;
    }
  }

  std::optional<Item> pop() noexcept {
    Slot& slot = slots_[popped_ % capacity];
    if (slot.turn.load(std::memory_order_acquire) != popped_ + 1) return std::nullopt;
    const Item item = slot.item;
    slot.turn.store(popped_++ + capacity, std::memory_order_release);
    return item;
  }

 private:
  struct Slot {
    std::atomic<std::uint64_t> turn;  // The push that may fill it, plus one once it has.
    Item item;
  };

  std::vector<Slot> slots_{capacity};
  std::atomic<std::uint64_t> pushed_ = 0;
  std::uint64_t popped_ = 0;
};

}  // namespace ackline::runtime
