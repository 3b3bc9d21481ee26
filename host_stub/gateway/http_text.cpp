// Has Beast serialize each response.
#include "http_text.hpp"

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include <ctime>
#include <sstream>

namespace ackline::gateway {
namespace {

namespace http = boost::beast::http;

constexpr unsigned http_1_1 = 11;

std::string http_date() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%a, %d %b %Y %T GMT", gmtime_r(&now, &parts));
  return text.data();
}

template <class Message>
std::string serialized(const Message& message) {
  std::ostringstream text;
  text << message;
  return std::move(text).str();
}

}  // namespace

std::string http_text(const HttpResponse& response, bool keep_alive, bool with_body) {
  http::response<http::string_body> message(static_cast<http::status>(response.answer.code),
                                            http_1_1, rest_body(response.answer));
  message.set(http::field::date, http_date());
  message.set(http::field::cache_control, "no-store");
  message.set(http::field::content_type, "application/json");
  message.content_length(message.body().size());
  if (!response.allow.empty()) message.set(http::field::allow, response.allow);
  if (response.answer.code == 401) message.set(http::field::www_authenticate, "Bearer");
  message.set(http::field::connection, keep_alive ? "keep-alive" : "close");
  return with_body ? serialized(message) : serialized(message.base());
}

std::string http_continue_text() {
  return serialized(http::response<http::empty_body>(http::status::continue_, http_1_1).base());
}

}  // namespace ackline::gateway
