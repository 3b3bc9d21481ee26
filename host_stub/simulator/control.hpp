// The commands of sim.sock: read the exchange's truth, trade on it directly, and cause faults.
#pragma once

#include "simulator/grpc_server.hpp"

namespace ackline::sim {

struct Controls : Backend {
  Publisher& publisher;
  GrpcServer& grpc;
  EmbeddedBroker* embedded_broker;  // Null when a broker was given.
  std::string token_path;
};

// One JSON request in, one JSON reply out. Failures are replies too.
std::string answer_command(const Controls& controls, std::string_view request);

}  // namespace ackline::sim
