// The table of rules for each message type, and the loop that applies it to bytes.
#include "ep3/layout.hpp"

#include <boost/locale/utf.hpp>
#include <protozero/varint.hpp>

#include <bit>
#include <cstring>

namespace ackline::ep3 {
namespace {

using sdk::FieldType;

constexpr SlotId discard_slot = 1;  // Takes what nobody reads.
constexpr int max_depth = 100;      // As in libprotobuf.
constexpr std::size_t max_pieces = std::size_t{1} << 24;
constexpr std::uint32_t max_dense_number = 2047;

enum Wire : std::uint8_t {
  varint,
  fixed64,
  delimited,
  group_start,
  group_end,
  fixed32,
  no_wire = 8
};

enum class Action : std::uint8_t {
  int64,
  int32,
  uint32,
  boolean,
  fixed,
  bytes,
  string,
  message,
  scalars,  // A repeated field that is no message.
};

struct Rule {
  std::uint8_t wire = no_wire;
  Action action = Action::bytes;
  SlotId slot = discard_slot;
  bool displaces = false;
  Layout::Node* child = nullptr;
};

}  // namespace

struct Layout::Node {
  const sdk::MessageDescriptor* type = nullptr;
  std::map<std::uint32_t, Rule> rules;
  std::vector<Rule> dense;                                 // The low numbers of rules, as an array.
  std::map<std::uint32_t, std::vector<SlotId>> displaced;  // By each member of a oneof.
  bool checked = false;
};

namespace {

using Node = Layout::Node;

Wire wire_of(FieldType type) {
  switch (type) {
    case FieldType::float64:
    case FieldType::fixed64:
    case FieldType::sfixed64: return fixed64;
    case FieldType::float32:
    case FieldType::fixed32:
    case FieldType::sfixed32: return fixed32;
    case FieldType::string:
    case FieldType::bytes:
    case FieldType::message: return delimited;
    case FieldType::group: return no_wire;
    default: return varint;
  }
}

Action action_of(const sdk::FieldDescriptor& field) {
  if (field.type == FieldType::message) return Action::message;
  if (field.repeated) return Action::scalars;
  switch (field.type) {
    case FieldType::int32:
    case FieldType::enumeration: return Action::int32;
    case FieldType::uint32:
    case FieldType::sint32: return Action::uint32;
    case FieldType::boolean: return Action::boolean;
    case FieldType::string: return Action::string;
    case FieldType::bytes: return Action::bytes;
    default: return wire_of(field.type) == varint ? Action::int64 : Action::fixed;
  }
}

Rule& wanted_rule(Node& node, const sdk::FieldDescriptor& field) {
  return node.rules.try_emplace(field.number, Rule{wire_of(field.type), action_of(field)})
      .first->second;
}

// Steps over a field as cheaply as it can be done.
Rule unwanted_rule(const sdk::FieldDescriptor& field) {
  const Wire wire = wire_of(field.type);
  if (wire == delimited) return {wire, Action::bytes};
  return {wire, wire == varint ? Action::int64 : Action::fixed};
}

// NOLINTNEXTLINE(misc-no-recursion): only nodes on a kept path have slots, and paths are short.
void add_slots(const Rule& rule, std::vector<SlotId>& slots) {
  if (rule.slot != discard_slot) slots.push_back(rule.slot);
  if (rule.child == nullptr) return;
  for (const auto& [number, inner] : rule.child->rules) add_slots(inner, slots);
}

void find_displaced(Node& node) {
  for (const sdk::FieldDescriptor& field : node.type->fields) {
    if (field.oneof < 0) continue;
    std::vector<SlotId> slots;
    for (const sdk::FieldDescriptor& other : node.type->fields) {
      if (other.oneof != field.oneof || other.number == field.number) continue;
      if (const auto rule = node.rules.find(other.number); rule != node.rules.end()) {
        add_slots(rule->second, slots);
      }
    }
    if (!slots.empty()) node.displaced[field.number] = std::move(slots);
  }
}

[[noreturn, gnu::cold]] void malformed(const Node& node, std::uint64_t tag,
                                       std::string_view problem) {
  const sdk::FieldDescriptor* field = node.type->field(static_cast<std::uint32_t>(tag >> 3));
  sdk::fail(ACKLINE_DATA_LOSS, node.type->name, '.',
            field != nullptr ? field->name : sdk::cat('#', tag >> 3), ' ', problem);
}

[[gnu::always_inline]] inline std::uint64_t take_varint(const char*& at, const char* end) {
  if (at != end && static_cast<std::uint8_t>(*at) < 0x80) [[likely]] {
    return static_cast<std::uint8_t>(*at++);
  }
  if (end - at >= 8) [[likely]] {
    // Finds the last byte in one word and closes the gaps, with no branch on the length.
    std::uint64_t word = 0;
    std::memcpy(&word, at, 8);
    if (const std::uint64_t stops = ~word & 0x8080808080808080U; stops != 0) [[likely]] {
      at += std::countr_zero(stops) / 8 + 1;
      word &= stops ^ (stops - 1);
      word = (word & 0x007f007f007f007fU) | (word & 0x7f007f007f007f00U) >> 1;
      word = (word & 0x00003fff00003fffU) | (word & 0x3fff00003fff0000U) >> 2;
      return (word & 0x000000000fffffffU) | (word & 0x0fffffff00000000U) >> 4;
    }
  }
  const char* next = at;  // A copy, so that at can stay in a register.
  const std::uint64_t value = protozero::decode_varint(&next, end);
  at = next;
  return value;
}
static_assert(std::endian::native == std::endian::little);

[[gnu::always_inline]] inline std::string_view take(const char*& at, const char* end,
                                                    std::uint64_t size) {
  if (size > static_cast<std::uint64_t>(end - at)) throw protozero::end_of_buffer_exception();
  at += size;
  return {at - size, size};
}

[[gnu::always_inline]] inline std::string_view take_delimited(const char*& at, const char* end) {
  const std::uint64_t size = take_varint(at, end);
  return take(at, end, size);
}

[[gnu::noinline]] bool decodes_as_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const char *at = text.data(), *end = at + text.size(); at != end;) {
    const utf::code_point point = utf::utf_traits<char>::decode(at, end);
    if (point == utf::illegal || point == utf::incomplete) return false;
  }
  return true;
}

