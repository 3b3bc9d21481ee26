// Tracks the byte ranges that have come, so that a repeated chunk cannot pass for a missing one.
#include "feed_kafka/split_message.hpp"

#include <ackline/sdk/error.hpp>

namespace ackline::bus {

SplitMessage::SplitMessage(std::size_t total_bytes, std::optional<std::int64_t> record_id)
    : total_bytes_(total_bytes),
      record_id_(record_id),
      buffer_(std::make_unique_for_overwrite<char[]>(total_bytes)) {}

void SplitMessage::add(const Chunk& chunk, const Record& record) {
  if (chunk.total_bytes != total_bytes_) {
    sdk::fail(ACKLINE_DATA_LOSS, "chunkedMessageTotalSize changed from ", total_bytes_, " to ",
              chunk.total_bytes);
  }
  const std::size_t start = chunk.start_byte;
  const std::size_t end = start + record.value.size();
  auto first = filled_.upper_bound(start);
  if (first != filled_.begin() && std::prev(first)->second >= start) --first;
  const auto beyond = filled_.upper_bound(end);

  std::size_t known_bytes = 0, merged_start = start, merged_end = end;
  for (auto range = first; range != beyond; ++range) {
    const std::size_t from = std::max(start, range->first);
    const std::size_t size = std::min(end, range->second) - from;
    if (bytes().substr(from, size) != record.value.substr(from - start, size)) {
      sdk::fail(ACKLINE_DATA_LOSS, "the chunk at chunkedMessageIndex ", start,
                " differs from an earlier one with the same bytes of the message");
    }
    known_bytes += size;
    merged_start = std::min(merged_start, range->first);
    merged_end = std::max(merged_end, range->second);
  }
  if (known_bytes == record.value.size()) return;
  record.value.copy(buffer_.get() + start, record.value.size());
  filled_.erase(first, beyond);
  filled_[merged_start] = merged_end;
  filled_bytes_ += record.value.size() - known_bytes;
  parts_.push_back({StoredRecord(record), bytes().substr(start, record.value.size())});
}

std::string SplitMessage::capture_lines(std::int64_t offset) {
  std::string lines;
  for (Part& part : parts_) {
    const Record record = part.record.view(part.bytes);
    if (record.offset < offset) lines += capture_line(record);
  }
  return lines;
}

}  // namespace ackline::bus
