// Reads the wire format as a protobuf parser would, then compares what it read.
#include "feeds/parity/message_diff.hpp"

#include <span>

namespace ackline::runtime {
namespace {

using protozero::pbf_wire_type;
using sdk::FieldDescriptor;
using sdk::FieldType;
using sdk::MessageDescriptor;

constexpr int max_depth = 32;
constexpr std::size_t max_tracked_fields = 4096;

// One occurrence of a field on the wire.
struct Item {
  const FieldDescriptor* field = nullptr;  // Null if the schema lacks it.
  std::uint32_t number = 0;
  pbf_wire_type wire = pbf_wire_type::varint;
  std::uint64_t scalar = 0;
  std::string_view bytes;

  bool operator==(const Item&) const = default;
  [[nodiscard]] bool is_default() const { return scalar == 0 && bytes.empty(); }
  // Unknown items sort apart from a known field of the same number.
  [[nodiscard]] std::uint32_t rank() const { return number * 2 + (field == nullptr ? 1 : 0); }
};
using Items = std::span<const Item>;

pbf_wire_type wire_of(FieldType type) {
  using enum FieldType;
  if (type == float64 || type == fixed64 || type == sfixed64) return pbf_wire_type::fixed64;
  if (type == float32 || type == fixed32 || type == sfixed32) return pbf_wire_type::fixed32;
  if (type == string || type == bytes || type == message) return pbf_wire_type::length_delimited;
  return pbf_wire_type::varint;
}

// A parser keeps only the bits that the field's type has.
std::uint64_t narrowed(FieldType type, std::uint64_t value) {
  using enum FieldType;
  if (type == boolean) return value != 0 ? 1 : 0;
  const bool is_32_bit = type == int32 || type == uint32 || type == sint32 || type == enumeration;
  return is_32_bit ? value & 0xFFFF'FFFFU : value;
}

void unpack(const FieldDescriptor& field, std::string_view packed, std::vector<Item>& items) {
  const pbf_wire_type wire = wire_of(field.type);
  const std::ptrdiff_t width = wire == pbf_wire_type::fixed64 ? 8 : 4;
  for (const char *at = packed.data(), *end = at + packed.size(); at != end;) {
    std::uint64_t value = 0;
    if (wire == pbf_wire_type::varint) {
      value = protozero::decode_varint(&at, end);
    } else {
      if (end - at < width) throw protozero::end_of_buffer_exception();
      for (std::ptrdiff_t byte = 0; byte < width; ++byte) {
        value |= std::uint64_t{static_cast<unsigned char>(*at++)} << (8 * byte);
      }
    }
    items.push_back({&field, field.number, wire, narrowed(field.type, value), {}});
  }
}

Item next_item(protozero::pbf_reader& reader) {
  Item item{nullptr, reader.tag(), reader.wire_type(), 0, {}};
  switch (item.wire) {
    case pbf_wire_type::varint: item.scalar = reader.get_uint64(); break;
    case pbf_wire_type::fixed64: item.scalar = reader.get_fixed64(); break;
    case pbf_wire_type::fixed32: item.scalar = reader.get_fixed32(); break;
    default: {
      const protozero::data_view bytes = reader.get_view();
      item.bytes = {bytes.data(), bytes.size()};
    }
  }
  return item;
}

// In wire order, with packed values spread out and displaced members of a oneof gone.
std::vector<Item> read_items(const MessageDescriptor& type, std::string_view message) {
  std::vector<Item> items;
  items.reserve(type.fields.size());
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
    Item item = next_item(reader);
    const FieldDescriptor* field = type.field(item.number);
    if (field != nullptr && item.wire == wire_of(field->type)) {
      item.field = field;
      item.scalar = narrowed(field->type, item.scalar);
      if (field->oneof >= 0) {
        std::erase_if(items, [field](const Item& old) {
          return old.field != nullptr && old.field != field && old.field->oneof == field->oneof;
        });
      }
    } else if (field != nullptr && field->repeated &&
               item.wire == pbf_wire_type::length_delimited) {
      unpack(*field, item.bytes, items);
      continue;
    }
    items.push_back(item);
  }
  return items;
}

std::vector<Item> sorted_items(const MessageDescriptor& type, std::string_view message) {
  std::vector<Item> items = read_items(type, message);
  std::stable_sort(items.begin(), items.end(),
                   [](const Item& a, const Item& b) { return a.rank() < b.rank(); });
  return items;
}

Items take_front(Items& items, std::uint32_t rank) {
  std::size_t count = 0;
  while (count < items.size() && items[count].rank() == rank) ++count;
  const Items front = items.first(count);
  items = items.subspan(count);
  return front;
}

// The occurrences of a singular message merge, which is what joining their bytes does.
std::string merged(Items items) {
  std::string bytes;
  for (const Item& item : items) bytes += item.bytes;
  return bytes;
}

bool same_scalar(Items left, Items right, bool has_presence) {
  if (!left.empty() && !right.empty()) return left.back() == right.back();
  return !has_presence && (left.empty() ? right : left).back().is_default();
}

// The entries' bytes by key; the last of a key wins.
auto by_key(const MessageDescriptor& entry_type, Items entries) {
  std::map<std::pair<std::uint64_t, std::string_view>, std::string_view> map;
  for (const Item& entry : entries) {
    Item key;
    for (const Item& item : read_items(entry_type, entry.bytes)) {
      if (item.field != nullptr && item.number == 1) key = item;
    }
    map[{key.scalar, key.bytes}] = entry.bytes;
  }
  return map;
}

struct Comparison {
  const sdk::DescriptorSet& types;
  MessageDiff::Paths& differing;
  int depth = 0;

