#include "journal/journal_file.hpp"

#include <filesystem>

#include "journal/codec.hpp"
#include "journal/event_tables.hpp"
#include "journal/timing_tables.hpp"

namespace ackline::runtime {
namespace {

using sdk::cat;
using sdk::fail;

constexpr std::array migrations = std::to_array<const char*>({
#include "migrations.inc"
});
constexpr std::int64_t application_id = 0x41434B4C;  // "ACKL"
constexpr std::int64_t page_bytes = 4096;
// Of the commits that a standby can catch up on without reading every chain.
constexpr std::int64_t kept_revisions = 256;
// Checking a larger file whole would hold up a restart.
constexpr std::uintmax_t whole_check_bytes = 256 << 20;

// The log waits while a checkpoint syncs both files, so each is kept small.
constexpr std::int64_t checkpoint_bytes = 16 << 20;
// Long enough for a history query to end, and so for the WAL to reset under a stream of them.
constexpr int reader_wait_ms = 250;

std::string real_path(const std::string& path) { return std::filesystem::weakly_canonical(path); }

}  // namespace

FileIdentity identity_of(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? std::pair(status.st_dev, status.st_ino)
                                          : FileIdentity();
}

struct JournalFile::Writes {
  const Database& database;
  Statement commit{database, "COMMIT"};
  // OR spares SQLite a statement journal, which an upsert or a plain INSERT needs.
  Statement chain{database, "INSERT OR REPLACE INTO chains VALUES (?, ?, ?)"};
  Statement forget_chains{database, "DELETE FROM chains WHERE closed BETWEEN 1 AND ?"};
  Statement changed{database, "INSERT INTO chain_changes VALUES (NULL, ?)"};
  Statement forget_changes{database,
                           "DELETE FROM chain_changes WHERE revision <= last_insert_rowid() - ?"};
  EventTables events{database};
  Statement cursor{database, "REPLACE INTO tokens VALUES ('cursor', ?)"};
  Statement setting{database, "REPLACE INTO settings VALUES (?, ?)"};
  Statement latch{database, "REPLACE INTO latches VALUES (?, ?, ?, ?)"};
  Statement unlatch{database, "DELETE FROM latches WHERE feed = ?"};
  Statement cancel_all{database, "REPLACE INTO cancel_alls VALUES (?, ?, ?)"};
  Statement control{database,
                    "REPLACE INTO control_log VALUES (?, ?, ?, ?, nullif(?, 0), nullif(?, ''), "
                    "nullif(?, ''))"};
  // The newest stays, so that ids keep rising.
  Statement forget_controls{database,
                            "DELETE FROM control_log WHERE id < ? AND started_unix_ns < ? AND id < "
                            "(SELECT min(id) + 128 FROM control_log)"};
  Statement log{database,
                "UPDATE log SET run_id = ?, next_offset = ?, next_number = ?, last_sequence = ?, "
                "started_unix_ns = ?"};
  TimingTables timings{database};
};

JournalFile::JournalFile(const JournalSettings& settings, const Services& services, bool is_checked)
    : settings_(settings), lock_wait_ms_(services.threaded() ? Database::busy_timeout_ms : 0) {
  const Database& database =
      database_.emplace(settings.path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
  sqlite3_db_config(database.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  version_ = format_of(database);
  if (version_ != 0 && !is_checked) check_integrity(database, settings.path);
  database.execute(cat("PRAGMA page_size = ", page_bytes,
                       "; PRAGMA journal_mode = WAL; PRAGMA cache_size = -16384;",
                       "PRAGMA journal_size_limit = ", settings.wal_limit_bytes));
  migrate(services.host());
  // This also turns off SQLite's own checkpoints, which would run inside a commit.
  sqlite3_wal_hook(
      database.get(),
      [](void* self, sqlite3*, const char*, int pages) {
        static_cast<JournalFile*>(self)->wal_bytes_ = pages * page_bytes;
        return SQLITE_OK;
      },
      this);
  writes_.reset(new Writes{database});
  watch(settings.path);
  for (const char* suffix : {"-wal", "-shm", ".lock"}) watch(real_path(settings.path) + suffix);
}

JournalFile::~JournalFile() = default;

std::int64_t JournalFile::latest_format() noexcept { return std::ssize(migrations); }

std::int64_t JournalFile::format_of(const Database& database) {
  const std::int64_t version = Statement(database, "PRAGMA user_version").scalar();
  const bool blank =
      version == 0 && Statement(database, "SELECT count(*) FROM sqlite_schema").scalar() == 0;
  if (!blank &&
      (version <= 0 || Statement(database, "PRAGMA application_id").scalar() != application_id)) {
    fail(ACKLINE_FAILED_PRECONDITION, "it is another program's database, and was left untouched");
  }
  if (version > std::ssize(migrations)) {
    fail(ACKLINE_FAILED_PRECONDITION, "a newer Ackline wrote it, in format ", version,
         ", and this release reads up to ", migrations.size(), ". It was left untouched");
  }
  return version;
}

void JournalFile::check_integrity(const Database& database, const std::string& path) {
  const bool whole = std::filesystem::file_size(path) <= whole_check_bytes;
  for (Statement check(database, whole ? "PRAGMA quick_check(1)" : "PRAGMA quick_check(chains)");
       check.step();) {
    if (check.bytes(0) != "ok") fail(ACKLINE_DATA_LOSS, check.bytes(0));
  }
}

void JournalFile::migrate(const sdk::Host& host) {
  if (version_ != 0 && version_ < std::ssize(migrations)) {
    host.log(ACKLINE_LOG_INFO, "bringing the journal from format ", version_, " to ",
             migrations.size(), ", which earlier releases refuse; a large one takes a while");
  }
  for (; version_ < std::ssize(migrations); ++version_) {
    database_->execute(cat("BEGIN;", migrations[static_cast<std::size_t>(version_)],
                           "PRAGMA application_id = ", application_id,
                           "; PRAGMA user_version = ", version_ + 1, "; COMMIT"));
  }
}

template <class Body>
bool JournalFile::transact(bool sync, Body body) {
  sqlite3* const connection = database_->get();
  database_->execute(sync ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL");
  const int began = sqlite3_exec(connection, "BEGIN IMMEDIATE", nullptr, nullptr, nullptr);
  if (began == SQLITE_BUSY) return false;
  const std::uint64_t last_closed = last_closed_;
  try {
    check_sqlite(connection, began);
    body();
    writes_->commit.run();
    return true;
  } catch (const sdk::Error& error) {
    last_closed_ = last_closed;
    sqlite3_exec(connection, "ROLLBACK", nullptr, nullptr, nullptr);
    // On a full disk, the WAL's own space may be all that is needed.
    if (error.code() != ACKLINE_DATA_LOSS)
      sqlite3_wal_checkpoint_v2(connection, nullptr, SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr);
    throw;
  }
}

JournalContents JournalFile::restore(const JournalChanges& tail, const LogState& state,
                                     std::optional<std::int64_t> lost_since_unix_ns,
                                     std::int64_t now_unix_ns,
                                     const std::optional<ReadPoint>& since) {
  JournalContents contents;
  const bool done = transact(true, [&] {
    last_closed_ = static_cast<std::uint64_t>(
        Statement(*database_, "SELECT max(closed) FROM chains WHERE closed IS NOT NULL").scalar());
    write(tail, state, now_unix_ns);
    contents = read_contents(*database_, since);
    contents.unconfirmed_events = read_unconfirmed_events(*database_);
    // Earlier formats have it only for a host that confirms.
    Statement(*database_, "INSERT OR IGNORE INTO settings VALUES ('confirmed', ?)")
        .run(contents.last_sequence);
    contents.last_sequence = std::max(contents.last_sequence, state.last_sequence);
    if (!lost_since_unix_ns) return;
    RecoveryState& owed = contents.recovery_state;
    owed.lost_tail = true;
    owed.reconciled_accounts.clear();
    // The feed will start at the live edge, so only a search can give that run's executions.
    owed.repair = owed.repair || contents.cursor.empty();
    if (owed.complete_unix_ns == 0) owed.complete_unix_ns = *lost_since_unix_ns;
    writes_->setting.run("owed", Blob{encode(owed)});
  });
  if (!done) fail(ACKLINE_UNAVAILABLE, "another program holds the write lock");
  sqlite3_db_config(database_->get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
  sqlite3_busy_timeout(database_->get(), lock_wait_ms_);
  return contents;
}

bool JournalFile::commit(const JournalChanges& changes, const LogState& state,
                         std::int64_t now_unix_ns, bool sync) {
  return transact(sync, [&] { write(changes, state, now_unix_ns); });
}

void JournalFile::rebase(const JournalChanges& snapshot, const Rebase& joint,
                         std::int64_t now_unix_ns) {
  const LogState state = log_state();
  const bool done = transact(false, [&] {
    const Database& database = *database_;
    const std::uint64_t agreed = std::min(joint.agreed_sequence, last_stored_sequence(database));
    for (const char* sql :
         {"DELETE FROM orders WHERE sequence > ?1 AND order_id IN (SELECT order_id FROM order_log "
          "WHERE sequence > ?1)",
          "DELETE FROM order_log WHERE sequence > ?", "DELETE FROM notes WHERE sequence > ?"}) {
      Statement(database, sql).run(std::min(agreed, joint.floor_sequence));
    }
    // A replay must not pass over the events that lie between the two.
    if (agreed < joint.floor_sequence)
      Statement(database, "REPLACE INTO expired VALUES ('', ?)").run(joint.floor_sequence);
    database.execute(
        "DELETE FROM chains; DELETE FROM tokens; DELETE FROM latches; DELETE FROM cancel_alls;"
        "DELETE FROM settings");
    last_closed_ = joint.has_dropped_chains ? kept_closed_chains : 0;
    write(snapshot, state, now_unix_ns);
    // The jump has a reader start again.
    database.execute(
        "INSERT INTO chain_changes SELECT ifnull(max(revision), 0) + 2, '' FROM chain_changes");
  });
  if (!done) fail(ACKLINE_UNAVAILABLE, "another program holds the write lock");
}

void JournalFile::write(const JournalChanges& changes, const LogState& state,
                        std::int64_t now_unix_ns) {
  for (const JournalChanges::Chain& chain : changes.chains) {
    std::optional<std::uint64_t> closed;
    if (chain.kind != RecordKind::open_chain)
      closed = chain.kind == RecordKind::chain_awaiting_feed ? 0 : ++last_closed_;
    writes_->chain.run(chain.id, closed, Blob{chain.record});
  }
  if (!changes.chains.empty()) {
    writes_->changed.run(Blob{encode_chain_ids(changes.chains)});
    writes_->forget_changes.run(kept_revisions);
  }
  for (const auto& [scope, serial] : changes.cancel_alls)
    writes_->cancel_all.run(scope.first, scope.second, serial);
  writes_->events.write(changes.events, now_unix_ns);
  writes_->events.write(changes.notes, now_unix_ns);
  writes_->timings.write(changes.timings, now_unix_ns, settings_.retention_ns);
  if (changes.cursor) writes_->cursor.run(Blob{*changes.cursor});
  if (changes.recovery_state) writes_->setting.run("owed", Blob{*changes.recovery_state});
  if (changes.selection) writes_->setting.run("selection", *changes.selection);
  if (changes.confirmed) writes_->setting.run("confirmed", *changes.confirmed);
  for (const auto& [name, value] : changes.settings) writes_->setting.run(name, value);
  for (const ControlRecord& each : changes.controls) {
    writes_->control.run(each.id, each.started_unix_ns, each.uid, each.request, each.ended_unix_ns,
                         each.code, each.result);
    if (settings_.retention_ns != 0)
      writes_->forget_controls.run(each.id, now_unix_ns - settings_.retention_ns);
  }
  for (const auto& [feed, latch] : changes.latches) {
    if (latch) {
      writes_->latch.run(feed, latch->code, latch->message, latch->records_file);
    } else {
      writes_->unlatch.run(feed);
    }
  }
  if (last_closed_ > kept_closed_chains)
    writes_->forget_chains.run(last_closed_ - kept_closed_chains);
  // A little at a time, and faster than order_log grows.
  if (settings_.retention_ns != 0) {
    writes_->events.expire(now_unix_ns - settings_.retention_ns,
                           2 * (changes.events.size() + changes.notes.size()) + 128);
  }
  writes_->log.run(state.run_id, state.applied.offset, state.applied.number, state.last_sequence,
                   state.started_unix_ns);
}

// A failure here shows in the next commit, if it matters.
void JournalFile::checkpoint_if_due() {
  const std::int64_t step_bytes = std::min(checkpoint_bytes, settings_.wal_limit_bytes);
  if (wal_bytes_ < checkpointed_wal_bytes_) checkpointed_wal_bytes_ = 0;  // It has been reset.
  if (wal_bytes_ - checkpointed_wal_bytes_ < step_bytes) return;
  checkpointed_wal_bytes_ = wal_bytes_;
  // Readers are waited for only at the limit, and once for each step, as one may never end.
  sqlite3* const connection = database_->get();
  sqlite3_busy_timeout(connection, is_wal_full() ? std::min(reader_wait_ms, lock_wait_ms_) : 0);
  sqlite3_wal_checkpoint_v2(connection, nullptr, SQLITE_CHECKPOINT_RESTART, nullptr, nullptr);
  sqlite3_busy_timeout(connection, lock_wait_ms_);
}

void JournalFile::watch(const std::string& path) { files_[path] = identity_of(path); }

std::string JournalFile::displaced_file() const {
  for (const auto& [path, identity] : files_) {
    if (identity_of(path) != identity) return path;
  }
  return {};
}

}  // namespace ackline::runtime
