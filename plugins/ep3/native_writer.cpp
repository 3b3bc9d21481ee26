// Follows a plan's steps. Fields come out once each and by number, as libprotobuf writes them.
#include "ep3/native_writer.hpp"

#include <protozero/varint.hpp>

#include <cstring>

#include "ep3/layout_rules.hpp"

namespace ackline::ep3 {
namespace {

constexpr std::size_t first_bytes = std::size_t{64} << 10;
constexpr std::ptrdiff_t most_kept_bytes = std::ptrdiff_t{32} << 20;
constexpr std::size_t most_bytes_per_step = 24;

[[gnu::always_inline]] inline char* put_varint(char* at, std::uint64_t value) noexcept {
  for (; value >= 0x80; value >>= 7) *at++ = static_cast<char>(value | 0x80);
  *at++ = static_cast<char>(value);
  return at;
}

[[gnu::always_inline]] inline char* put_word(char* at, std::uint64_t word,
                                             std::size_t size) noexcept {
  std::memcpy(at, &word, sizeof word);
  return at + size;
}

// Most fields are a few bytes long, and a call to memcpy would cost more than the copy.
[[gnu::always_inline]] inline char* put_bytes(char* at, std::string_view bytes) noexcept {
  const char* const from = bytes.data();
  const std::size_t size = bytes.size();
  if (size > 32) {
    std::memcpy(at, from, size);
  } else if (size >= 16) {
    std::memcpy(at, from, 16);
    std::memcpy(at + size - 16, from + size - 16, 16);
  } else if (size >= 8) {
    std::memcpy(at, from, 8);
    std::memcpy(at + size - 8, from + size - 8, 8);
  } else if (size >= 4) {
    std::memcpy(at, from, 4);
    std::memcpy(at + size - 4, from + size - 4, 4);
  } else if (size > 0) {
    at[0] = from[0];
    at[size / 2] = from[size / 2];
    at[size - 1] = from[size - 1];
  }
  return at + size;
}

}  // namespace

NativeWriter::NativeWriter(const Plan& plan) {
  for (const EventPlan& event : plan.events) {
    const std::size_t steps =
        event.execution_steps.size() + event.order_steps.size() + event.reject_steps.size();
    slack_ = std::max(slack_, (steps + 1) * most_bytes_per_step);
  }
  clear();
}

void NativeWriter::clear() {
  size_ = 0;
  if (buffer_ != nullptr && limit_ - buffer_.get() <= most_kept_bytes) return;
  buffer_ = std::make_unique_for_overwrite<char[]>(first_bytes + slack_);
  limit_ = buffer_.get() + first_bytes;
}

[[gnu::noinline]] char* NativeWriter::grow(const char* at, std::size_t bytes) {
  const auto used = static_cast<std::size_t>(at - buffer_.get());
  if (used + bytes > max_bytes) {
    sdk::fail(ACKLINE_DATA_LOSS, "the executions of one message exceed ", max_bytes, " bytes");
  }
  const std::size_t capacity = std::min(max_bytes, used * 2 + bytes);
  auto larger = std::make_unique_for_overwrite<char[]>(capacity + slack_);
  std::memcpy(larger.get(), buffer_.get(), used);
  buffer_ = std::move(larger);
  limit_ = buffer_.get() + capacity;
  return buffer_.get() + used;
}

[[gnu::always_inline]] inline char* NativeWriter::room_for(char* at, std::size_t bytes) {
  return limit_ - at >= static_cast<std::ptrdiff_t>(bytes) ? at : grow(at, bytes);
}

// In protobuf, concatenating encoded messages merges them.
[[gnu::always_inline]] inline char* NativeWriter::write_message(char* at, Fields::List pieces) {
  if (const Piece& first = *pieces.begin(); first.next == 0) [[likely]] {
    const std::string_view bytes = first.bytes;
    return put_bytes(put_varint(room_for(at, bytes.size()), bytes.size()), bytes);
  }
  std::size_t size = 0;
  for (const Piece& piece : pieces) size += piece.bytes.size();
  at = put_varint(room_for(at, size), size);
  for (const Piece& piece : pieces) at += piece.bytes.copy(at, size);
  return at;
}

std::size_t NativeWriter::write(std::span<const Step> steps, std::span<const Step> order_steps,
                                const Sources& sources) {
  const char* const end =
      write_fields(room_for(buffer_.get() + size_, 0), steps, order_steps, sources);
  const std::size_t start = std::exchange(size_, static_cast<std::size_t>(end - buffer_.get()));
  return size_ - start;
}

// NOLINTNEXTLINE(misc-no-recursion): an order holds no order.
char* NativeWriter::write_fields(char* at, std::span<const Step> steps,
                                 std::span<const Step> order_steps, const Sources& sources) {
  for (const Step& step : steps) {
    const Slot& slot = sources[step.source];
    const std::uint64_t value = slot.value;
    if (value == 0) [[likely]] {  // Most of an order's fields are not set.
      if (!step.keeps_default || slot.data == nullptr) [[likely]]
        continue;
    }
    // Tests in order of frequency predict better than a switch's one jump.
    const Step::Kind kind = step.kind;
    if (kind == Step::Kind::varint) {
      at = put_varint(put_word(at, step.tag, step.tag_size), value);
    } else if (kind == Step::Kind::text) {
      const std::string_view text = slot.text();
      at = put_word(room_for(at, value), step.tag, step.tag_size);
      at = put_bytes(put_varint(at, value), text);
    } else if (kind == Step::Kind::list) {
      for (const Piece& piece : sources.list(step.source)) {
        const auto [bytes, next, wire_type] = piece;
        at = put_word(room_for(at, bytes.size()), step.tag | wire_type, step.tag_size);
        if (wire_type == delimited) at = put_varint(at, bytes.size());
        at = put_bytes(at, bytes);
      }
    } else if (kind == Step::Kind::message) {
      at = write_message(put_word(at, step.tag, step.tag_size), sources.list(step.source));
    } else if (kind == Step::Kind::order) {
      at = write_order(put_word(at, step.tag, step.tag_size), order_steps, sources);
    } else if (kind == Step::Kind::encoded) {
      at = put_bytes(room_for(at, value), slot.text());
    } else {
      at = put_word(put_word(at, step.tag, step.tag_size), value,
                    kind == Step::Kind::fixed32 ? 4 : 8);
    }
  }
  return at;
}

// Leaves two bytes for the length, which suits an order of 128 to 16,383 bytes, and moves any
// other. NOLINTNEXTLINE(misc-no-recursion): an order holds no order.
char* NativeWriter::write_order(char* at, std::span<const Step> steps, const Sources& sources) {
  const std::ptrdiff_t start = at - buffer_.get();
  const char* const end = write_fields(at + 2, steps, {}, sources);
  at = buffer_.get() + start;
  const auto size = static_cast<std::size_t>(end - at - 2);
  if (size < 0x80 || size >= 0x4000) {
    std::memmove(at + protozero::length_of_varint(size), at + 2, size);
  }
  return put_varint(at, size) + size;
}

}  // namespace ackline::ep3
