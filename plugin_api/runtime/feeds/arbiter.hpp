// Decides which of two feeds' executions are delivered: each once and in its symbol's order, or a
// loss is reported. Pure, with bounded memory. docs/swaps.md gives the rules and their assumptions.
//
// A feed *shows* an execution when it offers it here. The execution is *delivered* if it goes on to
// the chain. A feed is *caught up* once everything from before its start has been delivered; until
// then what it shows is *held*. The *window* is the ids of the latest delivered executions.
//
// Beside each rule is the sequence of events that goes wrong without it. There, Old is the feed
// that was running, New is the one that joins, and x1, x2... are one symbol's executions.
#pragma once

#include <ackline/sdk/records.hpp>
#include <boost/circular_buffer.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <functional>
#include <optional>
#include <set>

#include "feeds/cursor.hpp"
#include "support/by_text.hpp"
#include "support/owned.hpp"

namespace ackline::runtime {

using Slot = std::size_t;  // 0 or 1.

[[nodiscard]] constexpr Slot other(Slot slot) noexcept { return 1 - slot; }

class Arbiter {
 public:
  using Deliver = std::function<void(const ackline_batch&)>;

  struct Outcome {
    std::size_t delivered = 0;
    std::size_t duplicates = 0;
    // Either of these means that the feed is no longer caught up, and that its queue is emptied.
    bool fell_behind = false;
    bool overflowed = false;
    // The time of the newest execution that was dropped and may never have been delivered.
    std::optional<std::int64_t> lost_unix_ns;
  };

  Arbiter(std::size_t window_ids, std::size_t max_held);

  // A new subscription, or none: it has shown nothing and is not caught up.
  void reset(Slot slot);
  void mark_behind(Slot slot);
  // All before the feed's start has been delivered or counted as a gap. Releases its queue.
  Outcome mark_caught_up(Slot slot, const Deliver& deliver);
  Outcome offer(Slot slot, const ackline_batch& batch, const Deliver& deliver);

  [[nodiscard]] bool caught_up(Slot slot) const noexcept { return feeds_[slot].caught_up; }
  [[nodiscard]] std::size_t held() const noexcept { return held_count_ + held_rejects_.size(); }
  // Those on which an id has come from both feeds since either was reset.
  [[nodiscard]] const std::set<std::int32_t>& proven_partitions() const noexcept { return proven_; }
  [[nodiscard]] std::int32_t highest_partition() const noexcept { return highest_partition_; }

  // The symbols whose last execution the feed has not shown. They go into the cursor, because a
  // crash empties the window: Old delivers x1, the process restarts on New's token, and New, which
  // was behind, shows x1 as if for the first time.
  [[nodiscard]] std::vector<SymbolMark> marks(Slot slot) const;
  // Before anything is offered.
  void restore(const std::vector<SymbolMark>& marks);

 private:
  static constexpr std::int64_t never_ns = INT64_MIN;

  struct Feed {
    bool caught_up = false;
    // The time of the newest execution that left the window before this feed had shown it.
    std::int64_t floor_unix_ns = never_ns;
    std::uint64_t newest_foreign = 0;  // The last sequence that another feed delivered.
  };
  // A feed shows a symbol in order, so one number stands for all that it has shown of it.
  struct Symbol {
    std::uint64_t last = 0;
    std::array<std::uint64_t, 2> shown{};
    std::int64_t first_unix_ns = 0;
    std::int64_t last_unix_ns = 0;
    bool restored = false;
  };
  struct Delivered {
    std::string id;
    ByText<Symbol>::value_type* symbol;
    std::uint64_t previous_of_symbol;
    std::int64_t transact_unix_ns;
    std::int32_t partition;
  };
  struct HeldExecution {
    std::uint64_t place;
    Owned<ackline_execution> execution;
  };
  // Cancel rejects have no id, so the nth with one order and clord id is the same on both feeds.
  struct RejectCounts {
    std::uint32_t delivered = 0;
    std::array<std::uint32_t, 2> shown{};
  };
  struct HeldReject {
    std::uint64_t place;
    std::uint32_t occurrence;
    Owned<ackline_cancel_reject> reject;
  };

  [[nodiscard]] std::uint64_t oldest() const noexcept { return next_sequence_ - window_.size(); }
  [[nodiscard]] const Delivered& at(std::uint64_t sequence) const {
    return window_[sequence - oldest()];
  }
  [[nodiscard]] const Symbol* find_symbol(ackline_str name) const;
  bool is_duplicate(Slot slot, const ackline_execution& execution, Outcome& outcome);
  [[nodiscard]] bool may_have_left_window(Slot slot, const ackline_execution& execution) const;
  [[nodiscard]] bool is_overtaken(Slot slot, const ackline_execution& execution) const;
  [[nodiscard]] bool is_stale(Slot slot, const ackline_execution& execution) const;
  [[nodiscard]] bool was_skipped(Slot slot, const ackline_execution& execution) const;
  void admit(Slot slot, const ackline_execution& execution, Outcome& outcome);
  void admit(const ackline_cancel_reject& reject, std::uint32_t occurrence, Outcome& outcome);
  Symbol& remember(const ackline_execution& execution);
  void evict();
  void note_shown_by_both(std::int32_t partition, std::int32_t other_partition);
  void drop_held_up_to(Slot holder, const ackline_execution& delivered, Symbol& symbol,
                       Outcome& outcome);
  void drop_held(Slot holder, std::deque<HeldExecution>& queue, std::size_t count,
                 Outcome& outcome);
  void hold(Slot slot, const ackline_batch& batch, Outcome& outcome);
  RejectCounts& counts_of(const ackline_cancel_reject& reject);
  void flush(const Deliver& deliver);

  std::size_t max_held_;
  std::array<Feed, 2> feeds_;
  boost::circular_buffer<Delivered> window_;
  boost::unordered_flat_map<std::string_view, std::uint64_t, TextHash> sequences_;
  std::uint64_t next_sequence_ = 1;
  std::int64_t evicted_unix_ns_ = never_ns;
  ByText<Symbol> symbols_;
  ByText<RejectCounts> rejects_;
  std::deque<std::string> reject_keys_;

  // One feed is always caught up, so there is one queue.
  ByText<std::deque<HeldExecution>> held_;
  std::deque<HeldReject> held_rejects_;
  std::size_t held_count_ = 0;
  std::uint64_t next_place_ = 0;
  Slot holder_ = 0;

  std::set<std::int32_t> proven_;
  std::int32_t highest_partition_ = -1;
  std::vector<ackline_execution> executions_out_;
  std::vector<ackline_cancel_reject> rejects_out_;
};

}  // namespace ackline::runtime
