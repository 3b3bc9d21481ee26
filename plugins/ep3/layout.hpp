// Reads the wanted fields of one message type into numbered slots, in one pass over its bytes.
//
// It follows protobuf's rules: the last scalar wins, a singular message merges, a oneof's members
// displace each other and unknown fields are skipped. Another wire type on a field that is read or
// passed on, which a protobuf library would skip, is an error here: the schema is not the bus's.
#pragma once

#include <cstring>
#include <memory>

#include "ep3/schema.hpp"

namespace ackline::ep3 {

using SlotId = std::uint16_t;
inline constexpr SlotId absent_slot = 0;  // Never filled.

struct Slot {
  const char* data = nullptr;  // Null if the field was not there.
  std::uint64_t value = 0;     // A number, the size of a text, or the two ends of a list.

  [[nodiscard]] std::string_view text() const noexcept { return {data, value}; }
  [[nodiscard]] std::int64_t integer() const noexcept { return static_cast<std::int64_t>(value); }
};

// One occurrence of a repeated field or of a message, without its tag and length.
struct Piece {
  std::string_view bytes;
  std::uint32_t next;  // One more than the next one's index; 0 at the end.
  std::uint32_t wire_type;
};

// What a Layout read. It borrows from the message, and keeps its memory for the next.
struct Fields {
  struct List {
    struct Iterator {
      const Piece* all;
      std::uint32_t link;
      const Piece& operator*() const noexcept { return all[link - 1]; }
      void operator++() noexcept { link = all[link - 1].next; }
      bool operator==(const Iterator&) const = default;
    };
    Iterator first;
    [[nodiscard]] Iterator begin() const noexcept { return first; }
    [[nodiscard]] Iterator end() const noexcept { return {first.all, 0}; }
  };

  [[nodiscard]] const Slot& operator[](SlotId slot) const noexcept { return slots[slot]; }
  [[nodiscard]] List list(SlotId slot) const noexcept {
    return {{pieces.data(), static_cast<std::uint32_t>(slots[slot].value)}};
  }

  std::vector<Slot> slots;
  std::vector<Piece> pieces;  // The first piece_count are in use.
  std::uint32_t piece_count = 0, piece_room = 0;
};

// Adds the rest of a varint to its first byte, in value, and gives its end; null if it has over 63
// bits. A byte under 0x80 must lie ahead.
[[gnu::always_inline]] inline const char* finish_varint(const char* at,
                                                        std::uint64_t& value) noexcept {
#pragma GCC unroll 8
  for (int shift = 7; shift < 63; shift += 7) {
    const std::uint64_t byte = static_cast<std::uint8_t>(*at++);
    value += (byte - 1) << shift;  // The 1 takes away the top bit of the byte before.
    if (byte < 0x80) return at;
  }
  return nullptr;
}

class Layout {
 public:
  Layout();
  Layout(const sdk::DescriptorSet& types, const sdk::MessageDescriptor& type);
  Layout(Layout&&) noexcept;
  Layout& operator=(Layout&&) noexcept;
  ~Layout();

  // The slot of a field; absent_slot for an empty path. A message or a repeated field is a list.
  SlotId keep(const Path& path);
  // The same for a field that is passed on unread, so a message's contents are checked as well.
  SlotId carry(const Path& path);
  // A slot for a value that the caller works out.
  SlotId spare();
  // Ends the building. The descriptor set must outlive the layout.
  void seal();

  void clear(Fields& out) const {
    if (out.slots.size() < slot_count_) out.slots.resize(slot_count_);
    std::memset(static_cast<void*>(out.slots.data()), 0, slot_count_ * sizeof(Slot));
    out.piece_count = 0;
  }
  // Both throw DataLoss, naming the field at fault.
  void merge(std::string_view message, Fields& out) const;
  void read(std::string_view message, Fields& out) const {
    clear(out);
    merge(message, out);
  }

  struct Node;

 private:
  Node& add_node(const sdk::MessageDescriptor* type);
  Node& parent_of(const Path& path);
  void add_checks();

  const sdk::DescriptorSet* types_ = nullptr;
  std::vector<std::unique_ptr<Node>> nodes_;  // The first is the root.
  std::vector<std::pair<Node*, const sdk::FieldDescriptor*>> carried_;
  std::size_t slot_count_ = 2;
};

}  // namespace ackline::ep3
