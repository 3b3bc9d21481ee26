#include "feed_checks.hpp"

#include <ackline/sdk/records.hpp>

#include "order_entry.hpp"

namespace ackline::simulation {

using sdk::cat;

FeedChecks::FeedChecks(Timeline& timeline, Bus& bus, const sim::History& truth,
                       std::size_t window_ids, Violate violate)
    : timeline_(timeline),
      bus_(bus),
      truth_(truth),
      window_ids_(window_ids),
      violate_(std::move(violate)) {
  bus.on_show = std::bind_front(&FeedChecks::on_show, this);
}

void FeedChecks::follow_truth() {
  const auto page = truth_.search_reports({.with_cancel_rejects = false, .cursor = truth_cursor_});
  truth_cursor_ = page.cursor;
  for (const sim::Report& report : page.items) {
    const auto& execution = std::get<sim::Execution>(report);
    last_transact_ns_ = execution.transact_ns;
    if (std::ranges::count(host_accounts, execution.order->account) == 0) continue;
    hosts_by_id_[execution.id] = &hosts_by_symbol_[execution.order->symbol].emplace_back(
        Execution{execution.id, execution.transact_ns, timeline_.now_ns()});
  }
}

bool FeedChecks::has_left_window(const std::string& id) const {
  return places_.at(id) + window_ids_ < delivered_ns_.size();
}

// Whether the arbiter has no way to tell where it belongs.
bool FeedChecks::cannot_be_placed(const Shown& shown) const {
  if (places_.contains(shown.id)) return has_left_window(shown.id);
  const auto latest = latest_ns_by_symbol_.find(shown.symbol);
  const bool repeats_earlier_life =
      shown.transact_ns <= restarted_at_transact_ns_ && bus_.was_redelivered(shown.transact_ns);
  return shown.transact_ns <= evicted_ns_ || repeats_earlier_life ||
         (latest != latest_ns_by_symbol_.end() && shown.transact_ns < latest->second);
}

void FeedChecks::on_show(const ackline_execution& execution) {
  const Shown shown{text(execution.id), text(execution.symbol), execution.transact_unix_ns};
  showed_what_cannot_be_placed_ = showed_what_cannot_be_placed_ || cannot_be_placed(shown);
  if (!places_.contains(shown.id)) undelivered_shown_.emplace(shown.id, shown);
}

void FeedChecks::on_batch(const ackline_batch& batch) {
  follow_truth();
  for (const ackline_execution& execution : sdk::executions(batch)) {
    const std::string id = text(execution.id);
    const std::int64_t transact_ns = execution.transact_unix_ns;
    timeline_.trace("delivered ", id);
    const bool on_bus_twice = bus_.was_redelivered(transact_ns);
    const bool repeated = places_.contains(id);
    if (repeated && !(on_bus_twice && has_left_window(id)))
      violate_(cat("execution ", id, " was delivered twice"));
    // The second copy can be the first sight of what came before a restart, or was lost.
    const bool first_copy_missed =
        repeated || transact_ns <= broken_at_transact_ns_ || bus_.was_hidden(transact_ns);
    std::int64_t& latest_ns = latest_ns_by_symbol_[text(execution.symbol)];
    if (transact_ns < latest_ns && !(on_bus_twice && first_copy_missed))
      violate_(cat("execution ", id, " came after a later one of its symbol"));
    latest_ns = std::max(latest_ns, transact_ns);

    places_[id] = delivered_ns_.size();
    delivered_ns_.push_back(transact_ns);
    if (delivered_ns_.size() > window_ids_)
      evicted_ns_ = std::max(evicted_ns_, delivered_ns_[delivered_ns_.size() - 1 - window_ids_]);
    undelivered_shown_.erase(id);
    if (const auto hosts = hosts_by_id_.find(id); hosts != hosts_by_id_.end())
      hosts->second->delivered = true;
  }
}

bool FeedChecks::may_be_lost(const Execution& execution) const {
  return execution.awaited_at_a_gap || bus_.was_hidden(execution.transact_ns);
}

bool FeedChecks::is_justified(std::string_view cause) {
  const auto says = [cause](std::string_view words) { return cause.find(words) != cause.npos; };
  if (says("an operator moved")) return skips_requested_-- > 0;
  if (says("took over from kafka")) return bus_.has_just_failed(Transport::kafka);
  if (says("took over from")) return bus_.has_just_failed(Transport::dropcopy);
  if (says("OutOfRange")) return ++out_of_range_gaps_ <= bus_.out_of_range_count();
  if (says("before the restart")) return gap_before_crash_ || has_lost_ring_;
  if (says("the journal is new") || says("log may be lost")) return has_lost_ring_;
  if (says("a feed showed executions")) {
    const bool held = std::ranges::any_of(
        undelivered_shown_, [this](const auto& entry) { return cannot_be_placed(entry.second); });
    return std::exchange(showed_what_cannot_be_placed_, false) || held;
  }
  if (!says("an order has filled") && !says("a search had executions")) return false;
  // Only the orders showed this one, so an execution of theirs must be lost or overdue.
  return std::ranges::any_of(hosts_by_id_, [this](const auto& entry) {
    const Execution& execution = *entry.second;
    const bool overdue = timeline_.now_ns() - execution.matched_by_ns > answer_timeout_ns / 2;
    return may_be_lost(execution) || (!execution.delivered && overdue);
  });
}

void FeedChecks::on_gap(std::string_view cause) {
  timeline_.count("gap", cause);
  follow_truth();
  if (!is_justified(cause)) violate_(cat("a needless gap: ", cause));
  const bool known = !cause.starts_with("an order has filled") && !cause.starts_with("a search");
  if (known) broken_at_transact_ns_ = last_transact_ns_;
  has_had_gap_ = true;
  for (const auto& [id, execution] : hosts_by_id_) {
    execution->before_a_gap = true;
    if (known && !places_.contains(id)) execution->awaited_at_a_gap = true;
  }
}

void FeedChecks::on_turn_end() {
  follow_truth();
  for (auto& [symbol, executions] : hosts_by_symbol_) {
    for (Execution& execution : executions) {
      if (execution.transact_ns >= latest_ns_by_symbol_[symbol]) break;
      if (execution.delivered || may_be_lost(execution)) continue;
      violate_(cat("the feeds passed over ", execution.id, ", and no gap was counted"));
      execution.awaited_at_a_gap = true;
    }
  }
}

void FeedChecks::on_crash(bool lost_ring) {
  has_lost_ring_ = has_lost_ring_ || lost_ring;
  follow_truth();
  broken_at_transact_ns_ = restarted_at_transact_ns_ = last_transact_ns_;
  gap_before_crash_ = gap_before_crash_ || std::exchange(has_had_gap_, false);
  places_.clear();
  delivered_ns_.clear();
  evicted_ns_ = 0;
  latest_ns_by_symbol_.clear();
  undelivered_shown_.clear();
  showed_what_cannot_be_placed_ = false;
}

bool FeedChecks::is_in_a_gap(const std::string& execution_id) const {
  const auto found = hosts_by_id_.find(execution_id);
  return found != hosts_by_id_.end() && may_be_lost(*found->second) && found->second->before_a_gap;
}

}  // namespace ackline::simulation
