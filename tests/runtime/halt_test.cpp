// The kill switch, and the record of control operations.
#include <gmock/gmock.h>
#include <unistd.h>

#include "journal/sqlite.hpp"
#include "test_host.hpp"

namespace ackline::test {
namespace {

using testing::HasSubstr;

class Halt : public testing::Test {
 protected:
  void SetUp() override {
    host.configure(R"({"orders":{"accounts":["A","B"],"account_ids":{"A":"U1"},
      "symbols":[{"symbol":"S"},{"symbol":"T"}],"dispatch":{"insert":{"window":4}}}})");
    ASSERT_EQ(host.start(), "");
  }

  // Which of A in S, A in T and B in S may place.
  std::string may_place() {
    std::string taken;
    for (const auto& [account, symbol] : {std::pair("A", "S"), {"A", "T"}, {"B", "S"}}) {
      const ackline_status status = host.submit(ACKLINE_REQUEST_PLACE, sdk::cat('P', ++places),
                                                [&](ackline_request& request) {
                                                  request.account = sdk::str(account);
                                                  request.symbol = sdk::str(symbol);
                                                });
      if (status != ACKLINE_OK) continue;
      taken += sdk::cat(account, symbol, ' ');
      host.complete(ACKLINE_INVALID_ARGUMENT);
    }
    return taken;
  }

  static constexpr const char* halt_a = R"({"op":"halt","kind":"account","name":"A"})";
  static constexpr const char* cancel_all = R"({"op":"halt","kind":"all","cancel":true})";
  TestHost host{TestHost::trading};
  int places = 0;
};

TEST_F(Halt, RefusesItsTargetAloneUntilResumedAndThroughACrash) {
  for (const auto& [target, still_taken] : {std::pair(R"("kind":"account","name":"U1"})", "BS "),
                                            {R"("kind":"account","name":"B"})", "AS AT "},
                                            {R"("kind":"symbol","name":"S"})", "AT "},
                                            {R"("kind":"all"})", ""}}) {
    SCOPED_TRACE(target);
    ASSERT_EQ(host.control(sdk::cat(R"({"op":"halt",)", target)).at("ok"), true);
    EXPECT_EQ(may_place(), still_taken);
    ASSERT_EQ(host.crash(), "");
    EXPECT_EQ(may_place(), still_taken);
    EXPECT_EQ(host.metric("ackline_halts"), 1);
    EXPECT_TRUE(host.health().ready) << "clients must still reach it, to cancel";
    ASSERT_EQ(host.control(sdk::cat(R"({"op":"resume",)", target)).at("ok"), true);
    ASSERT_EQ(host.crash(), "");
    EXPECT_EQ(may_place(), "AS AT BS ");
  }
}

TEST_F(Halt, RefusesAReplaceAndTakesACancel) {
  host.rest("O0");
  EXPECT_THAT(said(host.control(halt_a)),
              HasSubstr("U1 (A); open orders, which can still trade: 1"));
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_REPLACE, "R1", repricing("O0", 11)),
            ACKLINE_FAILED_PRECONDITION);
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_CANCEL, "O0"), ACKLINE_OK);
  EXPECT_EQ(host.sent(), "O0-X1 ");
}

TEST_F(Halt, WithdrawsWhatIsUnsentAndWaitsForWhatHasLeft) {
  host.rest("O0");
  for (const char* id : {"R1", "R2", "R3"})
    host.submit(ACKLINE_REQUEST_REPLACE, id, repricing("O0", 11));
  for (const char* id : {"O1", "O2", "O3"}) host.submit(ACKLINE_REQUEST_PLACE, id);
  ASSERT_EQ(host.sent(), "R1 O1 O2 ");
  host.replies.clear();
  EXPECT_TRUE(host.control(halt_a).is_null());
  EXPECT_EQ(host.replies, "O3:FailedPrecondition ");
  for (int call = 0; call < 3; ++call) host.complete();
  host.run_ms(50);
  EXPECT_EQ(host.result.at("ok"), true);
  EXPECT_EQ(host.sent(), "");
  EXPECT_THAT(host.replies, HasSubstr("R2:FailedPrecondition R3:FailedPrecondition"));
}

