// The gateway's clocks.
#pragma once

#include <chrono>
#include <cstdint>

namespace ackline::gateway {

inline constexpr std::int64_t ns_per_ms = 1'000'000;

inline std::int64_t monotonic_ns() noexcept {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline std::int64_t unix_ns() noexcept {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

// The time of day at the first call, plus the monotonic time since. It follows no step of the
// clock.
inline std::int64_t steady_unix_ns() noexcept {
  static const std::int64_t offset_ns = unix_ns() - monotonic_ns();
  return monotonic_ns() + offset_ns;
}

constexpr double to_ms(std::int64_t span_ns) noexcept {
  return static_cast<double>(span_ns) / ns_per_ms;
}

}  // namespace ackline::gateway
