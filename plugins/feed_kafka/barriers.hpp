// A barrier passes once everything published before it was requested has been read. This holds the
// barriers that have not passed, and each one's end offset in each partition. Pure logic.
#pragma once

#include <deque>

#include "feed_kafka/bus.hpp"

namespace ackline::bus {

class Barriers {
 public:
  // Its end offsets come from responses with that sequence number, or a later one.
  void add(std::uint64_t number, std::uint64_t sequence, const Token& now) {
    if (waiting_.size() == max_barriers) waiting_.pop_back();  // The new one implies it.
    Barrier& barrier = waiting_.emplace_back(Barrier{number, sequence, {}});
    for (const Position& at : now.positions) barrier.ends.push_back({at.emit});
  }

  [[nodiscard]] bool lacks_end(std::size_t partition) const {
    return std::ranges::any_of(waiting_,
                               [&](const Barrier& each) { return !each.ends[partition].known; });
  }

  // An end offset below what we had already read comes from a stale leader, and is ignored.
  void note_end(std::size_t partition, std::uint64_t sequence, std::int64_t edge) {
    for (Barrier& barrier : waiting_) {
      End& end = barrier.ends[partition];
      if (!end.known && sequence >= barrier.sequence && edge >= end.offset) end = {edge, true};
    }
  }

  // A message whose first chunk precedes a barrier holds it until the message is complete: a feed
  // that starts at the barrier cannot read that message.
  void note_position(const Position& at) {
    for (Barrier& barrier : waiting_) {
      End& end = barrier.ends[static_cast<std::size_t>(at.partition)];
      end.reached = end.reached || (end.known && at.fetch() >= end.offset);
    }
  }

  [[nodiscard]] bool is_held_by_open_message(const Position& at) const {
    if (waiting_.empty() || at.open.empty()) return false;
    const End& end = waiting_.front().ends[static_cast<std::size_t>(at.partition)];
    return end.known && at.fetch() < end.offset;
  }

  std::uint64_t passed() {
    while (!waiting_.empty() && std::ranges::all_of(waiting_.front().ends, &End::reached)) {
      passed_ = std::max(passed_, waiting_.front().number);
      waiting_.pop_front();
    }
    return passed_;
  }

 private:
  static constexpr std::size_t max_barriers = 1024;

  struct End {
    std::int64_t offset = 0;  // Until it is known, the least that it can be.
    bool known = false, reached = false;
  };
  struct Barrier {
    std::uint64_t number, sequence;
    std::vector<End> ends;
  };

  std::deque<Barrier> waiting_;
  std::uint64_t passed_ = 0;
};

}  // namespace ackline::bus
