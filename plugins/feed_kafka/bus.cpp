// Deduplication, reassembly and positions.
#include "feed_kafka/bus.hpp"

#include <ackline/sdk/records.hpp>

#include "ep3/subscription.hpp"

namespace ackline::bus {

Position::Mark mark_of(const Record& record) {
  const std::optional<std::string_view> id = find_header(record, "id");
  return {record.offset, id && id->size() == 8 ? *record_id(record) : std::ssize(record.value)};
}

Options Options::read(sdk::Config& config) {
  constexpr std::int64_t gib = std::int64_t{1} << 30;
  Options options;
  for (std::string& symbol : ep3::read_symbol_filter(config)) {
    options.symbols.insert(std::move(symbol));
  }
  if (config.choice("chunk_headers", {"big_endian", "decimal"}) == "decimal") {
    options.chunk_encoding = ChunkEncoding::decimal;
  }
  options.reset_to_live_edge = config.choice("unservable", {"live_edge", "oldest"}) == "live_edge";
  options.dedup_window_records =
      config.integer("dedup_window_records", options.dedup_window_records, 1, 10'000'000);
  options.reassembly_lag_records =
      config.integer("reassembly_lag_records", options.reassembly_lag_records, 1, 100'000'000);
  options.max_message_bytes = config.count(
      "max_message_bytes", static_cast<std::int64_t>(options.max_message_bytes), 1, gib);
  const auto largest = static_cast<std::int64_t>(options.max_message_bytes);
  options.reassembly_buffer_bytes =
      config.count("reassembly_buffer_bytes", 2 * largest, largest, 64 * gib);
  return options;
}

Bus::Bus(Options options, ep3::Synthesizer& synthesizer, const sdk::Host& host)
    : options_(std::move(options)), synthesizer_(synthesizer), host_(host) {
  const auto counter = [&host](std::string_view name, std::string_view help) {
    return host.metric(ACKLINE_METRIC_COUNTER, name, help);
  };
  records_ = counter("ackline_kafka_records_total", "Records read from the events topic");
  duplicates_ = counter("ackline_kafka_duplicates_total", "Records dropped as redelivered");
  missing_ids_ = counter("ackline_kafka_missing_ids_total", "Records with no id header");
  split_messages_ = counter("ackline_kafka_chunked_messages_total", "Messages reassembled");
}

void Bus::resume(const Token& token) {
  failed_records_.clear();
  if (token == this->token()) return;
  topic_hash_ = token.topic_hash;
  partitions_.clear();
  record_ids_ = {};
  split_ids_ = {};
  reassembly_bytes_ = 0;
  for (const Position& position : token.positions) add(position);
}

void Bus::move_on_to(const Token& token) {
  const auto leads_to = [](const Position& from, const Position& to) {
    return from.partition == to.partition && from.origin == to.origin && from.open.empty() &&
           from.emit <= to.fetch();
  };
  if (token.topic_hash != topic_hash_ ||
      !std::ranges::equal(this->token().positions, token.positions, leads_to)) {
    return resume(token);
  }
  for (const Position& position : token.positions) {
    Partition& partition = partitions_.at(position.partition);
    partition.at = position;
    partition.next = std::max(partition.next, window_start(position));
    partition.has_moved = partition.last_reread.has_value();
    if (partition.has_moved && partition.last_reread->offset < window_start(position))
      forget_windows(partition);
  }
}

void Bus::forget_windows(Partition& partition) {
  record_ids_.forget_before(partition.at.partition, INT64_MAX);
  split_ids_.forget_before(partition.at.partition, INT64_MAX);
  partition.last_reread.reset();
  partition.has_moved = false;
}

std::int64_t Bus::window_start(const Position& position) const noexcept {
  return std::min(position.fetch(),
                  std::max(position.origin, position.emit - options_.dedup_window_records));
}

Token Bus::token() const {
  Token token{topic_hash_};
  token.positions.reserve(partitions_.size());
  for (const auto& [number, partition] : partitions_) token.positions.push_back(partition.at);
  return token;
}

Bus::Partition& Bus::add(const Position& position) {
  Partition& partition = partitions_[position.partition];
  partition.at = position;
  partition.next = window_start(position);
  partition.repositioned =
      host_.metric(ACKLINE_METRIC_COUNTER, "ep3_kafka_partition_repositioned_total",
                   "Times that a partition's position could not be served, and was moved",
                   {{"partition", std::to_string(position.partition)}});
  return partition;
}

void Bus::add_partition(std::int32_t partition, std::int64_t offset) {
  add({partition, offset, offset});
}

const Position& Bus::position(std::int32_t partition) const { return partitions_.at(partition).at; }

void Bus::note_extent(std::int32_t partition, Extent extent) {
  partitions_.at(partition).extent = extent;
}

std::optional<std::string> Bus::attach(std::int32_t number, Extent extent) {
  Partition& partition = partitions_.at(number);
  const Position& at = partition.at;
  partition.extent = extent;
  std::optional<std::string> gap;
  if (at.emit > extent.edge) {
    gap = reset_to_new_log(partition, sdk::cat("it ends at offset ", extent.edge));
  } else if (const std::int64_t needed = std::max(at.fetch(), std::min(partition.next, at.emit));
             needed < extent.oldest) {
    gap = reset(
        partition, extent.oldest,
        sdk::cat("offset ", needed, " is older than retention, which starts at ", extent.oldest));
  }
  // The dedup window reaches back past the low watermark. Reading starts a little above that, or
  // retention could delete the first record before each attempt to fetch it.
  if (partition.next < extent.oldest) {
    partition.next = extent.oldest + (at.fetch() - extent.oldest) / 4;
  }
  partition.unverified = at.last && at.last->offset >= extent.oldest;
  return gap;
}

std::optional<std::string> Bus::fit_to(std::size_t partition_count) {
  const auto count = static_cast<std::int32_t>(partition_count);
  for (std::int32_t number = 0; number < count; ++number) {
    if (!knows(number)) add_partition(number, 0);
  }
  std::string gaps;
  for (auto gone = partitions_.lower_bound(count); gone != partitions_.end();
       gone = partitions_.erase(gone)) {
    gone->second.extent = {};
    gaps +=
        sdk::cat(gaps.empty() ? "" : "; ", reset_to_new_log(gone->second, "it no longer exists"));
  }
  return gaps.empty() ? std::nullopt : std::optional(gaps);
}

std::int64_t Bus::start_offset(std::int32_t number) const {
  const Partition& partition = partitions_.at(number);
  // With no last record to look for, it reads one, so that the next token has one.
  const std::int64_t last =
      partition.unverified ? partition.at.last->offset : partition.at.emit - 1;
  const std::int64_t next = partition.has_moved ? partition.last_reread->offset : partition.next;
  return std::max(partition.extent.oldest, std::min(next, last));
}

void Bus::verify(Partition& partition, Position::Mark found) {
  if (!partition.unverified || found.offset < partition.at.last->offset) return;
  partition.unverified = false;
  if (found == *partition.at.last) return;
  const std::string cause = sdk::cat("offset ", partition.at.last->offset,
                                     " no longer holds record ", partition.at.last->id);
  throw sdk::Error(ACKLINE_OUT_OF_RANGE, reset_to_new_log(partition, cause));
}

void Bus::reach(std::int32_t number, std::int64_t offset) {
  Partition& partition = partitions_.at(number);
  if (partition.unverified && offset > partition.at.last->offset) verify(partition, {offset});
  partition.next = std::max(partition.next, offset);
  partition.at.emit = std::max(partition.at.emit, offset);
}

bool Bus::accept(const Record& record) {
  delivered_message_.reset();
  Partition& partition = partitions_.at(record.partition);
  Position& at = partition.at;
  const Position::Mark mark = mark_of(record);
  verify(partition, mark);
  if (partition.has_moved && record.offset >= partition.last_reread->offset) {
    if (mark != *partition.last_reread) forget_windows(partition);
    partition.has_moved = false;
  }
  bool has_batch = false;
  // A fetch can begin before the offset that was asked for.
  if (record.offset >= partition.next) {
    record_ids_.forget_before(record.partition, record.offset - options_.dedup_window_records);
    split_ids_.forget_before(record.partition, record.offset - options_.dedup_window_records);
    try {
      if (record.offset < at.emit) {
        reread(partition, record);
        partition.last_reread = mark;
      } else {
        has_batch = deliver(partition, record);
        at.emit = record.offset + 1;
        records_.record(1);
      }
    } catch (const sdk::Error& error) {
      if (error.code() == ACKLINE_DATA_LOSS) fail_at(partition, record, error);
      throw;
    }
    partition.next = record.offset + 1;
  }
  if (!at.last || at.last->offset < record.offset) at.last = mark;
  return has_batch;
}

ackline_batch Bus::batch() const noexcept {
  return sdk::batch_of(synthesizer_.executions(), synthesizer_.cancel_rejects());
}

// A record from before the resume. It only rebuilds the dedup windows and the buffers.
void Bus::reread(Partition& partition, const Record& record) {
  std::optional<Chunk> chunk;
  try {
    chunk = chunk_of(record, options_.chunk_encoding);
    const std::optional<std::int64_t> id = record_id(record);
    if (!chunk && id && synthesizer_.has_payload(record.value)) {
      record_ids_.add(record.partition, record.offset, *id);
    }
  } catch (const sdk::Error&) {
    return;  // Only a record inside a reported gap can be both unreadable and behind us.
  }
  if (!chunk) return;
  const auto open = std::ranges::find(partition.at.open, chunk->message_id, &Position::Mark::id);
  if (open == partition.at.open.end()) {
    split_ids_.add(record.partition, record.offset, chunk->message_id);
  } else if (record.offset >= open->offset) {
    split_for(partition, record, *chunk).add(*chunk, record);
  }
}

bool Bus::deliver(Partition& partition, const Record& record) {
  check_lag(partition, record.offset);
  const std::optional<Chunk> chunk = chunk_of(record, options_.chunk_encoding);
  if (!(chunk ? deliver_chunk(partition, record, *chunk) : deliver_whole(partition, record))) {
    return false;
  }
  if (!options_.symbols.empty()) {
    std::erase_if(synthesizer_.executions(), [this](const ackline_execution& execution) {
      return !options_.symbols.contains(sdk::view(execution.symbol));
    });
  }
  return !synthesizer_.executions().empty() || !synthesizer_.cancel_rejects().empty();
}

bool Bus::deliver_whole(Partition& partition, const Record& record) {
  const std::optional<std::int64_t> id = record_id(record);
  const bool seen = id && record_ids_.contains(*id);
  const bool has_payload = seen ? synthesizer_.has_payload(record.value)
                                : synthesizer_.synthesize(record.value, record.partition);
  if (!id) {
    missing_ids_.record(1);
  } else if (has_payload) {
    record_ids_.add(record.partition, record.offset, *id);
    if (seen) duplicates_.record(1);
  } else {
    check_sentinel(partition, record, *id);
  }
  return has_payload && !seen;
}

bool Bus::deliver_chunk(Partition& partition, const Record& record, const Chunk& chunk) {
  std::vector<Position::Mark>& open = partition.at.open;
  const bool is_open = std::ranges::find(open, chunk.message_id, &Position::Mark::id) != open.end();
  if (!is_open && split_ids_.contains(chunk.message_id)) {
    split_ids_.add(record.partition, record.offset, chunk.message_id);
    duplicates_.record(1);
    return false;
  }
  SplitMessage& message = split_for(partition, record, chunk);
  message.add(chunk, record);
  if (!message.complete()) {
    if (!is_open) open.push_back({record.offset, chunk.message_id});
    return false;
  }
  // It stays open until it has been read, so that a token taken after a failure reads it again.
  const bool has_payload = synthesizer_.synthesize(message.bytes(), record.partition);
  delivered_message_ = std::move(message);
  close(partition, chunk.message_id, record.offset);
  split_messages_.record(1);
  return has_payload;
}

SplitMessage& Bus::split_for(Partition& partition, const Record& record, const Chunk& chunk) {
  const auto found = partition.splits.find(chunk.message_id);
  if (found != partition.splits.end()) return found->second;
  if (chunk.total_bytes > options_.max_message_bytes) {
    sdk::fail(ACKLINE_DATA_LOSS, "chunkedMessageTotalSize is ", chunk.total_bytes,
              ", over max_message_bytes, ", options_.max_message_bytes);
  }
  if (reassembly_bytes_ + chunk.total_bytes > options_.reassembly_buffer_bytes ||
      (record.offset >= partition.at.emit && partition.at.open.size() >= max_open_messages)) {
    const std::string cause = sdk::cat("the reassembly buffer is full: it holds ",
                                       reassembly_bytes_, " bytes, and message ", chunk.message_id,
                                       " at offset ", record.offset, " needs ", chunk.total_bytes);
    const std::string gap = reset(partition, record.offset + 1, cause);
    close(partition, chunk.message_id, partition.at.emit);
    throw sdk::Error(ACKLINE_OUT_OF_RANGE, gap);
  }
  SplitMessage message(chunk.total_bytes, record_id(record));
  reassembly_bytes_ += chunk.total_bytes;
  return partition.splits.emplace(chunk.message_id, std::move(message)).first->second;
}

// A sentinel follows the last chunk, so what is missing now will not come. This is also how a start
// in the middle of a message ends. Nothing but that message is given up.
void Bus::check_sentinel(Partition& partition, const Record& record, std::int64_t id) {
  for (const Position::Mark first : partition.at.open) {
    const auto split = partition.splits.find(first.id);
    const bool known = split != partition.splits.end();
    if (first.id != id && !(known && split->second.record_id() == id)) continue;
    const std::string gap =
        sdk::cat("partition ", record.partition, " skipped message ", first.id,
                 ": it was still incomplete at its sentinel, offset ", record.offset, ", with ",
                 known ? split->second.filled_bytes() : 0, " bytes");
    close(partition, first.id, record.offset);
    partition.at.last = mark_of(record);
    partition.next = partition.at.emit = record.offset + 1;
    partition.repositioned.record(1);
    throw sdk::Error(ACKLINE_OUT_OF_RANGE, gap);
  }
}

void Bus::give_up_oldest_message(std::int32_t number) {
  Partition& partition = partitions_.at(number);
  const Position::Mark first = partition.at.open.front();
  close(partition, first.id, partition.at.emit);
  partition.repositioned.record(1);
  sdk::fail(ACKLINE_OUT_OF_RANGE, "partition ", number, " skipped message ", first.id,
            ", begun at offset ", first.offset, ": the rest of it has not been published");
}

// The lag is counted in records, so that an outage cannot trip it.
void Bus::check_lag(Partition& partition, std::int64_t offset) {
  if (partition.at.open.empty()) return;
  const Position::Mark first = partition.at.open.front();
  if (offset - first.offset <= options_.reassembly_lag_records) return;
  const std::string cause =
      sdk::cat("message ", first.id, ", begun at offset ", first.offset,
               ", is incomplete after reassembly_lag_records, ", options_.reassembly_lag_records);
  throw sdk::Error(ACKLINE_OUT_OF_RANGE,
                   reset(partition, offset - options_.reassembly_lag_records, cause));
}

// Its late chunks then count as duplicates, and cannot open it again.
void Bus::close(Partition& partition, std::int64_t message_id, std::int64_t offset) {
  if (const auto split = partition.splits.extract(message_id)) {
    reassembly_bytes_ -= split.mapped().total_bytes();
  }
  std::erase_if(partition.at.open, [&](Position::Mark first) { return first.id == message_id; });
  split_ids_.add(partition.at.partition, offset, message_id);
}

std::string Bus::reset(Partition& partition, std::int64_t first_servable, std::string_view cause) {
  Position& at = partition.at;
  if (options_.reset_to_live_edge) {
    first_servable = std::max({first_servable, partition.extent.edge, at.emit});
  }
  if (first_servable > at.emit) {
    partition.next = at.emit = first_servable;
    at.last.reset();
    partition.unverified = false;
  }
  while (at.fetch() < first_servable) close(partition, at.open.front().id, at.emit);
  partition.repositioned.record(1);
  return sdk::cat("partition ", at.partition, " lost history and resumes at offset ", at.emit, ": ",
                  cause);
}

std::string Bus::reset_to_new_log(Partition& partition, std::string_view cause) {
  const std::int32_t number = partition.at.partition;
  const std::int64_t old_emit = partition.at.emit;
  for (const auto& [id, split] : partition.splits) reassembly_bytes_ -= split.total_bytes();
  partition.splits.clear();
  record_ids_.forget_before(number, INT64_MAX);
  split_ids_.forget_before(number, INT64_MAX);
  partition.next = options_.reset_to_live_edge ? partition.extent.edge : partition.extent.oldest;
  partition.at = {number, partition.next, partition.next};
  partition.unverified = false;
  return reset(
      partition, partition.next,
      sdk::cat("it was recreated or truncated, for we stood at offset ", old_emit, " and ", cause));
}

void Bus::fail_at(Partition& partition, const Record& record, const sdk::Error& error) {
  failed_records_.clear();
  sdk::guard(nullptr, [&] {  // The chunk headers may be what is wrong.
    const std::optional<Chunk> chunk = chunk_of(record, options_.chunk_encoding);
    const auto split = chunk ? partition.splits.find(chunk->message_id) : partition.splits.end();
    if (split == partition.splits.end()) return;
    failed_records_ = split->second.capture_lines(record.offset);
    const auto& open = partition.at.open;
    if (std::ranges::find(open, chunk->message_id, &Position::Mark::id) != open.end()) return;
    reassembly_bytes_ -= split->second.total_bytes();  // This record began it.
    partition.splits.erase(split);
  });
  failed_records_ += capture_line(record);
  const std::optional<std::string_view> id = find_header(record, "id");
  sdk::fail(ACKLINE_DATA_LOSS, "partition ", record.partition, " offset ", record.offset,
            id && id->size() == 8 ? sdk::cat(" (record id ", *record_id(record), ')') : "", ": ",
            error.what());
}

}  // namespace ackline::bus
