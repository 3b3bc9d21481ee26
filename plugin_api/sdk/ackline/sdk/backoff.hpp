// How long to wait before a retry.
#pragma once

#include <algorithm>
#include <cstdint>

namespace ackline::sdk {

struct Backoff {
  std::int64_t first_ns;
  std::int64_t longest_ns;

  // No wait after no failure, first_ns after one, and twice as long after each further one.
  [[nodiscard]] constexpr std::int64_t after_ns(std::int64_t failures) const noexcept {
    if (failures <= 0) return 0;
    const std::int64_t doublings = std::min<std::int64_t>(failures - 1, 62);
    return first_ns > (longest_ns >> doublings) ? longest_ns : first_ns << doublings;
  }
};

}  // namespace ackline::sdk
