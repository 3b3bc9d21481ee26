// When commands leave, through the C API.
#include <gmock/gmock.h>

#include "test_host.hpp"

namespace ackline::test {
namespace {

using sdk::cat;
using testing::HasSubstr;

struct Dispatching : TestHost {
  explicit Dispatching(std::string_view dispatch = "{}", std::string_view chain = "pipelined")
      : TestHost(trading) {
    configure(cat(R"({"chain":")", chain, R"(","orders":{"accounts":["A","B"],"dispatch":)",
                  dispatch, "}}"));
    configure(syncing);
    EXPECT_EQ(start(), "");
  }

  // The id's first letter is the account.
  ackline_status place(const std::string& id) {
    return submit(ACKLINE_REQUEST_PLACE, id, [&](auto& request) {
      request.account = {id.data(), 1};
    });
  }
  ackline_status replace(const std::string& id, const std::string& target_id) {
    return submit(ACKLINE_REQUEST_REPLACE, id,
                  [&](auto& request) { request.target_id = sdk::str(target_id); });
  }
};

TEST(Dispatch, AccountsTakeTurnsInAWindow) {
  Dispatching host(R"({"insert":{"window":1}})");
  for (const char* id : {"A1", "A2", "A3", "B1", "B2"}) host.place(id);
  host.run_ms(50);
  std::string order;
  for (; !host.commands.empty(); host.complete()) order += host.sent();
  EXPECT_EQ(order, "A1 B1 A2 B2 A3 ");
}

TEST(Dispatch, OneAccountsStuckCallsLeaveRoomForAnother) {
  Dispatching host;
  for (int n = 0; n < 500; ++n) host.place(cat('A', n));
  host.run_ms(50);
  EXPECT_EQ(host.commands.size(), 64);
  host.place("B1");
  host.run_ms(50);
  EXPECT_EQ(cat(host.commands.back()->clord_id), "B1");
}

TEST(Dispatch, APlaceWaitsForItsOwnAccountsEarlierCancelsAlone) {
  Dispatching host(R"({"cancel":{"window":1}})");
  host.rest("A1");
  host.rest("A2");
  host.submit(ACKLINE_REQUEST_CANCEL, "A1");
  host.submit(ACKLINE_REQUEST_CANCEL, "A2");
  host.place("A3");
  host.place("B1");
  host.run_ms(50);
  EXPECT_EQ(host.sent(), "A1-X1 B1 ");
  host.complete();
  EXPECT_EQ(host.sent(), "B1 A2-X1 A3 ");
}

TEST(Dispatch, PacingFillsTheRateAndNeverPassesIt) {
  Dispatching host(R"({"insert":{"per_second":100}})");
  std::vector<int> sent_at_tick;
  for (int tick = 0, placed = 0; tick < 200; ++tick) {
    while (host.place(cat('A', placed)) == ACKLINE_OK) ++placed;
    host.run_ms(50);
    for (; !host.commands.empty(); host.complete()) sent_at_tick.push_back(tick);
  }
  EXPECT_GT(sent_at_tick.size(), 900);
  for (std::size_t n = 100; n < sent_at_tick.size(); ++n)
    ASSERT_GT(sent_at_tick[n] - sent_at_tick[n - 100], 20) << n;
}

TEST(Dispatch, OverloadIsRefusedAtOnceAndOnlyForItsAccount) {
  Dispatching host;
  int taken = 0;
  ackline_status status = ACKLINE_OK;
  while (taken < 10'000 && (status = host.place(cat('A', taken))) == ACKLINE_OK) ++taken;
  EXPECT_EQ(status, ACKLINE_RESOURCE_EXHAUSTED);
  EXPECT_EQ(taken, 2'048);
  EXPECT_EQ(host.place("B1"), ACKLINE_OK);
  host.run_ms(600);
  EXPECT_EQ(host.place("A-late"), ACKLINE_RESOURCE_EXHAUSTED) << "there is room, but a long wait";
  EXPECT_EQ(host.metric("ackline_orders_shed_total"), 2);
}

TEST(Dispatch, WhatCannotLeaveInTimeIsNeverSent) {
  Dispatching host(R"({"insert":{"window":1}})");
  host.place("A1");
  host.place("A2");
  host.run_ms(1'950);
  EXPECT_EQ(host.replies, "");
  host.run_ms(100);
  EXPECT_EQ(host.replies, "A2:ResourceExhausted ");
  EXPECT_EQ(host.events, "A2:rejected ");
  EXPECT_EQ(host.exposures["A2"], 0);
  host.complete();
  EXPECT_EQ(host.sent(), "");
}

TEST(Dispatch, AStackedReplacesDeadlineRunsFromItsRequest) {
  Dispatching host;
  host.rest("A1");
  host.replace("R1", "A1");
  host.replace("R2", "A1");
  host.run_ms(3'000);
  host.replace("R3", "A1");
  host.run_ms(50);
  host.complete();
  EXPECT_EQ(host.sent(), "R3 ");
  EXPECT_EQ(host.events, "newA1 R2:refused ");
}

TEST(Dispatch, ACancelWithdrawsWhatIsUnsent) {
  for (const std::string chain : {"pipelined", "depth1"}) {
    Dispatching host("{}", chain);
    host.place("A1");
    EXPECT_EQ(host.submit(ACKLINE_REQUEST_CANCEL, "A1"), ACKLINE_OK);
    host.run_ms(50);
    EXPECT_EQ(host.sent(), "");
    EXPECT_EQ(host.replies, "A1:FailedPrecondition :Ok ");

    host.rest("A2");
    host.replace("R1", "A2");
    EXPECT_EQ(host.submit(ACKLINE_REQUEST_CANCEL, "A2"), ACKLINE_OK) << chain;
    host.place("A3");
    host.run_ms(50);
    EXPECT_EQ(host.sent(), "A2-X1 A3 ");
    EXPECT_EQ(host.events, "A1:rejected newA2 R1:refused ");
    EXPECT_EQ(host.submit(ACKLINE_REQUEST_CANCEL, "A3"), ACKLINE_ABORTED) << "it has left";
  }
}

TEST(Dispatch, AReplaceDoesNotLeaveOnceItsOrderHasEnded) {
  Dispatching host(R"({"replace":{"window":1}})");
  host.rest("A1");
  host.rest("A2");
  host.replace("R1", "A1");
  host.replace("R2", "A2");
  host.publish("out", ACKLINE_EXECUTION_CANCELED, "A2");
  host.run_ms(50);
  host.complete();
  EXPECT_EQ(host.sent(), "");
  EXPECT_THAT(host.replies, testing::EndsWith("R1:Ok R2:FailedPrecondition "));
}

TEST(Dispatch, TimeInTheQueueIsNotOverdue) {
  Dispatching host(R"({"cancel":{"window":1}})");
  host.rest("A1");
  host.rest("A2");
  host.submit(ACKLINE_REQUEST_CANCEL, "A1");
  host.submit(ACKLINE_REQUEST_CANCEL, "A2");
  host.run_ms(30'000);
  EXPECT_EQ(host.sent(), "A1-X1 ");
  host.complete();
  host.complete();
  host.run_ms(9'000);
  EXPECT_EQ(host.commands.size(), 0);
  host.run_ms(3'000);
  EXPECT_EQ(host.commands.at(0)->kind, ACKLINE_COMMAND_LOOKUP);
}

TEST(OpenOrders, APageLendsOnlyItsOwnChainsInOrder) {
  Dispatching host;
  for (const char* id : {"A1", "A2", "B1", "A3"}) host.place(id);
  host.submit(ACKLINE_REQUEST_PLACE, "A4", [](auto& request) { request.symbol = sdk::str("T"); });
  host.submit(ACKLINE_REQUEST_CANCEL, "A2");
  const auto page = [&](bool newest_first, const char* symbol, std::uint64_t offset,
                        std::uint64_t limit) {
    const ackline_open_orders_query query{sizeof query,     newest_first, sdk::str("A"),
                                          sdk::str(symbol), offset,       limit};
    const auto add = [](void* ids, const ackline_chain_record* record) {
      *static_cast<std::string*>(ids) += cat(record->chain_id, ' ');
      return 0;
    };
    std::string ids;
    std::uint64_t total = 0;
    ackline_runtime_open_orders(host.runtime, &query, add, &ids, &total, nullptr);
    return cat(ids, "of ", total);
  };
  EXPECT_EQ(page(false, "", 0, 0), "A1 A3 A4 of 3");
  EXPECT_EQ(page(true, "", 1, 1), "A3 of 3");
  EXPECT_EQ(page(true, "S", 0, 5), "A3 A1 of 2");
  EXPECT_EQ(page(true, "", 3, 1), "of 3");
  EXPECT_EQ(page(true, "U", 0, 0), "of 0");
}

}  // namespace
}  // namespace ackline::test
