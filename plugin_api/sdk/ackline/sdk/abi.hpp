// C++ views of the ABI's strings, arrays and writers.
#pragma once

#include <ackline/runtime.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace ackline::sdk {

[[nodiscard]] constexpr std::string_view view(ackline_str text) noexcept {
  return {text.data, text.size};
}

// The result borrows from text.
[[nodiscard]] constexpr ackline_str str(std::string_view text) noexcept {
  return {text.data(), text.size()};
}

// A growable ABI struct, zeroed and with its size set.
template <class Struct>
[[nodiscard]] constexpr Struct sized() noexcept {
  Struct value{};
  value.struct_size = sizeof(Struct);
  return value;
}

// The size that a struct had in ABI 1.0, which is all that the other side is sure to know.
template <class Struct>
inline constexpr std::size_t least_size = sizeof(Struct);
template <>
inline constexpr std::size_t least_size<ackline_feed_schema> =
    offsetof(ackline_feed_schema, other_terms);
template <>
inline constexpr std::size_t least_size<ackline_health> = offsetof(ackline_health, summary);
template <>
inline constexpr std::size_t least_size<ackline_feed_health> =
    offsetof(ackline_feed_health, troubled_partitions);
template <>
inline constexpr std::size_t least_size<ackline_feed_api> = offsetof(ackline_feed_api, bus_offsets);
template <>
inline constexpr std::size_t least_size<ackline_chain_api> =
    offsetof(ackline_chain_api, restore_record);
template <>
inline constexpr std::size_t least_size<ackline_command> = offsetof(ackline_command, until_unix_ns);
template <>
inline constexpr std::size_t least_size<ackline_event> = offsetof(ackline_event, trace);
template <>
inline constexpr std::size_t least_size<ackline_runtime_options> =
    offsetof(ackline_runtime_options, read_config);

// An ABI array, whose writer may know a longer struct than we do.
template <class Struct>
class Strided {
 public:
  struct Iterator {
    const char* at;
    std::size_t stride;
    const Struct& operator*() const noexcept { return *reinterpret_cast<const Struct*>(at); }
    void operator++() noexcept { at += stride; }
    bool operator==(const Iterator&) const = default;
  };

  Strided(const Struct* first, std::size_t count, std::size_t stride) noexcept
      : first_(reinterpret_cast<const char*>(first)), count_(count), stride_(stride) {}

  [[nodiscard]] bool well_formed() const noexcept {
    return count_ == 0 ||
           (first_ != nullptr && stride_ >= sizeof(Struct) && stride_ % alignof(Struct) == 0);
  }
  [[nodiscard]] std::size_t size() const noexcept { return count_; }
  [[nodiscard]] Iterator begin() const noexcept { return {first_, stride_}; }
  [[nodiscard]] Iterator end() const noexcept { return {first_ + count_ * stride_, stride_}; }
  const Struct& operator[](std::size_t index) const noexcept {
    return *Iterator{first_ + index * stride_, stride_};
  }

 private:
  const char* first_;
  std::size_t count_;
  std::size_t stride_;
};

[[nodiscard]] inline ackline_writer append_to(std::string& text) noexcept {
  return {&text, [](void* context, ackline_str piece) {
            static_cast<std::string*>(context)->append(view(piece));
          }};
}

inline void write(ackline_writer writer, std::string_view piece) {
  if (writer.write != nullptr) writer.write(writer.context, str(piece));
}

}  // namespace ackline::sdk
