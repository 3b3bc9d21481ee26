// Builds the rules for each message type that a Layout reads.
#include "ep3/layout_rules.hpp"
#include "ep3/number.hpp"

namespace ackline::ep3 {
namespace {

using sdk::FieldType;
using Node = Layout::Node;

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

Shortcut shortcut_for(const Rule& rule) {
  using Kind = Shortcut::Kind;
  switch (rule.action) {
    case Action::int64: return {Kind::number, 63, rule.slot};
    case Action::int32: return {Kind::number, 31, rule.slot};
    case Action::uint32: return {Kind::number, 32, rule.slot};
    case Action::boolean: return {Kind::number, 1, rule.slot};
    case Action::bytes: return {Kind::bytes, 0, rule.slot};
    case Action::string: return {Kind::string, 0, rule.slot};
    case Action::message: return {Kind::message, 0, rule.slot};
    default: return {};
  }
}

}  // namespace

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
  Node& parent = parent_of(path);
  Rule& rule = wanted_rule(parent, *path.back());
  // Only the operator's own integers can be prices or quantities.
  rule.exact = is_integer(path.back()->type) && !parent.type->name.starts_with("google.protobuf.");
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
      const Rule& rule = node->rules.try_emplace(field.number, unwanted_rule(field)).first->second;
      if (field.number >= Node::shortcut_numbers || rule.wire == no_wire ||
          node->displaced.contains(field.number)) {
        continue;
      }
      node->shortcuts[field.number << 3 | rule.wire] = shortcut_for(rule);
      node->children[field.number] = rule.child;
    }
  }
}

}  // namespace ackline::ep3
