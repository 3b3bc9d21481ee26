// The events that clients get: each one's type on the wire, its label, and what it answers.
#pragma once

#include "request.hpp"

#include <array>

namespace ackline::gateway {

enum class EventKind : std::uint8_t {
  heartbeat,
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

struct EventTraits {
  std::string_view type;
  std::string_view label;
  std::optional<Action> answers{};  // The request whose stamp it may carry.
};

// In the order of EventKind.
inline constexpr std::array<EventTraits, 11> event_traits = {{
    {"h", "heartbeat"},
    {"n", "acked", Action::place},
    {"p", "partially_filled"},
    {"f", "filled"},
    {"c", "canceled", Action::cancel},
    {"r", "replaced", Action::replace},
    {"j", "rejected", Action::place},
    {"x", "expired"},
    {"d", "done_for_day"},
    {"e", "cancel_rejected"},
    {"restated", "restated"},
}};

[[nodiscard]] constexpr const EventTraits& traits_of(EventKind kind) noexcept {
  return event_traits[static_cast<std::size_t>(kind)];
}

// The starts of the spans that end when an event is written. Zero gives no sample.
struct Timing {
  EventKind kind = EventKind::heartbeat;
  std::int64_t arrival_ns = 0;  // Of the feed's batch.
  std::int64_t read_ns = 0;     // Of the request, on the session that sent it.
};

}  // namespace ackline::gateway
