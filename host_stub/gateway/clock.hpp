// The ABI's two clocks.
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

constexpr double to_ms(std::int64_t span_ns) noexcept {
  return static_cast<double>(span_ns) / ns_per_ms;
}

}  // namespace ackline::gateway
