// Has the host read its config again, and finds how that differs from the one that is running.
#pragma once

#include "services.hpp"
#include "settings.hpp"

namespace ackline::runtime {

struct ConfigReading {
  Settings settings;
  std::vector<std::string> changes;  // In a few words each, with no secret.
  std::vector<std::string> needs_restart;
};

// The host must have read_config. running's accounts that are followed may change meanwhile, and
// nothing else of it. Blocks.
ConfigReading read_config_again(const Services& services, const Settings& running);

// The first few of them, with commas between.
std::string first_few(const std::vector<std::string>& items);

}  // namespace ackline::runtime
