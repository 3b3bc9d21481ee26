// A record of one partition that is read again, to prove that the log is still the same. Pure
// logic.
//
// This librdkafka knows no topic id or leader epoch. If a log is recreated or truncated, and
// outgrows our offset before the next fetch, it reads on with no error.
#pragma once

#include "feed_kafka/token.hpp"

namespace ackline::bus {

class Landmark {
 public:
  using Mark = Position::Mark;

  // For a break too short to be noticed, which only a very young log can outgrow.
  static constexpr std::int64_t routine_interval_ns = 5'000'000'000;

  Landmark() = default;
  Landmark(std::optional<Mark> mark, std::int64_t now_ns) : mark_(mark), checked_ns_(now_ns) {}

  [[nodiscard]] const std::optional<Mark>& mark() const noexcept { return mark_; }
  // What has been read since the mark may be of another log.
  [[nodiscard]] bool in_doubt() const noexcept { return in_doubt_; }

  void note_read(const Position& at) {
    if (!mark_) mark_ = at.last;
  }

  // Call it before reading anything that was fetched after the break.
  void note_break(const Position& at) {
    if (!in_doubt_) mark_ = at.last;
    in_doubt_ = mark_.has_value();
    check_.reset();
  }

  [[nodiscard]] bool is_due(const Position& at, std::int64_t now_ns) const {
    return in_doubt_ || (mark_ && mark_ != at.last && now_ns - checked_ns_ >= routine_interval_ns);
  }

  void note_asked(const Position& at, std::uint64_t ticket) {
    if (!check_) check_ = {ticket, at.last};
  }

  // False if the log has changed.
  [[nodiscard]] bool note_sighting(std::uint64_t ticket, Mark found, std::int64_t now_ns) {
    if (!check_ || ticket < check_->ticket) return true;
    in_doubt_ = found != mark_;
    if (in_doubt_) return false;
    *this = {check_->vouches_for, now_ns};
    return true;
  }

 private:
  struct Check {
    std::uint64_t ticket;
    std::optional<Mark> vouches_for;  // It was read before the check began.
  };

  std::optional<Mark> mark_;
  std::optional<Check> check_;
  std::int64_t checked_ns_ = 0;
  bool in_doubt_ = false;
};

}  // namespace ackline::bus
