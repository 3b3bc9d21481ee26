// Decides when the feeds' position goes into the journal: never before the host has what precedes
// it.
#pragma once

#include <deque>

#include "feeds/feed_set.hpp"
#include "journal/codec.hpp"
#include "journal/journal.hpp"

namespace ackline::runtime {

class CursorKeeper {
 public:
  CursorKeeper(Journal& journal, bool host_confirms, std::uint64_t confirmed)
      : journal_(journal), host_confirms_(host_confirms), confirmed_(confirmed) {}

  // sequence is the last that the host was given.
  void follow(FeedSet& feeds, std::uint64_t sequence) {
    if (!feeds.take_moved()) return;
    const std::optional<Cursor> cursor = feeds.cursor();
    if (!cursor) return;
    std::string bytes = encode(*cursor);
    if (bytes == latest_) return;
    latest_ = bytes;
    if (!host_confirms_ || sequence <= confirmed_) {
      journal_.put_cursor(bytes);
      return;
    }
    if (unconfirmed_.size() == max_unconfirmed) unconfirmed_.pop_back();
    unconfirmed_.emplace_back(sequence, std::move(bytes));
  }

  [[nodiscard]] bool has_followed() const noexcept { return !latest_.empty(); }

  // A host that does not confirm has taken an event once the call that gave it returns.
  void end_call(std::uint64_t last_event_sequence) {
    if (!host_confirms_ && last_event_sequence > confirmed_)
      journal_.put_confirmed(confirmed_ = last_event_sequence);
  }

  void confirm(std::uint64_t sequence) {
    if (!host_confirms_ || sequence <= confirmed_) return;
    journal_.put_confirmed(confirmed_ = sequence);
    for (; !unconfirmed_.empty() && unconfirmed_.front().first <= sequence;
         unconfirmed_.pop_front()) {
      journal_.put_cursor(unconfirmed_.front().second);
    }
  }

 private:
  static constexpr std::size_t max_unconfirmed = 256;

  Journal& journal_;
  bool host_confirms_;
  std::uint64_t confirmed_;
  std::string latest_;
  std::deque<std::pair<std::uint64_t, std::string>> unconfirmed_;
};

}  // namespace ackline::runtime
