#include "journal/journal_file.hpp"

#include <fcntl.h>
#include <sys/file.h>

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
// Enough that executions replayed after a crash still find their chains.
constexpr std::uint64_t kept_closed_chains = 16'384;
// Checking a larger file whole would hold up a restart.
constexpr std::uintmax_t whole_check_bytes = 256 << 20;

// The log waits while a checkpoint syncs both files, so each is kept small.
constexpr std::int64_t checkpoint_bytes = 16 << 20;
// Long enough for a history query to end, and so for the WAL to reset under a stream of them.
constexpr int reader_wait_ms = 250;

std::string real_path(const std::string& path) { return std::filesystem::weakly_canonical(path); }

std::pair<dev_t, ino_t> identity_of(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? std::pair(status.st_dev, status.st_ino)
                                          : std::pair<dev_t, ino_t>();
}

FileDescriptor lock_beside(const std::string& path) {
  const std::string lock_path = real_path(path) + ".lock";
  FileDescriptor lock(open(lock_path.c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0600),
                      "open " + lock_path);
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0)
    fail(ACKLINE_FAILED_PRECONDITION, "another process is using it");
  return lock;
}

}  // namespace

struct JournalFile::Writes {
  const Database& database;
  Statement commit{database, "COMMIT"};
  // OR spares SQLite a statement journal, which an upsert or a plain INSERT needs.
  Statement chain{database, "INSERT OR REPLACE INTO chains VALUES (?, ?, ?)"};
  Statement forget_chains{database, "DELETE FROM chains WHERE closed BETWEEN 1 AND ?"};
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

JournalFile::JournalFile(const JournalSettings& settings, const Services& services)
    : settings_(settings),
      lock_(lock_beside(settings.path)),
      lock_wait_ms_(services.threaded() ? Database::busy_timeout_ms : 0) {
  const Database& database =
      database_.emplace(settings.path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
  sqlite3_db_config(database.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  version_ = format_of(database);
  if (version_ != 0) check_integrity();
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

void JournalFile::check_integrity() {
  const bool whole = std::filesystem::file_size(settings_.path) <= whole_check_bytes;
  for (Statement check(*database_, whole ? "PRAGMA quick_check(1)" : "PRAGMA quick_check(chains)");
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

void JournalFile::restore(const JournalChanges& tail, const LogState& state,
                          std::optional<std::int64_t> lost_since_unix_ns, std::int64_t now_unix_ns,
                          JournalContents& contents) {
  const bool done = transact(true, [&] {
    last_closed_ = static_cast<std::uint64_t>(
        Statement(*database_, "SELECT max(closed) FROM chains").scalar());
    write(tail, state, now_unix_ns);
    read(contents);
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
}

bool JournalFile::commit(const JournalChanges& changes, const LogState& state,
                         std::int64_t now_unix_ns, bool sync) {
  return transact(sync, [&] { write(changes, state, now_unix_ns); });
}

void JournalFile::read(JournalContents& contents) {
  const Database& database = *database_;
  // One query would sort every open chain for nothing.
  for (const char* which : {"NOT NULL ORDER BY closed", "NULL"}) {
    for (Statement rows(database, cat("SELECT record FROM chains WHERE closed IS ", which));
         rows.step();) {
      const DecodedChain intact(rows.bytes(0));
      contents.chains.emplace_back(rows.bytes(0));
    }
  }
  contents.has_dropped_chains = last_closed_ > kept_closed_chains;
  for (Statement rows(database, "SELECT value FROM settings WHERE name = 'owed'"); rows.step();) {
    contents.recovery_state = decode_recovery_state(rows.bytes(0));
  }
  for (Statement rows(database, "SELECT token FROM tokens WHERE name = 'cursor'"); rows.step();) {
    contents.cursor = encode(decode_cursor(rows.bytes(0)));
  }
  for (Statement rows(database, "SELECT name, value FROM settings"); rows.step();) {
    if (rows.bytes(0) == "selection") contents.selection = rows.bytes(1);
    if (rows.bytes(0) == "halts") contents.halts = rows.bytes(1);
    if (rows.bytes(0) == "roster") contents.roster = rows.bytes(1);
  }
  contents.last_control_id =
      static_cast<std::uint64_t>(Statement(database, "SELECT max(id) FROM control_log").scalar());
  for (Statement rows(database, "SELECT feed, code, message, records_file FROM latches");
       rows.step();) {
    contents.latches[std::string(rows.bytes(0))] = {static_cast<ackline_status>(rows.integer(1)),
                                                    std::string(rows.bytes(2)),
                                                    std::string(rows.bytes(3))};
  }
  for (Statement rows(database, "SELECT account, symbol, through_serial FROM cancel_alls");
       rows.step();) {
    contents.cancel_alls[{std::string(rows.bytes(0)), std::string(rows.bytes(1))}] =
        static_cast<std::uint64_t>(rows.integer(2));
  }
  const std::string confirmed = "(SELECT value FROM settings WHERE name = 'confirmed')";
  contents.last_sequence = static_cast<std::uint64_t>(
      Statement(database, cat("SELECT max(coalesce(max(sequence), 0), coalesce(", confirmed,
                              ", 0)) FROM order_log"))
          .scalar());
  for (Statement rows(database, "SELECT event FROM order_log WHERE sequence > " + confirmed);
       rows.step();) {
    const DecodedEvent intact(rows.bytes(0));
    contents.unconfirmed_events.emplace_back(rows.bytes(0));
  }
  contents.has_events = Statement(database, "SELECT max(sequence) FROM order_log").scalar() != 0;
  // Earlier formats have it only for a host that confirms.
  Statement(database, "INSERT OR IGNORE INTO settings VALUES ('confirmed', ?)")
      .run(contents.last_sequence);
}

void JournalFile::write(const JournalChanges& changes, const LogState& state,
                        std::int64_t now_unix_ns) {
  for (const JournalChanges::Chain& chain : changes.chains) {
    std::optional<std::uint64_t> closed;
    if (chain.kind != RecordKind::open_chain)
      closed = chain.kind == RecordKind::chain_awaiting_feed ? 0 : ++last_closed_;
    writes_->chain.run(chain.id, closed, Blob{chain.record});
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
  const bool full = wal_bytes_ >= settings_.wal_limit_bytes;
  sqlite3* const connection = database_->get();
  sqlite3_busy_timeout(connection, full ? std::min(reader_wait_ms, lock_wait_ms_) : 0);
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
