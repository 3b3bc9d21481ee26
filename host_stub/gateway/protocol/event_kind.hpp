// The events that clients get: each one's type on the wire, and what times its write.
#pragma once

#include <ackline/order.h>

#include <array>
#include <cstdint>
#include <string>

namespace ackline::gateway {

enum class EventKind : std::uint8_t {
  acked,
  partially_filled,
  filled,
  canceled,
  replaced,
  rejected,
  expired,
  done_for_day,
  cancel_rejected,
  restated
};

[[nodiscard]] constexpr std::string_view wire_type(EventKind kind) noexcept {
  // In the order of EventKind.
  constexpr std::array types{"n", "p", "f", "c", "r", "j", "x", "d", "e", "restated"};
  return types[static_cast<std::size_t>(kind)];
}

// What the runtime is told once an event is written. Any other message has an empty one.
struct Timing {
  ackline_trace trace{};
  std::uint64_t session = 0;
  std::uint64_t sequence = 0;  // The event's, or that of a refusal of the gateway's own.
};

}  // namespace ackline::gateway
