// The entries of a map, or the items of a list that stands for one.
#include "ep3/pairs.hpp"

#include <tuple>

namespace ackline::ep3 {
namespace {

// An entry of a map of integers in its usual form: the key's field, then the value's.
bool read_usual_entry(std::string_view bytes, std::int64_t& key, std::int64_t& value) noexcept {
  if (bytes.empty() || static_cast<std::uint8_t>(bytes.back()) >= 0x80) return false;
  const char* at = bytes.data();
  const char* const end = at + bytes.size();
  const auto read = [&](char tag, std::int64_t& out) {
    if (end - at < 2 || *at != tag) return false;
    std::uint64_t number = static_cast<std::uint8_t>(at[1]);
    at = number < 0x80 ? at + 2 : finish_varint(at + 2, number);
    out = static_cast<std::int64_t>(number);
    return at != nullptr;
  };
  return read(1 << 3, key) && read(2 << 3, value) && at == end;
}

}  // namespace

PairReader::PairReader(Binder& binder, const sdk::FieldDescriptor& field, Of of) {
  using enum Binder::Holds;
  if (!field.repeated || field.type != sdk::FieldType::message) {
    binder.problem(binder.name_of(field), " is ", type_of(field),
                   ", but must be a map or a list of messages");
    return;
  }
  const sdk::MessageDescriptor& entry = binder.message_at({&field});
  is_map_ = binder.map_entry(field) != nullptr;
  Path key, value;
  if (is_map_) {
    key = {entry.field(1U)};
    value = {entry.field(2U)};
    text_keys_ = of == Of::charges && key[0]->type == sdk::FieldType::string;
    all_int64_ = key[0]->type == sdk::FieldType::int64 && value[0]->type == sdk::FieldType::int64;
    binder.expect(entry, key, text_keys_ ? text : integer, Binder::Count::one);
    binder.expect(entry, value, integer, Binder::Count::one);
  } else {
    if (of == Of::fills) key = binder.essential_field(entry, "price", integer);
    value = binder.essential_field(entry, of == Of::fills ? "quantity" : "amount", integer);
  }
  if (!key.empty() && !text_keys_) key_number_ = Number(binder, *key.back());
  if (!value.empty()) value_number_ = Number(binder, *value.back());
  entry_ = Layout(binder.types(), entry);
  key_ = entry_.keep(key);
  value_ = entry_.keep(value);
  entry_.seal();
}

void PairReader::read_unusual(std::string_view bytes, Fields& scratch, Pair& pair) const {
  entry_.read(bytes, scratch);
  const auto number = [](const Number& form, const Slot& slot) {
    return form.is_plain() ? slot.integer() : form.read_int64(slot.value);
  };
  pair.text_key = text_keys_ ? scratch[key_].text() : std::string_view();
  pair.key = text_keys_ ? 0 : number(key_number_, scratch[key_]);
  pair.value = number(value_number_, scratch[value_]);
}

void PairReader::read(Fields::List pieces, Fields& scratch, std::vector<Pair>& pairs) const {
  pairs.clear();
  bool rising = true;
  for (const Piece& piece : pieces) {
    Pair& pair = pairs.emplace_back();
    pair.place = pairs.size();
    if (!all_int64_ || !read_usual_entry(piece.bytes, pair.key, pair.value)) {
      read_unusual(piece.bytes, scratch, pair);
    }
    rising = rising && (pair.place == 1 || pairs[pair.place - 2].key < pair.key);
  }
  if (rising || !is_map_) return;
  const auto key_of = [](const Pair& pair) { return std::tie(pair.key, pair.text_key); };
  std::ranges::sort(pairs, [](const Pair& a, const Pair& b) {
    return std::tie(a.key, a.text_key, b.place) < std::tie(b.key, b.text_key, a.place);
  });
  pairs.erase(std::ranges::unique(pairs, std::equal_to(), key_of).begin(), pairs.end());
}

}  // namespace ackline::ep3
