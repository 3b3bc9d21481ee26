// The gateway: hosts the runtime, serves clients, and makes the exchange's RPCs.
#pragma once

#include "plan.hpp"

#include <functional>

namespace ackline::gateway {

// Serves until SIGINT or SIGTERM. on_ready gets {"url","metrics"} when orders are first taken.
void serve(const Plan& plan, const std::function<void(const boost::json::object&)>& on_ready);

}  // namespace ackline::gateway
