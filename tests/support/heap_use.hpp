// How much of the heap is in use, by glibc's own count.
#pragma once

#include <malloc.h>

#include <cstddef>

namespace ackline::test {

struct HeapUse {
  std::size_t arena_bytes;
  std::size_t mapped_bytes;  // Large blocks, which have mappings of their own.
};

inline HeapUse heap_use() {
#if __GLIBC_PREREQ(2, 33)
  const auto info = mallinfo2();
#else
  const auto info = mallinfo();
#endif
  return {static_cast<std::size_t>(info.uordblks), static_cast<std::size_t>(info.hblkhd)};
}

}  // namespace ackline::test
