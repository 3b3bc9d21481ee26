// The gateway: hosts the runtime and serves clients.
#pragma once

#include "config.hpp"

#include <functional>

namespace ackline::gateway {

// Serves until SIGINT or SIGTERM. on_ready gets {"url","metrics"} when orders are first taken.
void serve(const GatewayConfig& config,
           const std::function<void(const boost::json::object&)>& on_ready);

}  // namespace ackline::gateway
