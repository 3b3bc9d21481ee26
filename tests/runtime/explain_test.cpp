// ackline_runtime_explain and ackline_journal_explain, on a clock that the test moves.
#include <ackline/explain.h>
#include <gmock/gmock.h>

#include <ackline/sdk/clock.hpp>
#include <ackline/sdk/config.hpp>
#include <ackline/sdk/visitor.hpp>
#include <future>

#include "test_host.hpp"

namespace ackline::test {
namespace {

class Explain : public testing::Test {
 protected:
  using Lines = std::vector<std::string>;
  static constexpr std::uint64_t asker = 7;

  void SetUp() override {
    ASSERT_EQ(host.start(), "");
    origin_unix_ns = host.now.unix_ns;
  }

  // Without a poll.
  void pass_ms(std::int64_t span_ms) {
    host.now.monotonic_ns += span_ms * sdk::millisecond_ns;
    host.now.unix_ns += span_ms * sdk::millisecond_ns;
  }
  void poll_after_ms(std::int64_t span_ms) {
    pass_ms(span_ms);
    ackline_runtime_poll(host.runtime, 16, nullptr);
  }
  // It is read now, and submitted 1 ms later.
  void ask(const std::string& order_id, const std::string& target_id = "") {
    const ackline_stamp stamp{asker, host.now.monotonic_ns};
    pass_ms(1);
    const auto kind = target_id.empty() ? ACKLINE_REQUEST_PLACE : ACKLINE_REQUEST_REPLACE;
    const ackline_status status = host.submit(kind, order_id, [&](ackline_request& request) {
      request.user = sdk::str("U");
      request.target_id = sdk::str(target_id);
      request.stamp = stamp;
    });
    ASSERT_EQ(status, ACKLINE_OK) << host.error;
  }
  void complete_after_ms(std::int64_t span_ms, ackline_status status = ACKLINE_OK) {
    pass_ms(span_ms);
    host.complete(status);
  }
  void accept_after_ms(std::int64_t span_ms, const std::string& order_id,
                       const std::string& chain_id = "") {
    pass_ms(span_ms);
    host.publish("new" + order_id,
                 chain_id.empty() ? ACKLINE_EXECUTION_NEW : ACKLINE_EXECUTION_REPLACE, order_id);
    if (chain_id.empty()) return;
    ackline_execution replaced = *host.log.back();
    const std::string exchange_order_id = "E" + chain_id;
    replaced.exchange_order_id = sdk::str(exchange_order_id);
    host.log.back() = Execution(replaced);
  }
  void write_after_ms(std::int64_t span_ms, std::uint64_t session = asker) {
    pass_ms(span_ms);
    ackline_runtime_written(host.runtime, &host.traces.back(), session, host.now.monotonic_ns);
    poll_after_ms(0);
  }
  // Its steps end 1, 3, 5, 5 + feed_ms and 11 + feed_ms ms from now.
  void place(const std::string& order_id, std::int64_t feed_ms = 4) {
    ask(order_id);
    complete_after_ms(2);
    accept_after_ms(2, order_id);
    poll_after_ms(feed_ms);
    write_after_ms(6);
  }

  // The times are in ms since the start: read, sent, returned, transact, arrived and written.
  [[nodiscard]] std::string line_of(const ackline_timing& x) const {
    const auto ms = [](std::int64_t span_ns) { return std::lround(sdk::to_ms(span_ns)); };
    std::string line = sdk::cat(x.order_id, ' ', x.feed.size != 0 ? sdk::view(x.feed) : "-");
    for (const std::int64_t unix_ns : {x.read_unix_ns, x.sent_unix_ns, x.returned_unix_ns,
                                       x.transact_unix_ns, x.arrived_unix_ns, x.written_unix_ns}) {
      line += unix_ns != 0 ? sdk::cat(' ', ms(unix_ns - origin_unix_ns)) : " -";
    }
    constexpr std::array steps{"-",    "dispatch", "call",  "exchange",  "feed",
                               "both", "recovery", "write", "unanswered"};
    return sdk::cat(line, ": ", steps.at(static_cast<std::size_t>(x.costliest_step)), ' ',
                    ms(x.costliest_ns), " of ", ms(x.total_ns));
  }

  // Through the runtime if there is one. An error is the only line.
  Lines explain(const std::string& order_id, std::uint32_t slowest = 0) {
    const ackline_explain_query query{sizeof query, slowest, sdk::str(order_id)};
    auto options = sdk::sized<ackline_runtime_options>();
    options.config = sdk::str(R"({"journal":{"path":"journal.db","ring_dir":"."}})");
    options.base_dir = sdk::str(host.folder.native());
    Lines lines;
    try {
      sdk::visit_each<ackline_timing>(
          [&](auto visit, void* context, ackline_error* error) {
            return host.runtime != nullptr
                       ? ackline_runtime_explain(host.runtime, &query, visit, context, error)
                       : ackline_journal_explain(&options, &query, visit, context, error);
          },
          [&](const ackline_timing& timing) { lines.push_back(line_of(timing)); });
    } catch (const sdk::Error& error) {
      return {sdk::cat(sdk::status_name(error.code()), ": ", error.what())};
    }
    return lines;
  }
  std::string rows() { return host.sql("SELECT order_id FROM timings"); }

