// Which pairs of types convert, and how.
#include "ep3/conversion.hpp"

#include <protozero/varint.hpp>

#include "ep3/layout_rules.hpp"
#include "ep3/pairs.hpp"

namespace ackline::ep3 {
namespace {

using sdk::FieldDescriptor;
using sdk::FieldType;
using sdk::MessageDescriptor;

// Types that hold each other many times over would otherwise take for ever to bind.
constexpr int most_converted_messages = 256;

// Appends one value, given as a slot holds it. Unless always is set, a default is left out.
using AppendValue = std::function<void(const Slot& value, bool always, std::string& message)>;

bool is_text(const FieldDescriptor& field) {
  return field.type == FieldType::string || field.type == FieldType::bytes;
}

// Their values are matched by name.
ConvertBits bind_enums(Binder& binder, const FieldDescriptor& native, const FieldDescriptor& lean) {
  std::map<std::int64_t, std::int64_t> numbers;
  if (const sdk::EnumDescriptor* type = binder.types().enumeration(lean.type_name)) {
    for (const sdk::EnumDescriptor::Value& value : type->values) {
      if (const auto number = binder.value(native, binder.our_name(*type, value))) {
        numbers[value.number] = *number;
      }
    }
  } else {
    binder.problem("there is no enum ", lean.type_name);
  }
  return [numbers = std::move(numbers), &lean](std::uint64_t bits) {
    const auto number = static_cast<std::int64_t>(bits);
    const auto found = numbers.find(number);
    if (found != numbers.end()) return static_cast<std::uint64_t>(found->second);
    sdk::fail(ACKLINE_DATA_LOSS, lean.name, " is ", number, ", which has no native value");
  };
}

// One occurrence of a repeated number holds one value, or any count of them packed.
void append_numbers(std::string_view bytes, Wire wire, const AppendValue& append,
                    std::string& message) {
  for (const char *at = bytes.data(), *end = at + bytes.size(); at != end;) {
    Slot number{at, 0};
    if (wire == varint) {
      number.value = protozero::decode_varint(&at, end);
    } else {
      const std::size_t size = wire == fixed64 ? 8 : 4;
      std::memcpy(&number.value, at, size);
      at += size;
    }
    append(number, true, message);
  }
}

struct Scratch {
  Layout layout;
  Fields fields;
  std::string bytes;
  std::vector<Pair> pairs;
};

class Converter {
 public:
  explicit Converter(Binder& binder) : binder_(binder) {}

  // NOLINTNEXTLINE(misc-no-recursion): bounded by most_converted_messages.
  AppendField field(const FieldDescriptor& native, const FieldDescriptor& lean, Ref source) {
    const bool both_lists = native.repeated && lean.repeated && native.type == FieldType::message;
    if (both_lists && is_map(native) != is_map(lean)) return fills(native, lean, source);
    AppendValue append = native.repeated == lean.repeated ? value(native, lean) : nullptr;
    if (!append) {
      binder_.problem(binder_.name_of(native), " is ", type_of(native), ", but its source ",
                      binder_.name_of(lean), " is ", type_of(lean), remedy(native, lean));
      return {};
    }
    if (lean.repeated) return each(std::move(append), wire_of(lean.type), source);
    if (lean.type == FieldType::message) return merged(std::move(append), native, source);
    return [append = std::move(append), source,
            explicit_both = native.has_presence && lean.has_presence](const Sources& sources,
                                                                      std::string& message) {
      const Slot& slot = sources[source];
      if (!explicit_both || slot.data != nullptr) append(slot, explicit_both, message);
    };
  }

 private:
  [[nodiscard]] bool is_map(const FieldDescriptor& field) const {
    return binder_.map_entry(field) != nullptr;
  }

  [[nodiscard]] std::string remedy(const FieldDescriptor& one, const FieldDescriptor& other) const {
    for (const auto& [known, unknown] : {std::pair(&one, &other), std::pair(&other, &one)}) {
      const bool is_time = binder_.unit_ns(*known) || binder_.time_parts(*known);
      if (is_time && is_integer(unknown->type) && !binder_.unit_ns(*unknown)) {
        return sdk::cat("; give the unit of ", binder_.name_of(*unknown), " under times");
      }
      if (known->type == FieldType::boolean && unknown->type == FieldType::enumeration) {
        return sdk::cat("; list the values of ", unknown->type_name, " under flags");
      }
    }
    return {};
  }

