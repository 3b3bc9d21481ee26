// The outcome of one request, and its form on a WebSocket and over REST.
#include "answer.hpp"

#include "json_writer.hpp"

#include <ackline/sdk/error.hpp>

namespace ackline::gateway {
namespace {

int code_of(ackline_status status) noexcept {
  switch (status) {
    case ACKLINE_INVALID_ARGUMENT:
    case ACKLINE_ALREADY_EXISTS:
    case ACKLINE_FAILED_PRECONDITION:
    case ACKLINE_OUT_OF_RANGE: return 400;
    case ACKLINE_PERMISSION_DENIED: return 403;
    case ACKLINE_NOT_FOUND: return 404;
    case ACKLINE_ABORTED: return 409;
    case ACKLINE_RESOURCE_EXHAUSTED: return 429;
    case ACKLINE_UNIMPLEMENTED: return 501;
    // The exchange refused the gateway's token. A 401 would blame the client's.
    case ACKLINE_UNAUTHENTICATED: return 502;
    case ACKLINE_UNAVAILABLE: return 503;
    default: return 500;
  }
}

}  // namespace

Answer failure(ackline_status status, std::string_view message) {
  return {code_of(status), std::string(message.empty() ? sdk::status_name(status) : message)};
}

Answer unknown_outcome(std::string_view order_id, std::string_view cause) {
  std::string message = "the outcome is unknown: the exchange may have this request";
  if (!order_id.empty()) message += sdk::cat(", as order ", order_id);
  message += ". An event will tell";
  if (!cause.empty()) message += sdk::cat(" (", cause, ')');
  return {504, std::move(message), std::string(order_id)};
}

std::string websocket_reply(std::optional<std::int32_t> rid, const Answer& answer) {
  std::string out;
  out.reserve(answer.body.size() + 64);
  JsonObject reply(out);
  if (rid) reply.number("rid", *rid);
  if (answer.code == 200) {
    reply.raw("res", answer.body);
  } else {
    JsonObject error(reply.key("err"));
    error.number("code", answer.code).text("msg", answer.body);
    error.text_if_set("oid", answer.order_id).close();
  }
  reply.close();
  return out;
}

std::string rest_body(const Answer& answer) {
  if (answer.code == 200 || answer.is_json) return answer.body;
  std::string out;
  JsonObject(out).text("error", answer.body).text_if_set("oid", answer.order_id).close();
  return out;
}

}  // namespace ackline::gateway
