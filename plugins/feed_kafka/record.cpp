// Reads record headers, and reads and writes the lines of bus.jsonl.
#include "feed_kafka/record.hpp"

#include <openssl/evp.h>

#include <ackline/sdk/error.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include <charconv>
#include <climits>

namespace ackline::bus {
namespace {

bool is_base64_digit(char c) noexcept {
  return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '+' ||
         c == '/';
}

std::int64_t signed_big_endian(std::string_view bytes) noexcept {
  std::uint64_t value = static_cast<std::uint8_t>(bytes[0]) < 0x80 ? 0 : UINT64_MAX;
  for (const char byte : bytes) value = value << 8 | static_cast<std::uint8_t>(byte);
  return static_cast<std::int64_t>(value);
}

std::int64_t chunk_number(std::string_view name, std::optional<std::string_view> bytes,
                          ChunkEncoding encoding) {
  if (!bytes) sdk::fail(ACKLINE_DATA_LOSS, "a chunk has no ", name, " header");
  if (encoding == ChunkEncoding::big_endian) {
    if (bytes->size() == 4 || bytes->size() == 8) return signed_big_endian(*bytes);
    sdk::fail(ACKLINE_DATA_LOSS, "header ", name, " has ", bytes->size(),
              R"( bytes, not 4 or 8; if it is text, set chunk_headers to "decimal")");
  }
  std::int64_t value = 0;
  const char* const end = bytes->data() + bytes->size();
  const auto [stop, error] = std::from_chars(bytes->data(), end, value);
  if (error == std::errc() && stop == end) return value;
  sdk::fail(ACKLINE_DATA_LOSS, "header ", name,
            R"( is not decimal text; if it is binary, set chunk_headers to "big_endian")");
}

[[noreturn]] void refuse(std::string_view key, std::string_view problem) {
  sdk::fail(ACKLINE_INVALID_ARGUMENT, '"', key, "\" ", problem);
}

const boost::json::value& member(const boost::json::object& line, std::string_view key) {
  const boost::json::value* value = line.if_contains(key);
  if (value == nullptr) refuse(key, "is missing");
  return *value;
}

std::int64_t number_in(const boost::json::object& line, std::string_view key, std::int64_t most) {
  const std::int64_t* number = member(line, key).if_int64();
  if (number == nullptr || *number < 0 || *number > most) {
    refuse(key, sdk::cat("must be a whole number from 0 to ", most));
  }
  return *number;
}

// Kafka allows a null value, and a null header.
std::string bytes_in(const boost::json::value& value, std::string_view key) {
  if (value.is_null()) return {};
  std::optional<std::string> bytes;
  if (value.is_string()) bytes = from_base64(value.get_string());
  if (!bytes) refuse(key, "must be base64 text");
  return std::move(*bytes);
}

}  // namespace

std::optional<std::string_view> find_header(const Record& record, std::string_view name) noexcept {
  std::optional<std::string_view> last;
  for (const Header& header : record.headers) {
    if (header.name == name) last = header.value;
  }
  return last;
}

std::optional<std::int64_t> record_id(const Record& record) {
  const std::optional<std::string_view> id = find_header(record, "id");
  if (!id) return std::nullopt;
  if (id->size() != 8) sdk::fail(ACKLINE_DATA_LOSS, "header id has ", id->size(), " bytes, not 8");
  return signed_big_endian(*id);
}

std::optional<Chunk> chunk_of(const Record& record, ChunkEncoding encoding) {
  const auto id = find_header(record, "chunkedMessageId");
  const auto index = find_header(record, "chunkedMessageIndex");
  const auto size = find_header(record, "chunkedMessageTotalSize");
  if (!id && !index && !size) return std::nullopt;
  const std::int64_t message_id = chunk_number("chunkedMessageId", id, encoding);
  const std::int64_t start = chunk_number("chunkedMessageIndex", index, encoding);
  const std::int64_t total = chunk_number("chunkedMessageTotalSize", size, encoding);
  if (total <= 0 || start < 0 || std::ssize(record.value) > total - start) {
    sdk::fail(ACKLINE_DATA_LOSS, "a chunk of ", record.value.size(),
              " bytes at chunkedMessageIndex ", start, " does not fit chunkedMessageTotalSize ",
              total);
  }
  return Chunk{message_id, static_cast<std::size_t>(start), static_cast<std::size_t>(total)};
}

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  // It also writes a final zero, for which a string has room.
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

// OpenSSL skips spaces, takes '=' anywhere and needs whole groups of four, so the text is checked
// and padded here.
std::optional<std::string> from_base64(std::string_view text) {
  text = text.substr(0, text.find_last_not_of('=') + 1);
  if (text.size() % 4 == 1 || text.size() > INT_MAX - 3) return std::nullopt;
  if (!std::ranges::all_of(text, is_base64_digit)) return std::nullopt;
  std::string groups(text);
  groups.resize((text.size() + 3) / 4 * 4, 'A');
  std::string bytes(groups.size() / 4 * 3, '\0');
  if (EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(groups.data()),
                      static_cast<int>(groups.size())) < 0) {
    return std::nullopt;
  }
  bytes.resize(text.size() * 3 / 4);
  return bytes;
}

std::string capture_line(const Record& record) {
  boost::json::object headers;
  for (const Header& header : record.headers) headers[header.name] = to_base64(header.value);
  return sdk::cat(R"({"partition":)", record.partition, R"(,"offset":)", record.offset,
                  R"(,"headers":)", boost::json::serialize(headers), R"(,"value":")",
                  to_base64(record.value), "\"}\n");
}

StoredRecord::StoredRecord(const boost::json::object& line)
    : partition_(static_cast<std::int32_t>(number_in(line, "partition", INT32_MAX))),
      offset_(number_in(line, "offset", (std::int64_t{1} << 62) - 1)),
      value_(bytes_in(member(line, "value"), "value")) {
  const boost::json::value& headers = member(line, "headers");
  if (headers.is_null()) return;
  if (!headers.is_object()) refuse("headers", "must be an object");
  for (const auto& header : headers.get_object()) {
    headers_.emplace_back(header.key(), bytes_in(header.value(), header.key()));
  }
}

StoredRecord::StoredRecord(const Record& record)
    : partition_(record.partition), offset_(record.offset) {
  for (const Header& header : record.headers) headers_.emplace_back(header.name, header.value);
}

Record StoredRecord::view(std::string_view value) {
  header_views_.clear();
  for (const auto& [name, bytes] : headers_) header_views_.push_back({name, bytes});
  return {partition_, offset_, header_views_, value};
}

}  // namespace ackline::bus
