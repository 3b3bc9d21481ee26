// The Kafka feed's logic, with no I/O: records go in, and each message comes out once.
#pragma once

#include <ackline/sdk/host.hpp>

#include "ep3/synthesis.hpp"
#include "feed_kafka/dedup_window.hpp"
#include "feed_kafka/split_message.hpp"
#include "feed_kafka/token.hpp"

namespace ackline::bus {

struct Options {
  // Takes its own keys and leaves the rest.
  static Options read(sdk::Config& config);

  std::set<std::string, std::less<>> symbols;  // Empty for all.
  ChunkEncoding chunk_encoding = ChunkEncoding::big_endian;
  bool reset_to_live_edge = true;  // Otherwise to the oldest record that can be served.
  std::int64_t dedup_window_records = 16'384;
  std::int64_t reassembly_lag_records = 100'000;
  std::size_t max_message_bytes = std::size_t{128} << 20;
  std::size_t reassembly_buffer_bytes = std::size_t{256} << 20;
};

// A record with no usable id is identified by its size.
Position::Mark mark_of(const Record& record);

class Bus {
 public:
  // Borrows the synthesizer.
  Bus(Options options, ep3::Synthesizer& synthesizer, const sdk::Host& host = {});

  // Its own latest token keeps the dedup windows and buffers. Any other has them read again.
  void resume(const Token& token);
  // For a bus that has only reread, and delivered nothing: a later token of the same subscription
  // keeps the windows too, so that only the records between the two need be read.
  void move_on_to(const Token& token);
  [[nodiscard]] Token token() const;

  [[nodiscard]] bool knows(std::int32_t partition) const { return partitions_.contains(partition); }
  void add_partition(std::int32_t partition, std::int64_t offset);

  // Checks a known partition's position against what the log now holds; call it before reading.
  // If the position cannot be served it is reset, and the result says what was lost.
  [[nodiscard]] std::optional<std::string> attach(std::int32_t partition, Extent extent);
  // Gives it the topic's partitions: a new one is read from offset 0, and one that is gone is lost.
  [[nodiscard]] std::optional<std::string> fit_to(std::size_t partition_count);
  // Where to read from after attach. It can be well before the emit position.
  [[nodiscard]] std::int64_t start_offset(std::int32_t partition) const;

  // True if batch() has something to deliver. It points into record, until the next call.
  // Throws DataLoss, with the token unmoved, or OutOfRange, with the token moved past the gap.
  bool accept(const Record& record);
  [[nodiscard]] ackline_batch batch() const noexcept;
  // The partition has no further record before offset. Throws OutOfRange as accept does.
  void reach(std::int32_t partition, std::int64_t offset);
  // Has the next resume verify the log by this earlier record, instead of the last one read.
  void verify_by(std::int32_t partition, Position::Mark mark) {
    partitions_.at(partition).at.last = mark;
  }
  // Drops the oldest incomplete message, and throws OutOfRange to say so.
  [[noreturn]] void give_up_oldest_message(std::int32_t partition);
  // Newer watermarks for the partition, which a later reset will use.
  void note_extent(std::int32_t partition, Extent extent);

  [[nodiscard]] const Position& position(std::int32_t partition) const;
  // After DataLoss: the records at fault, as lines of a capture.
  [[nodiscard]] const std::string& failed_records() const noexcept { return failed_records_; }
  [[nodiscard]] std::size_t reassembly_bytes() const noexcept { return reassembly_bytes_; }
  [[nodiscard]] std::size_t remembered_ids() const noexcept {
    return record_ids_.size() + split_ids_.size();
  }

 private:
  struct Partition {
    Position at;
    Extent extent;
    std::int64_t next = 0;    // The windows and buffers cover the records before it.
    bool unverified = false;  // at.last has yet to be found again.
    // The last record that was reread. After a move it must be found again, or the topic may be
    // another than the windows are of.
    std::optional<Position::Mark> last_reread;
    bool has_moved = false;
    std::map<std::int64_t, SplitMessage> splits;
    sdk::Metric repositioned;
  };

  Partition& add(const Position& position);
  [[nodiscard]] std::int64_t window_start(const Position& position) const noexcept;
  void forget_windows(Partition& partition);
  void verify(Partition& partition, Position::Mark found);
  void reread(Partition& partition, const Record& record);
  bool deliver(Partition& partition, const Record& record);
  bool deliver_whole(Partition& partition, const Record& record);
  bool deliver_chunk(Partition& partition, const Record& record, const Chunk& chunk);
  SplitMessage& split_for(Partition& partition, const Record& record, const Chunk& chunk);
  void check_sentinel(Partition& partition, const Record& record, std::int64_t id);
  void check_lag(Partition& partition, std::int64_t offset);
  void close(Partition& partition, std::int64_t message_id, std::int64_t offset);
  std::string reset(Partition& partition, std::int64_t first_servable, std::string_view cause);
  std::string reset_to_new_log(Partition& partition, std::string_view cause);
  [[noreturn]] void fail_at(Partition& partition, const Record& record, const sdk::Error& error);

  Options options_;
  ep3::Synthesizer& synthesizer_;
  sdk::Host host_;
  sdk::Metric records_, duplicates_, missing_ids_, split_messages_;

  std::uint32_t topic_hash_ = 0;
  std::map<std::int32_t, Partition> partitions_;
  // Kept apart, so that a sentinel, which has its message's id, is not taken for a duplicate.
  DedupWindow record_ids_, split_ids_;
  std::size_t reassembly_bytes_ = 0;
  std::optional<SplitMessage> delivered_message_;  // The batch points into it.
  std::string failed_records_;
};

}  // namespace ackline::bus
