#include "journal/log_records.hpp"

#include <ackline/sdk/error.hpp>
#include <array>
#include <bit>
#include <boost/unordered/unordered_flat_set.hpp>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <ranges>

#include "journal/codec.hpp"

namespace ackline::runtime {
namespace {

static_assert(std::endian::native == std::endian::little, "the log is stored little-endian");

struct RecordHead {
  std::uint32_t checksum;  // Of all that follows it in the record.
  std::uint32_t size;      // Of the kind's byte and the body.
  std::uint64_t number;
};

struct Record {
  RecordKind kind;
  std::string_view body;
};

struct Values {
  std::array<std::uint64_t, 4> numbers{};
  std::array<std::string, 3> texts;
};
constexpr protozero::pbf_tag_type number_tag = 1;
constexpr protozero::pbf_tag_type text_tag = 2;

Values read_values(std::string_view body) try {
  using protozero::pbf_wire_type;
  using protozero::tag_and_type;
  Values values;
  std::size_t numbers = 0;
  std::size_t count = 0;
  for (protozero::pbf_reader reader(body.data(), body.size()); reader.next();) {
    if (reader.tag_and_type() == tag_and_type(number_tag, pbf_wire_type::varint) &&
        numbers < values.numbers.size()) {
      values.numbers.at(numbers++) = reader.get_uint64();
    } else if (reader.tag_and_type() == tag_and_type(text_tag, pbf_wire_type::length_delimited) &&
               count < values.texts.size()) {
      values.texts.at(count++) = reader.get_string();
    } else {
      reader.skip();
    }
  }
  return values;
} catch (const protozero::exception& error) {
  sdk::fail(ACKLINE_DATA_LOSS, "a record of the log cannot be read: ", error.what());
}

void take(const Record& record, JournalChanges& changes) {
  switch (record.kind) {
    case RecordKind::seal:
    case RecordKind::split:
    case RecordKind::open_chain:
    case RecordKind::chain_awaiting_feed:
    case RecordKind::ended_chain: return;
    case RecordKind::event: return changes.events.push_back(with_checksum(record.body));
    case RecordKind::timing: changes.timings.emplace_back(record.body); return;
    case RecordKind::cursor: changes.cursor = record.body; return;
    case RecordKind::recovery_state: changes.recovery_state = record.body; return;
    case RecordKind::selection: changes.selection = record.body; return;
    case RecordKind::confirmed: changes.confirmed = read_values(record.body).numbers[0]; return;
    case RecordKind::unlatch: return changes.latches[read_values(record.body).texts[0]].reset();
    case RecordKind::latch: {
      const auto [numbers, texts] = read_values(record.body);
      changes.latches[texts[0]] = {static_cast<ackline_status>(numbers[0]), texts[1], texts[2]};
      return;
    }
    case RecordKind::cancel_all: {
      const auto [numbers, texts] = read_values(record.body);
      changes.cancel_alls[{texts[0], texts[1]}] = numbers[0];
      return;
    }
    case RecordKind::setting: {
      const Values values = read_values(record.body);
      changes.settings[values.texts[0]] = values.texts[1];
      return;
    }
    case RecordKind::note: {
      const auto [numbers, texts] = read_values(record.body);
      return changes.notes.push_back({numbers[0], texts[0], texts[1]});
    }
    case RecordKind::control: {
      const auto [numbers, texts] = read_values(record.body);
      return changes.controls.push_back(
          {numbers[0], numbers[1], static_cast<std::int64_t>(numbers[2]),
           static_cast<std::int64_t>(numbers[3]), texts[0], texts[1], texts[2]});
    }
  }
  sdk::fail(ACKLINE_DATA_LOSS, "the log has a record of the unknown kind ",
            static_cast<int>(record.kind));
}

std::vector<JournalChanges::Chain> last_states(const std::vector<Record>& records) {
  std::vector<JournalChanges::Chain> chains;
  boost::unordered_flat_set<std::string_view, std::hash<std::string_view>> later;
  for (auto record = records.rbegin(); record != records.rend(); ++record) {
    if (record->kind < RecordKind::open_chain || record->kind > RecordKind::ended_chain) continue;
    const std::string_view id = chain_id_in(record->body);
    if (later.insert(id).second)
      chains.push_back({std::string(id), record->kind, with_checksum(record->body)});
  }
  std::ranges::reverse(chains);
  return chains;
}

// Appends the records of the whole groups.
LogExtent frame(std::string_view bytes, LogPosition from, std::vector<Record>& records) {
  LogExtent extent{.end = from};
  const std::size_t before = records.size();
  for (LogPosition next = from; bytes.size() >= sizeof(RecordHead);) {
    RecordHead head{};
    std::memcpy(&head, bytes.data(), sizeof head);
    extent.damaged = head.number != next.number || head.size == 0;
    const std::size_t size = sizeof head + head.size;
    if (extent.damaged || size > bytes.size()) break;
    const std::string_view whole = bytes.substr(0, size);
    extent.damaged = head.checksum != crc32_of(whole.substr(sizeof head.checksum));
    if (extent.damaged) break;

    const auto kind = static_cast<RecordKind>(whole[sizeof head]);
    records.push_back({kind, whole.substr(sizeof head + 1)});
    bytes.remove_prefix(size);
    next = {next.offset + size, next.number + 1};
    if (kind == RecordKind::seal) ++extent.seals;
    if (kind == RecordKind::seal || kind == RecordKind::split) extent.end = next;
  }
  records.resize(before + (extent.end.number - from.number));
  return extent;
}

JournalChanges changes_of(const std::vector<Record>& records) {
  JournalChanges changes;
  for (const Record& record : records) take(record, changes);
  changes.chains = last_states(records);
  return changes;
}

}  // namespace

void begin_record(std::string& record, RecordKind kind) {
  record.resize(sizeof(RecordHead) + 1);
  record.back() = static_cast<char>(kind);
}

void stamp_record(std::string& record, std::uint64_t number) {
  RecordHead head{0, static_cast<std::uint32_t>(record.size() - sizeof head), number};
  std::memcpy(record.data(), &head, sizeof head);
  head.checksum = crc32_of(std::string_view(record).substr(sizeof head.checksum));
  std::memcpy(record.data(), &head.checksum, sizeof head.checksum);
}

void append_values(std::string& record, std::initializer_list<std::uint64_t> numbers,
                   std::initializer_list<std::string_view> texts) {
  protozero::pbf_writer writer(record);
  for (const std::uint64_t number : numbers) writer.add_uint64(number_tag, number);
  for (const std::string_view text : texts) writer.add_bytes(text_tag, text.data(), text.size());
}

LogGroups read_groups(std::string_view bytes, LogPosition from) {
  std::vector<Record> records;
  const LogExtent extent = frame(bytes, from, records);
  return {extent, changes_of(records)};
}

LogExtent measure_groups(std::string_view bytes, LogPosition from) {
  std::vector<Record> records;
  return frame(bytes, from, records);
}

JournalChanges read_entries(std::span<const std::string> entries) {
  std::vector<Record> records;
  for (const std::string& entry : entries) {
    RecordHead first{};
    entry.copy(reinterpret_cast<char*>(&first), sizeof first);
    if (frame(entry, {0, first.number}, records).end.offset != entry.size())
      sdk::fail(ACKLINE_DATA_LOSS, "an entry of the replica is damaged");
  }
  return changes_of(records);
}

}  // namespace ackline::runtime
