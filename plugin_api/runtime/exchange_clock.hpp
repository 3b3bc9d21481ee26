// What the feed has shown of the exchange's clock, which can be minutes from ours.
#pragma once

#include <cstdint>

namespace ackline::runtime {

class ExchangeClock {
 public:
  void see(std::int64_t transact_unix_ns, std::int64_t arrival_monotonic_ns) noexcept {
    // The upper bound keeps a damaged time from overflowing.
    if (transact_unix_ns <= 0 || transact_unix_ns > INT64_MAX / 2) return;
    transact_unix_ns_ = transact_unix_ns;
    arrival_monotonic_ns_ = arrival_monotonic_ns;
  }

  // The exchange's clock reads at least this. 0 until an execution has come.
  [[nodiscard]] std::int64_t at_least_unix_ns(std::int64_t now_monotonic_ns) const noexcept {
    return transact_unix_ns_ == 0 ? 0
                                  : transact_unix_ns_ + (now_monotonic_ns - arrival_monotonic_ns_);
  }

 private:
  std::int64_t transact_unix_ns_ = 0;
  std::int64_t arrival_monotonic_ns_ = 0;
};

}  // namespace ackline::runtime
