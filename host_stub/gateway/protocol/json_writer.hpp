// Appends JSON to a string, with no tree in between: every event on the order path goes this way.
#pragma once

#include "decimal.hpp"

#include <array>
#include <charconv>
#include <string>
#include <string_view>

namespace ackline::gateway {

// Bytes that are not UTF-8 become U+FFFD, since one of them would make a client drop its socket.
void append_json_string(std::string& out, std::string_view text);

// One object. Keys are literals that need no escaping.
class JsonObject {
 public:
  explicit JsonObject(std::string& out) : out_(out) { out_ += '{'; }

  // The caller appends the value.
  std::string& key(std::string_view name) {
    out_ += first_ ? std::string_view("\"") : std::string_view(",\"");
    first_ = false;
    return out_.append(name).append("\":");
  }

  JsonObject& text(std::string_view name, std::string_view value) {
    append_json_string(key(name), value);
    return *this;
  }

  JsonObject& text_or_null(std::string_view name, std::string_view value) {
    return value.empty() ? raw(name, "null") : text(name, value);
  }

  JsonObject& text_if_set(std::string_view name, std::string_view value) {
    return value.empty() ? *this : text(name, value);
  }

  template <class Integer>
  JsonObject& number(std::string_view name, Integer value) {
    std::array<char, 24> digits;
    const char* const end = std::to_chars(digits.begin(), digits.end(), value).ptr;
    return raw(name, {digits.data(), end});
  }

  JsonObject& decimal(std::string_view name, std::int64_t scaled, std::int64_t scale) {
    append_decimal(key(name) += '"', scaled, scale);
    out_ += '"';
    return *this;
  }

  JsonObject& flag(std::string_view name, bool value) {
    return raw(name, value ? "true" : "false");
  }

  JsonObject& raw(std::string_view name, std::string_view json) {
    key(name) += json;
    return *this;
  }

  void close() { out_ += '}'; }

 private:
  std::string& out_;
  bool first_ = true;
};

}  // namespace ackline::gateway
