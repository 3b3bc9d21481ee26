// The journal's log: what a start makes of it after each kind of death.
#include <gmock/gmock.h>

#include <ackline/sdk/config.hpp>
#include <fstream>

#include "journal/codec.hpp"
#include "journal/log_writer.hpp"
#include "journal/sqlite.hpp"
#include "test_host.hpp"

namespace ackline::test {
namespace {

using sdk::cat;
using testing::HasSubstr;

constexpr std::uint64_t first_of_epoch = std::uint64_t{1} << 40;
constexpr std::size_t first_record_at = 4096;

struct Logging : TestHost {
  explicit Logging(std::string_view durability = "process") : TestHost(trading) {
    // Hundreds of starts would spend their time in syncs.
    std::filesystem::remove(folder);
    std::filesystem::create_directory(folder = "/dev/shm" / folder.filename());
    configure(cat(R"({"journal":{"path":"journal.db","log_bytes":65536,"durability":")", durability,
                  "\"}}"));
    EXPECT_EQ(start(), "");
    run_ms(1'500);
  }

  // From now on the log alone has what happens.
  void lock_sqlite() {
    lock.emplace(journal_path(), SQLITE_OPEN_READWRITE).execute("BEGIN IMMEDIATE");
  }

  [[nodiscard]] std::string log_path() const { return journal_path() + "-log"; }
  [[nodiscard]] std::filesystem::path ring_path() const {
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      if (entry.path().extension() == ".ring") return entry.path();
    }
    return {};
  }
  [[nodiscard]] std::uint64_t applied_offset() const {
    const runtime::Database database(journal_path(), SQLITE_OPEN_READONLY);
    return static_cast<std::uint64_t>(
        runtime::Statement(database, "SELECT next_offset FROM log").scalar());
  }
  void flip_log_byte(std::size_t at) const {
    std::string bytes = sdk::read_file(log_path());
    bytes.at(at) ^= 1;
    std::ofstream(log_path()) << bytes;
  }
  [[nodiscard]] std::string open_orders() const {
    std::string ids;
    for (const auto& [id, qty] : exposures) ids += qty != 0 ? id + ' ' : "";
    return ids;
  }
  // Restarts, and says whether orders then wait for a snapshot.
  bool owes_resync_after(const std::function<void()>& damage) {
    answers_snapshots = false;
    EXPECT_EQ(crash([&] {
                lock.reset();
                damage();
              }),
              "");
    return cat(health().summary) == "open orders are being reconciled with the exchange";
  }

