// How two readings of the "gateway" section differ, in words that hold no secret. The runtime
// reports the accounts, symbols and order entry, which it is given too.
#pragma once

#include "settings.hpp"

namespace ackline::gateway {

struct SettingsChange {
  std::string what;
  bool needs_restart = false;
};

[[nodiscard]] std::vector<SettingsChange> changes_between(const Settings& before,
                                                          const Settings& after);

}  // namespace ackline::gateway
