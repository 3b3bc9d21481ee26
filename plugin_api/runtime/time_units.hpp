// Spans of time, in nanoseconds.
#pragma once

#include <cstdint>

namespace ackline::runtime {

inline constexpr std::int64_t millisecond_ns = 1'000'000;
inline constexpr std::int64_t second_ns = 1'000 * millisecond_ns;
inline constexpr std::int64_t day_ns = 86'400 * second_ns;

}  // namespace ackline::runtime
