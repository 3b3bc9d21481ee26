// Reads and writes one bound field.
#include "entry_ep3/field.hpp"

#include <span>
#include <utility>

namespace ackline::entry_ep3 {
namespace {

using Steps = std::span<const sdk::FieldDescriptor* const>;

// Readers merge the occurrences of a nested message, so each value can have one to itself.
template <class Append>
void write_at(std::string& message, Steps path, Append append) {
  if (path.empty()) return;
  if (path.size() == 1) return append(message, *path.front());
  std::string inner;
  write_at(inner, path.subspan(1), append);
  ep3::append_bytes(message, *path.front(), inner);
}

void read_at(std::string_view message, Steps path, std::vector<std::string_view>& found) {
  if (path.empty()) return found.push_back(message);
  protozero::pbf_reader reader(message.data(), message.size());
  while (reader.next(path.front()->number, protozero::pbf_wire_type::length_delimited)) {
    const protozero::data_view inner = reader.get_view();
    read_at({inner.data(), inner.size()}, path.subspan(1), found);
  }
}

}  // namespace

Field::Field(const ep3::Binder& binder, ep3::Path path, ep3::Binder::Holds holds)
    : path_(std::move(path)) {
  if (path_.empty()) return;
  const sdk::FieldDescriptor& field = *path_.back();
  form_ = holds == ep3::Binder::Holds::flag ? ep3::Number::flag(binder, field)
                                            : ep3::Number(binder, field);
  if (const auto parts = binder.time_parts(field)) timestamp_.emplace(binder, *parts);
}

void Field::put_bits(std::string& message, std::uint64_t bits) const {
  write_at(message, path_, [=](std::string& out, const sdk::FieldDescriptor& field) {
    ep3::append_bits(out, field, bits);
  });
}

// The exchange's parser would silently truncate a price or quantity that does not fit.
void Field::put(std::string& message, std::int64_t number) const {
  put_bits(message, form_.bits_of(number, ACKLINE_INVALID_ARGUMENT));
}

void Field::put(std::string& message, std::string_view bytes) const {
  if (bytes.empty()) return;
  write_at(message, path_, [=](std::string& out, const sdk::FieldDescriptor& field) {
    ep3::append_bytes(out, field, bytes);
  });
}

void Field::put_flag(std::string& message, bool value) const {
  if (const std::uint64_t bits = form_.bits_of(value ? 1 : 0)) put_bits(message, bits);
}

void Field::put_time(std::string& message, std::int64_t unix_ns, Round round) const {
  if (!timestamp_) {
    const ep3::Int128 rounded =
        ep3::Int128{unix_ns} + (round == Round::up ? form_.unit_ns() - 1 : 0);
    return put_bits(message, form_.bits_of(rounded, ACKLINE_INVALID_ARGUMENT));
  }
  std::string time;
  timestamp_->append(time, unix_ns, ACKLINE_INVALID_ARGUMENT);
  put(message, time);
}

std::vector<std::string_view> Field::each(std::string_view message) const {
  std::vector<std::string_view> found;
  if (exists()) read_at(message, path_, found);
  return found;
}

std::string_view Field::last(std::string_view message) const {
  const std::vector<std::string_view> found = each(message);
  return found.empty() ? std::string_view() : found.back();
}

bool Field::is_true(std::string_view message) const {
  std::vector<std::string_view> parents;
  read_at(message, Steps(path_).first(path_.size() - 1), parents);
  std::uint64_t bits = 0;
  for (const std::string_view parent : parents) {
    protozero::pbf_reader reader(parent.data(), parent.size());
    while (reader.next(path_.back()->number, protozero::pbf_wire_type::varint)) {
      bits = reader.get_uint64();
    }
  }
  return form_.read(bits) != 0;
}

Choice::Choice(ep3::Binder& binder, const ep3::Path& path, std::string_view field_name,
               std::initializer_list<EnumName> names)
    : field_(binder, path), field_name_(field_name) {
  if (path.empty()) {
    values_.emplace_back(names.begin()->ours, 0);
    return;
  }
  for (const auto& [name, ours] : names) {
    if (const auto theirs = binder.value(*path.back(), name)) values_.emplace_back(ours, *theirs);
  }
  if (values_.empty())
    binder.problem("order entry has no usable value of ", path.back()->type_name);
}

void Choice::put(std::string& message, std::int32_t ours) const {
  for (const auto& [our_value, their_value] : values_) {
    if (our_value == ours) return field_.put(message, their_value);
  }
  sdk::fail(ACKLINE_INVALID_ARGUMENT, "this exchange does not offer that choice of ", field_name_);
}

}  // namespace ackline::entry_ep3
