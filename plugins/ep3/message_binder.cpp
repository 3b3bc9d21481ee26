// Finds each native field's source by name, and the step that writes it.
#include "ep3/message_binder.hpp"

#include <protozero/varint.hpp>

#include <cstring>

#include "ep3/layout_rules.hpp"

namespace ackline::ep3 {
namespace {

using sdk::FieldDescriptor;
using sdk::FieldType;
using sdk::MessageDescriptor;

Path joined(Path front, std::span<const FieldDescriptor* const> back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

const FieldDescriptor& derived_integer() {
  static const FieldDescriptor field{"a derived value", 1, FieldType::int64, false, false, -1, {}};
  return field;
}

Step plain_step(const FieldDescriptor& field, Ref source) {
  Step step;
  const Wire wire = wire_of(field.type);
  if (wire == delimited) {
    step.kind = field.type == FieldType::message ? Step::Kind::message : Step::Kind::text;
  }
  if (wire == fixed32) step.kind = Step::Kind::fixed32;
  if (wire == fixed64) step.kind = Step::Kind::fixed64;
  if (field.repeated) step.kind = Step::Kind::list;
  std::array<char, protozero::max_varint_length> tag{};
  step.tag_size = static_cast<std::uint8_t>(protozero::add_varint_to_buffer(
      tag.data(), field.number << 3 | (field.repeated ? varint : wire)));
  std::memcpy(&step.tag, tag.data(), sizeof step.tag);
  step.source = source;
  return step;
}

std::vector<const FieldDescriptor*> by_number(const MessageDescriptor& message) {
  std::vector<const FieldDescriptor*> fields;
  fields.reserve(message.fields.size());
  for (const FieldDescriptor& field : message.fields) fields.push_back(&field);
  std::ranges::sort(fields, {}, &FieldDescriptor::number);
  return fields;
}

}  // namespace

// A mapped name is taken first, then the scopes in order.
MessageBinder::Found MessageBinder::find(std::string_view name, bool mapped_only) {
  for (const bool mapped : {true, false}) {
    for (const Scope& scope : scopes_) {
      if (binder_.is_mapped(*scope.type, name) != mapped || (mapped_only && !mapped)) continue;
      const Path inner = binder_.find_field(*scope.type, name);
      if (inner.empty()) continue;
      Path path = joined(scope.prefix, inner);
      if (scope.from != From::order || !in_final_status(path)) return {&scope, std::move(path)};
      if (mapped) {
        binder_.problem(name, " is mapped into the order's final status, which is right for an ",
                        "event's last execution only");
      }
    }
  }
  return {};
}

// A nested field that the mapping names goes by that name alone: its own may be as vague as id.
MessageBinder::Found MessageBinder::find_by_name(const Path& field) {
  const std::string_view ours = binder_.our_name(native_, field);
  if (field.size() > 1) return find(ours);
  Found found = find(field.back()->name);
  return found.scope != nullptr ? found : find(ours);
}

bool MessageBinder::in_final_status(const Path& path) const {
  return !final_status_.empty() && path.size() >= final_status_.size() &&
         std::equal(final_status_.begin(), final_status_.end(), path.begin());
}

// A native message that the bus lacks, and into which the mapping puts some of our names.
bool MessageBinder::is_gathered(const Path& field) {
  return binder_.maps_into(native_, field) && find_by_name(field).scope == nullptr;
}

Path MessageBinder::to_derive(std::string_view name, std::string_view input, Binder::Holds holds) {
  Path path = binder_.find_field(native_, name);
  if (path.empty()) return {};
  const MessageDescriptor* owner = &native_;
  for (Path above; above.size() < path.size();) {
    above.push_back(path[above.size()]);
    if (binder_.never_set(*owner, *above.back())) return {};
    if (above == path) break;
    if (!is_gathered(above)) return {};
    owner = &binder_.message_at(above);
  }
  if (name != input && find(name, true).scope != nullptr) return {};
  sources_[path] = {};  // Whatever goes wrong from here is reported once.
  return binder_.expect(native_, path, holds, Binder::Count::one) ? path : Path{};
}

MessageBinder::Found MessageBinder::input_of(const Path& field, std::string_view name) {
  Found found = find(name);
  if (found.scope == nullptr) no_source(field, name);
  return found;
}

void MessageBinder::no_source(const Path& field, std::string_view name) {
  // A lean message that is missing has been reported, and explains this.
  if (std::ranges::any_of(scopes_, [](const Scope& scope) { return scope.type->name.empty(); })) {
    return;
  }
  binder_.problem(binder_.name_of(*field.back()), " has no source",
                  name == field.back()->name ? "" : sdk::cat(": there is no ", name));
}

Derivation& MessageBinder::add_derivation(Derivation::Kind kind, Ref input) {
  Derivation& derived = derivations_.emplace_back();
  derived.kind = kind;
  derived.input = input;
  derived.output = own_.spare();
  return derived;
}

void MessageBinder::derive_from_pairs(std::string_view name, std::string_view input,
                                      Derivation::Kind kind) {
  const Path field = to_derive(name, input, Binder::Holds::integer);
  if (field.empty()) return;
  const Found found = input_of(field, input);
  if (found.scope == nullptr) return;
  const FieldDescriptor& lean = *found.path.back();
  const bool is_sum = kind == Derivation::Kind::sum;
  if (is_sum && !lean.repeated) return copy(field, found);
  Derivation& derived =
      add_derivation(kind, {found.scope->from, found.scope->layout->keep(found.path)});
  derived.input_name = lean.name;
  derived.pairs = {binder_, lean, is_sum ? PairReader::Of::charges : PairReader::Of::fills};
  sources_[field] = {{From::own, derived.output}, nullptr, {}, &derived_integer()};
  if (binder_.map_entry(lean) != nullptr) read_maps_.push_back(found.path);
}

void MessageBinder::copy(const Path& field, const Found& found) {
  Layout& layout = *found.scope->layout;
  const bool is_read = std::ranges::find(read_maps_, found.path) != read_maps_.end();
  const SlotId slot = is_read ? layout.keep(found.path) : layout.carry(found.path);
  sources_[field] = {{found.scope->from, slot}, &layout, found.path, found.path.back()};
}

MessageBinder::Source& MessageBinder::source_of(const Path& field) {
  if (!sources_.contains(field)) {
    const Found found = find_by_name(field);
    if (found.scope != nullptr) {
      copy(field, found);
    } else {
      no_source(field, field.back()->name);
    }
  }
  return sources_[field];
}

// NOLINTNEXTLINE(misc-no-recursion): only as deep as the mapping's paths.
AppendField MessageBinder::appender(const Path& field) {
  if (sources_.contains(field) || !is_gathered(field)) {
    const Source& source = source_of(field);
    if (source.type == nullptr) return {};
    return bind_conversion(binder_, *field.back(), *source.type, source.ref);
  }
  const MessageDescriptor& type = binder_.message_at(field);
  std::vector<AppendField> parts;
  for (const FieldDescriptor* part : by_number(type)) {
    if (!binder_.never_set(type, *part)) parts.push_back(appender(joined(field, {&part, 1})));
  }
  return gather(*field.back(), std::move(parts));
}

// A field of the source's own type costs nothing here, and a number only a spare slot.
Step MessageBinder::step_for(const FieldDescriptor& field) {
  const Path path{&field};
  if (sources_.contains(path) || !is_gathered(path)) {
    Source& source = source_of(path);
    if (source.type == nullptr) return {};
    const FieldDescriptor& lean = *source.type;
    Step step = plain_step(field, source.ref);
    step.keeps_default = field.has_presence && !source.path.empty() && lean.has_presence;
    if (same_type(binder_, field, lean)) return step;
    if (auto bits = field.repeated || lean.repeated ? nullptr : bind_bits(binder_, field, lean)) {
      Derivation& derived = add_derivation(Derivation::Kind::bits, source.ref);
      derived.convert = std::move(bits);
      derived.only_if_set = step.keeps_default;
      step.source = source.ref = {From::own, derived.output};
      return step;
    }
  }
  AppendField append = appender(path);
  Derivation& derived = add_derivation(Derivation::Kind::bytes, {});
  derived.append = std::move(append);
  sources_[path].encoded = true;
  return {.kind = Step::Kind::encoded, .source = {From::own, derived.output}};
}

std::vector<Step> MessageBinder::steps(const FieldDescriptor* embedded_order) {
  std::vector<Step> steps;
  for (const FieldDescriptor* field : by_number(native_)) {
    if (field == embedded_order) {
      steps.push_back(plain_step(*field, sources_[{field}].ref));
      steps.back().kind = Step::Kind::order;
    } else if (!binder_.never_set(native_, *field)) {
      steps.push_back(step_for(*field));
    }
  }
  return steps;
}

Locate MessageBinder::locator() {
  return [this](const Path& path) {
    const Source& source = sources_[{path.front()}];
    view_needs_native_ = view_needs_native_ || source.encoded;
    if (source.encoded) return Ref{};
    if (path.size() == 1) return source.ref;
    if (source.path.empty()) return Ref{};
    return Ref{source.ref.from,
               source.layout->keep(joined(source.path, std::span(path).subspan(1)))};
  };
}

}  // namespace ackline::ep3
