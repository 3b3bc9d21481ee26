// Replaces operator new. With no watch it costs what the standard one does, so no baseline pays.
#include "bench/heap.hpp"

#include <malloc.h>

#include <cstdlib>
#include <new>

namespace {

thread_local ackline::bench::HeapUse* watched = nullptr;

std::int64_t bytes_of(void* block) noexcept {
  return static_cast<std::int64_t>(malloc_usable_size(block) + sizeof(std::size_t));
}

void* counted(void* block) noexcept {
  if (watched != nullptr && block != nullptr) {
    ++watched->allocations;
    watched->held_bytes += bytes_of(block);
  }
  return block;
}

void* required(void* block) {
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void release(void* block) noexcept {
  if (watched != nullptr && block != nullptr) watched->held_bytes -= bytes_of(block);
  std::free(block);
}

}  // namespace

ackline::bench::HeapWatch::HeapWatch(HeapUse& use) noexcept { watched = &use; }
ackline::bench::HeapWatch::~HeapWatch() { watched = nullptr; }

void* operator new(std::size_t size) { return required(counted(std::malloc(size))); }
void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
  return counted(std::malloc(size));
}
void* operator new(std::size_t size, std::align_val_t alignment) {
  return required(counted(memalign(static_cast<std::size_t>(alignment), size)));
}
void operator delete(void* block) noexcept { release(block); }
void operator delete(void* block, std::size_t) noexcept { release(block); }
void operator delete(void* block, std::align_val_t) noexcept { release(block); }
void operator delete(void* block, std::size_t, std::align_val_t) noexcept { release(block); }
