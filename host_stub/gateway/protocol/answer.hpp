// The outcome of one request, and its form on a WebSocket and over REST.
#pragma once

#include <ackline/common.h>

#include <cstdint>
#include <optional>
#include <string>

namespace ackline::gateway {

struct Answer {
  int code = 200;          // As in HTTP.
  std::string body;        // JSON for 200; otherwise a message.
  std::string order_id{};  // Of an order whose fate is unknown.
  bool is_json = false;    // The body is, whatever the code.
};

// The answer for a refusal by the runtime or the exchange.
[[nodiscard]] Answer failure(ackline_status status, std::string_view message);

// Tells the client that its request may yet take effect. A cancel has no new order id.
[[nodiscard]] Answer unknown_outcome(std::string_view order_id, std::string_view cause);

[[nodiscard]] std::string websocket_reply(std::optional<std::int32_t> rid, const Answer& answer);
[[nodiscard]] std::string rest_body(const Answer& answer);

}  // namespace ackline::gateway