  static AppendField each(AppendValue append, Wire wire, Ref source) {
    return [append = std::move(append), wire, source](const Sources& sources, std::string& out) {
      for (const Piece& piece : sources.list(source)) {
        if (wire == delimited) {
          append({piece.bytes.data(), piece.bytes.size()}, true, out);
        } else {
          append_numbers(piece.bytes, wire, append, out);
        }
      }
    };
  }

  // In protobuf, concatenating encoded messages merges them.
  static AppendField merged(AppendValue append, const FieldDescriptor& native, Ref source) {
    return [append = std::move(append), &native, source, whole = std::string()](
               const Sources& sources, std::string& message) mutable {
      if (sources[source].data == nullptr) return;
      whole.clear();
      for (const Piece& piece : sources.list(source)) whole += piece.bytes;
      append({whole.data(), whole.size()}, native.has_presence, message);
    };
  }

  // NOLINTNEXTLINE(misc-no-recursion): bounded by most_converted_messages.
  AppendValue value(const FieldDescriptor& native, const FieldDescriptor& lean) {
    const bool same = same_type(binder_, native, lean);
    if ((same && native.type == FieldType::message) || (is_text(native) && is_text(lean))) {
      const bool check = native.type == FieldType::string && lean.type == FieldType::bytes;
      return [&native, &lean, check](const Slot& slot, bool always, std::string& message) {
        if (check && !is_utf8(slot.text())) {
          sdk::fail(ACKLINE_DATA_LOSS, lean.name, " is not UTF-8, as its native string must be");
        }
        if (always || slot.value != 0) append_bytes(message, native, slot.text());
      };
    }
    if (ConvertBits convert = same ? std::identity() : bind_bits(binder_, native, lean)) {
      return [&native, convert = std::move(convert)](const Slot& slot, bool always,
                                                     std::string& message) {
        const std::uint64_t bits = convert(slot.value);
        if (always || bits != 0) append_bits(message, native, bits);
      };
    }
    if (binder_.time_parts(native) && binder_.unit_ns(lean)) return split_time(native, lean);
    if (binder_.unit_ns(native) && binder_.time_parts(lean)) return join_time(native, lean);
    if (native.type != FieldType::message || lean.type != FieldType::message) return {};
    if (binder_.time_parts(native).has_value() != binder_.time_parts(lean).has_value()) return {};
    return by_names(native, lean);
  }

  AppendValue split_time(const FieldDescriptor& native, const FieldDescriptor& lean) {
    return [&native, from = Number(binder_, lean),
            to = TimeWriter(binder_, *binder_.time_parts(native)),
            time = std::string()](const Slot& slot, bool always, std::string& message) mutable {
      if (!always && slot.value == 0) return;
      time.clear();
      to.append(time, from.read_int64(slot.value));
      append_bytes(message, native, time);
    };
  }

  AppendValue join_time(const FieldDescriptor& native, const FieldDescriptor& lean) {
    const auto scratch = scratch_for(lean);
    const Binder::TimeParts parts = *binder_.time_parts(lean);
    const SlotId seconds = scratch->layout.keep({parts.seconds});
    const SlotId nanos = scratch->layout.keep({parts.nanos});
    scratch->layout.seal();
    return
        [=, &native, whole = Number(binder_, *parts.seconds), part = Number(binder_, *parts.nanos),
         to = Number(binder_, native)](const Slot& slot, bool always, std::string& message) {
          scratch->layout.read(slot.text(), scratch->fields);
          const std::uint64_t bits =
              to.bits_of(whole.read(scratch->fields[seconds].value) * sdk::second_ns +
                         part.read(scratch->fields[nanos].value));
          if (always || bits != 0) append_bits(message, native, bits);
        };
  }

  // NOLINTNEXTLINE(misc-no-recursion): bounded by most_converted_messages.
  AppendValue by_names(const FieldDescriptor& native, const FieldDescriptor& lean) {
    if (++messages_ > most_converted_messages) return {};
    const MessageDescriptor& to = binder_.message_at({&native});
    const MessageDescriptor& from = binder_.message_at({&lean});
    const auto scratch = scratch_for(lean);
    std::vector<AppendField> parts;
    for (const FieldDescriptor& part : to.fields) {
      if (binder_.never_set(to, part)) continue;
      Path path = binder_.find_field(from, binder_.our_name(to, {&part}));
      if (path.empty()) path = binder_.find_field(from, part.name);
      if (path.empty()) {
        binder_.problem(to.name, '.', part.name, " has no source in ", from.name);
      } else {
        parts.push_back(field(part, *path.back(), {From::own, scratch->layout.carry(path)}));
      }
    }
    scratch->layout.seal();
    return [&native, scratch, parts = std::move(parts)](const Slot& slot, bool, std::string& out) {
      scratch->layout.read(slot.text(), scratch->fields);
      Sources sources;
      sources.set(From::own, scratch->fields);
      scratch->bytes.clear();
      for (const AppendField& part : parts) part(sources, scratch->bytes);
      append_bytes(out, native, scratch->bytes);
    };
  }

