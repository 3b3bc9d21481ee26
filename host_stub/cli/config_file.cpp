// Loads the config file and splits it between the runtime and the gateway.
#include "config_file.hpp"

#include <filesystem>

namespace ackline::cli {

ConfigFile load_config_file(const std::string& path) {
  sdk::Config keys(sdk::parse_object(sdk::read_file(path), path), "", "");
  ConfigFile file;
  file.base_dir = std::filesystem::absolute(path).parent_path();
  file.gateway = keys.take("gateway");
  file.runtime = keys.rest();
  return file;
}

}  // namespace ackline::cli
