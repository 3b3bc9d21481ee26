// One chunked message while it is put together again.
#pragma once

#include <map>
#include <memory>

#include "feed_kafka/record.hpp"

namespace ackline::bus {

class SplitMessage {
 public:
  SplitMessage(std::size_t total_bytes, std::optional<std::int64_t> record_id);

  // Chunks may come in any order, overlap and repeat. Throws DataLoss, having changed nothing, if
  // this one contradicts the others.
  void add(const Chunk& chunk, const Record& record);

  [[nodiscard]] bool complete() const noexcept { return filled_bytes_ == total_bytes_; }
  [[nodiscard]] std::size_t filled_bytes() const noexcept { return filled_bytes_; }
  [[nodiscard]] std::size_t total_bytes() const noexcept { return total_bytes_; }
  [[nodiscard]] std::optional<std::int64_t> record_id() const noexcept { return record_id_; }
  // Once it is complete.
  [[nodiscard]] std::string_view bytes() const noexcept { return {buffer_.get(), total_bytes_}; }

  // The records before offset that gave it bytes, as lines of a capture.
  std::string capture_lines(std::int64_t offset);

 private:
  struct Part {
    StoredRecord record;
    std::string_view bytes;  // In the buffer.
  };

  std::size_t total_bytes_;
  std::size_t filled_bytes_ = 0;
  std::optional<std::int64_t> record_id_;
  std::unique_ptr<char[]> buffer_;
  std::map<std::size_t, std::size_t> filled_;  // From start to end. No two touch.
  std::vector<Part> parts_;
};

}  // namespace ackline::bus