  // Between a map of price to quantity and a list of the two: one entry for each price, rising.
  AppendField fills(const FieldDescriptor& native, const FieldDescriptor& lean, Ref source) {
    const auto reader = std::make_shared<PairReader>(binder_, lean, PairReader::Of::fills);
    const MessageDescriptor& item = binder_.message_at({&native});
    const auto integer = [&](const char* in_map, const char* in_list) {
      return binder_.essential_field(item, item.map_entry ? in_map : in_list,
                                     Binder::Holds::integer);
    };
    const Path price = integer("key", "price"), quantity = integer("value", "quantity");
    if (price.empty() || quantity.empty()) return {};
    for (const FieldDescriptor& part : item.fields) {
      if (Path{&part} == price || Path{&part} == quantity) continue;
      if (binder_.never_set(item, part) && &part != price[0] && &part != quantity[0]) continue;
      binder_.problem(item.name, '.', part.name, " has no source in ", binder_.name_of(lean));
    }
    return [=, &native, prices = Number(binder_, *price[0]),
            quantities = Number(binder_, *quantity[0]),
            scratch = std::make_shared<Scratch>()](const Sources& sources, std::string& message) {
      std::vector<Pair>& pairs = scratch->pairs;
      reader->read(sources.list(source), scratch->fields, pairs);
      std::ranges::sort(pairs, {}, &Pair::key);
      for (auto pair = pairs.begin(); pair != pairs.end();) {
        const std::int64_t key = pair->key;
        Int128 total = 0;
        for (; pair != pairs.end() && pair->key == key; ++pair) total += pair->value;
        scratch->bytes.clear();
        append_bits(scratch->bytes, *price[0], prices.bits_of(key));
        append_bits(scratch->bytes, *quantity[0], quantities.bits_of(total));
        append_bytes(message, native, scratch->bytes);
      }
    };
  }

  std::shared_ptr<Scratch> scratch_for(const FieldDescriptor& lean) {
    auto scratch = std::make_shared<Scratch>();
    scratch->layout = Layout(binder_.types(), binder_.message_at({&lean}));
    return scratch;
  }

  Binder& binder_;
  int messages_ = 0;
};

}  // namespace

bool same_type(const Binder& binder, const FieldDescriptor& native, const FieldDescriptor& lean) {
  const auto same = [&](const FieldDescriptor& a, const FieldDescriptor& b) {
    return a.type == b.type && a.type != FieldType::group && a.repeated == b.repeated &&
           a.type_name == b.type_name && binder.unit_ns(a) == binder.unit_ns(b);
  };
  const MessageDescriptor* left = binder.map_entry(native);
  const MessageDescriptor* right = binder.map_entry(lean);
  if (left == nullptr || right == nullptr) return same(native, lean);
  return same(*left->field(1U), *right->field(1U)) && same(*left->field(2U), *right->field(2U));
}

ConvertBits bind_bits(Binder& binder, const FieldDescriptor& native, const FieldDescriptor& lean) {
  const auto through_value = [](Number from, Number to) {
    return [from = std::move(from), to = std::move(to)](std::uint64_t bits) {
      return to.bits_of(from.read(bits));
    };
  };
  if (binder.is_flag(native) && binder.is_flag(lean)) {
    return through_value(Number::flag(binder, lean), Number::flag(binder, native));
  }
  if (native.type == FieldType::enumeration && lean.type == FieldType::enumeration) {
    return bind_enums(binder, native, lean);
  }
  if (is_integer(native.type) && is_integer(lean.type) &&
      binder.unit_ns(native).has_value() == binder.unit_ns(lean).has_value()) {
    return through_value(Number(binder, lean), Number(binder, native));
  }
  return {};
}

AppendField bind_conversion(Binder& binder, const FieldDescriptor& native,
                            const FieldDescriptor& lean, Ref source) {
  return Converter(binder).field(native, lean, source);
}

AppendField gather(const FieldDescriptor& native, std::vector<AppendField> parts) {
  return [&native, parts = std::move(parts), inner = std::string()](const Sources& sources,
                                                                    std::string& message) mutable {
    inner.clear();
    for (const AppendField& part : parts) part(sources, inner);
    if (!inner.empty()) append_bytes(message, native, inner);
  };
}

}  // namespace ackline::ep3
