// Retention, resume and pacing of the drop copy.
#include "simulator/dropcopy_log.hpp"

#include <ackline/sdk/clock.hpp>

#include <algorithm>

namespace ackline::sim {
namespace {

constexpr std::size_t most_messages_in_batch = 256;

}  // namespace

void DropCopyLog::append(int partition, std::int64_t offset, SharedEvents events) {
  const auto index = static_cast<std::size_t>(partition);
  const bool delivers = events != nullptr;
  {
    const std::lock_guard lock(mutex_);
    if (index >= end_.size()) {
      end_.resize(index + 1);
      oldest_.resize(index + 1);
    }
    // The broker gives no offset when it recognises a retry of what it already has.
    if (offset < 0) offset = end_[index];
    if (offset < end_[index]) restart_partition(index, offset);
    end_[index] = offset + 1;
    const auto due_ns = delivers && delay_ ? delay_->due_ns(events->front().transact_ns) : 0;
    entries_.push_back({index, offset, due_ns, std::move(events)});
    if (entries_.size() > limit_) forget_oldest();
  }
  appended_.notify_all();
}

// The topic was deleted and made again, so its earlier records are gone.
void DropCopyLog::restart_partition(std::size_t partition, std::int64_t offset) {
  for (Entry& entry : entries_) {
    if (entry.partition == partition) entry = {partition, offset - 1, 0, nullptr};
  }
  oldest_[partition] = offset;
}

void DropCopyLog::forget_oldest() {
  oldest_[entries_.front().partition] = entries_.front().offset + 1;
  entries_.pop_front();
  ++forgotten_;
}

void DropCopyLog::set_production_delay(bool on) {
  const std::lock_guard lock(mutex_);
  delay_.reset();
  if (on) delay_.emplace(static_cast<std::uint64_t>(sdk::unix_ns()));
}

void DropCopyLog::trim() {
  const std::lock_guard lock(mutex_);
  while (!entries_.empty()) forget_oldest();
}

DropCopyLog::Reader DropCopyLog::from_live_edge() const {
  const std::lock_guard lock(mutex_);
  return {end_, end_sequence()};
}

DropCopyLog::Reader DropCopyLog::from_token(const Offsets& token) const {
  const std::lock_guard lock(mutex_);
  Reader reader{oldest_, forgotten_, end_sequence()};
  for (std::size_t i = 0; i < std::min(token.size(), end_.size()); ++i) {
    if (oldest_[i] <= token[i] && token[i] <= end_[i]) reader.offsets[i] = token[i];
  }
  return reader;
}

DropCopyLog::Reader DropCopyLog::from_time(std::int64_t time_ns) const {
  const std::lock_guard lock(mutex_);
  Reader reader{oldest_, forgotten_, end_sequence()};
  for (const Entry& entry : entries_) {
    if (entry.events && entry.events->back().transact_ns < time_ns) {
      reader.offsets[entry.partition] = entry.offset + 1;
    }
  }
  return reader;
}

Offsets DropCopyLog::first_unread(const Reader& reader) const {
  const std::lock_guard lock(mutex_);
  Offsets first = end_;
  for (auto next = std::max(reader.next, forgotten_); next < end_sequence(); ++next) {
    const Entry& entry = entries_[next - forgotten_];
    if (next < reader.backlog_end && entry.offset < reader.offsets[entry.partition]) continue;
    if (entry.offset < oldest_[entry.partition]) continue;
    first[entry.partition] = std::min(first[entry.partition], entry.offset);
  }
  return first;
}

bool DropCopyLog::awaits_fetch(const Reader& reader, const Offsets& fetched) const {
  const std::lock_guard lock(mutex_);
  const std::uint64_t next = std::max(reader.next, forgotten_);
  if (next < end_sequence()) return entries_[next - forgotten_].awaits_fetch(fetched);
  return std::equal(fetched.begin(), fetched.end(), end_.begin(), std::less_equal());
}

std::vector<SharedEvents> DropCopyLog::take_due(Reader& reader, const Offsets& fetched,
                                                std::int64_t now_ns) const {
  std::vector<SharedEvents> batch;
  reader.offsets.resize(end_.size());
  reader.next = std::max(reader.next, forgotten_);
  while (reader.next < end_sequence() && batch.size() < most_messages_in_batch) {
    const Entry& entry = entries_[reader.next - forgotten_];
    std::int64_t& position = reader.offsets[entry.partition];
    const bool was_read = reader.next < reader.backlog_end && entry.offset < position;
    if (!was_read && (entry.due_ns > now_ns || entry.awaits_fetch(fetched))) break;
    ++reader.next;
    if (was_read) continue;
    position = entry.offset + 1;
    if (!entry.events) continue;
    batch.push_back(entry.events);
    if (entry.events->back().cancel_reject) break;
  }
  return batch;
}

std::vector<SharedEvents> DropCopyLog::read(Reader& reader, const Offsets& fetched,
                                            std::chrono::milliseconds wait) {
  std::unique_lock lock(mutex_);
  const auto give_up = std::chrono::steady_clock::now() + wait;
  for (bool has_waited = false;; has_waited = true) {
    const std::int64_t now_ns = sdk::unix_ns();
    std::vector<SharedEvents> batch = take_due(reader, fetched, now_ns);
    std::chrono::nanoseconds pause = give_up - std::chrono::steady_clock::now();
    if (!batch.empty() || pause.count() <= 0) return batch;
    if (reader.next < end_sequence()) {
      const Entry& next = entries_[reader.next - forgotten_];
      if (next.awaits_fetch(fetched)) return batch;
      pause = std::min(pause, std::chrono::nanoseconds(next.due_ns - now_ns));
    } else if (has_waited) {
      return batch;  // What came had no events, and the next may need a fetch.
    }
    appended_.wait_for(lock, pause);
  }
}

}  // namespace ackline::sim
