// One field of the user's schema, read and written in protobuf's wire format.
#pragma once

#include "ep3/number.hpp"

#include <cstdint>

namespace ackline::entry_ep3 {

// A field that the mapping gives as null is never written, and reads as absent. A put throws
// InvalidArgument for a value that does not fit. The schema must outlive it.
class Field {
 public:
  enum class Round : std::uint8_t { down, up };

  Field() = default;
  Field(const ep3::Binder& binder, ep3::Path path,
        ep3::Binder::Holds holds = ep3::Binder::Holds::anything);

  [[nodiscard]] bool exists() const noexcept { return !path_.empty(); }

  void put(std::string& message, std::int64_t number) const;
  void put(std::string& message, std::string_view bytes) const;
  void put_flag(std::string& message, bool value) const;
  // A unit that is coarser than nanoseconds needs the rounding.
  void put_time(std::string& message, std::int64_t unix_ns, Round round) const;

  // Each occurrence of a string or a message. Throws protozero's exceptions for damage.
  [[nodiscard]] std::vector<std::string_view> each(std::string_view message) const;
  [[nodiscard]] std::string_view last(std::string_view message) const;
  // Of a flag that exists.
  [[nodiscard]] bool is_true(std::string_view message) const;

 private:
  void put_bits(std::string& message, std::uint64_t bits) const;

  ep3::Path path_;
  ep3::Number form_;
  std::optional<ep3::TimeWriter> timestamp_;
};

struct EnumName {
  std::string_view name;
  std::int32_t ours;
};

// An enum field, written by the ABI's numbers.
class Choice {
 public:
  Choice() = default;
  // The first of names is what the exchange does when it has no such field.
  Choice(ep3::Binder& binder, const ep3::Path& path, std::string_view field_name,
         std::initializer_list<EnumName> names);

  // Throws InvalidArgument if the schema has no counterpart, since another value would mislead.
  void put(std::string& message, std::int32_t ours) const;

 private:
  Field field_;
  std::string_view field_name_;
  std::vector<std::pair<std::int32_t, std::int32_t>> values_;  // Ours, then the schema's.
};

}  // namespace ackline::entry_ep3
