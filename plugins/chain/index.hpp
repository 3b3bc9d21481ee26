// Finds chains by a key's hash. It stores no keys: the caller compares the chain's own, and is
// about to read that chain anyway.
//
// Linear probing, so a lookup costs one cache miss. An erase shifts later entries back. A library's
// flat table would instead rehash now and then, on the order path, though its size was steady.
// There are many small tables, so that growing one is no long pause.
#pragma once

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

namespace ackline::chain {

class Index {
 public:
  static constexpr std::uint32_t none = UINT32_MAX;

  Index() = default;
  Index(const Index&) = delete;
  Index& operator=(const Index&) = delete;

  // The number of the first chain for which matches(number) holds, or none.
  template <class Matches>
  [[nodiscard]] std::uint32_t find(std::size_t hash, Matches matches) const {
    const std::uint32_t tag = tag_of(hash);
    return tables_[tag >> table_shift].find(tag, matches);
  }

  // Each insert needs an erase of its own, as two keys of one chain can share a tag.
  void insert(std::size_t hash, std::uint32_t chain) {
    const std::uint32_t tag = tag_of(hash);
    tables_[tag >> table_shift].insert({tag, chain});
  }

  // False if there was no such entry.
  bool erase(std::size_t hash, std::uint32_t chain) noexcept {
    const std::uint32_t tag = tag_of(hash);
    return tables_[tag >> table_shift].erase(tag, chain);
  }

 private:
  struct Entry {
    std::uint32_t tag = 0;
    std::uint32_t chain = none;
  };

  class Table {
   public:
    template <class Matches>
    [[nodiscard]] std::uint32_t find(std::uint32_t tag, Matches matches) const {
      for (std::size_t at = tag & mask_; entries_[at].chain != none; at = (at + 1) & mask_) {
        if (entries_[at].tag == tag && matches(entries_[at].chain)) return entries_[at].chain;
      }
      return none;
    }

    void insert(Entry entry) {
      if (++size_ * 2 > mask_ + 1) grow();
      put(entry);
    }

    bool erase(std::uint32_t tag, std::uint32_t chain) noexcept {
      std::size_t gap = tag & mask_;
      for (; entries_[gap].tag != tag || entries_[gap].chain != chain; gap = (gap + 1) & mask_) {
        if (entries_[gap].chain == none) return false;
      }
      for (std::size_t at = (gap + 1) & mask_; entries_[at].chain != none; at = (at + 1) & mask_) {
        const bool probed_past_gap = ((at - entries_[at].tag) & mask_) >= ((at - gap) & mask_);
        if (probed_past_gap) entries_[std::exchange(gap, at)] = entries_[at];
      }
      entries_[gap] = {};
      --size_;
      return true;
    }

   private:
    void put(Entry entry) noexcept {
      std::size_t at = entry.tag & mask_;
      while (entries_[at].chain != none) at = (at + 1) & mask_;
      entries_[at] = entry;
    }

    void grow() {
      const std::vector<Entry> old =
          std::exchange(entries_, std::vector<Entry>(entries_.size() * 2));
      mask_ = entries_.size() - 1;
      for (const Entry& entry : old) {
        if (entry.chain != none) put(entry);
      }
    }

    std::vector<Entry> entries_ = std::vector<Entry>(1 << 11);
    std::size_t mask_ = entries_.size() - 1;
    std::size_t size_ = 0;
  };

  static constexpr int table_shift = 28;  // A tag's top bits choose its table.

  // Clients choose their cids. Mixing in our own address keeps them from choosing collisions.
  [[nodiscard]] std::uint32_t tag_of(std::size_t hash) const noexcept {
    constexpr std::uint64_t odd = 0x9e3779b97f4a7c15U;
    const std::uint64_t mixed = (hash ^ reinterpret_cast<std::uintptr_t>(this) * odd) * odd;
    return static_cast<std::uint32_t>((mixed ^ mixed >> 32) * odd >> 32);
  }

  std::array<Table, 1U << (32 - table_shift)> tables_;
};

}  // namespace ackline::chain
