// Encodes and checks the resume token.
#include "feed_kafka/token.hpp"

#include <ackline/sdk/error.hpp>
#include <boost/crc.hpp>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

namespace ackline::bus {
namespace {

constexpr std::string_view source_tag = "AKFK";
constexpr char version = 1;
constexpr std::size_t checksum_bytes = 4;
constexpr std::int64_t max_offset = std::int64_t{1} << 62;

std::uint32_t crc32(std::string_view bytes) noexcept {
  boost::crc_32_type crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return crc.checksum();
}

void put_fixed(std::string& out, std::uint64_t value, std::size_t width) {
  while (width-- > 0) out += static_cast<char>(value >> (8 * width));
}

void put_number(std::string& out, std::int64_t value) {
  protozero::add_varint_to_buffer(&out, static_cast<std::uint64_t>(value));
}

void put_mark(std::string& out, const Position& position, const Position::Mark& mark) {
  put_number(out, position.emit - mark.offset);
  put_fixed(out, static_cast<std::uint64_t>(mark.id), 8);
}

[[noreturn]] void refuse(std::string_view cause) {
  sdk::fail(ACKLINE_FAILED_PRECONDITION, "the resume token ", cause,
            "; it is left as it is, since discarding it would lose history");
}

class Reader {
 public:
  explicit Reader(std::string_view bytes) : at_(bytes.data()), end_(at_ + bytes.size()) {}

  [[nodiscard]] bool done() const noexcept { return at_ == end_; }

  std::uint64_t fixed(std::ptrdiff_t width) {
    if (end_ - at_ < width) refuse("is cut short");
    std::uint64_t value = 0;
    while (width-- > 0) value = value << 8 | static_cast<std::uint8_t>(*at_++);
    return value;
  }

  std::int64_t number(std::int64_t least, std::int64_t most) {
    std::int64_t value = 0;
    try {
      value = static_cast<std::int64_t>(protozero::decode_varint(&at_, end_));
    } catch (const protozero::exception&) {
      refuse("is cut short");
    }
    if (value < least || value > most) refuse("holds an impossible position");
    return value;
  }

  Position::Mark mark(std::int64_t emit, std::int64_t earliest) {
    const std::int64_t offset = emit - number(1, emit - earliest);
    return {offset, static_cast<std::int64_t>(fixed(8))};
  }

  Position position(std::int64_t least_partition) {
    Position at;
    at.partition = static_cast<std::int32_t>(number(least_partition, INT32_MAX));
    at.emit = number(0, max_offset);
    at.origin = at.emit - number(0, at.emit);
    if (number(0, 1) == 1) at.last = mark(at.emit, 0);
    for (std::int64_t open = number(0, max_open_messages); open > 0; --open) {
      at.open.push_back(mark(at.emit, at.open.empty() ? at.origin : at.open.back().offset + 1));
    }
    return at;
  }

 private:
  const char* at_;
  const char* end_;
};

}  // namespace

std::uint32_t hash_topic(std::string_view topic) noexcept { return crc32(topic); }

std::string encode(const Token& token) {
  std::string out;
  out.reserve(16 + token.positions.size() * 24);
  out += source_tag;
  out += version;
  put_fixed(out, token.topic_hash, 4);
  for (const Position& position : token.positions) {
    put_number(out, position.partition);
    put_number(out, position.emit);
    put_number(out, position.emit - position.origin);
    put_number(out, position.last ? 1 : 0);
    if (position.last) put_mark(out, position, *position.last);
    put_number(out, std::ssize(position.open));
    for (const Position::Mark& first_chunk : position.open) put_mark(out, position, first_chunk);
  }
  put_fixed(out, crc32(out), checksum_bytes);
  return out;
}

Token decode_token(std::string_view bytes) {
  if (!bytes.starts_with(source_tag)) refuse("is not the Kafka feed's");
  if (bytes.size() < source_tag.size() + 1 + checksum_bytes) refuse("is cut short");
  if (const char found = bytes[source_tag.size()]; found != version) {
    refuse(sdk::cat("has version ", int{static_cast<std::uint8_t>(found)}, ", and this feed reads ",
                    int{version}));
  }
  const std::string_view body = bytes.substr(0, bytes.size() - checksum_bytes);
  if (Reader(bytes.substr(body.size())).fixed(checksum_bytes) != crc32(body)) {
    refuse("is damaged: its checksum does not match");
  }
  Reader reader(body.substr(source_tag.size() + 1));
  Token token{static_cast<std::uint32_t>(reader.fixed(4))};
  for (std::int64_t least = 0; !reader.done();) {
    least = std::int64_t{token.positions.emplace_back(reader.position(least)).partition} + 1;
  }
  return token;
}

std::vector<std::int64_t> emit_offsets(std::string_view bytes, std::uint32_t topic_hash) {
  Token token;
  if (sdk::guard(nullptr, [&] { token = decode_token(bytes); }) != ACKLINE_OK) return {};
  if (token.topic_hash != 0 && token.topic_hash != topic_hash) return {};
  std::vector<std::int64_t> offsets;
  for (const Position& position : token.positions) {
    if (position.partition != std::ssize(offsets)) return {};
    offsets.push_back(position.emit);
  }
  return offsets;
}

Token token_at(std::span<const std::int64_t> offsets, std::uint32_t topic_hash) {
  Token token{topic_hash};
  for (const std::int64_t offset : offsets) {
    token.positions.push_back({static_cast<std::int32_t>(token.positions.size()), offset, offset});
  }
  return token;
}

}  // namespace ackline::bus