  TestHost host{TestHost::trading};
  std::int64_t origin_unix_ns = 0;
};

TEST_F(Explain, GivesTheSameStepsFromTheLogFromSqliteAndAfterACrashOrAStop) {
  place("O0");
  const Lines steps{"O0 kafka 0 1 3 5 9 15: write 6 of 15"};
  EXPECT_EQ(explain("O0"), steps);
  ASSERT_EQ(host.crash([&] { EXPECT_EQ(explain("O0"), steps); }), "");
  EXPECT_EQ(explain("O0"), steps);
  EXPECT_EQ(rows(), "O0 ");
  host.stop();
  EXPECT_EQ(explain("O0"), steps);
}

TEST_F(Explain, AnotherThreadSeesWhatTheWorkersHaveYetToCommit) {
  host.configure(R"({"threads":true})");
  ASSERT_EQ(host.start(), "");
  for (int turn = 0; turn < 1'000 && host.health().ready == 0; ++turn) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    host.run_ms(50);
  }
  origin_unix_ns = host.now.unix_ns;
  place("O0");
  auto lines = std::async(std::launch::async, [this] { return explain("O0"); });
  while (lines.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready)
    poll_after_ms(0);
  EXPECT_EQ(lines.get(), Lines{"O0 kafka 0 1 3 5 9 15: write 6 of 15"});
}

TEST_F(Explain, JoinsStepsThatFellInSeveralCommits) {
  ask("O0");
  EXPECT_EQ(rows(), "O0 ");
  accept_after_ms(1, "O0");
  poll_after_ms(1);
  EXPECT_EQ(rows(), "O0 O0 ");
  write_after_ms(1);
  complete_after_ms(20);
  const Lines steps{"O0 kafka 0 1 24 2 3 4: call 20 of 24"};
  EXPECT_EQ(explain("O0"), steps);
  host.stop();
  EXPECT_EQ(host.sql("SELECT count(*) FROM late_writes"), "1 ");
  EXPECT_EQ(explain("O0"), steps);
}

TEST_F(Explain, AnyVersionNamesTheWholeStackWhileItIsInFlight) {
  place("O0");
  ask("O1", "O0");
  ask("O2", "O0");
  ask("O3", "O0");
  complete_after_ms(30);
  accept_after_ms(1, "O1", "O0");
  poll_after_ms(1);
  const Lines steps{"O0 kafka 0 1 3 5 9 15: write 6 of 15",
                    "O1 kafka 15 16 48 49 50 -: exchange 33 of 35",
                    "O2 - 16 48 - - - -: dispatch 32 of 34", "O3 - 18 - - - - -: - 0 of 0"};
  for (const char* id : {"O0", "O1", "O2", "O3"}) EXPECT_EQ(explain(id), steps) << id;
  host.stop();
  for (const char* id : {"O0", "O1", "O2", "O3"}) EXPECT_EQ(explain(id), steps) << id;
}

TEST_F(Explain, ARefusedCallAndAnUnsentReplaceHaveOnlyTheStepsThatHappened) {
  place("O0");
  ask("O1", "O0");
  complete_after_ms(4, ACKLINE_INVALID_ARGUMENT);
  write_after_ms(1);
  ask("O2", "O0");
  ask("O3", "O0");
  pass_ms(7);
  host.submit(ACKLINE_REQUEST_CANCEL, "O0");
  EXPECT_THAT(explain("O3"), testing::ElementsAre(testing::_, "O1 - 15 16 20 - - 21: call 4 of 6",
                                                  "O2 - 21 22 - - - -: unanswered 8 of 9",
                                                  "O3 - 23 - - - - -: dispatch 7 of 7"));
}

TEST_F(Explain, TheWriteIsToTheSessionThatAskedOrWithNoStampTheFirst) {
  ask("O0");
  complete_after_ms(1);
  accept_after_ms(1, "O0");
  poll_after_ms(1);
  write_after_ms(1, asker + 1);
  write_after_ms(9);
  EXPECT_EQ(explain("O0"), Lines{"O0 kafka 0 1 2 3 4 14: write 10 of 14"});
  host.submit(ACKLINE_REQUEST_PLACE, "P0");
  complete_after_ms(1);
  accept_after_ms(1, "P0");
  poll_after_ms(1);
  write_after_ms(2, 1);
  write_after_ms(9, 2);
  EXPECT_THAT(explain("P0"),
              testing::ElementsAre(testing::StartsWith("P0 kafka 14 14 15 16 17 19")));
}

TEST_F(Explain, NamesTheFeedThatWonEachRace) {
  ASSERT_EQ(
      host.control(R"({"op":"add","kind":"feed","name":"dropcopy","role":"active"})").at("ok"),
      true);
  host.kafka.visible = 0;
  place("O0");
  host.kafka.visible = SIZE_MAX;
  host.dropcopy.visible = 1;
  place("P0");
  EXPECT_THAT(explain("O0").at(0), testing::StartsWith("O0 dropcopy "));
  EXPECT_THAT(explain("P0").at(0), testing::StartsWith("P0 kafka "));
}

TEST_F(Explain, AnExchangeClockThatDisagreesIsNotBlamed) {
  host.skew_ns = 500 * sdk::millisecond_ns;
  place("O0");
  EXPECT_EQ(explain("O0"), Lines{"O0 kafka 0 1 3 505 9 15: both 8 of 15"});
}

TEST_F(Explain, FollowsAStepInTheTimeOfDay) {
  host.now.unix_ns += 3'600 * sdk::second_ns;
  host.run_ms(100);
  origin_unix_ns = host.now.unix_ns;
  place("O0");
  EXPECT_EQ(explain("O0"), Lines{"O0 kafka 0 1 3 5 9 15: write 6 of 15"});
}

TEST_F(Explain, AnOrderPlacedElsewhereWasNeverRead) {
  host.created_unix_ns = host.now.unix_ns;
  accept_after_ms(1, "X0");
  poll_after_ms(1);
  EXPECT_EQ(explain("X0"), Lines{"X0 kafka - - - 1 2 -: - 0 of 0"});
}

TEST_F(Explain, TheSlowestComeWorstFirstAndOnceForEachOrder) {
  EXPECT_EQ(explain("", 3), Lines{});
  place("O0", 30);
  place("P0");
  rows();
  place("Q0", 60);
  ask("O1", "O0");
  complete_after_ms(1);
  accept_after_ms(99, "O1", "O0");
  poll_after_ms(1);
  const std::string worst = "O1 kafka 127 128 129 228 229 -: exchange 100 of 102";
  const std::string next = "Q0 kafka 56 57 59 61 121 127: feed 60 of 71";
  EXPECT_EQ(explain("", 2), (Lines{worst, next}));
  EXPECT_EQ(explain("", 9), (Lines{worst, next, "P0 kafka 41 42 44 46 50 56: write 6 of 15"}));
}

TEST_F(Explain, TheSlowestAreSoughtOnlyAmongTheLatestRows) {
  place("O0", 90);
  ask("P0");
  rows();
  complete_after_ms(1);
  accept_after_ms(1, "P0");
  poll_after_ms(30);
  host.stop();
  std::ignore = host.sql("UPDATE timings SET id = 100002 WHERE id = 3");
  EXPECT_EQ(explain("", 9), Lines{"P0 kafka 101 102 103 104 134 -: feed 30 of 33"});
}

TEST_F(Explain, RowsEndWithTheRetention) {
  ask("O0");
  complete_after_ms(1);
  accept_after_ms(1, "O0");
  poll_after_ms(1);
  rows();
  write_after_ms(1);
  rows();
  const auto order_after_days = [this](std::int64_t days, const std::string& order_id) {
    host.now.unix_ns += days * sdk::day_ns;
    host.run_ms(100);
    place(order_id);
    return rows() + host.sql("SELECT count(*) FROM late_writes");
  };
  EXPECT_EQ(order_after_days(29, "P0"), "O0 P0 1 ");
  EXPECT_EQ(order_after_days(2, "Q0"), "P0 Q0 0 ");
}

TEST_F(Explain, AJournalWithoutTimingsStillListsAVersionThatItsChainHasDropped) {
  place("O0");
  for (int number = 1; number <= 40; ++number) {
    ask(sdk::cat('O', number), "O0");
    complete_after_ms(1);
    accept_after_ms(1, sdk::cat('O', number), "O0");
    poll_after_ms(1);
  }
  host.stop();
  std::ignore = host.sql("DROP TABLE timings");
  const Lines lines = explain("O7");
  ASSERT_EQ(lines.size(), 41);
  EXPECT_EQ(lines[1], "O1 - 16 - - - - -: - 0 of 0");
  EXPECT_EQ(explain("", 5), Lines{});
}

TEST_F(Explain, SaysWhatIsWrong) {
  using testing::HasSubstr;
  place("O10");
  EXPECT_THAT(explain("O1").at(0), testing::ContainsRegex("^NotFound: .* has no order O1\\."));
  EXPECT_THAT(explain("").at(0), HasSubstr("InvalidArgument"));
  EXPECT_THAT(explain("O10", 1).at(0), HasSubstr("InvalidArgument"));
  host.stop();
  std::ignore = host.sql("PRAGMA user_version = 99");
  EXPECT_THAT(explain("O10").at(0), HasSubstr("a newer Ackline wrote it"));
  std::filesystem::remove(host.journal_path());
  EXPECT_THAT(explain("O10").at(0), HasSubstr("there is no such file"));
  host.config.erase("journal");
  ASSERT_EQ(host.start(), "");
  EXPECT_THAT(explain("O10").at(0), HasSubstr("FailedPrecondition: the config has no \"journal\""));
}

}  // namespace
}  // namespace ackline::test
