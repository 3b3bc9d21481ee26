/* A feed-only host: trade_store CONFIG.json DATABASE
 *
 * It commits executions and the cursor that follows them in one transaction, so after any crash it
 * resumes exactly where the database ends. */
#include <ackline/runtime.h>
#include <poll.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char schema[] =
    "PRAGMA journal_mode = WAL;"
    "CREATE TABLE IF NOT EXISTS executions (id TEXT PRIMARY KEY, type INTEGER, account TEXT,"
    "  symbol TEXT, exchange_order_id TEXT, last_price_scaled INTEGER, last_qty_scaled INTEGER,"
    "  transact_unix_ns INTEGER, native BLOB);"
    "CREATE TABLE IF NOT EXISTS gaps (at TEXT DEFAULT CURRENT_TIMESTAMP, cause TEXT);"
    "CREATE TABLE IF NOT EXISTS cursor (id INTEGER PRIMARY KEY, token BLOB);";

typedef struct buffer {
  char* data;
  size_t size;
} buffer;

typedef struct store {
  sqlite3* db;
  sqlite3_stmt *add_execution, *add_gap, *set_cursor;
} store;

static volatile sig_atomic_t stopping;

static void stop(int number) { stopping = number; }

/* Safe at any point: what is not committed comes again. */
static _Noreturn void die(const char* what, const char* why) {
  fprintf(stderr, "trade_store: %s: %s\n", what, why);
  _Exit(1);
}

static void append(void* context, ackline_str piece) {
  buffer* to = context;
  if (piece.size == 0) return;
  char* grown = realloc(to->data, to->size + piece.size);
  if (!grown) die("append", "out of memory");
  memcpy(grown + to->size, piece.data, piece.size);
  *to = (buffer){grown, to->size + piece.size};
}

static buffer read_file(const char* path) {
  buffer text = {0};
  char block[4096];
  FILE* file = fopen(path, "rb");
  if (!file) die(path, "cannot be read");
  for (size_t size; (size = fread(block, 1, sizeof block, file)) > 0;) {
    append(&text, (ackline_str){block, size});
  }
  fclose(file);
  return text;
}

static void execute(sqlite3* db, const char* sql) {
  if (sqlite3_exec(db, sql, NULL, NULL, NULL) != SQLITE_OK) die("SQLite", sqlite3_errmsg(db));
}

static sqlite3_stmt* prepare(sqlite3* db, const char* sql) {
  sqlite3_stmt* statement = NULL;
  if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL)) die("SQLite", sqlite3_errmsg(db));
  return statement;
}

static void bind_text(sqlite3_stmt* statement, int at, ackline_str text) {
  sqlite3_bind_text(statement, at, text.size ? text.data : "", (int)text.size, SQLITE_STATIC);
}

static void step(sqlite3_stmt* statement) {
  sqlite3* db = sqlite3_db_handle(statement);
  if (sqlite3_step(statement) != SQLITE_DONE) die("SQLite", sqlite3_errmsg(db));
  sqlite3_reset(statement);
}

static store open_store(const char* path) {
  sqlite3* db = NULL;
  if (sqlite3_open(path, &db) != SQLITE_OK) die(path, sqlite3_errmsg(db));
  sqlite3_busy_timeout(db, 5000);
  execute(db, schema);
  /* The exchange can publish an execution twice, on either side of our restart. */
  return (store){db, prepare(db, "INSERT OR IGNORE INTO executions VALUES (?,?,?,?,?,?,?,?,?)"),
                 prepare(db, "INSERT INTO gaps (cause) VALUES (?)"),
                 prepare(db,
                         "INSERT INTO cursor VALUES (1, ?1)"
                         " ON CONFLICT DO UPDATE SET token = ?1 WHERE token != ?1")};
}

static buffer stored_cursor(sqlite3* db) {
  buffer cursor = {0};
  sqlite3_stmt* query = prepare(db, "SELECT token FROM cursor");
  const int result = sqlite3_step(query);
  if (result == SQLITE_ROW) {
    const char* bytes = sqlite3_column_blob(query, 0);
    append(&cursor, (ackline_str){bytes, (size_t)sqlite3_column_bytes(query, 0)});
  } else if (result != SQLITE_DONE) {
    die("SQLite", sqlite3_errmsg(db));
  }
  sqlite3_finalize(query);
  return cursor;
}

