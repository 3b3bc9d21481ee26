// A number that no other run or machine will draw.
#pragma once

#include <cstdint>
#include <random>

namespace ackline::runtime {

// Never 0, and it fits a signed column.
[[nodiscard]] inline std::uint64_t random_id() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>(1, INT64_MAX)(device);
}

}  // namespace ackline::runtime
