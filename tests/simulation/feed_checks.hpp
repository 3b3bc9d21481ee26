// What the feeds together must do: deliver each execution once and in order, and count a gap when,
// and only when, they cannot. Each excuse covers the executions that it is for and no others.
#pragma once

#include <ackline/feed.h>

#include "bus.hpp"
#include "simulator/history.hpp"

namespace ackline::simulation {

class FeedChecks {
 public:
  using Violate = std::function<void(const std::string&)>;

  FeedChecks(Timeline& timeline, Bus& bus, const sim::History& truth, std::size_t window_ids,
             Violate violate);

  void on_batch(const ackline_batch& batch);
  void on_gap(std::string_view cause);
  void on_skip_request() { ++skips_requested_; }
  // A gap can be reported just after the delivery that passes it, so holes are judged here.
  void on_turn_end();
  void on_crash(bool lost_ring);

  // Whether the feeds may have lost it, and a gap has been counted since it was matched.
  [[nodiscard]] bool is_in_a_gap(const std::string& execution_id) const;

 private:
  struct Execution {
    std::string id;
    std::int64_t transact_ns;
    std::int64_t matched_by_ns;  // On the timeline.
    bool delivered = false;
    bool awaited_at_a_gap = false;  // One that the runtime knew of without help from the orders.
    bool before_a_gap = false;
  };
  struct Shown {
    std::string id;
    std::string symbol;
    std::int64_t transact_ns;
  };

  void follow_truth();
  void on_show(const ackline_execution& execution);
  [[nodiscard]] bool has_left_window(const std::string& id) const;
  [[nodiscard]] bool cannot_be_placed(const Shown& shown) const;
  [[nodiscard]] bool is_justified(std::string_view cause);
  [[nodiscard]] bool may_be_lost(const Execution& execution) const;

  Timeline& timeline_;
  const Bus& bus_;
  const sim::History& truth_;
  std::size_t window_ids_;
  Violate violate_;
  std::uint64_t truth_cursor_ = 0;
  std::map<std::string, std::deque<Execution>> hosts_by_symbol_;
  std::map<std::string, Execution*> hosts_by_id_;
  std::int64_t broken_at_transact_ns_ = 0;  // The exchange's last report before a gap or a restart.
  std::int64_t last_transact_ns_ = 0;
  int skips_requested_ = 0;
  int out_of_range_gaps_ = 0;
  bool has_lost_ring_ = false;  // With it the journal may have lost its first cursor and orders.
  bool gap_before_crash_ = false;

  // A crash forgets these.
  bool has_had_gap_ = false;
  std::map<std::string, std::size_t> places_;  // Of the delivered, in order of delivery.
  std::vector<std::int64_t> delivered_ns_;
  std::int64_t evicted_ns_ = 0;
  std::map<std::string, std::int64_t> latest_ns_by_symbol_;
  std::map<std::string, Shown> undelivered_shown_;
  bool showed_what_cannot_be_placed_ = false;  // Since the last gap for that.
  std::int64_t restarted_at_transact_ns_ = 0;
};

}  // namespace ackline::simulation
