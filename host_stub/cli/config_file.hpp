// Loads the config file and splits it between the runtime and the gateway.
#pragma once

#include <ackline/sdk/config.hpp>

#include <string>

namespace ackline::cli {

struct ConfigFile {
  std::string base_dir;         // Absolute. Relative paths in the file start here.
  boost::json::object runtime;  // Everything but "gateway", as it was written.
  boost::json::value gateway;   // Null if there is no such section.

  // A reader over a copy of the runtime's keys, for those such as "control_socket".
  [[nodiscard]] sdk::Config runtime_keys() const { return {runtime, "", base_dir}; }
};

ConfigFile load_config_file(const std::string& path);

}  // namespace ackline::cli
