// Races that docs/races.md describes, played with the default settings. A story lists what the
// client receives, with the gateway's letter for each event, and each change in the open quantity
// that holds margin.
#include <gmock/gmock.h>

#include "test_host.hpp"

namespace ackline::test {
namespace {

using sdk::cat;
using sdk::str;

class Races : public testing::Test, public TestHost {
 protected:
  Races() : TestHost(trading) {
    options.on_event = [](void* context, const ackline_event* event) {
      constexpr std::array letters = {"", "n", "p", "c", "r", "j", "x", "d", "e", "e", "restated"};
      const bool refused = event->type == ACKLINE_EVENT_REPLACE_REFUSED;
      story_of(context) += cat(letters.at(static_cast<std::size_t>(event->type)), ':',
                               (refused ? event->related : event->order)->order_id, ' ');
    };
    options.on_reply = [](void* context, const ackline_reply* reply) {
      story_of(context) += cat(reply->order_id, '=', sdk::status_name(reply->status), ' ');
    };
    options.on_exposure = [](void* context, const ackline_exposure* exposure) -> ackline_status {
      story_of(context) += cat('[', exposure->qty_scaled, "] ");
      return ACKLINE_OK;
    };
  }

  static std::string& story_of(void* context) {
    return static_cast<Races*>(static_cast<TestHost*>(context))->story_;
  }

  void start_with_a_live() {
    ASSERT_EQ(start(), "");
    rest("A");
    story_.clear();
  }

  ackline_status replace(const std::string& order_id, std::int64_t qty) {
    return submit(ACKLINE_REQUEST_REPLACE, order_id, [qty](ackline_request& request) {
      request.target_id = str("A");
      request.set = ACKLINE_SET_QTY;
      request.qty_scaled = qty;
    });
  }

  // An execution of order A, which bears that clord id.
  void report(std::int32_t type, const std::string& clord_id, std::int64_t qty,
              std::int64_t cum_qty = 0, std::int64_t last_qty = 0) {
    publish(cat('x', log.size()), type, clord_id, cum_qty, last_qty);
    ackline_execution execution = *log.back();
    execution.exchange_order_id = str("EA");
    execution.order_qty_scaled = qty;
    if (type == ACKLINE_EXECUTION_CANCELED) execution.order_state = ACKLINE_STATE_CANCELED;
    if (type == ACKLINE_EXECUTION_REJECTED) execution.order_state = ACKLINE_STATE_REJECTED;
    log.back() = Execution(execution);
  }

  // B's call has left, and C waits behind it.
  void crash_under_stacked_replaces(std::uint64_t owner) {
    ASSERT_EQ(start(), "");
    rest("A", [owner](ackline_request& request) { request.owner = owner; });
    replace("B", 80);
    replace("C", 60);
    run_ms(50);
    story_.clear();
    ASSERT_EQ(crash(), "");
  }

  // What has happened since the last call.
  std::string after_ms(std::int64_t span_ms) {
    run_ms(span_ms);
    return std::exchange(story_, {});
  }

