// A model of the production drop copy's delay, fitted to its published p50 of 2.3 ms, p95 of 158 ms
// and mean of 17 ms. Figures that rest on it are modelled, not measured.
//
// The stream keeps order, so independent draws from that distribution would hold most executions
// behind a slow one. Here the stream is quick, and about every three seconds stalls for 0.3.
#pragma once

#include <algorithm>
#include <cstdint>
#include <random>

namespace ackline::sim {

class ProductionDelay {
 public:
  explicit ProductionDelay(std::uint64_t seed) : random_(seed) {}

  // When the stream delivers what was matched at that time. The result never falls.
  std::int64_t due_ns(std::int64_t transact_ns) {
    if (stall_end_ns_ == 0) schedule_stall(transact_ns - draw_ns(0, 2'400'000));
    while (stall_end_ns_ <= transact_ns) schedule_stall(stall_end_ns_);
    const std::int64_t ready_ns = transact_ns >= stall_start_ns_ ? stall_end_ns_ : transact_ns;
    last_due_ns_ = std::max(last_due_ns_, ready_ns + draw_ns(1'700, 2'600));
    return last_due_ns_;
  }

 private:
  std::int64_t draw_ns(std::int64_t least_us, std::int64_t most_us) {
    return std::uniform_int_distribution<std::int64_t>(least_us, most_us)(random_) * 1'000;
  }

  void schedule_stall(std::int64_t after_ns) {
    stall_start_ns_ = after_ns + draw_ns(2'500'000, 3'300'000);
    stall_end_ns_ = stall_start_ns_ + draw_ns(290'000, 340'000);
  }

  std::mt19937_64 random_;
  std::int64_t stall_start_ns_ = 0;
  std::int64_t stall_end_ns_ = 0;
  std::int64_t last_due_ns_ = 0;
};

}  // namespace ackline::sim
