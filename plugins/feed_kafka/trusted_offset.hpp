// The last offset of a partition that is known to belong to the log we have been reading. Its
// record is fetched again now and then, to prove that the log is still the same. Pure logic.
//
// If a log is recreated or truncated, and outgrows our offset before the next fetch, librdkafka can
// read on with no error.
#pragma once

#include "feed_kafka/token.hpp"

namespace ackline::bus {

class TrustedOffset {
 public:
  using Mark = Position::Mark;

  // Catches an interruption too short to notice, in which only a very short log can be outgrown.
  static constexpr std::int64_t routine_interval_ns = 5'000'000'000;

  TrustedOffset() = default;
  TrustedOffset(std::optional<Mark> mark, std::int64_t now_ns) : mark_(mark), checked_ns_(now_ns) {}

  [[nodiscard]] const std::optional<Mark>& mark() const noexcept { return mark_; }
  // What has been read since the mark may come from another log.
  [[nodiscard]] bool unverified() const noexcept { return unverified_; }

  void note_read(const Position& at) {
    if (!mark_) mark_ = at.last;
  }

  // Call it before reading anything that was fetched after the interruption.
  void note_interruption(const Position& at) {
    if (!unverified_) mark_ = at.last;
    unverified_ = mark_.has_value();
    check_.reset();
  }

  [[nodiscard]] bool is_due(const Position& at, std::int64_t now_ns) const {
    return unverified_ ||
           (mark_ && mark_ != at.last && now_ns - checked_ns_ >= routine_interval_ns);
  }

  void note_requested(const Position& at, std::uint64_t sequence) {
    if (!check_) check_ = {sequence, at.last};
  }

  // False if the log has changed.
  [[nodiscard]] bool note_reread(std::uint64_t sequence, Mark found, std::int64_t now_ns) {
    if (!check_ || sequence < check_->sequence) return true;
    unverified_ = found != mark_;
    if (unverified_) return false;
    *this = {check_->candidate, now_ns};
    return true;
  }

 private:
  struct Check {
    std::uint64_t sequence;
    std::optional<Mark> candidate;  // Read before the check began, so trusted if the check passes.
  };

  std::optional<Mark> mark_;
  std::optional<Check> check_;
  std::int64_t checked_ns_ = 0;
  bool unverified_ = false;
};

}  // namespace ackline::bus
