// replica_postgres: the replica's head and entries, in three tables of a PostgreSQL database.
#include <ackline/sdk/replica_plugin.hpp>

#include "connection.hpp"

namespace ackline::postgres {
namespace {

using sdk::view;

constexpr std::array migrations = std::to_array<const char*>({
#include "migrations.inc"
});

// A write must outlast a crash whatever the server's default. The plans are made while the tables
// are empty, and must still suit them when they are not.
constexpr const char* session_sql = R"(
  SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off';
  SET enable_seqscan = off; SET jit = off; SET plan_cache_mode = force_generic_plan)";

constexpr const char* read_sql = R"(
  SELECT 0::bigint, revision, epoch, convert_to(manifest, 'UTF8')
    FROM ackline_deployments WHERE name = $1::text
  UNION ALL (
    SELECT 1, revision, 0, bytes FROM ackline_entries
      WHERE name = $1 AND stream = $2::bigint AND revision > $3::bigint
      ORDER BY revision LIMIT $4::bigint)
  ORDER BY 1, 2)";

constexpr const char* write_sql = R"(
  WITH head AS (
    UPDATE ackline_deployments
      SET epoch = $4::bigint, revision = revision + 1, written_at = now(),
          manifest = coalesce(nullif($5::text, ''), manifest)
      WHERE name = $1::text AND epoch = $2::bigint AND revision = $3::bigint
      RETURNING revision
  ), added AS (
    INSERT INTO ackline_entries
      SELECT $1, stream, revision, bytes
      FROM head, (VALUES (1, $6::bytea), (2, $7::bytea)) AS entry (stream, bytes)
      WHERE bytes <> ''
  ), dropped AS (
    DELETE FROM ackline_entries
      WHERE $8::bigint < $9::bigint AND EXISTS (SELECT FROM head)
        AND name = $1 AND stream IN (1, 2) AND revision >= $8 AND revision < $9
  )
  SELECT revision FROM head)";

// The query sees the table as it was, so it adds the caller's report itself.
constexpr const char* meet_sql = R"(
  WITH kept AS (
    INSERT INTO ackline_standbys SELECT $1::text, $2::text, $3::text WHERE $3 <> ''
      ON CONFLICT (name, id) DO UPDATE SET report = $3, reported_at = now()
  ), dropped AS (
    DELETE FROM ackline_standbys WHERE name = $1
      AND $3 = '' AND (id = $2 OR reported_at < now() - interval '1 hour')
  )
  SELECT report FROM ackline_standbys
    WHERE name = $1 AND id <> $2 AND reported_at > now() - $4::bigint * interval '1 millisecond'
  UNION ALL SELECT $3 WHERE $3 <> '')";

class PostgresReplica {
 public:
  PostgresReplica(sdk::Config& config, const sdk::Host& host) : host_(host), settings_(config) {}

  ackline_replica_head read(const ackline_replica_query& query, sdk::GiveBytes give) {
    ackline_replica_head head{sizeof head, 0, 0, {}, sdk::str(settings_.name)};
    connected([&](Connection& database) {
      if (!has_tables(database)) return;
      const Rows rows = database.run(
          "read", read_sql,
          {name(), static_cast<std::uint64_t>(query.stream), query.after_revision, query.limit});
      if (rows.count() == 0) return;
      head.revision = rows.number(0, 1);
      head.epoch = rows.number(0, 2);
      head.manifest = sdk::str(manifest_ = rows.bytes(0, 3));
      for (int row = 1; row < rows.count(); ++row) give(rows.number(row, 1), rows.bytes(row, 3));
    });
    return head;
  }

  void write(const ackline_replica_write& write) {
    bool is_written = false;
    connected([&](Connection& database) {
      migrate(database);
      if (write.after_revision == 0) {
        database.run("begin", "INSERT INTO ackline_deployments VALUES ($1) ON CONFLICT DO NOTHING",
                     {name()});
      }
      is_written = database
                       .run("write", write_sql,
                            {name(), write.after_epoch, write.after_revision, write.epoch,
                             view(write.manifest), view(write.log), view(write.snapshot),
                             write.drop_from_revision, write.drop_before_revision})
                       .count() != 0;
    });
    if (!is_written) sdk::fail(ACKLINE_ABORTED, "another write has come first");
  }

  void meet(std::string_view id, std::string_view report, std::uint32_t within_ms,
            sdk::GiveBytes give) {
    connected([&](Connection& database) {
      if (!has_tables(database)) return;
      const Rows rows =
          database.run("meet", meet_sql, {name(), id, report, std::uint64_t{within_ms}});
      for (int row = 0; row < rows.count(); ++row) give(0, rows.bytes(row, 0));
    });
  }

 private:
  [[nodiscard]] std::string_view name() const noexcept { return settings_.name; }

  // After any failure the next call connects afresh, and looks at the tables again.
  template <class Body>
  void connected(Body body) try {
    if (!connection_) {
      format_ = 0;
      connection_.emplace(settings_).run_script(session_sql);
    }
    body(*connection_);
  } catch (...) {
    connection_.reset();
    throw;
  }

  bool has_tables(Connection& database) {
    if (format_ == migrations.size()) return true;
    if (database.run("find", "SELECT WHERE to_regclass('ackline_format') IS NOT NULL").count() == 0)
      return false;
    format_ =
        database.run("format", "SELECT max(version)::bigint FROM ackline_format").number(0, 0);
    if (format_ > migrations.size()) {
      sdk::fail(ACKLINE_FAILED_PRECONDITION,
                "a newer Ackline made the database's tables, in format ", format_,
                ", and this release reads up to ", migrations.size(), ". They were left untouched");
    }
    return format_ != 0;
  }

  // Several gateways can share a database, and start at once.
  void migrate(Connection& database) {
    while (!has_tables(database) || format_ < migrations.size()) {
      host_.log(ACKLINE_LOG_INFO, "bringing PostgreSQL's tables to format ", format_ + 1);
      database.run_script(
          sdk::cat("SELECT pg_advisory_xact_lock(hashtext('ackline_format'));"
                   "CREATE TABLE IF NOT EXISTS ackline_format (version integer PRIMARY KEY);"
                   "DO $migration$ BEGIN INSERT INTO ackline_format VALUES (",
                   format_ + 1, ") ON CONFLICT DO NOTHING; IF FOUND THEN\n", migrations.at(format_),
                   "END IF; END $migration$"));
    }
  }

  sdk::Host host_;
  Settings settings_;
  std::optional<Connection> connection_;
  std::size_t format_ = 0;
  std::string manifest_;
};

}  // namespace
}  // namespace ackline::postgres

ACKLINE_DEFINE_PLUGIN(ACKLINE_KIND_REPLICA, "postgres", ACKLINE_VERSION,
                      R"({"url":"postgresql://127.0.0.1:0","name":"validate"})",
                      ackline::sdk::replica_api<ackline::postgres::PostgresReplica>)