[[gnu::always_inline]] inline bool is_utf8(std::string_view text) {
  std::uint64_t bits = 0;
  if (text.size() < 8) {
    for (const char byte : text) bits |= static_cast<std::uint8_t>(byte);
  } else {
    std::memcpy(&bits, text.data() + text.size() - 8, 8);
    for (std::size_t i = 0; i + 8 < text.size(); i += 8) {
      std::uint64_t word = 0;
      std::memcpy(&word, text.data() + i, 8);
      bits |= word;
    }
  }
  return (bits & 0x8080808080808080U) == 0 || decodes_as_utf8(text);
}

[[gnu::always_inline]] inline void append(Fields& out, Slot& list, std::string_view bytes,
                                          std::uint32_t wire) {
  if (out.pieces.size() == max_pieces) [[unlikely]] {
    sdk::fail(ACKLINE_DATA_LOSS, "a message has more than ", max_pieces, " parts");
  }
  out.pieces.push_back({bytes, 0, wire});
  const std::uint64_t link = out.pieces.size();
  if (list.data == nullptr) {
    list = {bytes.data(), link << 32 | link};
  } else {
    out.pieces[(list.value >> 32) - 1].next = static_cast<std::uint32_t>(link);
    list.value = link << 32 | static_cast<std::uint32_t>(list.value);
  }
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
    case delimited: return take_delimited(at, end);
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

// All that is rare: an unknown field, a repeated scalar, or the wrong wire type.
[[gnu::noinline]] const char* scan_unusual(const Node& node, const Rule& rule, std::uint64_t tag,
                                           const char* at, const char* end, Fields& out,
                                           int depth) {
  const std::string_view bytes = take_value(node, tag, at, end, depth);
  const auto wire = static_cast<std::uint32_t>(tag & 7);
  const bool packed = rule.action == Action::scalars && wire == delimited && wire != rule.wire;
  if (wire != rule.wire && !packed) {
    if (rule.slot == discard_slot && rule.child == nullptr) return at;
    malformed(node, tag, "has a wire type that the schema does not give it");
  }
  if (packed) {
    for (const char* item = bytes.data(); item != at;) {
      take_value(node, (tag & ~7U) | rule.wire, item, at, depth);
    }
  } else if (node.type->field(static_cast<std::uint32_t>(tag >> 3))->type == FieldType::string &&
             !is_utf8(bytes)) {
    malformed(node, tag, "is not UTF-8");
  }
  if (rule.slot != discard_slot) append(out, out.slots[rule.slot], bytes, wire);
  return at;
}

[[gnu::noinline]] const Rule& sparse_rule(const Node& node, std::uint64_t number) {
  static constexpr Rule unknown;
  const auto found = node.rules.find(static_cast<std::uint32_t>(number));
  return number >> 29 != 0 || found == node.rules.end() ? unknown : found->second;
}

[[gnu::noinline]] void displace(const Node& node, std::uint64_t number, Fields& out) {
  for (const SlotId slot : node.displaced.at(static_cast<std::uint32_t>(number))) {
    out.slots[slot] = {};
  }
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by max_depth.
void scan(const Node& node, const char* at, const char* const end, Fields& out, int depth) {
  Slot* const slots = out.slots.data();
  const Rule* const dense = node.dense.data();
  const std::size_t dense_size = node.dense.size();
  std::uint64_t tag = 0;
  try {
    while (at != end) {
      tag = take_varint(at, end);
      const Rule& rule = tag >> 3 < dense_size ? dense[tag >> 3] : sparse_rule(node, tag >> 3);
      if (rule.wire != (tag & 7)) [[unlikely]] {
        at = scan_unusual(node, rule, tag, at, end, out, depth);
        continue;
      }
      if (rule.displaces) [[unlikely]] {
        displace(node, tag >> 3, out);
      }
      Slot& slot = slots[rule.slot];
      switch (rule.action) {
        case Action::int64: slot = {end, take_varint(at, end)}; break;
        case Action::int32:
          slot = {end, static_cast<std::uint64_t>(static_cast<std::int32_t>(take_varint(at, end)))};
          break;
        case Action::uint32: slot = {end, static_cast<std::uint32_t>(take_varint(at, end))}; break;
        case Action::boolean: slot = {end, take_varint(at, end) != 0}; break;
        case Action::fixed: {
          const std::string_view bytes = take(at, end, rule.wire == fixed64 ? 8 : 4);
          slot = {end, 0};
          std::memcpy(&slot.value, bytes.data(), bytes.size());
          break;
        }
        case Action::bytes: {
          const std::string_view bytes = take_delimited(at, end);
          slot = {bytes.data(), bytes.size()};
          break;
        }
        case Action::string: {
          const std::string_view text = take_delimited(at, end);
          if (!is_utf8(text)) malformed(node, tag, "is not UTF-8");
          slot = {text.data(), text.size()};
          break;
        }
        case Action::message: {
          const std::string_view bytes = take_delimited(at, end);
          if (rule.slot != discard_slot) append(out, slot, bytes, delimited);
          if (rule.child == nullptr) break;
          if (depth >= max_depth) malformed(node, tag, "nests too deeply");
          scan(*rule.child, bytes.data(), at, out, depth + 1);
          break;
        }
        case Action::scalars: at = scan_unusual(node, rule, tag, at, end, out, depth); break;
      }
    }
  } catch (const protozero::exception&) {
    malformed(node, tag, "is cut short or is not protobuf");
  }
}

}  // namespace

Layout::Layout() = default;
Layout::Layout(Layout&&) noexcept = default;
Layout& Layout::operator=(Layout&&) noexcept = default;
Layout::~Layout() = default;

Layout::Layout(const sdk::DescriptorSet& types, const sdk::MessageDescriptor& type)
    : types_(&types) {
  add_node(&type);
}

Node& Layout::add_node(const sdk::MessageDescriptor* type) {
  static const sdk::MessageDescriptor undescribed;
  Node& node = *nodes_.emplace_back(std::make_unique<Node>());
  node.type = type != nullptr ? type : &undescribed;
  return node;
}

Node& Layout::parent_of(const Path& path) {
  Node* node = nodes_.front().get();
  for (std::size_t i = 0; i + 1 < path.size(); ++i) {
    Rule& rule = wanted_rule(*node, *path[i]);
    if (rule.child == nullptr) rule.child = &add_node(types_->message(path[i]->type_name));
    node = rule.child;
  }
  return *node;
}

SlotId Layout::spare() {
  if (slot_count_ > UINT16_MAX)
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "a message has too many fields");
  return static_cast<SlotId>(slot_count_++);
}

