// The guard that keeps the simulator's producer off any real exchange's bus.
#pragma once

#include <string>
#include <string_view>

namespace ackline::sim {

// These judge the text alone: nothing is looked up or contacted.
bool is_loopback_host(const std::string& host);
// Throws std::invalid_argument unless every entry of HOST:PORT,HOST:PORT... is on loopback.
void require_loopback_brokers(std::string_view brokers);

}  // namespace ackline::sim