  std::optional<runtime::Database> lock;
};

TEST(Log, APlaceThatHasLeftSurvivesAKillBeforeItIsCopied) {
  Logging host;
  host.submit(ACKLINE_REQUEST_PLACE, "O0");
  ASSERT_EQ(host.sent(), "O0 ");
  ASSERT_THAT(sdk::read_file(host.log_path()), testing::Not(HasSubstr("O0")));
  EXPECT_FALSE(host.owes_resync_after([] {}));
  EXPECT_EQ(host.open_orders(), "O0 ");
  host.publish("newO0", ACKLINE_EXECUTION_NEW, "O0");
  host.run_ms(50);
  EXPECT_LT(host.sequence, first_of_epoch);
}

TEST(Log, AfterACleanStopSqliteAloneIsWhole) {
  Logging host;
  host.rest("O0");
  const std::uint64_t sequence = host.sequence;
  host.stop();
  EXPECT_FALSE(std::filesystem::exists(host.log_path()));
  EXPECT_FALSE(std::filesystem::exists(host.journal_path() + "-wal"));
  EXPECT_EQ(host.ring_path(), "");
  host.answers_snapshots = false;
  ASSERT_EQ(host.start(), "");
  EXPECT_TRUE(host.health().ready);
  EXPECT_EQ(host.open_orders(), "O0 ");
  host.publish("other");
  host.run_ms(50);
  EXPECT_THAT(host.sequence, testing::AllOf(testing::Gt(sequence), testing::Lt(first_of_epoch)));
}

TEST(Log, AStopThatSqliteCannotTakeLeavesTheLogForTheNextStart) {
  Logging host;
  host.lock_sqlite();
  host.rest("O0");
  host.stop();
  host.lock.reset();
  ASSERT_EQ(host.start(), "");
  EXPECT_EQ(host.open_orders(), "O0 ");
  EXPECT_EQ(host.sql("SELECT event_id FROM order_log"), "newO0 ");
}

TEST(Log, AnEventThatTheHostDiedOnComesAgainWithItsSequence) {
  Logging host;
  host.rest("O0");
  const std::filesystem::path saved = host.folder.native() + ".during";
  host.during_event = [&] { std::filesystem::copy(host.folder, saved); };
  host.publish("fill", ACKLINE_EXECUTION_FILL, "O0", 100, 100);
  host.run_ms(50);
  const std::uint64_t sequence = host.sequence;
  host.events = "";
  std::uint64_t repeated = 0;
  host.during_event = [&] { repeated = host.sequence; };
  EXPECT_FALSE(host.owes_resync_after([&] {
    std::filesystem::remove_all(host.folder);
    std::filesystem::rename(saved, host.folder);
  }));
  EXPECT_EQ(host.events, "fill ");
  EXPECT_EQ(repeated, sequence);
  EXPECT_EQ(host.sql("SELECT sequence FROM order_log WHERE event_id = 'fill'"), cat(sequence, ' '));
  ASSERT_EQ(host.crash(), "");
  EXPECT_EQ(host.events, "fill ") << "the call that repeated it returned";
}

TEST(Log, ABatchsSequenceIsNotGivenAgain) {
  Logging host;
  host.publish("first");
  host.run_ms(50);
  const std::uint64_t sequence = host.sequence;
  ASSERT_EQ(host.crash(), "");
  host.publish("second");
  host.run_ms(50);
  EXPECT_EQ(host.sequence, sequence + 1);
}

TEST(Log, ALossOwesAResyncAndStartsAnEpoch) {
  using Damage = void (*)(const Logging&);
  const std::pair<Damage, const char*> rows[] = {
      {[](const Logging& host) { std::filesystem::remove(host.ring_path()); }, "O0 "},
      {[](const Logging& host) { std::filesystem::resize_file(host.ring_path(), 5'000); }, "O0 "},
      {[](const Logging& host) { std::filesystem::remove(host.log_path()); }, ""},
      {[](const Logging& host) { std::filesystem::resize_file(host.log_path(), 0); }, ""},
      {[](const Logging& host) { std::filesystem::resize_file(host.log_path(), 4'100); }, ""},
      {[](const Logging& host) {
         host.flip_log_byte(first_record_at + host.applied_offset() + 30);
       },
       ""}};
  for (const auto& row : rows) {
    Logging host;
    host.lock_sqlite();
    host.submit(ACKLINE_REQUEST_PLACE, "O0");
    host.run_ms(50);
    EXPECT_TRUE(host.owes_resync_after([&] { row.first(host); })) << &row - rows;
    EXPECT_EQ(host.open_orders(), row.second) << &row - rows;
    EXPECT_TRUE(host.owes_resync_after([] {})) << "the debt outlasts another crash";
    host.publish("next");
    host.run_ms(50);
    EXPECT_EQ(host.sequence / first_of_epoch, 1);
  }
}

TEST(Log, ALossIsAGapOnlyOnAFeedThatCannotResumeExactly) {
  for (const auto& [feed, gaps] : {std::pair("kafka", 0), {"dropcopy", 1}}) {
    Logging host;
    ASSERT_EQ(host.reload(cat(R"({"feed":")", feed, "\"}"), 10'000).at("ok"), true);
    host.run_ms(1'500);
    host.kafka.start_status = host.dropcopy.start_status = ACKLINE_UNAVAILABLE;
    ASSERT_EQ(host.crash([&] { std::filesystem::remove(host.ring_path()); }), "");
    host.kafka.start_status = host.dropcopy.start_status = ACKLINE_OK;
    for (const int expected : {gaps, 0}) {
      ASSERT_EQ(host.crash(), "");
      host.run_ms(3'000);
      EXPECT_EQ(host.status("/gaps"), expected) << feed;
    }
  }
}

TEST(Log, AfterALossAnAccountThatHasLeftTheConfigIsStillReconciled) {
  for (const bool loses_log : {false, true}) {
    Logging host;
    host.configure(R"({"orders":{"accounts":["B"]}})");
    EXPECT_TRUE(host.owes_resync_after([&] {
      if (loses_log) std::filesystem::remove(host.ring_path());
    }));
    host.run_ms(500);
    EXPECT_EQ(host.status("/draining").as_array().size(), loses_log ? 1 : 0);
  }
}

TEST(Log, TheFirstCursorIsLoggedBeforeAnyOrderLeaves) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(0), "");
  for (int step = 0; step < 100 && host.health().ready == 0; ++step) host.run_ms(1);
  ASSERT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "O0"), ACKLINE_OK);
  ASSERT_EQ(host.sent(), "O0 ");
  ASSERT_EQ(host.crash([&] { host.publish("new", ACKLINE_EXECUTION_NEW, "O0"); }), "");
  EXPECT_EQ(host.delivered, "new ");
}

TEST(Log, ALossBeforeTheFirstCursorIsAGap) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  ASSERT_EQ(host.sql("DELETE FROM tokens"), "");
  ASSERT_EQ(host.crash([&] { std::filesystem::remove(host.journal_path() + "-log"); }), "");
  EXPECT_THAT(host.gaps, testing::ElementsAre(HasSubstr("a gap from before the restart")));
}

TEST(Log, DamageInWhatWasSyncedIsRefusedWithTheFilesUntouched) {
  for (const bool in_head : {false, true}) {
    Logging host("power_loss");
    host.lock_sqlite();
    host.rest("O0");
    std::vector<std::string> before;
    const auto contents = [&host] {
      return std::vector{sdk::read_file(host.journal_path()), sdk::read_file(host.log_path()),
                         sdk::read_file(host.journal_path() + "-wal"),
                         sdk::read_file(host.ring_path())};
    };
    const std::string error = host.crash([&] {
      host.lock.reset();
      host.flip_log_byte(in_head ? 10 : first_record_at + host.applied_offset() + 30);
      before = contents();
    });
    EXPECT_THAT(error, testing::AllOf(HasSubstr("left untouched"), HasSubstr("journal.db-log")));
    EXPECT_TRUE(contents() == before);
  }
}

TEST(Log, WithPowerLossAPlaceWaitsUntilTheFileHasIt) {
  Logging host("power_loss");
  host.submit(ACKLINE_REQUEST_PLACE, "O0");
  EXPECT_EQ(host.sent(), "");
  host.run_ms(50);
  EXPECT_EQ(host.sent(), "O0 ");
  EXPECT_THAT(sdk::read_file(host.log_path()), HasSubstr("O0"));
}

TEST(Log, OnceItsRingIsDeletedAPlaceWaitsUntilTheFileHasIt) {
  Logging host;
  std::filesystem::remove(host.ring_path());
  host.run_ms(300);
  host.submit(ACKLINE_REQUEST_PLACE, "O0");
  EXPECT_EQ(host.sent(), "");
  host.run_ms(50);
  EXPECT_EQ(host.sent(), "O0 ");
  EXPECT_TRUE(host.owes_resync_after([] {}));
  EXPECT_EQ(host.open_orders(), "O0 ");
}

TEST(Log, WhenItIsFullPlacesWaitAndEventsFlowAndNothingIsOverwritten) {
  Logging host;
  host.lock_sqlite();
  for (int n = 0; n < 1'000; ++n) host.publish(cat("new", n), ACKLINE_EXECUTION_NEW, cat('O', n));
  host.run_ms(50);
  EXPECT_THAT(host.events, testing::EndsWith("new999 "));
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "P0"), ACKLINE_OK);
  host.submit(ACKLINE_REQUEST_CANCEL, "O999");
  host.run_ms(50);
  EXPECT_EQ(host.sent(), "O999-X1 ");
  EXPECT_GT(host.metric("ackline_journal_lag_bytes"), 65'536);
  host.lock.reset();
  host.run_ms(1'500);
  EXPECT_EQ(host.status("/journal/lag_bytes"), 0);
  EXPECT_EQ(host.sent(), "O999-X1 P0 ");
  EXPECT_FALSE(host.owes_resync_after([] {}));
  EXPECT_EQ(host.exposures.size(), 1'001);
  EXPECT_EQ(host.sql("SELECT event_id FROM order_log ORDER BY sequence"), host.events);
}

TEST(Log, ARecordTooLargeForItStopsOrdersLoudly) {
  Logging host;
  host.publish(std::string(20'000, 'x'), ACKLINE_EXECUTION_NEW, "O0");
  host.run_ms(50);
  EXPECT_THAT(cat(host.health().detail), HasSubstr("over a quarter of journal.log_bytes"));
  host.configure(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  EXPECT_EQ(host.sql("SELECT length(event_id) FROM order_log"), "20000 ");
}

TEST(Log, AStartSweepsAwayOnlyTheRingsOfJournalsThatAreGone) {
  const Logging running;
  const Logging starting;
  const auto abandon = [&](const char* name, const std::string& log_path) {
    return runtime::LogRing::create(starting.folder / name, log_path, 4096).path();
  };
  const std::string orphan = abandon("ackline-1.ring", starting.folder / "gone.log");
  const std::string killed = abandon("ackline-2.ring", running.log_path());
  const auto in_use = runtime::LogRing::create(starting.folder / "ackline-3.ring", "/gone", 4096);
  TestHost host(TestHost::trading);
  host.config["journal"].as_object()["ring_dir"] = starting.folder.native();
  ASSERT_EQ(host.start(), "");
  EXPECT_FALSE(std::filesystem::exists(orphan));
  EXPECT_TRUE(std::filesystem::exists(killed));
  EXPECT_TRUE(std::filesystem::exists(in_use.path()));
}

TEST(Log, AMissingRingFolderIsNamed) {
  TestHost host(TestHost::trading);
  host.config["journal"].as_object()["ring_dir"] = "nowhere";
  EXPECT_THAT(host.start(), testing::AllOf(HasSubstr("nowhere"), HasSubstr("journal.ring_dir")));
}

// A log of real records, with the offset at which each group ends.
struct Written {
  Written() {
    Logging host;
    const std::uint64_t from = host.applied_offset();
    host.rest("O0");
    host.publish("fill", ACKLINE_EXECUTION_PARTIAL_FILL, "O0", 30, 30);
    host.submit(ACKLINE_REQUEST_CANCEL_ALL, "");
    host.run_ms(1'500);
    bytes = sdk::read_file(host.log_path()).substr(first_record_at, host.applied_offset());
    EXPECT_GT(bytes.size(), from);
    // By the format in docs/journal.md, and not by the reader under test.
    for (std::size_t at = 0; at < bytes.size();) {
      std::uint32_t size = 0;
      std::memcpy(&size, &bytes[at + 4], sizeof size);
      const auto kind = static_cast<runtime::RecordKind>(bytes[at + 16]);
      at += 16 + size;
      events += kind == runtime::RecordKind::event ? 1 : 0;
      if (kind == runtime::RecordKind::seal) events_by_end[at] = events;
    }
  }

  std::string bytes;
  std::size_t events = 0;
  std::map<std::size_t, std::size_t> events_by_end{{0, 0}};
};

TEST(LogReader, ACutOrAFlipAtAnyByteGivesTheWholeGroupsBeforeIt) {
  const Written log;
  ASSERT_EQ(log.events, 2);
  for (std::size_t at = 0; at <= log.bytes.size(); ++at) {
    const auto [end, events] = *std::prev(log.events_by_end.upper_bound(at));
    std::string flipped = log.bytes;
    if (at < flipped.size()) flipped[at] = static_cast<char>(flipped[at] ^ (1 << (at % 8)));
    for (const std::string& bytes : {log.bytes.substr(0, at), flipped}) {
      const runtime::LogGroups groups = runtime::read_groups(bytes, {});
      ASSERT_EQ(groups.end.offset, end) << at;
      ASSERT_EQ(groups.changes.events.size(), events) << at;
    }
  }
}

TEST(LogReader, StopsAtARecordOfAnEarlierLap) {
  const Written log;
  const runtime::LogGroups groups = runtime::read_groups(log.bytes + log.bytes, {});
  EXPECT_EQ(groups.end.offset, log.bytes.size());
  EXPECT_TRUE(groups.damaged);
}

TEST(Log, AStartOpensOneThatIsCutAtAnyByte) {
  Logging host;
  host.lock_sqlite();
  host.submit(ACKLINE_REQUEST_PLACE, "O0");
  host.submit(ACKLINE_REQUEST_PLACE, "P0");
  host.run_ms(50);
  const std::size_t from = first_record_at + host.applied_offset();
  const std::size_t to = sdk::read_file(host.log_path()).find_last_not_of('\0') + 1;
  const std::filesystem::path saved = host.folder.native() + ".whole";
  std::filesystem::copy(host.folder, saved);
  std::vector<std::string> outcomes;
  for (std::size_t size = from; size <= to; ++size) {
    const bool owes_resync = host.owes_resync_after([&] {
      std::filesystem::remove_all(host.folder);
      std::filesystem::copy(saved, host.folder);
      std::filesystem::resize_file(host.log_path(), size);
    });
    ASSERT_EQ(owes_resync, size < to) << size;
    if (outcomes.empty() || outcomes.back() != host.open_orders())
      outcomes.push_back(host.open_orders());
  }
  std::filesystem::remove_all(saved);
  EXPECT_THAT(outcomes, testing::ElementsAre("", "O0 ", "O0 P0 "));
}

TEST(LogWriter, SplitsAGroupThatWouldNotFit) {
  const TestHost host;
  auto ring = runtime::LogRing::create(host.folder / "ring", "", 4096);
  runtime::LogWriter writer(ring, 1'000);
  for (const char letter : {'a', 'b', 'c'}) {
    writer.begin(runtime::RecordKind::timing).append(400, letter);
    writer.finish();
  }
  const auto groups = runtime::read_groups(ring.between(0, ring.head().written_offset)[0], {});
  EXPECT_EQ(groups.changes.timings.size(), 2);
  EXPECT_EQ(groups.seals, 0) << "no command may leave on a split";
}

}  // namespace
}  // namespace ackline::test
