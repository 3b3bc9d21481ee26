// The configs that match a running simulator, and the line that announces it.
#pragma once

#include <boost/json/object.hpp>
#include <string>

namespace ackline::sim {

struct Endpoints {
  std::string brokers{};
  bool embedded_broker = true;
  std::string grpc{};
  std::string control_socket{};
  std::string certificate_path{};  // Empty for plaintext.
  std::string token_path{};        // Empty when no token is required.
  std::string token_scheme{};
  int searches_per_minute = 0;
  bool decimal_chunk_headers = false;
  boost::json::object schema{};  // Empty for the stand-in.
};

// Picks free ports for the gateway's own listeners.
std::string gateway_config(const Endpoints& endpoints);
// For a host of the runtime other than the gateway. It trades for the first account.
std::string host_config(const Endpoints& endpoints);
std::string ready_line(const Endpoints& endpoints, const std::string& config_path);

}  // namespace ackline::sim
