// The config file as the gateway uses it: its own settings, and the config for its runtime.
#pragma once

#include "protocol/settings.hpp"

namespace ackline::gateway {

struct GatewayConfig {
  Settings settings;
  // With the gateway's accounts, symbols and order entry filled in.
  boost::json::object runtime_config;
  std::string base_dir;
};

// The plugin that "gateway.order_entry" configures.
inline constexpr std::string_view ep3_entry_module = "entry_ep3";

// Throws InvalidArgument for a bad config. The runtime and the plugins check their own keys later.
GatewayConfig read_config(const boost::json::value& gateway_section,
                          boost::json::object runtime_config, const std::string& base_dir);

}  // namespace ackline::gateway