 private:
  std::string story_;
};

TEST_F(Races, ARejectedPlaceTakesItsStackedReplacesWithIt) {
  ASSERT_EQ(start(), "");
  submit(ACKLINE_REQUEST_PLACE, "A");
  run_ms(50);
  complete();
  replace("B", 80);
  replace("C", 60);
  EXPECT_EQ(after_ms(50), "[100] A=Ok [80] [60] ");
  report(ACKLINE_EXECUTION_REJECTED, "A", 100);
  EXPECT_EQ(after_ms(100), "j:A j:B j:C C=FailedPrecondition [0] ");
  complete();
  EXPECT_EQ(after_ms(100), "B=Ok ");
  EXPECT_EQ(sent(), "");
}

TEST_F(Races, AReplaceThatTheFeedHasAnsweredSucceedsThoughItsCallTimesOut) {
  start_with_a_live();
  replace("B", 80);
  run_ms(50);
  report(ACKLINE_EXECUTION_REPLACE, "B", 80);
  run_ms(4'000);
  replace("C", 60);
  EXPECT_EQ(after_ms(1'000), "[80] r:B [60] ");
  EXPECT_EQ(sent(), "B ");
  complete(ACKLINE_DEADLINE_EXCEEDED);
  EXPECT_EQ(after_ms(100), "B=Ok ");
  EXPECT_EQ(sent(), "C ");
}

TEST_F(Races, AfterACrashAReplaceThatWasWaitingIsNeverSent) {
  crash_under_stacked_replaces(0);
  report(ACKLINE_EXECUTION_REPLACE, "B", 80);
  EXPECT_EQ(after_ms(100), "[60] r:B ");
  const auto after_lookups_s = [this](int span_s) {
    for (int second = 0; second < span_s; ++second) {
      run_ms(1'000);
      if (commands.empty()) continue;
      EXPECT_EQ(commands.front()->kind, ACKLINE_COMMAND_LOOKUP);
      complete(ACKLINE_OK, {&log.back()});
    }
    return after_ms(0);
  };
  EXPECT_EQ(after_lookups_s(9), "");
  EXPECT_EQ(after_lookups_s(5), "e:C [80] ");
  EXPECT_EQ(commands.size(), 0);
}

TEST_F(Races, AfterACrashCancelOnDisconnectEndsStackedReplaces) {
  crash_under_stacked_replaces(7);
  EXPECT_EQ(after_ms(100), "[60] ");
  EXPECT_THAT(sent(), testing::StartsWith("A-X1 "));
  complete();
  report(ACKLINE_EXECUTION_REPLACE, "B", 80);
  report(ACKLINE_EXECUTION_CANCELED, "A-X1", 80);
  EXPECT_EQ(after_ms(100), "r:B c:B j:C [0] ");
}

TEST_F(Races, AReplaceStackedBehindOneThatTimesOutMissesItsDeadline) {
  start_with_a_live();
  replace("B", 80);
  replace("C", 60);
  EXPECT_EQ(after_ms(5'000), "[80] [60] ");
  complete(ACKLINE_DEADLINE_EXCEEDED);
  EXPECT_EQ(after_ms(100), "B=DeadlineExceeded e:C [80] C=ResourceExhausted ");
  EXPECT_EQ(sent(), "");
}

TEST_F(Races, ATimedOutReplaceCanLandAfterALaterOne) {
  start_with_a_live();
  replace("B", 80);
  run_ms(5'000);
  complete(ACKLINE_DEADLINE_EXCEEDED);
  replace("C", 60);
  run_ms(50);
  complete();
  report(ACKLINE_EXECUTION_REPLACE, "C", 60);
  EXPECT_EQ(after_ms(100), "[80] B=DeadlineExceeded [60] C=Ok r:C ");
  report(ACKLINE_EXECUTION_REPLACE, "B", 80);
  EXPECT_EQ(after_ms(100), "r:B [80] ");
  EXPECT_EQ(sent(), "");
}

TEST_F(Races, ACancelAllWithPlacesInFlightOutlastsACrash) {
  configure(syncing);
  ASSERT_EQ(start(), "");
  submit(ACKLINE_REQUEST_PLACE, "A");
  run_ms(50);
  submit(ACKLINE_REQUEST_PLACE, "B");
  std::ignore = after_ms(0);
  submit(ACKLINE_REQUEST_CANCEL_ALL, "");
  EXPECT_EQ(after_ms(100), "j:B [0] B=FailedPrecondition =Ok ");
  ASSERT_EQ(crash(), "");
  report(ACKLINE_EXECUTION_NEW, "A", 100);
  EXPECT_EQ(after_ms(100), "[100] n:A ");
  EXPECT_THAT(sent(), testing::EndsWith("A-X1 "));
}

TEST_F(Races, ACancelDuringAGapIsSentAndItsEventWaitsForTheLostFill) {
  executions = Executions::by_hand;
  start_with_a_live();
  report(ACKLINE_EXECUTION_PARTIAL_FILL, "A", 100, 40, 40);
  kafka.oldest = log.size();
  run_ms(100);
  EXPECT_EQ(replace("B", 80), ACKLINE_UNAVAILABLE);
  submit(ACKLINE_REQUEST_CANCEL, "A");
  complete();
  report(ACKLINE_EXECUTION_CANCELED, "A-X1", 100, 40);
  EXPECT_EQ(after_ms(30'000), "=Ok ");
  complete_from_log();
  EXPECT_EQ(after_ms(100), "p:A [60] c:A [0] ");
  EXPECT_EQ(metric("ackline_missed_fills_total"), 0);
}

TEST_F(Races, WithNoRepairTheLostFillIsRestatedBeforeTheCancel) {
  start_with_a_live();
  report(ACKLINE_EXECUTION_PARTIAL_FILL, "A", 100, 40, 40);
  kafka.oldest = log.size();
  report(ACKLINE_EXECUTION_CANCELED, "A-X1", 100, 40);
  EXPECT_EQ(after_ms(2'000), "restated:A c:A [0] ");
}

TEST_F(Races, ASwapToDepth1FinishesTheReplacesThatAreStacked) {
  start_with_a_live();
  replace("B", 80);
  replace("C", 70);
  std::ignore = after_ms(50);
  ASSERT_EQ(control(R"({"op":"swap","kind":"chain","name":"depth1"})").at("ok"), true);
  EXPECT_EQ(replace("D", 60), ACKLINE_ABORTED);
  EXPECT_EQ(submit(ACKLINE_REQUEST_CANCEL, "A"), ACKLINE_ABORTED);
  report(ACKLINE_EXECUTION_PARTIAL_FILL, "A", 100, 30, 30);
  for (const auto& [order_id, qty] : {std::pair("B", 80), std::pair("C", 70)}) {
    run_ms(50);
    complete();
    report(ACKLINE_EXECUTION_REPLACE, order_id, qty, 30);
  }
  EXPECT_EQ(after_ms(100), "p:A [40] B=Ok r:B C=Ok r:C ");
}

}  // namespace
}  // namespace ackline::test
