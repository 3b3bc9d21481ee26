// What the runtime does with a chain that cannot be trusted, and with one of ABI 1.0.
#include <gmock/gmock.h>

#include <ackline/sdk/visitor.hpp>

#include "test_host.hpp"

namespace ackline::test {
namespace {

using sdk::cat;
using testing::HasSubstr;

void break_in_submit(TestHost& host) { host.submit(ACKLINE_REQUEST_PLACE, "breaks"); }
void break_in_tick(TestHost& host) { host.submit(ACKLINE_REQUEST_PLACE, "breaks later"); }
void break_in_execution(TestHost& host) { host.publish("breaks"); }
void break_in_record(TestHost& host) { host.publish("no versions"); }

TEST(ChainLatch, ABrokenInvariantRefusesOrdersLetsCancelsGoAndFailsNoPoll) {
  for (const auto trigger : {break_in_submit, break_in_tick, break_in_execution, break_in_record}) {
    TestHost host(TestHost::trading);
    host.configure(R"({"chain":"failing"})");
    ASSERT_EQ(host.start(), "");
    host.rest("O0");
    trigger(host);
    host.run_ms(200);
    EXPECT_EQ(host.status("/chain/latch/code"), "Internal");
    EXPECT_THAT(cat(host.health().detail), HasSubstr("invariant"));
    EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "P0"), ACKLINE_UNAVAILABLE);
    EXPECT_EQ(host.submit(ACKLINE_REQUEST_CANCEL, "O0"), ACKLINE_OK);
    EXPECT_THAT(host.sent(), HasSubstr("O0-X1 "));
    host.stop();
    EXPECT_EQ(host.sql("SELECT chain_id FROM chains"), "O0 ");
  }
}

TEST(ChainLatch, InternalFromAChainOfTheFirstAbiOnlyRefusesTheRequest) {
  TestHost host(TestHost::trading);
  host.configure(R"({"chain":"first_abi"})");
  ASSERT_EQ(host.start(), "");
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "breaks"), ACKLINE_INTERNAL);
  EXPECT_EQ(host.health().latch, ACKLINE_OK);
}

TEST(Restart, AnOrderInFlightWaitsAfreshUnderAChainOfEitherAbi) {
  for (const char* chain : {"pipelined", "first_abi"}) {
    TestHost host(TestHost::trading);
    host.config["chain"] = chain;
    ASSERT_EQ(host.start(), "");
    host.submit(ACKLINE_REQUEST_PLACE, "O0", [](ackline_request& place) { place.owner = 7; });
    host.run_ms(100);
    host.now.unix_ns += 60'000'000'000;
    const std::int64_t restart_unix_ns = host.now.unix_ns;
    ASSERT_EQ(host.crash(), "");
    auto query = sdk::sized<ackline_chain_query>();
    query.select = ACKLINE_SELECT_OPEN;
    std::string held;
    sdk::visit_each<ackline_chain_record>(
        [&](auto visitor, void* context, ackline_error* error) {
          return ackline_runtime_visit_chains(host.runtime, &query, visitor, context, error);
        },
        [&](const ackline_chain_record& record) {
          held += cat("owner ", record.owner, ", cancel ", record.cancel_wanted, ", presumed ",
                      record.versions->presumed, ", sent ",
                      record.versions->sent_unix_ns - restart_unix_ns);
        });
    EXPECT_EQ(held, "owner 0, cancel 1, presumed 1, sent 0") << chain;
  }
}

}  // namespace
}  // namespace ackline::test