  void messages(const MessageDescriptor& type, std::string_view left, std::string_view right,
                const std::string& prefix) const {
    if (left == right) return;
    const std::vector<Item> left_items = sorted_items(type, left);
    const std::vector<Item> right_items = sorted_items(type, right);
    for (Items a = left_items, b = right_items; !a.empty() || !b.empty();) {
      const Item& next = b.empty() || (!a.empty() && a[0].rank() < b[0].rank()) ? a[0] : b[0];
      const Items ours = take_front(a, next.rank());
      const Items theirs = take_front(b, next.rank());
      if (std::equal(ours.begin(), ours.end(), theirs.begin(), theirs.end())) continue;
      if (next.field == nullptr) {
        differing.insert(sdk::cat(prefix, '#', next.number));
        continue;
      }
      const std::string path = prefix + next.field->name;
      const bool has_presence = next.field->has_presence && !type.map_entry;
      if (!alike(*next.field, has_presence, ours, theirs, path)) differing.insert(path);
    }
  }

  // False if the field itself differs. A difference inside it is added under its own path.
  [[nodiscard]] bool alike(const FieldDescriptor& field, bool has_presence, Items left, Items right,
                           const std::string& path) const {
    if (field.type != FieldType::message) {
      return !field.repeated && same_scalar(left, right, has_presence);
    }
    const MessageDescriptor* type = types.message(field.type_name);
    if (type == nullptr || depth == max_depth) return false;
    if (type->map_entry) return same_map(*type, left, right);
    const Comparison inner{types, differing, depth + 1};
    if (!field.repeated) {
      if (has_presence && left.empty() != right.empty()) return false;
      inner.messages(*type, merged(left), merged(right), path + '.');
      return true;
    }
    if (left.size() != right.size()) return false;
    for (std::size_t index = 0; index < left.size(); ++index) {
      inner.messages(*type, left[index].bytes, right[index].bytes, path + '.');
    }
    return true;
  }

  [[nodiscard]] bool same_map(const MessageDescriptor& entry_type, Items left, Items right) const {
    const auto ours = by_key(entry_type, left);
    const auto theirs = by_key(entry_type, right);
    if (ours.size() != theirs.size()) return false;
    MessageDiff::Paths inside;
    auto other = theirs.begin();
    for (const auto& entry : ours) {
      Comparison{types, inside, depth + 1}.messages(entry_type, entry.second, other->second, "");
      ++other;
    }
    return inside.empty();
  }
};

// A map, a well-known type and a type that holds itself are leaves.
void grow(MessageDiff::Field& parent, const sdk::DescriptorSet& types,
          std::vector<const MessageDescriptor*>& above, std::size_t& field_count) {
  above.push_back(parent.type);
  field_count += parent.type->fields.size();
  for (const FieldDescriptor& field : parent.type->fields) {
    MessageDiff::Field child{parent.path + field.name, nullptr, {}};
    const MessageDescriptor* type = types.message(field.type_name);
    if (type != nullptr && !type->map_entry && !type->fields.empty() &&
        !type->name.starts_with("google.protobuf.") && field_count < max_tracked_fields &&
        above.size() < max_depth && std::find(above.begin(), above.end(), type) == above.end()) {
      child.type = type;
      child.path += '.';
      grow(child, types, above, field_count);
    }
    parent.children.push_back(std::move(child));
  }
  above.pop_back();
}

void mark(MessageDiff::Field& parent, std::string_view message) {
  for (const Item& item : read_items(*parent.type, message)) {
    if (item.field == nullptr) continue;
    auto& child =
        parent.children[static_cast<std::size_t>(item.field - parent.type->fields.data())];
    if (child.type != nullptr) {
      mark(child, item.bytes);
    } else if (!item.is_default() || item.field->has_presence || item.field->repeated) {
      child.seen = true;
    }
  }
}

void add_unseen(const MessageDiff::Field& parent, std::vector<std::string>& paths) {
  for (const MessageDiff::Field& child : parent.children) {
    if (child.type == nullptr && !child.seen) paths.push_back(child.path);
    add_unseen(child, paths);
  }
}

}  // namespace

MessageDiff::MessageDiff(const sdk::DescriptorSet& types, const MessageDescriptor& type,
                         std::string prefix)
    : types_(types), root_{std::move(prefix), &type, {}} {
  std::vector<const MessageDescriptor*> above;
  std::size_t field_count = 0;
  grow(root_, types, above, field_count);
}

void MessageDiff::compare(std::string_view left, std::string_view right, Paths& differing) const {
  try {
    Comparison{types_, differing}.messages(*root_.type, left, right, root_.path);
  } catch (const protozero::exception&) {
    differing.insert(root_.path + "(unreadable)");
  }
}

void MessageDiff::note_fields_set(std::string_view message) {
  try {
    mark(root_, message);
  } catch (const protozero::exception&) {
    // Bytes that cannot be read exercise nothing.
  }
}

void MessageDiff::add_fields_never_set(std::vector<std::string>& paths) const {
  add_unseen(root_, paths);
}

}  // namespace ackline::runtime
