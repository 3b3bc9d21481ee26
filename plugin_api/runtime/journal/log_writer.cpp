#include "journal/log_writer.hpp"

namespace ackline::runtime {

LogWriter::LogWriter(LogRing& ring, std::size_t max_group_bytes)
    : ring_(ring), max_group_bytes_(max_group_bytes) {
  record_.reserve(4096);
}

std::string& LogWriter::begin(RecordKind kind) {
  begin_record(record_, kind_ = kind);
  return record_;
}

void LogWriter::finish() {
  if (record_.size() > max_group_bytes_) {
    sdk::fail(ACKLINE_RESOURCE_EXHAUSTED, "a record of ", record_.size(),
              " bytes is over a quarter of journal.log_bytes");
  }
  // SQLite takes only whole groups, so one that filled the log would never leave it.
  if (group_bytes_ + record_.size() > max_group_bytes_) {
    std::string split;
    begin_record(split, RecordKind::split);
    append(split, RecordKind::split);
    group_bytes_ = 0;
  }
  group_bytes_ += record_.size();
  has_unsealed_ = true;
  append(record_, kind_);
}

void LogWriter::finish_or_replace(std::string_view key, std::size_t fingerprint) {
  const Latest* const latest = latest_.find(key);
  if (latest != nullptr && latest->number > first_waiting() && latest->fingerprint == fingerprint) {
    auto& older = backlog_[latest->number - first_waiting()].record;
    stamp_record(record_, latest->number);
    backlog_bytes_ += record_.size() - older.size();
    older.assign(record_.begin(), record_.end());
    return;
  }
  finish();
  backlog_.back().key = InlineId(key);
  latest_.erase(key);
  latest_.insert(backlog_.back().key.view(), {next_number_ - 1, fingerprint});
}

void LogWriter::seal() {
  append(begin(RecordKind::seal), RecordKind::seal);
  group_bytes_ = 0;
  has_unsealed_ = false;
}

void LogWriter::append(std::string& record, RecordKind kind) {
  stamp_record(record, next_number_);
  const std::size_t taken = has_backlog() ? 0 : ring_.append(record);
  if (taken == record.size()) {
    note_in_ring(kind);
  } else {
    Waiting& waiting = backlog_.emplace_back();
    waiting.record.assign(record.data() + taken, record.data() + record.size());
    waiting.kind = kind;
    backlog_bytes_ += record.size() - taken;
  }
  ++next_number_;
}

bool LogWriter::drain(std::size_t most_records) {
  for (; has_backlog(); backlog_.pop_front()) {
    if (most_records-- == 0) return true;
    Waiting& first = backlog_.front();
    const std::size_t taken = ring_.append({first.record.data(), first.record.size()});
    backlog_bytes_ -= taken;
    first.record.erase(first.record.begin(),
                       first.record.begin() + static_cast<std::ptrdiff_t>(taken));
    if (!first.record.empty()) return false;
    note_in_ring(first.kind);
    const Latest* const latest = latest_.find(first.key.view());
    if (latest != nullptr && latest->number == first_waiting()) latest_.erase(first.key.view());
  }
  return false;
}

void LogWriter::note_in_ring(RecordKind kind) noexcept {
  if (kind != RecordKind::seal) return;
  LogRing::Head& head = ring_.head();
  head.sealed_offset.store(head.written_offset, std::memory_order_release);
  head.seals.store(head.seals + 1, std::memory_order_release);
}

}  // namespace ackline::runtime
