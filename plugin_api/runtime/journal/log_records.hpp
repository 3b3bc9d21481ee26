// The log's records: how one is framed, and how a stretch of them is read back. No I/O.
// docs/journal.md gives the format.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "feeds/latch.hpp"

namespace ackline::runtime {

// A stored format: add kinds, with a migration, and never reuse or change one.
enum class RecordKind : std::uint8_t {
  seal = 1,  // Ends a group, which is applied whole or not at all.
  split,     // The same, within a group that would not fit in the log.
  open_chain,
  chain_awaiting_feed,
  ended_chain,
  event,
  cursor,
  recovery_state,
  selection,
  confirmed,
  latch,
  unlatch,
  cancel_all,
  timing,
  setting,
  note,
  control
};

// Offsets count every byte of a run's log, so they never wrap.
struct LogPosition {
  std::uint64_t offset = 0;
  std::uint64_t number = 1;
};

// By account and symbol: the highest serial that the latest cancel-all applies to.
using CancelAlls = std::map<std::pair<std::string, std::string>, std::uint64_t>;

// A row of control_log.
struct ControlRecord {
  std::uint64_t id = 0;
  std::uint64_t uid = 0;
  std::int64_t started_unix_ns = 0;
  std::int64_t ended_unix_ns = 0;
  std::string request;
  std::string code{};  // Empty until it ends.
  std::string result{};
};

struct Note {
  std::uint64_t sequence;
  std::string account;
  std::string bytes;
};

// What some whole groups add up to.
struct JournalChanges {
  struct Chain {
    std::string id;
    RecordKind kind;
    std::string record;
  };
  std::vector<Chain> chains;  // The last state of each, in the order of those last changes.
  std::vector<std::string> events;
  std::vector<std::string> timings;
  std::optional<std::string> cursor;
  std::optional<std::string> recovery_state;
  std::optional<std::string> selection;
  std::optional<std::uint64_t> confirmed;
  std::map<std::string, std::optional<Latch>> latches;  // An empty one is cleared.
  CancelAlls cancel_alls;
  std::map<std::string, std::string> settings;
  std::vector<Note> notes;
  std::vector<ControlRecord> controls;
};

// Makes record an empty one of that kind. The caller appends its body, and then stamps it.
void begin_record(std::string& record, RecordKind kind);
void stamp_record(std::string& record, std::uint64_t number);
// The body of a record that is only a few numbers and texts: at most four and three.
void append_values(std::string& record, std::initializer_list<std::uint64_t> numbers,
                   std::initializer_list<std::string_view> texts = {});

struct LogExtent {
  LogPosition end;  // After the last whole group.
  std::uint64_t seals = 0;
  bool damaged = false;  // It stopped at a wrong record, and not for want of bytes.
};

struct LogGroups : LogExtent {
  JournalChanges changes;
};

// Reads up to the first record that is cut short, fails its checksum or is out of turn. Throws
// DATA_LOSS at one that passes those checks and yet makes no sense.
[[nodiscard]] LogGroups read_groups(std::string_view bytes, LogPosition from);
// How far that would read.
[[nodiscard]] LogExtent measure_groups(std::string_view bytes, LogPosition from);
// What a replica's entries add up to. Each must be whole groups, of any run, or it throws
// DATA_LOSS.
[[nodiscard]] JournalChanges read_entries(std::span<const std::string> entries);

}  // namespace ackline::runtime
