// All that a gateway works out from its config before it touches the network.
#pragma once

#include "order_entry/codec.hpp"
#include "protocol/settings.hpp"

namespace ackline::gateway {

struct Plan {
  Settings settings;
  std::unique_ptr<Codec> codec;
  boost::json::object runtime_config;  // With the gateway's accounts and symbols filled in.
  std::string base_dir;
};

// Leaves the codec null. Throws InvalidArgument for a bad config.
Plan read_plan(const boost::json::value& gateway_section, boost::json::object runtime_config,
               const std::string& base_dir);
// Throws InvalidArgument for a bad schema or mapping.
void bind_order_entry(Plan& plan);

// Both of those.
Plan make_plan(const boost::json::value& gateway_section, boost::json::object runtime_config,
               const std::string& base_dir);

}  // namespace ackline::gateway
