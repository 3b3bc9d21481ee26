// The SDK's units of time, which the runtime uses everywhere.
#pragma once

#include <ackline/sdk/clock.hpp>

namespace ackline::runtime {

using sdk::day_ns;
using sdk::millisecond_ns;
using sdk::second_ns;
using sdk::to_ms;

}  // namespace ackline::runtime
