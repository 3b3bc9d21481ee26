// Runs the simulated exchange until SIGINT or SIGTERM.
#pragma once

#include "simulator/bus_records.hpp"
#include "simulator/exchange.hpp"
#include "simulator/schema_files.hpp"

namespace ackline::sim {

struct ServeOptions {
  std::string directory{};
  std::optional<std::string> brokers{};  // An embedded broker when absent.
  std::string compression = "none";
  std::string idempotence = "on";
  std::string dropcopy_delay = "none";
  std::string certificate_path{};
  std::string key_path{};
  std::string token{};
  std::string token_scheme = "bearer";
  int searches_per_minute = 0;
  bool writes_host_config = false;
};

// Prints the ready line on stdout. Throws std::invalid_argument for what it refuses to do.
void serve(const ServeOptions& options, const SchemaFiles& schema, ExchangeOptions exchange_options,
           BusOptions bus_options);

}  // namespace ackline::sim
