// Applies a Layout's rules to bytes: a tight loop for the usual encodings, which hands any other
// field, and every error, to a reader that knows the whole format.
#include <boost/locale/utf.hpp>
#include <protozero/varint.hpp>

#include <bit>
#include <cstring>

#include "ep3/layout_rules.hpp"

namespace ackline::ep3 {
namespace {

using Node = Layout::Node;

constexpr int max_depth = 100;  // As in libprotobuf.
constexpr std::uint32_t max_pieces = 1U << 24;
static_assert(std::endian::native == std::endian::little);

void scan(const Node& node, const char* at, const char* end, Fields& out, int depth);

[[noreturn, gnu::cold]] void malformed(const Node& node, std::uint64_t tag,
                                       std::string_view problem) {
  const sdk::FieldDescriptor* field = node.type->field(static_cast<std::uint32_t>(tag >> 3));
  sdk::fail(ACKLINE_DATA_LOSS, node.type->name, '.',
            field != nullptr ? field->name : sdk::cat('#', tag >> 3), ' ', problem);
}

std::uint64_t take_varint(const char*& at, const char* end) {
  return protozero::decode_varint(&at, end);
}

std::string_view take(const char*& at, const char* end, std::uint64_t size) {
  if (size > static_cast<std::uint64_t>(end - at)) throw protozero::end_of_buffer_exception();
  at += size;
  return {at - size, size};
}

[[gnu::always_inline]] inline bool is_ascii(const char* text, std::size_t size) {
  const auto word = [text](std::size_t offset) {
    std::uint64_t bytes = 0;
    std::memcpy(&bytes, text + offset, 8);
    return bytes;
  };
  std::uint64_t bits = 0;
  if (size < 8) {
    for (std::size_t i = 0; i < size; ++i) bits |= static_cast<std::uint8_t>(text[i]);
  } else {
    bits = word(0) | word(size - 8);
    for (std::size_t i = 16; i < size; i += 8) bits |= word(i - 8);
  }
  return (bits & 0x8080808080808080U) == 0;
}

[[gnu::always_inline]] inline void append(Fields& out, Slot& list, std::string_view bytes,
                                          Wire wire) {
  const std::uint32_t link = ++out.piece_count;
  out.pieces[link - 1] = {bytes, 0, wire};
  std::uint32_t first = link;
  if (list.data != nullptr) {
    out.pieces[(list.value >> 32) - 1].next = link;
    first = static_cast<std::uint32_t>(list.value);
  }
  list = {bytes.data(), std::uint64_t{link} << 32 | first};
}

void make_room_for_piece(Fields& out) {
  if (out.piece_count < out.piece_room) return;
  if (out.piece_count == max_pieces) {
    sdk::fail(ACKLINE_DATA_LOSS, "a message has more than ", max_pieces, " parts");
  }
  out.piece_room = std::max(16U, 2 * out.piece_room);
  out.pieces.resize(out.piece_room);
}

// The value of any field, without its length.
// NOLINTNEXTLINE(misc-no-recursion): bounded by max_depth.
std::string_view take_value(const Node& node, std::uint64_t tag, const char*& at, const char* end,
                            int depth) {
  if (tag >> 3 == 0 || tag >> 32 != 0) malformed(node, tag, "is not a valid field number");
  const char* const start = at;
  switch (tag & 7) {
    case varint: take_varint(at, end); return {start, at};
    case fixed64: return take(at, end, 8);
    case fixed32: return take(at, end, 4);
    case delimited: {
      const std::uint64_t size = take_varint(at, end);
      return take(at, end, size);
    }
    case group_start:
      if (depth >= max_depth) malformed(node, tag, "nests too deeply");
      for (std::uint64_t inner = take_varint(at, end); inner != tag + 1;
           inner = take_varint(at, end)) {
        take_value(node, inner, at, end, depth + 1);
      }
      return {start, at};
    default: malformed(node, tag, "has no valid wire type");
  }
}

std::uint64_t number_in(std::string_view bytes, Action action) {
  std::uint64_t value = 0;
  if (action == Action::fixed) {
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }
  const char* at = bytes.data();
  value = take_varint(at, at + bytes.size());
  switch (action) {
    case Action::int32: return static_cast<std::uint64_t>(static_cast<std::int32_t>(value));
    case Action::uint32: return static_cast<std::uint32_t>(value);
    case Action::boolean: return value != 0 ? 1 : 0;
    default: return value;
  }
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by max_depth.
void apply(const Node& node, const Rule& rule, std::uint64_t tag, std::string_view bytes,
           Fields& out, int depth) {
  const auto number = static_cast<std::uint32_t>(tag >> 3);
  const auto wire = static_cast<Wire>(tag & 7);
  const char* const end = bytes.data() + bytes.size();
  if (wire == delimited && wire != rule.wire && rule.action == Action::scalars) {
    for (const char* packed = bytes.data(); packed != end;) {
      take_value(node, number << 3 | rule.wire, packed, end, depth);
    }
  } else if (wire != rule.wire) {
    const bool passed_on = node.checked && rule.wire != no_wire;
    if (rule.slot == discard_slot && rule.child == nullptr && !passed_on) return;
    malformed(node, tag, "has a wire type that the schema does not give it");
  } else if (rule.action == Action::string ||
             (rule.action == Action::scalars &&
              node.type->field(number)->type == sdk::FieldType::string)) {
    if (!is_utf8(bytes)) malformed(node, tag, "is not UTF-8");
  }
  if (const auto others = node.displaced.find(number); others != node.displaced.end()) {
    for (const SlotId slot : others->second) out.slots[slot] = {};
  }
  Slot& slot = out.slots[rule.slot];
  if (rule.action == Action::bytes || rule.action == Action::string) {
    slot = {bytes.data(), bytes.size()};
  } else if (rule.action != Action::message && rule.action != Action::scalars) {
    slot = {bytes.data(), number_in(bytes, rule.action)};
    if (rule.exact && wire == varint && slot.value != number_in(bytes, Action::int64)) {
      malformed(node, tag, "holds more than the 32 bits that the schema gives it");
    }
  } else if (rule.slot != discard_slot) {
    make_room_for_piece(out);
    append(out, slot, bytes, wire);
  }
  if (rule.child == nullptr) return;
  if (depth >= max_depth) malformed(node, tag, "nests too deeply");
  scan(*rule.child, bytes.data(), end, out, depth + 1);
}

// Reads one field of any kind, and gives where the next begins.
// NOLINTNEXTLINE(misc-no-recursion): bounded by max_depth.
[[gnu::noinline]] const char* scan_field(const Node& node, const char* at, const char* end,
                                         Fields& out, int depth) {
  std::uint64_t tag = 0;
  try {
    tag = take_varint(at, end);
    const std::string_view bytes = take_value(node, tag, at, end, depth);
    const auto rule = node.rules.find(static_cast<std::uint32_t>(tag >> 3));
    if (rule != node.rules.end()) apply(node, rule->second, tag, bytes, out, depth);
    return at;
  } catch (const protozero::exception&) {
    malformed(node, tag, "is cut short or is not protobuf");
  }
}

// Reads one field if it has a shortcut, and gives where the next begins; otherwise null, having
// changed nothing. The byte before end is under 0x80, so a varint that starts in time ends in time.
// NOLINTNEXTLINE(misc-no-recursion): bounded by max_depth.
[[gnu::always_inline]] inline const char* scan_usual_field(const Node& node, const char* at,
                                                           const char* end, Fields& out,
                                                           Slot* slots, int depth) {
  std::uint64_t tag = static_cast<std::uint8_t>(*at++);
  if (tag >= 0x80) {
    tag += (std::uint64_t{static_cast<std::uint8_t>(*at++)} << 7) - 0x80;
    if (tag >= node.shortcuts.size()) [[unlikely]]
      return nullptr;
  }
  const Shortcut& shortcut = node.shortcuts[tag];
  if (at == end) [[unlikely]]
    return nullptr;
  std::uint64_t value = static_cast<std::uint8_t>(*at++);  // A number, or a length.
  if (value >= 0x80) {
    at = finish_varint(at, value);
    if (at == nullptr) [[unlikely]]
      return nullptr;
  }
  if (shortcut.kind == Shortcut::Kind::number) {
    if (value >> shortcut.bits != 0) [[unlikely]]
      return nullptr;
    slots[shortcut.slot] = {at, value};
    return at;
  }
  if (value > static_cast<std::uint64_t>(end - at)) [[unlikely]]
    return nullptr;
  if (shortcut.kind != Shortcut::Kind::message) {
    if (shortcut.kind == Shortcut::Kind::string ? !is_ascii(at, value)
                                                : shortcut.kind == Shortcut::Kind::none)
        [[unlikely]] {
      return nullptr;
    }
    slots[shortcut.slot] = {at, value};
    return at + value;
  }
  if (depth >= max_depth) [[unlikely]]
    return nullptr;
  if (shortcut.slot != discard_slot) {
    if (out.piece_count == out.piece_room) [[unlikely]]
      return nullptr;
    append(out, slots[shortcut.slot], {at, value}, delimited);
  }
  if (const Node* child = node.children[tag >> 3]) scan(*child, at, at + value, out, depth + 1);
  return at + value;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by max_depth.
void scan(const Node& node, const char* at, const char* const end, Fields& out, int depth) {
  if (at != end && static_cast<std::uint8_t>(end[-1]) >= 0x80) [[unlikely]] {
    while (at != end) at = scan_field(node, at, end, out, depth);
  }
  Slot* const slots = out.slots.data();
  while (at != end) {
    const char* const next = scan_usual_field(node, at, end, out, slots, depth);
    at = next != nullptr ? next : scan_field(node, at, end, out, depth);
  }
}

}  // namespace

bool is_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const char *at = text.data(), *end = at + text.size(); at != end;) {
    const utf::code_point point = utf::utf_traits<char>::decode(at, end);
    if (point == utf::illegal || point == utf::incomplete) return false;
  }
  return true;
}

void Layout::merge(std::string_view message, Fields& out) const {
  scan(*nodes_.front(), message.data(), message.data() + message.size(), out, 0);
}

}  // namespace ackline::ep3
