// A record of the events topic, EP3's headers on it, and its line in a capture.
#pragma once

#include <boost/json/object.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace ackline::bus {

struct Header {
  std::string_view name, value;
};

// Borrows its headers and its value.
struct Record {
  std::int32_t partition = 0;
  std::int64_t offset = 0;
  std::span<const Header> headers;
  std::string_view value;
};

// The offsets that a partition can serve: from oldest, up to but not including edge.
struct Extent {
  std::int64_t oldest = 0, edge = 0;
};

enum class ChunkEncoding : std::uint8_t { big_endian, decimal };

struct Chunk {
  std::int64_t message_id = 0;
  std::size_t start_byte = 0, total_bytes = 0;
};

std::optional<std::string_view> find_header(const Record& record, std::string_view name) noexcept;

// Empty if there is no id header. Throws DataLoss if it is not 8 bytes long.
std::optional<std::int64_t> record_id(const Record& record);

// Empty for a whole record. Throws DataLoss unless the headers are all there, in that encoding,
// and place the record's bytes inside the message.
std::optional<Chunk> chunk_of(const Record& record, ChunkEncoding encoding);

std::string to_base64(std::string_view bytes);
// Empty if text is not base64. Padding may be left out.
std::optional<std::string> from_base64(std::string_view text);

// {"partition":N,"offset":N,"headers":{NAME:BASE64},"value":BASE64} and a newline.
std::string capture_line(const Record& record);

// A record that owns its bytes.
class StoredRecord {
 public:
  // Throws InvalidArgument if line is not what capture_line writes.
  explicit StoredRecord(const boost::json::object& line);
  // With no value: for a caller that keeps the bytes elsewhere.
  explicit StoredRecord(const Record& record);

  // Valid until the next call or a move.
  Record view() { return view(value_); }
  Record view(std::string_view value);

 private:
  std::int32_t partition_ = 0;
  std::int64_t offset_ = 0;
  std::vector<std::pair<std::string, std::string>> headers_;
  std::vector<Header> header_views_;
  std::string value_;
};

}  // namespace ackline::bus
