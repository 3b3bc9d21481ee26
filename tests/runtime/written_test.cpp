// The series that a host fills with ackline_runtime_written.
#include <gtest/gtest.h>

#include <thread>

#include "test_host.hpp"

namespace ackline::test {
namespace {

class EventWrites : public testing::Test {
 protected:
  static constexpr std::uint64_t asker = 7;

  void SetUp() override { ASSERT_EQ(host.start(), ""); }
  void rest() {
    host.rest("O0", [this](ackline_request& place) {
      place.stamp = {asker, host.now.monotonic_ns};
    });
  }
  void write(std::uint64_t session, std::int64_t at_ns) {
    ackline_runtime_written(host.runtime, &host.traces.back(), session, at_ns);
  }
  [[nodiscard]] std::array<double, 3> acks_deliveries_and_losses() const {
    return {host.metric("og_ws_order_to_ack_ms"), host.metric("og_dropcopy_to_ws_ms"),
            host.metric("ackline_unanswered_stamps_total")};
  }

  TestHost host{TestHost::trading};
};

TEST_F(EventWrites, EachSessionGivesADeliveryAndOnlyTheAskerAnAck) {
  rest();
  std::jthread([this] { write(8, host.now.monotonic_ns); }).join();
  EXPECT_EQ(acks_deliveries_and_losses(), (std::array<double, 3>{0, 1, 0}));
  write(asker, host.now.monotonic_ns);
  EXPECT_EQ(acks_deliveries_and_losses(), (std::array<double, 3>{1, 2, 0}));
}

TEST_F(EventWrites, MayBeCalledInsideTheCallback) {
  host.during_event = [this] { write(asker, host.now.monotonic_ns); };
  rest();
  EXPECT_EQ(acks_deliveries_and_losses(), (std::array<double, 3>{1, 1, 0}));
}

TEST_F(EventWrites, AnEventThatNeverReachesTheAskerIsCounted) {
  rest();
  write(8, 0);
  write(asker, 0);
  EXPECT_EQ(acks_deliveries_and_losses(), (std::array<double, 3>{0, 0, 1}));
}

TEST_F(EventWrites, TakesAnyTypeAndNullArguments) {
  rest();
  for (const std::int32_t type : {-1, 1000}) {
    host.traces.back().type = type;
    write(asker, host.now.monotonic_ns);
  }
  ackline_runtime_written(host.runtime, nullptr, asker, 1);
  ackline_runtime_written(nullptr, &host.traces.back(), asker, 1);
  EXPECT_EQ(acks_deliveries_and_losses(), (std::array<double, 3>{0, 2, 0}));
}

}  // namespace
}  // namespace ackline::test
