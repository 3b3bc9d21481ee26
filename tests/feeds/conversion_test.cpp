// The flat views of converted fields. tests/e2e/test_conversions.py checks the native messages.
#include <gmock/gmock.h>

#include "feeds/events.hpp"

namespace ackline::testing {
namespace {

std::string fill_of(const std::string& order_qty) {
  return envelope_of({order_event(R"(
      transact_time { seconds: 1788962400 nanos: 5 }
      orders { id: "O1" initial_order_receive_time { seconds: 7 nanos: 2000000 }
               attributes { price: -40 order_qty: )" +
                                  order_qty + R"( } }
      executions { id: "E1" order_id: "O1" last_px: -41
                   commission_notional_calculated { key: "rebate" value: -3 }
                   order_status { cum_qty: 2 price_to_quantity_filled { key: -41 value: 2 } } })")});
}

// With times, the views are read back from the native bytes. Without, they come from the slots.
TEST(ConvertedViews, HoldTheValuesAndNotTheirEncodings) {
  const std::string envelope = fill_of("9");
  for (const bool times : {false, true}) {
    ep3::Synthesizer synthesizer(retyped_native(times));
    synthesizer.synthesize(envelope, 4);
    const ackline_execution& view = synthesizer.executions().at(0);
    EXPECT_THAT((std::vector<std::int64_t>{
                    view.price_scaled, view.order_qty_scaled, view.cum_qty_scaled,
                    view.avg_price_scaled, view.last_price_scaled, view.commission_scaled,
                    view.transact_unix_ns, view.create_unix_ns, view.partition}),
                ::testing::ElementsAre(-40, 9, 2, -41, -41, -3, 1'788'962'400'000'000'005,
                                       7'002'000'000, 4));
    EXPECT_EQ(sdk::view(view.exchange_order_id), "O1");
  }
}

TEST(ConvertedViews, AMisfitIsDataLossAndLeavesNoBatch) {
  ep3::Synthesizer synthesizer(retyped_native());
  const sdk::Error error = error_of([&] { synthesizer.synthesize(fill_of("-1"), 0); });
  EXPECT_EQ(error.code(), ACKLINE_DATA_LOSS);
  EXPECT_STREQ(error.what(), R"(execution "E1" of order "O1": -1 does not fit the uint64 )"
                             "connamara.ep3.v1beta1.Order.order_qty");
  EXPECT_TRUE(synthesizer.executions().empty());
}

}  // namespace
}  // namespace ackline::testing
