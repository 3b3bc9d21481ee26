// The ABI's two clocks, and spans of time in nanoseconds.
#pragma once

#include <chrono>
#include <cstdint>

namespace ackline::sdk {

inline constexpr std::int64_t millisecond_ns = 1'000'000;
inline constexpr std::int64_t second_ns = 1'000 * millisecond_ns;
inline constexpr std::int64_t day_ns = 86'400 * second_ns;

// CLOCK_MONOTONIC.
[[nodiscard]] inline std::int64_t monotonic_ns() noexcept {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// CLOCK_REALTIME.
[[nodiscard]] inline std::int64_t unix_ns() noexcept {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

[[nodiscard]] constexpr double to_ms(std::int64_t span_ns) noexcept {
  return static_cast<double>(span_ns) / millisecond_ns;
}

}  // namespace ackline::sdk
