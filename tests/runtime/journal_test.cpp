// The journal's file, what it gives back, and what happens when it cannot write.
#include <gmock/gmock.h>
#include <sys/resource.h>

#include <ackline/sdk/config.hpp>
#include <csignal>
#include <fstream>

#include "journal/sqlite.hpp"
#include "support/heap_use.hpp"
#include "test_host.hpp"

namespace ackline::test {
namespace {

namespace fs = std::filesystem;
using sdk::cat;
using testing::HasSubstr;

// No file can grow while this lives, the test's own output included.
struct FullDisk {
  FullDisk() {
    getrlimit(RLIMIT_FSIZE, &limit);
    const rlimit full{1, limit.rlim_max};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &full);
  }
  FullDisk(const FullDisk&) = delete;
  ~FullDisk() { setrlimit(RLIMIT_FSIZE, &limit); }

  rlimit limit{};
};

void trade(TestHost& host, const std::string& id) {
  ASSERT_EQ(host.submit(ACKLINE_REQUEST_PLACE, id), ACKLINE_OK) << host.error;
  host.run_ms(50);
  host.complete();
  host.publish("new" + id, ACKLINE_EXECUTION_NEW, id);
  host.publish("fill" + id, ACKLINE_EXECUTION_FILL, id, 100, 100);
  host.run_ms(50);
}

std::string history(const TestHost& host, const std::function<void(ackline_history_query&)>& edit) {
  auto query = sdk::sized<ackline_history_query>();
  query.select = ACKLINE_HISTORY_ORDERS;
  query.account = sdk::str("A");
  edit(query);
  std::string ids;
  std::uint64_t total = 0;
  const auto add = [](void* context, const ackline_event* event) {
    *static_cast<std::string*>(context) +=
        cat(event->id.size != 0 ? event->id : event->order->order_id, ' ');
    return 0;
  };
  sdk::ErrorSlot error;
  error.check(ackline_runtime_history(host.runtime, &query, add, &ids, &total, &error));
  return cat(ids, "of ", total);
}

TEST(Journal, RefusesANewerForeignOrDamagedFileAndLeavesItUntouched) {
  using Spoil = void (*)(const TestHost&);
  const std::pair<Spoil, const char*> rows[] = {
      {[](const TestHost& host) { std::ignore = host.sql("PRAGMA user_version = 99"); },
       "a newer Ackline wrote it"},
      {[](const TestHost& host) { std::ignore = host.sql("PRAGMA application_id = 1"); },
       "another program's database"},
      {[](const TestHost& host) {
         std::ignore = host.sql("UPDATE chains SET record = substr(record, 2)");
       },
       "is damaged"},
      {[](const TestHost& host) {
         std::ignore = host.sql("UPDATE tokens SET token = substr(token, 1, 20)");
       },
       "is damaged"},
      {[](const TestHost& host) { fs::resize_file(host.journal_path(), 10'000); }, "is damaged"},
      {[](const TestHost& host) { std::ofstream(host.journal_path()) << std::string(5000, 'x'); },
       "is damaged"},
      {[](const TestHost& host) {
         std::fstream(host.journal_path()).seekp(12'288) << std::string(4096, 'x');
       },
       "is damaged"}};
  for (const auto& [spoil, message] : rows) {
    TestHost host(TestHost::trading);
    ASSERT_EQ(host.start(), "");
    trade(host, "O0");
    host.stop();
    spoil(host);
    const std::string before = sdk::read_file(host.journal_path());
    EXPECT_THAT(host.start(), testing::AllOf(HasSubstr(message), HasSubstr("left untouched")));
    EXPECT_TRUE(sdk::read_file(host.journal_path()) == before) << message;
  }
}

TEST(Journal, OneFromRelease010OpensWhole) {
  TestHost host(TestHost::trading);
  host.configure(R"({"shadow":"dropcopy"})");
  fs::copy_file(ACKLINE_SOURCE_DIR "/tests/released/0.1.0/journal.db", host.journal_path());
  ASSERT_EQ(host.start(), "");
  EXPECT_EQ(host.sql("PRAGMA user_version"), "6 ");
  EXPECT_EQ(host.sql("PRAGMA integrity_check"), "ok ");
  EXPECT_EQ(history(host, [](auto& query) { query.has_cid = 1, query.cid = UINT64_MAX; }),
            "O0 of 1");
  EXPECT_EQ(history(host, [](auto& query) { query.select = ACKLINE_HISTORY_FILLS_BY_TIME; }),
            "fillP0 fillO0 of 2");
  EXPECT_EQ(host.cursor(), "k4");
  EXPECT_EQ(host.status("/feeds/1/latch/message"), "DataLoss: a poison record");
  EXPECT_EQ(host.status("/selection"), "config");
  EXPECT_EQ(history(host, [](auto&) {}), "P0 O0 of 2");
  EXPECT_EQ(history(host, [](auto& query) { query.select = ACKLINE_HISTORY_FILLS; }),
            "fillP0 fillO0 of 2");

  std::string chains;
  const auto describe = [](void* context, const ackline_chain_record* record) {
    std::string& text = *static_cast<std::string*>(context);
    text += cat(record->exchange_order_id, " of ", record->user, '/', record->tag, '/', record->cid,
                ", filled ", record->cum_qty_scaled, ':');
    for (const ackline_version& version : sdk::versions(*record)) {
      text += cat(' ', version.order_id, '=', version.qty_scaled, '@', version.price_scaled,
                  " status ", version.status, ';');
    }
    return 0;
  };
  auto all = sdk::sized<ackline_chain_query>();
  all.select = ACKLINE_SELECT_ALL;
  ackline_runtime_visit_chains(host.runtime, &all, describe, &chains, nullptr);
  EXPECT_EQ(
      chains,
      "EP0 of //0, filled 100: P0=100@10 status 5;"
      "EO0 of U1/tag/18446744073709551615, filled 30: O0=100@10 status 2; R1=80@-5 status 1;");
}

TEST(Journal, ServesOneRuntimeAtATime) {
  TestHost first(TestHost::trading);
  ASSERT_EQ(first.start(), "");
  TestHost second(TestHost::trading);
  fs::create_symlink(first.journal_path(), second.journal_path());
  EXPECT_THAT(second.start(), HasSubstr("another process is using it"));
  first.stop();
  EXPECT_EQ(second.start(), "");
}

TEST(Journal, OpenOrdersCannotBeLeftBehindByAConfig) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  host.submit(ACKLINE_REQUEST_PLACE, "O0");
  host.configure(R"({"orders":{"accounts":["B"]}})");
  EXPECT_THAT(host.start(), HasSubstr("order O0 is open, but its account A is not"));
  host.configure(R"({"chain":null})");
  EXPECT_THAT(host.start(), HasSubstr("the journal holds orders"));
}

TEST(Journal, OpensThoughAForgottenOrderCameBackUnderAnotherId) {
  TestHost host(TestHost::trading);
  host.configure(R"({"chains":{"kept_closed":1}})");
  ASSERT_EQ(host.start(), "");
  trade(host, "O0");
  trade(host, "P0");
  ackline_execution late = *host.log.front();
  late.id = sdk::str("okR1");
  late.type = ACKLINE_EXECUTION_REPLACE;
  late.clord_id = sdk::str("R1");
  late.transact_unix_ns = host.now.unix_ns;
  host.log.emplace_back(late);
  host.run_ms(100);
  host.configure(R"({"chains":{}})");
  ASSERT_EQ(host.start(), "");
  EXPECT_EQ(host.exposures["R1"], 100);
}

TEST(Journal, HistoryShowsNoOtherAccountsOrderThatHadTheSameId) {
  TestHost host(TestHost::trading);
  host.configure(R"({"orders":{"accounts":["A","B"]},"chains":{"kept_closed":1}})");
  ASSERT_EQ(host.start(), "");
  trade(host, "O0");
  trade(host, "P0");
  ackline_execution namesake = *host.log.front();
  namesake.id = namesake.exchange_order_id = sdk::str("other");
  namesake.account = sdk::str("B");
  host.log.emplace_back(namesake);
  host.run_ms(100);
  EXPECT_EQ(host.sql("SELECT account FROM orders WHERE state = 2"), "B ");
}

TEST(Journal, WhenItCannotWriteOrdersAreRefusedWhileCancelsAndEventsFlow) {
  TestHost host(TestHost::trading);
  host.configure(TestHost::syncing);
  ASSERT_EQ(host.start(), "");
  host.publish("newO0", ACKLINE_EXECUTION_NEW, "O0");
  host.run_ms(50);
  std::optional<FullDisk> full(std::in_place);
  host.submit(ACKLINE_REQUEST_PLACE, "P0");
  host.publish("fill1", ACKLINE_EXECUTION_PARTIAL_FILL, "O0", 30, 30);
  host.run_ms(50);
  const ackline_status place = host.submit(ACKLINE_REQUEST_PLACE, "Q0");
  const std::string why = host.error;
  host.submit(ACKLINE_REQUEST_CANCEL, "O0");
  full.reset();

  EXPECT_EQ(place, ACKLINE_UNAVAILABLE);
  EXPECT_THAT(why, HasSubstr("the journal cannot write"));
  EXPECT_EQ(host.replies, "P0:Unavailable ");
  EXPECT_EQ(host.events, "newO0 P0:rejected fill1 ");
  ASSERT_EQ(host.commands.size(), 1);
  EXPECT_EQ(host.commands.front()->kind, ACKLINE_COMMAND_CANCEL);
  host.run_ms(300);
  EXPECT_TRUE(host.health().ready);
  EXPECT_EQ(host.sql("SELECT event_id FROM order_log ORDER BY sequence"), host.events);
}

TEST(Journal, AStalledCommitMakesItNotReadyAndLosesNothing) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  host.rest("O0");
  host.run_ms(1'500);
  std::optional<runtime::Database> other(std::in_place, host.journal_path(), SQLITE_OPEN_READWRITE);
  other->execute("BEGIN IMMEDIATE");
  host.rest("P0");
  host.run_ms(2'000);
  EXPECT_TRUE(host.health().ready);
  host.run_ms(1'200);
  EXPECT_THAT(cat(host.health().detail), HasSubstr("the disk is stalled, or another program"));
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "Q0"), ACKLINE_UNAVAILABLE);
  host.submit(ACKLINE_REQUEST_CANCEL_ALL, "");
  EXPECT_EQ(host.replies, "O0:Ok P0:Ok :Ok ");
  other.reset();
  host.run_ms(300);
  EXPECT_TRUE(host.health().ready);
  EXPECT_EQ(host.sent(), "O0-X1 P0-X1 ");
  EXPECT_EQ(host.sql("SELECT chain_id FROM chains"), "O0 P0 ");
}

TEST(Journal, IsNotReadyWhileAnyOfItsFilesIsGoneOrAnother) {
  for (const char* suffix : {"", "-wal", "-shm", ".lock", "-log"}) {
    TestHost host(TestHost::trading);
    ASSERT_EQ(host.start(), "");
    const std::string path = host.journal_path() + suffix;
    fs::rename(path, host.folder / "moved");
    host.run_ms(300);
    EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "O0"), ACKLINE_UNAVAILABLE);
    fs::copy_file(host.folder / "moved", path);
    host.run_ms(300);
    EXPECT_THAT(cat(host.health().detail),
                HasSubstr(cat("journal.db", suffix, " has been deleted")));
    fs::rename(host.folder / "moved", path);
    host.run_ms(300);
    EXPECT_TRUE(host.health().ready);
  }
}

// A checkpoint needs a connection that can write, and one connection does one thing at a time.
TEST(Journal, OneConnectionBothCommitsAndCheckpoints) {
  static std::atomic<int> writers;
  writers = 0;
  const auto count = +[](sqlite3* connection, char**, const sqlite3_api_routines*) {
    writers += sqlite3_db_readonly(connection, "main") == 0 ? 1 : 0;
    return SQLITE_OK;
  };
  sqlite3_auto_extension(reinterpret_cast<void (*)()>(count));
  TestHost host(R"({"feed":null,"threads":true,"journal":{"path":"journal.db"}})");
  EXPECT_EQ(host.start(), "");
  EXPECT_EQ(history(host, [](auto&) {}), "of 0");
  host.stop();
  sqlite3_reset_auto_extension();
  EXPECT_EQ(writers, 1);
}

TEST(Journal, AHistoryQueryDoesNotPassOverRowsThatItDoesNotWant) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  trade(host, "O0");
  const std::string copies =
      "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000) INSERT "
      "INTO ";
  std::ignore = host.sql(copies +
                         "orders SELECT 'N' || i, i, account, symbol, state, i, i, record FROM "
                         "orders, n WHERE order_id = 'O0'");
  std::ignore = host.sql(
      copies +
      "order_log SELECT 100 + i, i, type, account, 'N' || i, chain_id, symbol, state, 0, 0, 0, 0, "
      "0, '', i, i, i, logged_unix_ns, event FROM order_log, n WHERE event_id = 'fillO0'");

  // Counts the steps of SQLite's virtual machine, which the speed of this one does not change.
  static int steps;
  const auto watch = +[](sqlite3* connection, char**, const sqlite3_api_routines*) {
    const auto add = [](unsigned, void*, void* statement, void*) {
      steps +=
          sqlite3_stmt_status(static_cast<sqlite3_stmt*>(statement), SQLITE_STMTSTATUS_VM_STEP, 1);
      return 0;
    };
    return sqlite3_trace_v2(connection, SQLITE_TRACE_PROFILE, add, nullptr);
  };
  sqlite3_auto_extension(reinterpret_cast<void (*)()>(watch));
  const ackline_str id = sdk::str("N5");
  const std::function<void(ackline_history_query&)> filters[] = {
      [](auto&) {},
      [](auto& query) { query.newest_first = 1; },
      [](auto& query) { query.symbol = sdk::str("T"); },
      [](auto& query) { query.since_unix_ns = 15'000; },
      [](auto& query) { query.until_unix_ns = 10, query.newest_first = 1; },
      [&](auto& query) { query.order_ids = &id, query.order_id_count = 1; },
      [](auto& query) { query.select = ACKLINE_HISTORY_ORDERS, query.has_cid = 1, query.cid = 7; },
      [](auto& query) {
        query.select = ACKLINE_HISTORY_ORDERS, query.states = 1 << ACKLINE_STATE_EXPIRED;
      }};
  for (const std::int32_t select : {ACKLINE_HISTORY_ORDERS, ACKLINE_HISTORY_FILLS_BY_TIME}) {
    for (const auto& filter : filters) {
      auto query = sdk::sized<ackline_history_query>();
      query.select = select;
      query.account = sdk::str("A");
      query.limit = 5;
      filter(query);
      steps = 0;
      const auto ignore = [](void*, const ackline_event*) { return 0; };
      EXPECT_EQ(ackline_runtime_history(host.runtime, &query, ignore, nullptr, nullptr, nullptr),
                ACKLINE_OK);
      EXPECT_THAT(steps, testing::AllOf(testing::Gt(0), testing::Lt(1'000))) << &filter - filters;
    }
  }
  sqlite3_reset_auto_extension();
  EXPECT_THAT(history(host, [](auto& query) { query.limit = 1; }), testing::EndsWith(" of 20001"));
}

TEST(Journal, RetriedCancelsDoNotPileUpWhileItCannotWrite) {
  TestHost host(TestHost::trading);
  host.configure(R"({"journal":{"path":"journal.db","log_bytes":65536}})");  // Its ring fills.
  ASSERT_EQ(host.start(), "");
  host.publish("newO0", ACKLINE_EXECUTION_NEW, "O0");
  host.run_ms(50);
  const auto heap_after_retries = [&host](int count) {
    const FullDisk full;
    host.submit(ACKLINE_REQUEST_CANCEL_ALL, "");
    for (int retry = 0; retry < count; ++retry) {
      host.complete(ACKLINE_UNAVAILABLE);
      host.run_ms(2'000);
    }
    return test::heap_use().arena_bytes;
  };
  const std::size_t early_bytes = heap_after_retries(100);
  EXPECT_LT(heap_after_retries(400), early_bytes + 32'768);
}

TEST(Journal, AHostThatConfirmsGetsAgainWhatItHadNotConfirmed) {
  TestHost host(TestHost::trading);
  host.options.confirms = 1;
  ASSERT_EQ(host.start(), "");
  trade(host, "O0");
  ASSERT_EQ(ackline_runtime_confirm(host.runtime, host.sequence, nullptr), ACKLINE_OK);
  trade(host, "P0");
  host.events = host.delivered = "";
  ASSERT_EQ(host.crash(), "");
  EXPECT_EQ(host.events, "newP0 fillP0 ");
  EXPECT_EQ(host.delivered, "newP0 fillP0 ");

  ASSERT_EQ(ackline_runtime_confirm(host.runtime, host.sequence, nullptr), ACKLINE_OK);
  host.events = host.delivered = "";
  ASSERT_EQ(host.start(), "");
  EXPECT_EQ(host.events + host.delivered, "");
  EXPECT_EQ(host.sql("SELECT event_id FROM order_log ORDER BY sequence"),
            "newO0 fillO0 newP0 fillP0 ");
}

TEST(Journal, RetentionDropsOnlyWhatIsOldAndEnded) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  trade(host, "O0");
  host.publish("newQ0", ACKLINE_EXECUTION_NEW, "Q0");
  host.run_ms(1'500);
  host.now.unix_ns += 31 * 86'400'000'000'000;
  trade(host, "P0");
  host.run_ms(1'000);
  trade(host, "R0");
  EXPECT_EQ(host.sql("SELECT event_id FROM order_log ORDER BY sequence"),
            "newP0 fillP0 newR0 fillR0 ");
  EXPECT_EQ(host.sql("SELECT order_id FROM orders ORDER BY 1"), "P0 Q0 R0 ");
}

TEST(Journal, TheWalStaysNearItsLimit) {
  TestHost host(TestHost::trading);
  host.configure(R"({"journal":{"path":"journal.db","wal_limit_bytes":262144}})");
  ASSERT_EQ(host.start(), "");
  for (int n = 0; n < 100; ++n) {
    trade(host, cat('O', n));
    host.run_ms(1'000);
    ASSERT_LT(fs::file_size(host.journal_path() + "-wal"), 2 * 262'144);
  }
}

TEST(Journal, HistoryFiltersAndPagesAndKeepsTextAsText) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  const std::string odd = "O'); DROP TABLE orders;--";
  trade(host, "O1");
  const std::int64_t since_unix_ns = host.now.unix_ns;
  trade(host, odd);
  trade(host, "O3");
  const ackline_str ids[] = {sdk::str(odd), sdk::str("O9")};
  EXPECT_EQ(history(host, [](auto&) {}), "O1 " + odd + " O3 of 3");
  EXPECT_EQ(history(host, [](auto& query) { query.newest_first = 1, query.limit = 1; }), "O3 of 3");
  EXPECT_EQ(
      history(host, [&](auto& query) { query.since_unix_ns = since_unix_ns, query.offset = 1; }),
      "O3 of 2");
  EXPECT_EQ(history(host,
                    [&](auto& query) {
                      query.order_ids = ids, query.order_id_count = 2,
                      query.select = ACKLINE_HISTORY_FILLS;
                    }),
            "fill" + odd + " of 1");
  EXPECT_EQ(history(host, [](auto& query) { query.states = 1 << ACKLINE_STATE_CANCELED; }), "of 0");
  EXPECT_EQ(history(host, [](auto& query) { query.account = sdk::str("A' OR '1"); }), "of 0");
}

}  // namespace
}  // namespace ackline::test
