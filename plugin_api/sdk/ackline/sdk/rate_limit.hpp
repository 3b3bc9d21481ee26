// A token bucket that holds one second of requests.
#pragma once

#include <ackline/sdk/clock.hpp>

#include <algorithm>

namespace ackline::sdk {

// The rate comes with each call, so it can change while the bucket is in use.
class RateLimit {
 public:
  [[nodiscard]] bool admit(std::int64_t per_second, std::int64_t now_ns) noexcept {
    const std::int64_t full_ns = std::max(full_ns_, now_ns) + second_ns / per_second;
    if (full_ns - now_ns > second_ns) return false;
    full_ns_ = full_ns;
    return true;
  }

  // Counts work whose size was not known on admission. It may leave the bucket in debt.
  void charge(std::int64_t per_second, std::size_t requests) noexcept {
    full_ns_ += static_cast<std::int64_t>(requests) * (second_ns / per_second);
  }

 private:
  std::int64_t full_ns_ = 0;  // When the bucket will be full again.
};

}  // namespace ackline::sdk
