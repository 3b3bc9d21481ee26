// Reads from the journal's SQLite file what a start needs, or what a standby has yet to get.
#pragma once

#include "journal/log_records.hpp"
#include "journal/recovery_state.hpp"
#include "journal/sqlite.hpp"

namespace ackline::runtime {

// Enough that executions replayed after a crash still find their chains.
inline constexpr std::uint64_t kept_closed_chains = 16'384;

// What a side is built from. If any of it changes, a standby builds itself again.
struct JournalSetup {
  std::string selection;
  std::string roster;
  std::string reloaded;  // Differs after each reload.

  bool operator==(const JournalSetup&) const = default;
};

// How far a reader has come.
struct ReadPoint {
  std::int64_t revision = 0;  // Of the table `chain_changes`.
  JournalSetup setup;
};

struct JournalContents {
  bool is_whole = true;  // If not, chains has only those that changed since the last read.
  ReadPoint point;
  std::vector<std::string> chains;  // Those that have ended are in the order that they did.
  std::vector<std::string> unconfirmed_events;  // Only for a start.
  std::string cursor;
  RecoveryState recovery_state;
  std::string halts;
  std::string replica_mark;
  std::map<std::string, Latch> latches;
  CancelAlls cancel_alls;
  std::uint64_t last_sequence = 0;
  std::uint64_t last_control_id = 0;
  bool has_chains = false;
  bool has_events = false;
  bool has_dropped_chains = false;  // Some that had ended are no longer kept.
};

// These read within the caller's transaction, and throw DATA_LOSS at a damaged record.
// It is whole unless the changes since that point are known and the setup is the same.
[[nodiscard]] JournalContents read_contents(const Database& database,
                                            const std::optional<ReadPoint>& since);
// All of it but the chains.
[[nodiscard]] JournalContents read_small_tables(const Database& database);
[[nodiscard]] std::vector<std::string> read_unconfirmed_events(const Database& database);
// Empty if there is none.
[[nodiscard]] std::string read_setting(const Database& database, std::string_view name);
// Of the latest event or note that it holds.
[[nodiscard]] std::uint64_t last_stored_sequence(const Database& database);

// A row of `chain_changes`.
[[nodiscard]] std::string encode_chain_ids(const std::vector<JournalChanges::Chain>& chains);

}  // namespace ackline::runtime