SlotId Layout::keep(const Path& path) {
  if (path.empty()) return absent_slot;
  Rule& rule = wanted_rule(parent_of(path), *path.back());
  if (rule.slot == discard_slot) rule.slot = spare();
  return rule.slot;
}

SlotId Layout::carry(const Path& path) {
  if (!path.empty() && path.back()->type == FieldType::message) {
    carried_.emplace_back(&parent_of(path), path.back());
  }
  return keep(path);
}

// Gives each carried message a rule for every field. Where nothing in it is kept, one node serves
// all the messages of its type, so a type may hold itself.
void Layout::add_checks() {
  std::map<std::string_view, Node*> shared;
  while (!carried_.empty()) {
    const auto [parent, field] = carried_.back();
    carried_.pop_back();
    Rule& rule = wanted_rule(*parent, *field);
    if (rule.action != Action::message) continue;
    if (rule.child == nullptr) {
      Node*& node = shared[field->type_name];
      if (node == nullptr) node = &add_node(types_->message(field->type_name));
      rule.child = node;
    }
    if (std::exchange(rule.child->checked, true)) continue;
    for (const auto& inner : rule.child->type->fields) carried_.emplace_back(rule.child, &inner);
  }
}

void Layout::seal() {
  for (const auto& node : nodes_) find_displaced(*node);
  add_checks();
  for (const auto& node : nodes_) {
    for (const sdk::FieldDescriptor& field : node->type->fields) {
      Rule& rule = node->rules.try_emplace(field.number, unwanted_rule(field)).first->second;
      rule.displaces = node->displaced.contains(field.number);
      if (field.number > max_dense_number) continue;
      node->dense.resize(std::max<std::size_t>(node->dense.size(), field.number + 1));
      node->dense[field.number] = rule;
    }
  }
}

void Layout::clear(Fields& out) const {
  out.slots.resize(slot_count_);
  std::memset(static_cast<void*>(out.slots.data()), 0, slot_count_ * sizeof(Slot));
  out.pieces.clear();
}

void Layout::merge(std::string_view message, Fields& out) const {
  scan(*nodes_.front(), message.data(), message.data() + message.size(), out, 0);
}

}  // namespace ackline::ep3
