// The plugin's config. docs/replica.md describes each key.
#pragma once

#include <ackline/sdk/config.hpp>

namespace ackline::postgres {

using Keywords = std::vector<std::pair<std::string, std::string>>;

class Settings {
 public:
  explicit Settings(sdk::Config& config);

  // For libpq. It reads the URL's secret afresh, so that a new password needs no restart.
  [[nodiscard]] Keywords keywords() const;

  std::string name;
  int timeout_ms;

 private:
  sdk::Config secrets_;
  Keywords tls_;
};

}  // namespace ackline::postgres
