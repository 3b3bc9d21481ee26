// Reads and writes one bound field.
#include "field.hpp"

#include <protozero/pbf_writer.hpp>

#include <span>
#include <utility>

namespace ackline::gateway {
namespace {

using Numbers = std::span<const std::uint32_t>;

// Readers merge the occurrences of a nested message, so each value can have one to itself.
template <class Add>
void write_at(std::string& message, Numbers numbers, Add add) {
  if (numbers.empty()) return;
  protozero::pbf_writer writer(message);
  if (numbers.size() == 1) return add(writer, numbers.front());
  std::string inner;
  write_at(inner, numbers.subspan(1), add);
  writer.add_message(numbers.front(), inner);
}

void read_at(std::string_view message, Numbers numbers, std::vector<std::string_view>& found) {
  if (numbers.empty()) return found.push_back(message);
  protozero::pbf_reader reader(message.data(), message.size());
  while (reader.next(numbers.front(), protozero::pbf_wire_type::length_delimited)) {
    const protozero::data_view inner = reader.get_view();
    read_at({inner.data(), inner.size()}, numbers.subspan(1), found);
  }
}

}  // namespace

Field::Field(const ep3::Path& path) {
  for (const sdk::FieldDescriptor* step : path) {
    numbers_.push_back(step->number);
    narrow_ = step->type == sdk::FieldType::int32 || step->type == sdk::FieldType::uint32;
  }
}

void Field::put(std::string& message, std::int64_t number) const {
  // The exchange's parser would cut it to another price or quantity without a word.
  if (narrow_ && !std::in_range<std::int32_t>(number)) {
    sdk::fail(ACKLINE_INVALID_ARGUMENT, number, " is too large for the exchange's 32-bit field");
  }
  write_at(message, numbers_,
           [=](auto& writer, std::uint32_t tag) { writer.add_int64(tag, number); });
}

void Field::put(std::string& message, std::string_view bytes) const {
  if (bytes.empty()) return;
  write_at(message, numbers_, [=](auto& writer, std::uint32_t tag) {
    writer.add_bytes(tag, bytes.data(), bytes.size());
  });
}

void Field::put_time(std::string& message, std::int64_t unix_ns) const {
  constexpr std::int64_t ns_per_second = 1'000'000'000;
  std::string timestamp;
  protozero::pbf_writer writer(timestamp);
  writer.add_int64(1, unix_ns / ns_per_second);
  writer.add_int64(2, unix_ns % ns_per_second);
  put(message, timestamp);
}

std::vector<std::string_view> Field::each(std::string_view message) const {
  std::vector<std::string_view> found;
  if (!numbers_.empty()) read_at(message, numbers_, found);
  return found;
}

std::string_view Field::last(std::string_view message) const {
  const std::vector<std::string_view> found = each(message);
  return found.empty() ? std::string_view() : found.back();
}

bool Field::is_true(std::string_view message) const {
  std::vector<std::string_view> parents;
  read_at(message, Numbers(numbers_).first(numbers_.size() - 1), parents);
  bool value = false;
  for (const std::string_view parent : parents) {
    protozero::pbf_reader reader(parent.data(), parent.size());
    while (reader.next(numbers_.back(), protozero::pbf_wire_type::varint)) {
      value = reader.get_uint64() != 0;
    }
  }
  return value;
}

Choice::Choice(ep3::Binder& binder, const ep3::Path& path, std::string_view field_name,
               std::initializer_list<EnumName> names)
    : field_(path), field_name_(field_name) {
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

}  // namespace ackline::gateway
