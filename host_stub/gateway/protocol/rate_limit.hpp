// A token bucket that holds one second of requests.
#pragma once

#include <ackline/sdk/clock.hpp>

#include <algorithm>

namespace ackline::gateway {

class RateLimit {
 public:
  explicit RateLimit(std::int64_t per_second) noexcept : cost_ns_(sdk::second_ns / per_second) {}

  [[nodiscard]] bool admit(std::int64_t now_ns) noexcept {
    const std::int64_t full_ns = std::max(full_ns_, now_ns) + cost_ns_;
    if (full_ns - now_ns > sdk::second_ns) return false;
    full_ns_ = full_ns;
    return true;
  }

  // Counts work whose size was not known on admission. It may leave the bucket in debt.
  void charge(std::size_t requests) noexcept {
    full_ns_ += static_cast<std::int64_t>(requests) * cost_ns_;
  }

 private:
  std::int64_t cost_ns_;
  std::int64_t full_ns_ = 0;  // When the bucket will be full again.
};

}  // namespace ackline::gateway
