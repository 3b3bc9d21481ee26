// The two messages that synthesis is measured on, as the simulator publishes them.
#pragma once

#include <string>

namespace ackline::reference {

// An order takes one resting order: 3 executions.
std::string small_envelope();
// An order takes 3,015 resting orders: 3,016 orders and 6,031 executions.
std::string sweep_envelope();

}  // namespace ackline::reference
