// The gateway: hosts the runtime and serves clients.
#pragma once

#include "config.hpp"

#include <functional>

namespace ackline::gateway {

// Serves until SIGINT, SIGTERM or a handover. read_config is called at the start, and on a worker
// for each reload or swap. Once for each spell in a role, announce gets {"url","metrics"} when
// orders are first taken, or {"standby":true} when it is first warm.
void serve(const std::function<GatewayConfig()>& read_config, bool may_stand_by,
           const std::function<void(const boost::json::object&)>& announce);

}  // namespace ackline::gateway
