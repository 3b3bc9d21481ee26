#include "feeds/arbiter.hpp"

#include <ackline/sdk/error.hpp>

namespace ackline::runtime {
namespace {

using sdk::view;

void note_loss(Arbiter::Outcome& outcome, std::int64_t transact_unix_ns) {
  outcome.lost_unix_ns =
      std::max(outcome.lost_unix_ns.value_or(transact_unix_ns), transact_unix_ns);
}

// The feed may know a longer struct than we pass on.
template <class Struct>
void append(std::vector<Struct>& out, const Struct& value) {
  out.emplace_back(value).struct_size = sizeof(Struct);
}

}  // namespace

Arbiter::Arbiter(std::size_t window_ids, std::size_t max_held)
    : max_held_(max_held), window_(window_ids) {
  sequences_.reserve(window_ids);
}

void Arbiter::reset(Slot slot) {
  mark_behind(slot);
  feeds_[slot] = {false, evicted_unix_ns_, next_sequence_ - 1};
  for (auto& [name, symbol] : symbols_) symbol.shown[slot] = 0;
  for (auto& [key, counts] : rejects_) counts.shown[slot] = 0;
  proven_.clear();
}

void Arbiter::mark_behind(Slot slot) {
  feeds_[slot].caught_up = false;
  if (holder_ != slot) return;
  held_.clear();
  held_rejects_.clear();
  held_count_ = 0;
}

Arbiter::Outcome Arbiter::offer(Slot slot, const ackline_batch& batch, const Deliver& deliver) {
  Outcome outcome;
  for (const ackline_execution& execution : sdk::executions(batch)) {
    highest_partition_ = std::max(highest_partition_, execution.partition);
  }
  if (!caught_up(slot)) {
    hold(slot, batch, outcome);
    return outcome;
  }
  for (const ackline_execution& execution : sdk::executions(batch)) {
    // Once the feed has fallen behind, the other delivers the rest.
    if (caught_up(slot)) admit(slot, execution, outcome);
  }
  for (const ackline_cancel_reject& reject : sdk::cancel_rejects(batch)) {
    const std::uint32_t occurrence = ++counts_of(reject).shown[slot];
    if (caught_up(slot)) admit(reject, occurrence, outcome);
  }
  flush(deliver);
  return outcome;
}

// The queue need not be empty first. On thousands of busy symbols New is always ahead on a few, so
// a swap that waited for that might never end.
Arbiter::Outcome Arbiter::mark_caught_up(Slot slot, const Deliver& deliver) {
  Outcome outcome;
  std::vector<HeldExecution> executions;
  std::deque<HeldReject> rejects;
  if (holder_ == slot) {
    for (auto& [symbol, queue] : held_)
      std::move(queue.begin(), queue.end(), std::back_inserter(executions));
    std::ranges::sort(executions, {}, &HeldExecution::place);
    rejects.swap(held_rejects_);
  }
  mark_behind(slot);
  feeds_[slot].caught_up = true;

  auto execution = executions.begin();
  auto reject = rejects.begin();
  while (caught_up(slot) && (execution != executions.end() || reject != rejects.end())) {
    if (execution == executions.end() ||
        (reject != rejects.end() && reject->place < execution->place)) {
      admit(*reject->reject, reject->occurrence, outcome);
      ++reject;
    } else {
      if (!rejects_out_.empty()) flush(deliver);  // In a batch they would follow this execution.
      admit(slot, *execution->execution, outcome);
      ++execution;
    }
  }
  if (!executions_out_.empty() || !rejects_out_.empty()) flush(deliver);
  return outcome;
}

void Arbiter::flush(const Deliver& deliver) {
  deliver(sdk::batch_of(executions_out_, rejects_out_));
  executions_out_.clear();
  rejects_out_.clear();
}

const Arbiter::Symbol* Arbiter::find_symbol(ackline_str name) const {
  const auto found = symbols_.find(view(name));
  return found == symbols_.end() ? nullptr : &found->second;
}

bool Arbiter::is_duplicate(Slot slot, const ackline_execution& execution, Outcome& outcome) {
  if (const auto known = sequences_.find(view(execution.id)); known != sequences_.end()) {
    const Delivered& delivered = at(known->second);
    std::uint64_t& shown = delivered.symbol->second.shown[slot];
    if (shown < known->second) note_shown_by_both(execution.partition, delivered.partition);
    shown = std::max(shown, known->second);
  } else {
    // A cursor names only a symbol's last executions, and all its earlier ones were delivered.
    const Symbol* const symbol = find_symbol(execution.symbol);
    if (symbol == nullptr || !symbol->restored || symbol->shown[slot] != 0 ||
        execution.transact_unix_ns >= symbol->first_unix_ns)
      return false;
  }
  ++outcome.duplicates;
  return true;
}

// Say the window holds two ids. Old delivers x1 to x4, so x2 is forgotten. When the slower New
// shows x2, only its time reveals that it may have been delivered.
bool Arbiter::may_have_left_window(Slot slot, const ackline_execution& execution) const {
  return execution.transact_unix_ns <= feeds_[slot].floor_unix_ns;
}

// Whether the other feed has delivered an execution of this symbol that is at least as new, and
// that this feed has yet to show. Old jumps from x1 to x3 in a gap, and then New shows x2: the
// chain has had x3, so x2 would reach it out of order.
bool Arbiter::is_overtaken(Slot slot, const ackline_execution& execution) const {
  const bool other_has_delivered = feeds_[slot].newest_foreign >= oldest();
  const Symbol* const symbol = other_has_delivered ? find_symbol(execution.symbol) : nullptr;
  if (symbol == nullptr) return false;
  const bool trails_the_other = symbol->shown[slot] < symbol->last;
  return trails_the_other && execution.transact_unix_ns <= symbol->last_unix_ns;
}

// For an id that is not in the window: whether it must not be delivered all the same.
bool Arbiter::is_stale(Slot slot, const ackline_execution& execution) const {
  return may_have_left_window(slot, execution) || is_overtaken(slot, execution);
}

// Whether an execution was certainly never delivered: its time lies between two of its symbol's
// that were, in a stretch of which the window still has every id.
bool Arbiter::was_skipped(Slot slot, const ackline_execution& execution) const {
  const Symbol* const symbol = find_symbol(execution.symbol);
  const std::int64_t unix_ns = execution.transact_unix_ns;
  return symbol != nullptr &&
         unix_ns > std::max(symbol->first_unix_ns, feeds_[slot].floor_unix_ns) &&
         unix_ns < symbol->last_unix_ns && !sequences_.contains(view(execution.id));
}

void Arbiter::admit(Slot slot, const ackline_execution& execution, Outcome& outcome) {
  if (is_duplicate(slot, execution, outcome)) return;
  if (is_stale(slot, execution)) {
    if (!caught_up(other(slot)) || was_skipped(slot, execution))
      note_loss(outcome, execution.transact_unix_ns);
    if (caught_up(other(slot))) {
      mark_behind(slot);
      outcome.fell_behind = true;
    }
    return;
  }
  append(executions_out_, execution);
  ++outcome.delivered;
  if (execution.id.size == 0) return;  // Not ours to judge, but no duplicate of the next.
  Symbol& symbol = remember(execution);
  symbol.shown[slot] = feeds_[other(slot)].newest_foreign = symbol.last;
  if (held_count_ != 0) drop_held_up_to(holder_, execution, symbol, outcome);
}

void Arbiter::admit(const ackline_cancel_reject& reject, std::uint32_t occurrence,
                    Outcome& outcome) {
  RejectCounts& counts = counts_of(reject);
  if (occurrence <= counts.delivered) {
    ++outcome.duplicates;
    return;
  }
  counts.delivered = occurrence;
  append(rejects_out_, reject);
  while (!held_rejects_.empty() &&
         held_rejects_.front().occurrence <= counts_of(*held_rejects_.front().reject).delivered) {
    held_rejects_.pop_front();
  }
}

Arbiter::Symbol& Arbiter::remember(const ackline_execution& execution) {
  if (window_.full()) evict();
  auto entry = symbols_.find(view(execution.symbol));
  if (entry == symbols_.end()) {
    entry =
        symbols_
            .emplace(view(execution.symbol), Symbol{.first_unix_ns = execution.transact_unix_ns})
            .first;
  }
  Symbol& symbol = entry->second;
  window_.push_back({std::string(view(execution.id)), &*entry, symbol.last,
                     execution.transact_unix_ns, execution.partition});
  symbol.last = next_sequence_++;
  symbol.last_unix_ns = execution.transact_unix_ns;
  sequences_.emplace(window_.back().id, symbol.last);
  return symbol;
}

void Arbiter::evict() {
  const Delivered& evicted = window_.front();
  const Symbol& symbol = evicted.symbol->second;
  evicted_unix_ns_ = std::max(evicted_unix_ns_, evicted.transact_unix_ns);
  for (const Slot slot : {Slot{0}, Slot{1}}) {
    std::int64_t& floor_unix_ns = feeds_[slot].floor_unix_ns;
    if (symbol.shown[slot] < oldest())
      floor_unix_ns = std::max(floor_unix_ns, evicted.transact_unix_ns);
  }
  if (symbol.last == oldest()) symbols_.erase(symbols_.find(evicted.symbol->first));
  sequences_.erase(evicted.id);
  window_.pop_front();
}

void Arbiter::note_shown_by_both(std::int32_t partition, std::int32_t other_partition) {
  if (const std::int32_t known = std::max(partition, other_partition); known >= 0)
    proven_.insert(known);
}

// Drops the symbol's earlier executions too. New's idea of "now" can be older than Old's start: it
// holds x1 and x2, and Old begins at x2. No feed will ever deliver x1 in its turn, so it would
// otherwise wait for ever, or come out after x2.
void Arbiter::drop_held_up_to(Slot holder, const ackline_execution& delivered, Symbol& symbol,
                              Outcome& outcome) {
  const auto entry = held_.find(view(delivered.symbol));
  if (entry == held_.end()) return;
  std::deque<HeldExecution>& queue = entry->second;
  for (std::size_t index = 0; index < queue.size(); ++index) {
    const ackline_execution& held = *queue[index].execution;
    if (held.transact_unix_ns > delivered.transact_unix_ns) return;
    if (view(held.id) != view(delivered.id)) continue;
    symbol.shown[holder] = symbol.last;
    note_shown_by_both(held.partition, delivered.partition);
    drop_held(holder, queue, index + 1, outcome);
    return;
  }
}

// Delivering these now would put their symbol out of order.
void Arbiter::drop_held(Slot holder, std::deque<HeldExecution>& queue, std::size_t count,
                        Outcome& outcome) {
  held_count_ -= count;
  for (; count != 0; --count) {
    const ackline_execution& dropped = *queue.front().execution;
    if (was_skipped(holder, dropped)) note_loss(outcome, dropped.transact_unix_ns);
    queue.pop_front();
  }
}

void Arbiter::hold(Slot slot, const ackline_batch& batch, Outcome& outcome) {
  holder_ = slot;
  for (const ackline_execution& execution : sdk::executions(batch)) {
    auto entry = held_.find(view(execution.symbol));
    if (!is_duplicate(slot, execution, outcome)) {
      if (entry == held_.end())
        entry = held_.try_emplace(std::string(view(execution.symbol))).first;
      entry->second.push_back({next_place_++, Owned(execution)});
      ++held_count_;
    } else if (entry != held_.end()) {
      // By time, not all of them: this may be an old record that the bus has published again.
      const auto later = std::ranges::find_if(entry->second, [&](const HeldExecution& held) {
        return held.execution->transact_unix_ns >= execution.transact_unix_ns;
      });
      drop_held(slot, entry->second, static_cast<std::size_t>(later - entry->second.begin()),
                outcome);
    }
  }
  // These wait too. New shows a fill and then "too late to cancel": sent on at once, the reject
  // would reach the client before the fill that explains it.
  for (const ackline_cancel_reject& reject : sdk::cancel_rejects(batch)) {
    RejectCounts& counts = counts_of(reject);
    if (++counts.shown[slot] > counts.delivered)
      held_rejects_.push_back({next_place_++, counts.shown[slot], Owned(reject)});
  }
  if (held() > max_held_) {
    mark_behind(slot);
    outcome.overflowed = true;
  }
}

Arbiter::RejectCounts& Arbiter::counts_of(const ackline_cancel_reject& reject) {
  std::string key = sdk::cat(reject.exchange_order_id, '\0', reject.clord_id);
  const auto [entry, added] = rejects_.try_emplace(key);
  if (added) {
    reject_keys_.push_back(std::move(key));
    // Held ones have keys here too, and must not push out those that are delivered.
    if (reject_keys_.size() > window_.capacity() + held_rejects_.size()) {
      rejects_.erase(reject_keys_.front());
      reject_keys_.pop_front();
    }
  }
  return entry->second;
}

std::vector<SymbolMark> Arbiter::marks(Slot slot) const {
  std::vector<SymbolMark> marks;
  if (feeds_[slot].newest_foreign < oldest()) return marks;
  for (const auto& [name, symbol] : symbols_) {
    if (symbol.shown[slot] >= symbol.last) continue;
    SymbolMark& mark = marks.emplace_back(SymbolMark{name, symbol.last_unix_ns, {}});
    for (std::uint64_t sequence = symbol.last;
         sequence >= oldest() && at(sequence).transact_unix_ns == symbol.last_unix_ns;
         sequence = at(sequence).previous_of_symbol) {
      mark.ids.push_back(at(sequence).id);
    }
    std::ranges::reverse(mark.ids);
  }
  return marks;
}

void Arbiter::restore(const std::vector<SymbolMark>& marks) {
  for (const SymbolMark& mark : marks) {
    auto execution = sdk::sized<ackline_execution>();
    execution.symbol = sdk::str(mark.symbol);
    execution.transact_unix_ns = mark.transact_unix_ns;
    execution.partition = -1;
    for (const std::string& id : mark.ids) {
      execution.id = sdk::str(id);
      if (!sequences_.contains(id)) remember(execution).restored = true;
    }
  }
  for (Feed& feed : feeds_) feed.newest_foreign = next_sequence_ - 1;
}

}  // namespace ackline::runtime
