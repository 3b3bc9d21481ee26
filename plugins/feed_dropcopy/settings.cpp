// Reads the drop-copy feed's keys.
#include "feed_dropcopy/settings.hpp"

#include "ep3/subscription.hpp"

#include <tuple>

namespace ackline::dropcopy {

Settings::Settings(sdk::Config& config) : credential_keys_(config) {
  using std::chrono::milliseconds;
  target = config.text("target");
  if (target.empty()) config.refuse("target", "must be HOST:PORT");
  symbols = ep3::read_symbol_filter(config);
  max_message_bytes = static_cast<int>(config.integer("max_message_bytes", 64 << 20, 1, 1 << 30));
  start_timeout = milliseconds(config.integer("start_timeout_ms", 3000, 100, 600'000));
  stale_after = milliseconds(config.integer("stale_after_ms", 2000, 100, 600'000));
  idle_timeout = milliseconds(
      config.integer("idle_timeout_ms", 5 * stale_after.count(), stale_after.count(), 3'600'000));
  std::ignore = grpc_client::read_credentials(config);  // Checks them; each call reads them afresh.
}

grpc_client::Credentials Settings::credentials() const {
  sdk::Config keys = credential_keys_;
  return grpc_client::read_credentials(keys);
}

}  // namespace ackline::dropcopy