static void on_log(void* context, int32_t level, ackline_str message) {
  (void)context;
  if (level != ACKLINE_LOG_DEBUG) fprintf(stderr, "%.*s\n", (int)message.size, message.data);
}

static void on_batch(void* context, const ackline_batch* batch, uint64_t sequence) {
  sqlite3_stmt* add = ((store*)context)->add_execution;
  (void)sequence;
  for (size_t i = 0; i < batch->execution_count; ++i) {
    /* By the stride, because a later release's executions are longer. */
    const ackline_execution* execution =
        (const void*)((const char*)batch->executions + i * batch->execution_stride);
    bind_text(add, 1, execution->id);
    sqlite3_bind_int(add, 2, execution->type);
    bind_text(add, 3, execution->account);
    bind_text(add, 4, execution->symbol);
    bind_text(add, 5, execution->exchange_order_id);
    sqlite3_bind_int64(add, 6, execution->last_price_scaled);
    sqlite3_bind_int64(add, 7, execution->last_qty_scaled);
    sqlite3_bind_int64(add, 8, execution->transact_unix_ns);
    sqlite3_bind_blob64(add, 9, execution->native.data, execution->native.size, SQLITE_STATIC);
    step(add);
  }
}

static void on_gap(void* context, ackline_str cause) {
  sqlite3_stmt* add = ((store*)context)->add_gap;
  fprintf(stderr, "trade_store: executions may be missing: %.*s\n", (int)cause.size, cause.data);
  bind_text(add, 1, cause);
  step(add);
}

static void take_what_is_due(ackline_runtime* runtime, const store* into) {
  ackline_error error = {.struct_size = sizeof error};
  buffer cursor = {0};
  execute(into->db, "BEGIN");
  if (ackline_runtime_poll(runtime, 256, &error) != ACKLINE_OK ||
      ackline_runtime_cursor(runtime, (ackline_writer){&cursor, append}, &error) != ACKLINE_OK) {
    die("poll", error.message);
  }
  if (cursor.size > 0) {
    sqlite3_bind_blob64(into->set_cursor, 1, cursor.data, cursor.size, SQLITE_STATIC);
    step(into->set_cursor);
  }
  execute(into->db, "COMMIT");
  free(cursor.data);
}

static int follow(ackline_runtime* runtime, const store* into) {
  struct pollfd due = {.fd = ackline_runtime_fd(runtime), .events = POLLIN};
  int announced = 0;
  while (!stopping) {
    take_what_is_due(runtime, into);
    ackline_health health = {.struct_size = sizeof health};
    ackline_runtime_health(runtime, &health);
    if (health.latch != ACKLINE_OK) {
      fprintf(stderr, "trade_store: stopped: %.*s\n", (int)health.detail.size, health.detail.data);
      return 1;
    }
    if (health.ready && !announced) {
      announced = 1;
      puts("following");
      fflush(stdout);
    }
    poll(&due, 1, 1000);
  }
  return 0;
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fputs("usage: trade_store CONFIG.json DATABASE\n", stderr);
    return 2;
  }
  signal(SIGINT, stop);
  signal(SIGTERM, stop);
  const buffer config = read_file(argv[1]);
  store into = open_store(argv[2]);
  const buffer cursor = stored_cursor(into.db);
  const char* slash = strrchr(argv[1], '/');
  const ackline_runtime_options options = {
      .struct_size = sizeof options,
      .context = &into,
      .config = {config.data, config.size},
      .base_dir = {argv[1], slash ? (size_t)(slash - argv[1]) + 1 : 0},
      .cursor = {cursor.data, cursor.size},
      .log = on_log,
      .on_batch = on_batch,
      .on_gap = on_gap};
  ackline_runtime* runtime = NULL;
  ackline_error error = {.struct_size = sizeof error};
  if (ackline_runtime_create(&options, &runtime, &error) != ACKLINE_OK) die(argv[1], error.message);
  free(config.data);
  free(cursor.data);

  const int status = follow(runtime, &into);
  ackline_runtime_destroy(runtime);
  sqlite3_finalize(into.add_execution);
  sqlite3_finalize(into.add_gap);
  sqlite3_finalize(into.set_cursor);
  sqlite3_close(into.db);
  return status;
}
