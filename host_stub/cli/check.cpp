// `ackline check`: checks a config with no network.
#include "commands.hpp"
#include "config_file.hpp"

namespace ackline::cli {

int run_check(const CheckOptions& options) {
  load_config_file(options.config);
  return 0;
}

}  // namespace ackline::cli
