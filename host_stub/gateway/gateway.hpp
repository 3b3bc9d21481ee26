// The gateway: hosts the runtime and serves clients.
#pragma once

#include "config.hpp"

#include <functional>

namespace ackline::gateway {

// Serves until SIGINT or SIGTERM. read_config is called at the start, and on a worker for each
// reload or swap. on_ready gets {"url","metrics"} when orders are first taken.
void serve(const std::function<GatewayConfig()>& read_config,
           const std::function<void(const boost::json::object&)>& on_ready);

}  // namespace ackline::gateway
