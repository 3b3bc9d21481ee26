// Named scripts of requests that take the exchange through each case a feed must get right.
#pragma once

#include <string_view>

#include "simulator/exchange.hpp"
#include "simulator/message.hpp"

namespace ackline::sim {

struct ScenarioName {
  std::string_view name;
  bool must_fail;  // A correct Kafka feed stops at it with DataLoss.
};
std::vector<ScenarioName> scenario_names();

// Runs one scenario, or with "all" each one that need not fail, on an exchange that lists
// scenario_instruments(). It leaves those books empty. Throws on an unknown name.
Messages run_scenario(std::string_view name, Exchange& exchange, std::int64_t now_ns);

struct Sweep {
  std::string symbol = "TEST-FX";
  std::int64_t makers = 3'015;
  std::size_t padding_bytes = 0;  // Text added to the sweep's executions, to reach any size.
};
// Rests the makers, 100 lots each, and takes them all with one order.
Messages run_sweep(const Sweep& sweep, Exchange& exchange, std::int64_t now_ns);

}  // namespace ackline::sim
