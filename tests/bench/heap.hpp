// Counts this thread's use of operator new, a loaded plugin's included, while a watch stands.
#pragma once

#include <cstdint>

namespace ackline::bench {

struct HeapUse {
  std::int64_t allocations = 0;
  std::int64_t held_bytes = 0;  // With malloc's rounding and header.
};

class HeapWatch {
 public:
  explicit HeapWatch(HeapUse& use) noexcept;
  HeapWatch(const HeapWatch&) = delete;
  HeapWatch& operator=(const HeapWatch&) = delete;
  ~HeapWatch();
};

}  // namespace ackline::bench
