// `ackline serve`: the gateway.
#include "commands.hpp"
#include "config_file.hpp"
#include "gateway/gateway.hpp"

#include <boost/json/serialize.hpp>

namespace ackline::cli {

int run_serve(const ServeOptions& options) {
  const auto read_config = [&options] {
    const ConfigFile file = load_config_file(options.config);
    return gateway::read_config(file.gateway, file.runtime, file.base_dir);
  };
  gateway::serve(read_config, options.standby, [](const boost::json::object& line) {
    std::puts(boost::json::serialize(line).c_str());
    std::fflush(stdout);
  });
  return 0;
}

}  // namespace ackline::cli
