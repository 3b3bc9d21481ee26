// The instruments and accounts of the simulated exchange.
#pragma once

#include "simulator/orders.hpp"

namespace ackline::sim {

inline constexpr int partition_count = 12;

// What a gateway's clients trade: FX, metals, energy and indices, a partition each.
inline std::vector<Instrument> traded_instruments() {
  return {{"EURUSD-PERP", 0, 100'000, 1, 10, 108'500}, {"GBPUSD-PERP", 0, 100'000, 1, 10, 127'000},
          {"XAU-PERP", 4, 100, 1, 10, 265'000},        {"XAG-PERP", 4, 1'000, 100, 5, 31'250},
          {"WTI-PERP", 7, 100, 10, 1, 7'150},          {"SPX-PERP", 11, 100, 1'000, 25, 590'000}};
}

// Scenarios have books of their own, on the same partitions, so that they can run amid live orders.
inline std::vector<Instrument> scenario_instruments() {
  return {{"TEST-FX", 0, 100'000, 1, 1, 10'000},
          {"TEST-METAL", 4, 100, 100, 1, 10'000},
          {"TEST-ENERGY", 7, 1'000, 10, 1, 10'000},
          {"TEST-CALENDAR", 7, 100, 1, 5, 10'000, "TEST-MARCH", "TEST-JUNE"}};
}

inline std::vector<Instrument> all_instruments() {
  std::vector<Instrument> all = traded_instruments();
  for (Instrument& instrument : scenario_instruments()) all.push_back(std::move(instrument));
  return all;
}

}  // namespace ackline::sim