TEST_F(Halt, StaysInForceAndSaysWhatIsMissing) {
  host.submit(ACKLINE_REQUEST_PLACE, "O0");
  const runtime::Database other_program(host.journal_path(), SQLITE_OPEN_READWRITE);
  other_program.execute("BEGIN IMMEDIATE");
  const boost::json::value result =
      host.control(R"({"op":"halt","kind":"account","name":"A","timeout_ms":200})", 5'000);
  EXPECT_EQ(result.at("ok"), false);
  EXPECT_THAT(said(result, "cause"), HasSubstr("not journaled"));
  EXPECT_THAT(said(result, "cause"), HasSubstr("have not returned: 1"));
  EXPECT_THAT(said(result, "impact"), HasSubstr("in force"));
  other_program.execute("ROLLBACK");
  host.complete();
  host.run_ms(1'500);
  EXPECT_EQ(may_place(), "BS ");
}

TEST_F(Halt, DoesNotWaitBehindASwap) {
  host.dropcopy.healthy = false;
  ASSERT_TRUE(host.control(R"({"op":"swap","kind":"feed","name":"dropcopy"})").is_null());
  EXPECT_EQ(host.control(halt_a, 100).at("ok"), true);
  EXPECT_EQ(host.status("/operation"), "swap feed dropcopy");
}

TEST_F(Halt, WithCancelEndsWhenNothingIsOpenOrListsWhatIs) {
  host.rest("O0");
  host.rest("O1");
  ASSERT_TRUE(host.control(cancel_all).is_null());
  ASSERT_EQ(host.sent(), "O0-X1 O1-X1 ");
  host.complete();
  host.complete();
  host.publish("out0", ACKLINE_EXECUTION_CANCELED, "O0");
  host.run_ms(10'500);
  EXPECT_THAT(host.progress,
              testing::AllOf(HasSubstr("canceling: 2 open"), HasSubstr("canceling: 1 open")));
  EXPECT_THAT(said(host.result, "cause"), HasSubstr("1 order is still open"));
  EXPECT_EQ(host.result.at_pointer("/still_open/0/exchange_order_id"), "EO1");
  host.publish("out1", ACKLINE_EXECUTION_CANCELED, "O1");
  EXPECT_EQ(said(host.control(cancel_all)), "halted all; nothing is open");
}

TEST_F(Halt, WithCancelIsNotSureUntilTheExchangeHasBeenAsked) {
  host.answers_snapshots = false;
  host.forget_what_is_owed();
  ASSERT_EQ(host.start(), "");
  EXPECT_THAT(said(host.control(cancel_all, 11'000), "cause"), HasSubstr("more may be open"));
  ASSERT_TRUE(host.control(cancel_all).is_null());
  const Execution forgotten = TestHost::order("F0", ACKLINE_STATE_ACCEPTED, 0);
  host.complete(ACKLINE_OK, {&forgotten});
  host.run_ms(200);
  EXPECT_EQ(host.sent(), "F0-X1 ");
  EXPECT_TRUE(host.result.is_null());
}

TEST_F(Halt, AMisspeltOrWiderTargetChangesNothing) {
  EXPECT_EQ(said(host.control(R"({"op":"halt","kind":"account","name":"U9"})"), "cause"),
            "there is no account U9");
  EXPECT_EQ(said(host.control(R"({"op":"halt","kind":"symbol","name":"s"})"), "cause"),
            "there is no symbol s");
  EXPECT_THROW(host.control(R"({"op":"halt"})"), sdk::Error);
  EXPECT_EQ(host.control(R"({"op":"halt","kind":"all","dry_run":true})").at("ok"), true);
  EXPECT_EQ(may_place(), "AS AT BS ");
  host.control(halt_a);
  EXPECT_THAT(said(host.control(R"({"op":"resume","kind":"all"})"), "cause"),
              HasSubstr("account U1"));
  EXPECT_EQ(may_place(), "BS ");
}

TEST_F(Halt, EveryOperationIsRecordedEvenOneThatACrashCutsShort) {
  const std::int64_t began_unix_ns = host.now.unix_ns;
  host.control(R"({"op":"halt","kind":"all","reason":"it's 'odd'"})");
  host.control(R"({"op":"status"})");
  host.control(R"({"op":"swap","kind":"chain","name":"absent"})");
  host.dropcopy.healthy = false;
  host.control(R"({"op":"swap","kind":"feed","name":"dropcopy"})");
  ASSERT_EQ(host.crash(), "");
  host.control(R"({"op":"reload"})");
  EXPECT_EQ(host.sql("SELECT id || (request ->> 'op') || ifnull(code, '?') FROM control_log"),
            "1haltOk 2swapInvalidArgument 3swap? 4reloadOk ");
  EXPECT_EQ(host.sql("SELECT uid || ' ' || started_unix_ns || ' ' || (request ->> 'reason') || ' ' "
                     "|| result FROM control_log WHERE id = 1"),
            sdk::cat(getuid(), ' ', began_unix_ns,
                     " it's 'odd' halted all; open orders, which can still trade: 0 "));
}

}  // namespace
}  // namespace ackline::test
