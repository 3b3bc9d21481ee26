#include "journal/replica/snapshot.hpp"

#include "journal/codec.hpp"
#include "journal/contents.hpp"

namespace ackline::runtime {
namespace {

constexpr int kept_control_rows = 256;

class PartWriter {
 public:
  explicit PartWriter(std::deque<std::string>& parts) : parts_(parts) {}

  void add(RecordKind kind, std::string_view body) {
    begin_record(record_, kind);
    record_ += body;
    append();
  }
  void add(RecordKind kind, std::initializer_list<std::uint64_t> numbers,
           std::initializer_list<std::string_view> texts) {
    begin_record(record_, kind);
    append_values(record_, numbers, texts);
    append();
  }
  void end_part() {
    begin_record(record_, RecordKind::seal);
    stamp_record(record_, ++number_);
    parts_.push_back(std::exchange(part_, {}) + record_);
  }

 private:
  void append() {
    stamp_record(record_, ++number_);
    part_ += record_;
    if (part_.size() >= replica_entry_bytes) end_part();
  }

  std::deque<std::string>& parts_;
  std::string record_;
  std::string part_;
  std::uint64_t number_ = 0;
};

std::uint64_t unsigned_at(const Statement& row, int column) {
  return static_cast<std::uint64_t>(row.integer(column));
}

// An event that the host has not confirmed is kept however old, as a takeover must repeat it.
std::uint64_t history_floor(const Database& database, std::size_t kept_events) {
  std::int64_t floor = 0;
  for (const char* table : {"order_log", "notes"}) {
    floor = std::max(floor, Statement(database, sdk::cat("SELECT sequence FROM ", table,
                                                         " ORDER BY 1 DESC LIMIT 1 OFFSET ?"))
                                .bind(kept_events)
                                .scalar());
  }
  const std::int64_t unconfirmed =
      Statement(database,
                "SELECT min(sequence) FROM order_log WHERE sequence > (SELECT value FROM settings "
                "WHERE name = 'confirmed')")
          .scalar();
  if (unconfirmed != 0) floor = std::min(floor, unconfirmed - 1);
  return static_cast<std::uint64_t>(
      std::max(floor, Statement(database, "SELECT max(sequence) FROM expired").scalar()));
}

void write_state(const Database& database, const JournalContents& contents, PartWriter& out) {
  for (const auto& [kind, which] : {std::pair(RecordKind::ended_chain, "> 0 ORDER BY closed"),
                                    std::pair(RecordKind::chain_awaiting_feed, "= 0"),
                                    std::pair(RecordKind::open_chain, "IS NULL")}) {
    for (Statement rows(database, sdk::cat("SELECT record FROM chains WHERE closed ", which));
         rows.step();) {
      out.add(kind, body_of(rows.bytes(0)));
    }
  }
  for (Statement rows(database, "SELECT name, value FROM settings"); rows.step();) {
    const std::string_view name = rows.bytes(0);
    if (name == "owed") {
      out.add(RecordKind::recovery_state, rows.bytes(1));
    } else if (name == "confirmed") {
      out.add(RecordKind::confirmed, {unsigned_at(rows, 1)}, {});
    } else if (name != "replica") {
      out.add(RecordKind::setting, {}, {name, rows.bytes(1)});
    }
  }
  if (!contents.cursor.empty()) out.add(RecordKind::cursor, contents.cursor);
  for (const auto& [feed, latch] : contents.latches) {
    out.add(RecordKind::latch, {static_cast<std::uint64_t>(latch.code)},
            {feed, latch.message, latch.records_file});
  }
  for (const auto& [scope, serial] : contents.cancel_alls)
    out.add(RecordKind::cancel_all, {serial}, {scope.first, scope.second});
}

void write_history(const Database& database, std::uint64_t floor_sequence, PartWriter& out) {
  Statement events(database, "SELECT event FROM order_log WHERE sequence > ?");
  for (events.bind(floor_sequence); events.step();)
    out.add(RecordKind::event, body_of(events.bytes(0)));
  Statement notes(database, "SELECT sequence, account, bytes FROM notes WHERE sequence > ?");
  for (notes.bind(floor_sequence); notes.step();)
    out.add(RecordKind::note, {unsigned_at(notes, 0)}, {notes.bytes(1), notes.bytes(2)});
  Statement rows(database,
                 "SELECT id, uid, started_unix_ns, ended_unix_ns, request, code, result FROM "
                 "control_log WHERE id > (SELECT max(id) FROM control_log) - ?");
  for (rows.bind(kept_control_rows); rows.step();) {
    out.add(
        RecordKind::control,
        {unsigned_at(rows, 0), unsigned_at(rows, 1), unsigned_at(rows, 2), unsigned_at(rows, 3)},
        {rows.bytes(4), rows.bytes(5), rows.bytes(6)});
  }
}

}  // namespace

JournalSnapshot read_snapshot(const std::string& path, std::uint64_t run_id,
                              std::size_t kept_events) {
  const Database database(path, SQLITE_OPEN_READONLY);
  database.execute("BEGIN");
  const LogState state = read_log_state(database);
  if (state.run_id != run_id) sdk::fail(ACKLINE_DATA_LOSS, path, " is no longer this run's");
  const JournalContents contents = read_small_tables(database);
  JournalSnapshot snapshot{
      {}, state.applied, history_floor(database, kept_events), contents.has_dropped_chains};
  PartWriter out(snapshot.parts);
  write_state(database, contents, out);
  write_history(database, snapshot.floor_sequence, out);
  out.end_part();
  return snapshot;
}

}  // namespace ackline::runtime
