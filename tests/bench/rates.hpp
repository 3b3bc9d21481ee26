// Rows that run at two rates, and give the worse ratio.
#pragma once

#include "bench/bench.hpp"

#include <unistd.h>
#include <ackline/sdk/error.hpp>

#include <array>
#include <fstream>

namespace ackline::bench {

inline constexpr std::int64_t low_rate_per_second = 100;  // Near production's.

// The share of the cores' time that was idle, over chosen spans.
class IdleShare {
 public:
  void open() { add(-1); }
  void close() { add(1); }
  [[nodiscard]] double share() const { return idle_s_ / all_s_; }

 private:
  void add(double sign) {
    std::string label;
    double user = 0, nice = 0, system = 0, idle = 0, awaiting_disk = 0;
    std::ifstream("/proc/stat") >> label >> user >> nice >> system >> idle >> awaiting_disk;
    idle_s_ += sign * (idle + awaiting_disk) / static_cast<double>(sysconf(_SC_CLK_TCK));
    all_s_ += sign * to_ms(monotonic_ns() * sysconf(_SC_NPROCESSORS_ONLN)) / 1000;
  }

  double idle_s_ = 0;
  double all_s_ = 0;
};

// What one rival gave at one rate.
struct Samples {
  std::vector<double> latencies;
  IdleShare idle;
  double cpu_us = 0;  // Spent on the next many orders.
  double orders = 0;
};

// The low rate, then the high.
using Rates = std::array<std::int64_t, 2>;
using AtRates = std::array<Samples, 2>;

[[nodiscard]] inline auto at_quantile(double fraction) {
  return [fraction](const Samples& samples) { return quantile(samples.latencies, fraction); };
}

template <class Statistic>
[[nodiscard]] Figure at_worse_rate(std::string name, const std::string& unit, const Rates& rates,
                                   const AtRates& ours, const AtRates& baseline,
                                   Statistic statistic) {
  Figure figure{std::move(name), 0, 1};
  for (const std::size_t at : {0U, 1U}) {
    const double our_value = statistic(ours[at]);
    const double baseline_value = statistic(baseline[at]);
    if (our_value / baseline_value > figure.ours / *figure.baseline) {
      figure.ours = our_value;
      figure.baseline = baseline_value;
    }
    const std::string rate = at == 0 ? "low_" : "high_";
    figure.details.insert(figure.details.end(),
                          {{rate + "rate_per_s", static_cast<double>(rates[at])},
                           {sdk::cat(rate, "ours_", unit), our_value},
                           {sdk::cat(rate, "baseline_", unit), baseline_value},
                           {rate + "idle_share", ours[at].idle.share()},
                           {rate + "baseline_idle_share", baseline[at].idle.share()},
                           count_of(rate + "orders", ours[at].latencies.size())});
  }
  return figure;
}

}  // namespace ackline::bench
