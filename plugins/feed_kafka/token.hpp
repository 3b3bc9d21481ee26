// The Kafka feed's resume token. docs/feeds.md gives its bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace ackline::bus {

// Where the feed stands in one partition.
struct Position {
  struct Mark {
    std::int64_t offset = 0, id = 0;
    bool operator==(const Mark&) const = default;
  };

  std::int32_t partition = 0;
  std::int64_t origin = 0;     // Where this subscription began; nothing earlier counts as seen.
  std::int64_t emit = 0;       // All before it has been delivered, or reported as a gap.
  std::optional<Mark> last{};  // The last record read, which detects a recreated topic.
  std::vector<Mark> open{};    // The first chunk of each incomplete message, oldest first.

  // Where a resume must read from.
  [[nodiscard]] std::int64_t fetch() const noexcept {
    return open.empty() ? emit : open.front().offset;
  }
  bool operator==(const Position&) const = default;
};

struct Token {
  std::uint32_t topic_hash = 0;       // 0 from a capture, which names no topic.
  std::vector<Position> positions{};  // By partition, rising.
  bool operator==(const Token&) const = default;
};

inline constexpr std::size_t max_open_messages = 1024;  // In one partition.

std::uint32_t hash_topic(std::string_view topic) noexcept;

std::string encode(const Token& token);
// Throws FailedPrecondition for anything that encode did not write.
Token decode_token(std::string_view bytes);

// Each partition's emit offset, from partition 0. Empty unless it is a token for that topic, and
// leaves no partition out.
std::vector<std::int64_t> emit_offsets(std::string_view bytes, std::uint32_t topic_hash);
// A subscription that begins at those offsets, one for each partition from 0.
Token token_at(std::span<const std::int64_t> offsets, std::uint32_t topic_hash);

}  // namespace ackline::bus
