// Protobuf's ten kinds of integer, with the range of each.
#include "ep3/number.hpp"

#include <protozero/pbf_writer.hpp>

#include "ep3/layout_rules.hpp"

namespace ackline::ep3 {
namespace {

using sdk::FieldType;

bool is_unsigned(FieldType type) noexcept {
  using enum FieldType;
  return type == uint64 || type == uint32 || type == FieldType::fixed64 ||
         type == FieldType::fixed32;
}

bool holds(FieldType type, Int128 value) noexcept {
  using enum FieldType;
  const bool wide = type == int64 || type == uint64 || type == sint64 ||
                    type == FieldType::fixed64 || type == sfixed64;
  const Int128 count = Int128{1} << (wide ? 64 : 32);
  const Int128 least = is_unsigned(type) ? 0 : -count / 2;
  return value >= least && value < least + count;
}

std::string text_of(Int128 value) {
  if (holds(FieldType::int64, value)) return std::to_string(static_cast<std::int64_t>(value));
  if (holds(FieldType::uint64, value)) return std::to_string(static_cast<std::uint64_t>(value));
  return "a number of more than 64 bits";
}

Int128 decode(FieldType type, std::uint64_t bits) noexcept {
  if (type == FieldType::sint32 || type == FieldType::sint64) {
    return protozero::decode_zigzag64(bits);
  }
  if (type == FieldType::sfixed32) return static_cast<std::int32_t>(bits);
  if (type == FieldType::boolean) return bits != 0 ? 1 : 0;
  return is_unsigned(type) ? Int128{bits} : Int128{static_cast<std::int64_t>(bits)};
}

}  // namespace

bool is_integer(FieldType type) noexcept {
  using enum FieldType;
  return is_unsigned(type) || type == int64 || type == int32 || type == sint64 || type == sint32 ||
         type == sfixed64 || type == sfixed32;
}

Int128 divide_down(Int128 value, std::int64_t divisor) noexcept {
  return divisor == 1 ? value : value / divisor - (value % divisor < 0 ? 1 : 0);
}

Number::Number(const Binder& binder, const sdk::FieldDescriptor& field)
    : name_(binder.name_of(field)),
      type_(field.type),
      unit_ns_(binder.unit_ns(field).value_or(1)) {}

Number Number::flag(const Binder& binder, const sdk::FieldDescriptor& field) {
  Number number(binder, field);
  number.flags_ = binder.flags(field);
  return number;
}

bool Number::is_plain() const noexcept {
  using enum FieldType;
  return unit_ns_ == 1 && flags_.empty() &&
         (type_ == int64 || type_ == int32 || type_ == uint32 || type_ == boolean);
}

Int128 Number::read(std::uint64_t bits) const {
  const Int128 value = decode(type_, bits);
  if (!holds(type_, value)) {
    sdk::fail(ACKLINE_DATA_LOSS, name_, " is ", text_of(value), ", which is no ",
              sdk::type_keyword(type_));
  }
  if (flags_.empty()) return value * unit_ns_;
  for (const auto& [number, truth] : flags_) {
    if (number == value) return truth ? 1 : 0;
  }
  sdk::fail(ACKLINE_DATA_LOSS, name_, " is ", text_of(value),
            ", which the mapping's flags call neither true nor false");
}

std::int64_t Number::read_int64(std::uint64_t bits) const {
  const Int128 value = read(bits);
  if (holds(FieldType::int64, value)) return static_cast<std::int64_t>(value);
  sdk::fail(ACKLINE_DATA_LOSS, name_, " is ", text_of(decode(type_, bits)),
            ", which does not fit an int64",
            unit_ns_ == 1 ? "" : " of nanoseconds; is its unit under times right?");
}

std::uint64_t Number::bits_of(Int128 value, ackline_status code) const {
  for (const auto& [number, truth] : flags_) {
    if (truth == (value != 0)) return static_cast<std::uint64_t>(std::int64_t{number});
  }
  value = divide_down(value, unit_ns_);
  if (!holds(type_, value)) {
    sdk::fail(code, text_of(value), " does not fit the ", sdk::type_keyword(type_), ' ', name_);
  }
  if (type_ == FieldType::sint32 || type_ == FieldType::sint64) {
    return protozero::encode_zigzag64(static_cast<std::int64_t>(value));
  }
  if (type_ == FieldType::sfixed32) return static_cast<std::uint32_t>(value);
  return static_cast<std::uint64_t>(value);
}

void append_bits(std::string& message, const sdk::FieldDescriptor& field, std::uint64_t bits) {
  protozero::pbf_writer writer(message);
  switch (wire_of(field.type)) {
    case fixed64: return writer.add_fixed64(field.number, bits);
    case fixed32: return writer.add_fixed32(field.number, static_cast<std::uint32_t>(bits));
    default: return writer.add_uint64(field.number, bits);
  }
}

void append_bytes(std::string& message, const sdk::FieldDescriptor& field, std::string_view bytes) {
  protozero::pbf_writer(message).add_bytes(field.number, bytes.empty() ? "" : bytes.data(),
                                           bytes.size());
}

void TimeWriter::append(std::string& time, Int128 unix_ns, ackline_status code) const {
  const Int128 seconds = divide_down(unix_ns, sdk::second_ns);
  const Int128 nanos = unix_ns - seconds * sdk::second_ns;
  if (seconds != 0) append_bits(time, *parts_.seconds, seconds_.bits_of(seconds, code));
  if (nanos != 0) append_bits(time, *parts_.nanos, nanos_.bits_of(nanos, code));
}

}  // namespace ackline::ep3
