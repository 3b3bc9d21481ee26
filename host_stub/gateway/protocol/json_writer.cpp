// Escapes text for JSON.
#include "json_writer.hpp"

#include <algorithm>

namespace ackline::gateway {
namespace {

// The size of the well-formed multi-byte character that text starts with, or 0.
std::size_t utf8_size(std::string_view text) noexcept {
  const auto byte = [text](std::size_t at) { return static_cast<unsigned char>(text[at]); };
  const unsigned lead = byte(0);
  const std::size_t size = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < size) return 0;
  unsigned code = lead & (0x7FU >> size);
  for (std::size_t at = 1; at < size; ++at) {
    if ((byte(at) & 0xC0) != 0x80) return 0;
    code = code << 6 | (byte(at) & 0x3FU);
  }
  const bool overlong = (size == 3 && code < 0x800) || (size == 4 && code < 0x10000);
  return overlong || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF) ? 0 : size;
}

// Appends the first character of text, and returns how many bytes it took.
std::size_t append_special(std::string& out, std::string_view text) {
  constexpr std::string_view hex = "0123456789abcdef";
  const auto byte = static_cast<unsigned char>(text.front());
  if (byte >= 0x80) {
    const std::size_t size = utf8_size(text);
    out += size == 0 ? "\\ufffd" : text.substr(0, size);
    return std::max<std::size_t>(size, 1);
  }
  if (byte < ' ') {
    out += {'\\', 'u', '0', '0', hex[byte >> 4], hex[byte & 15]};
  } else {
    out += {'\\', text.front()};
  }
  return 1;
}

}  // namespace

void append_json_string(std::string& out, std::string_view text) {
  const auto is_special = [](unsigned char byte) {
    return byte < ' ' || byte >= 0x80 || byte == '"' || byte == '\\';
  };
  out += '"';
  while (!text.empty()) {
    const auto plain =
        static_cast<std::size_t>(std::find_if(text.begin(), text.end(), is_special) - text.begin());
    out += text.substr(0, plain);
    text.remove_prefix(plain);
    if (!text.empty()) text.remove_prefix(append_special(out, text));
  }
  out += '"';
}

}  // namespace ackline::gateway
