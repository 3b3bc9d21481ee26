// The owner thread's end of the log. What the ring has no room for waits here, in order.
#pragma once

#include <deque>

#include "journal/log_records.hpp"
#include "journal/log_ring.hpp"
#include "support/inline_id.hpp"
#include "support/sharded.hpp"

namespace ackline::runtime {

class LogWriter {
 public:
  // A larger group is split, and a larger record is refused.
  LogWriter(LogRing& ring, std::size_t max_group_bytes);

  // Returns the record, for the caller to append its body to and then finish.
  std::string& begin(RecordKind kind);
  // Throws RESOURCE_EXHAUSTED if it is too large.
  void finish();
  // While there is a backlog: it takes the place of the last record of its key, if that one is
  // still waiting and has the same fingerprint.
  void finish_or_replace(std::string_view key, std::size_t fingerprint);
  void seal();
  // Moves as much of the backlog to the ring as fits. Returns whether it stopped at that many.
  bool drain(std::size_t most_records = SIZE_MAX);

  // Since the last seal.
  [[nodiscard]] bool has_unsealed() const noexcept { return has_unsealed_; }
  [[nodiscard]] bool has_backlog() const noexcept { return !backlog_.empty(); }
  [[nodiscard]] std::size_t backlog_bytes() const noexcept { return backlog_bytes_; }

 private:
  struct Waiting {  // NOLINT(bugprone-exception-escape): as InlineId.
    boost::container::small_vector<char, 32> record;  // A seal fits, for InlineId's reason.
    RecordKind kind;
    InlineId key{""};
  };
  struct Latest {
    std::uint64_t number;
    std::size_t fingerprint;
  };

  void append(std::string& record, RecordKind kind);
  void note_in_ring(RecordKind kind) noexcept;
  [[nodiscard]] std::uint64_t first_waiting() const noexcept {
    return next_number_ - backlog_.size();
  }

  LogRing& ring_;
  std::size_t max_group_bytes_;
  std::string record_;
  RecordKind kind_ = RecordKind::seal;
  std::uint64_t next_number_ = LogPosition().number;
  std::size_t group_bytes_ = 0;
  bool has_unsealed_ = false;

  std::deque<Waiting> backlog_;  // The ring may have the start of the first.
  std::size_t backlog_bytes_ = 0;
  ShardedByText<Latest> latest_;  // Each borrows the key of its record.
};

}  // namespace ackline::runtime
