// A small gateway config.
#pragma once

#include "gateway/protocol/settings.hpp"
#include "support/error_of.hpp"

#include <gmock/gmock.h>

namespace ackline::gateway {

inline boost::json::object gateway_section() {
  return sdk::parse_object(R"({
    "order_entry": {"target": "127.0.0.1:1"},
    "accounts": [
      {"id": "U1", "exchange_account": "firms/F/accounts/A", "margin_limit": "1000",
       "keys": [{"api_key": "k", "api_secret": "s"},
                {"username": "ann", "password": "p", "read_only": true}]},
      {"id": "U2", "exchange_account": "firms/F/accounts/B"}],
    "symbols": [{"symbol": "XAG", "price_scale": 1000, "quantity_scale": 100, "tick": "0.005"}]
  })",
                           "the test's config");
}

inline Settings test_settings(boost::json::object section = gateway_section()) {
  return read_settings({std::move(section), "gateway.", ""});
}

}  // namespace ackline::gateway
