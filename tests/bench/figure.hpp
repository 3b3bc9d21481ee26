// What a benchmark reports, and the statistics behind it. No I/O.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace ackline::bench {

// Something that was measured along the way. The name carries its unit.
struct Detail {
  std::string name;
  double value;
};

struct Figure {
  std::string name;
  double ours;
  std::optional<double> baseline{};
  std::vector<Detail> details{};
};

struct Distribution {
  std::string label;
  std::vector<double> samples_ms;
};

// By nearest rank, so it is always one of the samples.
[[nodiscard]] inline double quantile(std::vector<double> samples, double fraction) {
  if (samples.empty()) throw std::runtime_error("a measurement gave no sample");
  const double rank = std::ceil(fraction * static_cast<double>(samples.size()));
  const auto nth = samples.begin() + std::max<std::ptrdiff_t>(std::lround(rank), 1) - 1;
  std::ranges::nth_element(samples, nth);
  return *nth;
}

[[nodiscard]] inline double median(const std::vector<double>& samples) {
  return quantile(samples, 0.5);
}

[[nodiscard]] inline double mean(const std::vector<double>& samples) {
  return std::reduce(samples.begin(), samples.end()) / static_cast<double>(samples.size());
}

[[nodiscard]] inline Detail count_of(std::string name, std::size_t count) {
  return {std::move(name), static_cast<double>(count)};
}

}  // namespace ackline::bench
