// How one field holds an integer, a flag or a time, and how it is written on the wire.
#pragma once

#include <ackline/sdk/clock.hpp>

#include "ep3/arithmetic.hpp"
#include "ep3/schema.hpp"

namespace ackline::ep3 {

[[nodiscard]] bool is_integer(sdk::FieldType type) noexcept;

// Between a field's bits, as a Layout reads them, and its value. A time's value is in Unix
// nanoseconds, and a flag's is 0 or 1. The schema must outlive it.
class Number {
 public:
  Number() = default;  // An int64.
  // An enum's value is its own number.
  Number(const Binder& binder, const sdk::FieldDescriptor& field);
  // For a bool, or an enum under the mapping's "flags".
  static Number flag(const Binder& binder, const sdk::FieldDescriptor& field);

  // Whether the bits, taken as an int64, are the value.
  [[nodiscard]] bool is_plain() const noexcept;
  [[nodiscard]] std::int64_t unit_ns() const noexcept { return unit_ns_; }

  // Each throws for a value that does not fit: DataLoss, unless given another code.
  [[nodiscard]] Int128 read(std::uint64_t bits) const;
  [[nodiscard]] std::int64_t read_int64(std::uint64_t bits) const;
  // A time is rounded down to the field's unit.
  [[nodiscard]] std::uint64_t bits_of(Int128 value, ackline_status code = ACKLINE_DATA_LOSS) const;

 private:
  std::string name_;
  sdk::FieldType type_ = sdk::FieldType::int64;
  std::int64_t unit_ns_ = 1;
  Binder::Flags flags_;
};

[[nodiscard]] Int128 divide_down(Int128 value, std::int64_t divisor) noexcept;

// One occurrence of a field, with its tag.
void append_bits(std::string& message, const sdk::FieldDescriptor& field, std::uint64_t bits);
void append_bytes(std::string& message, const sdk::FieldDescriptor& field, std::string_view bytes);

// Writes the fields of a message that has seconds and nanos, as a Timestamp does.
class TimeWriter {
 public:
  TimeWriter(const Binder& binder, const Binder::TimeParts& parts)
      : parts_(parts), seconds_(binder, *parts.seconds), nanos_(binder, *parts.nanos) {}

  void append(std::string& time, Int128 unix_ns, ackline_status code = ACKLINE_DATA_LOSS) const;

 private:
  Binder::TimeParts parts_;
  Number seconds_, nanos_;
};

}  // namespace ackline::ep3
