// Errors as exceptions inside a module, and the barrier that turns them into codes at its edge.
#pragma once

#include <ackline/sdk/abi.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <type_traits>

namespace ackline::sdk {

class Error : public std::runtime_error {
 public:
  Error(ackline_status code, const std::string& message)
      : std::runtime_error(message), code_(code) {}
  [[nodiscard]] ackline_status code() const noexcept { return code_; }

 private:
  ackline_status code_;
};

// Joins text and numbers into a message.
template <class... Parts>
[[nodiscard]] std::string cat(const Parts&... parts) {
  std::string text;
  const auto add = [&text]<class Part>(const Part& part) {
    if constexpr (std::is_same_v<Part, ackline_str>) {
      text += view(part);
    } else if constexpr (std::is_arithmetic_v<Part> && !std::is_same_v<Part, char>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (add(parts), ...);
  return text;
}

template <class... Parts>
[[noreturn]] void fail(ackline_status code, const Parts&... parts) {
  throw Error(code, cat(parts...));
}

[[nodiscard]] inline std::string_view status_name(ackline_status code) noexcept {
  static constexpr std::array<std::string_view, 17> names = {
      "Ok",       "Cancelled",      "Unknown",          "InvalidArgument",   "DeadlineExceeded",
      "NotFound", "AlreadyExists",  "PermissionDenied", "ResourceExhausted", "FailedPrecondition",
      "Aborted",  "OutOfRange",     "Unimplemented",    "Internal",          "Unavailable",
      "DataLoss", "Unauthenticated"};
  const auto index = static_cast<std::size_t>(code);
  return names[index < names.size() ? index : std::size_t{ACKLINE_UNKNOWN}];
}

inline ackline_status report(ackline_error* error, ackline_status code,
                             std::string_view message) noexcept {
  constexpr std::size_t header = offsetof(ackline_error, message);
  if (error == nullptr || error->struct_size <= header) return code;
  const std::size_t room = std::min<std::size_t>(error->struct_size, sizeof(*error)) - header - 1;
  std::size_t size = std::min(room, message.size());
  // Cut between characters, so that the message can go into JSON.
  while (size > 0 && size < message.size() && (message[size] & 0xC0) == 0x80) --size;
  error->code = code;
  error->message[message.copy(error->message, size)] = '\0';
  return code;
}

// Runs body, which returns a status or nothing, and lets no exception out.
template <class Body>
ackline_status guard(ackline_error* error, Body&& body) noexcept {
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return ACKLINE_OK;
    } else {
      return body();
    }
  } catch (const Error& failure) {
    return report(error, failure.code(), failure.what());
  } catch (const std::exception& failure) {
    return report(error, ACKLINE_INTERNAL, failure.what());
  } catch (...) {
    return report(error, ACKLINE_INTERNAL, "an exception of unknown type");
  }
}

// The caller's side: takes a C call's error. The buffer is left unzeroed, as it is on hot paths.
struct ErrorSlot : ackline_error {
  ErrorSlot() noexcept {
    struct_size = sizeof(ackline_error);
    code = ACKLINE_OK;
    message[0] = '\0';
  }
  // Throws if status is a failure.
  void check(ackline_status status) const {
    if (status == ACKLINE_OK) return;
    throw Error(status, message[0] != '\0' ? message : std::string(status_name(status)));
  }
};

// A growable struct from across the ABI, with every field of ABI 1.0. Write to it by fill().
template <class Struct>
Struct& whole(Struct* value, const char* name) {
  if (value == nullptr) fail(ACKLINE_INVALID_ARGUMENT, name, " is null");
  if (value->struct_size < least_size<std::remove_const_t<Struct>>) {
    fail(ACKLINE_INVALID_ARGUMENT, name, " has struct_size ", value->struct_size,
         ", but ABI 1.0 needs ", least_size<std::remove_const_t<Struct>>);
  }
  return *value;
}

// A copy of a struct that may be longer or shorter than ours, with zero in the fields that it
// lacks.
template <class Struct>
[[nodiscard]] Struct widened(const Struct& given) noexcept {
  Struct value{};
  std::memcpy(&value, &given, std::min<std::size_t>(given.struct_size, sizeof value));
  value.struct_size = sizeof value;
  return value;
}

// A plugin's function table, with null for each function that its ABI version lacks. A 1.0 plugin
// that wraps a newer one may have copied that one's size along with its table.
template <class Api>
[[nodiscard]] Api table_of(const ackline_plugin& plugin) noexcept {
  const auto* const api = static_cast<const Api*>(plugin.api);
  Api known{};
  std::memcpy(&known, api, least_size<Api>);
  return plugin.abi_minor == 0 ? known : widened(*api);
}

// Fills a caller's struct, which may be longer or shorter than ours, and keeps its size.
template <class Struct>
void fill(Struct& out, const Struct& value) noexcept {
  const std::uint32_t size = out.struct_size;
  std::memcpy(&out, &value, std::min<std::size_t>(size, sizeof value));
  out.struct_size = size;
}

}  // namespace ackline::sdk
