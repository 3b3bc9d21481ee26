// The serving simulator's one clock.
#pragma once

#include <chrono>
#include <cstdint>

namespace ackline::sim {

inline constexpr std::int64_t ns_per_ms = 1'000'000;

inline std::int64_t unix_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace ackline::sim
