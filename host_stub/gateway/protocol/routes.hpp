// The gateway's HTTP routes, and their labels in og_rest_request_to_response_ms.
#pragma once

#include "request.hpp"

#include <string>
#include <string_view>

namespace ackline::gateway {

enum class Endpoint : std::uint8_t { authenticate, health, ready, active, websocket, write, read };

struct Route {
  std::string_view path;
  Endpoint endpoint;
  Action action = Action::heartbeat;  // Of a write or a read.
  std::string_view label{};           // Of a write; no other route is timed.

  [[nodiscard]] constexpr std::string_view method() const noexcept {
    return endpoint == Endpoint::authenticate || endpoint == Endpoint::write ? "POST" : "GET";
  }
  [[nodiscard]] constexpr bool is_probe() const noexcept {
    return endpoint == Endpoint::health || endpoint == Endpoint::ready ||
           endpoint == Endpoint::active;
  }
  [[nodiscard]] constexpr std::string_view allowed() const noexcept {
    return method() == "GET" ? "GET, HEAD" : method();
  }
};

inline constexpr Route routes[] = {
    {"/orders/place-order", Endpoint::write, Action::place, "/place-order"},
    {"/orders/place_order", Endpoint::write, Action::place, "/place_order"},
    {"/orders/cancel-order", Endpoint::write, Action::cancel, "/cancel-order"},
    {"/orders/cancel_order", Endpoint::write, Action::cancel, "/cancel_order"},
    {"/orders/replace-order", Endpoint::write, Action::replace, "/replace-order"},
    // One client's own spelling. The set of labels is fixed, and lacks it.
    {"/orders/replace_order", Endpoint::write, Action::replace, "other"},
    {"/orders/cancel-all-orders", Endpoint::write, Action::cancel_all, "/cancel-all-orders"},
    {"/orders/cancel_all_orders", Endpoint::write, Action::cancel_all, "/cancel_all_orders"},
    {"/orders/open-orders", Endpoint::read, Action::open_orders},
    {"/orders/open_orders", Endpoint::read, Action::open_orders},
    {"/orders/order-status", Endpoint::read, Action::status},
    {"/orders/order-fills", Endpoint::read, Action::fills},
    {"/orders/orders", Endpoint::read, Action::history},
    {"/api/fills", Endpoint::read, Action::account_fills},
    {"/orders/ws", Endpoint::websocket},
    {"/ws", Endpoint::websocket},
    {"/api/authenticate", Endpoint::authenticate},
    {"/orders/health", Endpoint::health},
    {"/api/health", Endpoint::health},
    {"/health", Endpoint::health},
    {"/orders/ready", Endpoint::ready},
    {"/ready", Endpoint::ready},
    {"/orders/active", Endpoint::active},
    {"/active", Endpoint::active},
};

inline constexpr std::string_view unmatched_label = "unmatched";

[[nodiscard]] constexpr const Route* find_route(std::string_view path) noexcept {
  for (const Route& route : routes) {
    if (route.path == path) return &route;
  }
  return nullptr;
}

// The code itself for the usual ones, otherwise its class.
[[nodiscard]] inline std::string status_label(int code) {
  for (const int exact : {200, 400, 401, 403, 404, 409, 422, 429, 500, 502, 503}) {
    if (code == exact) return std::to_string(code);
  }
  return std::to_string(code / 100) + "xx";
}

}  // namespace ackline::gateway
