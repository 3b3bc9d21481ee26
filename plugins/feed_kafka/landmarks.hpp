// Records that are known to belong to the log that the feed began on. Pure logic.
//
// If a topic is recreated and quickly outgrows our offsets, librdkafka reads on in the new log with
// no error, and a position's last record is soon one of the new log's. So a resume after trouble
// looks for a record from before the trouble could have begun.
#pragma once

#include "feed_kafka/bus.hpp"

namespace ackline::bus {

class Landmarks {
 public:
  Landmarks() = default;
  // The token names every partition, from 0.
  explicit Landmarks(const Token& start) : trusted_(marks_of(start)), recent_(trusted_) {}

  // A partition that has none takes its first record.
  void note_read(const Position& position) {
    std::optional<Position::Mark>& mark = trusted_[static_cast<std::size_t>(position.partition)];
    if (!mark) mark = position.last;
  }

  // That survey found the log unchanged. It vouches for what was read before it began, and the one
  // after a given survey may have begun before we heard of that one.
  void note_survey(std::uint64_t number, const Bus& bus) {
    if (number < recent_survey_ + 2) return;
    for (std::size_t i = 0; i < recent_.size(); ++i) {
      if (recent_[i]) trusted_[i] = recent_[i];
    }
    recent_ = marks_of(bus.token());
    recent_survey_ = number;
  }

  void hand_to(Bus& bus) const {
    for (std::size_t i = 0; i < trusted_.size(); ++i) {
      if (trusted_[i]) bus.verify_by(static_cast<std::int32_t>(i), *trusted_[i]);
    }
  }

 private:
  using Marks = std::vector<std::optional<Position::Mark>>;

  static Marks marks_of(const Token& token) {
    Marks marks;
    for (const Position& position : token.positions) marks.push_back(position.last);
    return marks;
  }

  Marks trusted_, recent_;
  std::uint64_t recent_survey_ = 0;
};

}  // namespace ackline::bus
