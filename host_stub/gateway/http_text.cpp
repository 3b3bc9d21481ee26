#include "http_text.hpp"

#include <boost/beast/http/status.hpp>

#include <ctime>

namespace ackline::gateway {
namespace {

namespace http = boost::beast::http;

std::string http_date() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%a, %d %b %Y %T GMT", gmtime_r(&now, &parts));
  return text.data();
}

}  // namespace

std::string http_text(const HttpResponse& response, bool keep_alive, bool with_body) {
  const int code = response.answer.code;
  const std::string body = rest_body(response.answer);
  return sdk::cat("HTTP/1.1 ", code, ' ',
                  std::string_view(http::obsolete_reason(static_cast<http::status>(code))),
                  "\r\nDate: ", http_date(), "\r\nCache-Control: no-store",
                  "\r\nContent-Type: application/json\r\nContent-Length: ", body.size(),
                  response.allow.empty() ? "" : "\r\nAllow: ", response.allow,
                  code == 401 ? "\r\nWWW-Authenticate: Bearer" : "",
                  "\r\nConnection: ", keep_alive ? "keep-alive" : "close", "\r\n\r\n",
                  with_body ? std::string_view(body) : "");
}

}  // namespace ackline::gateway
