#include "feeds/parity/parity.hpp"

#include <gmock/gmock.h>
#include <ackline/sdk/config.hpp>
#include <ackline/sdk/records.hpp>
#include <boost/json/serialize.hpp>

#include <thread>

#include "connamara/ep3/v1beta1/types.pb.h"

namespace ackline::runtime {
namespace {

using sdk::str;
using testing::HasSubstr;
using testing::Not;

constexpr std::int64_t ms = 1'000'000;
constexpr std::int64_t later_ns = 60'000 * ms;  // Long past the start.

struct Sent {
  std::string id;
  std::int64_t arrival_ns = 0;
  std::int64_t flat_price = 100;
  std::int64_t native_price = 100;
  std::string symbol = "A";
  std::size_t padding = 0;
};

class ParityTest : public testing::Test {
 protected:
  void begin(bool threaded = false, const std::string& descriptor_set = stand_in()) {
    parity.emplace(ackline_feed_schema{sizeof(ackline_feed_schema), str(descriptor_set),
                                       str("connamara.ep3.v1beta1.Execution"),
                                       str("connamara.ep3.v1beta1.CancelReject"), nullptr, 0},
                   sdk::Host(), threaded);
    parity->advance(0);
  }
  static std::string stand_in() {
    return sdk::read_file(ACKLINE_BUILD_DIR "/share/ackline/ep3.binpb");
  }

  void show(Side side, const Sent& sent) {
    connamara::ep3::v1beta1::Execution message;
    message.set_id(sent.id);
    message.set_trace_id(std::string(sent.padding, 'x'));
    message.mutable_order()->set_price(sent.native_price);
    const std::string native = message.SerializeAsString();
    auto execution = sdk::sized<ackline_execution>();
    execution.type = ACKLINE_EXECUTION_NEW;
    execution.partition = side == Side::active ? -1 : 3;
    execution.id = str(sent.id);
    execution.symbol = str(sent.symbol);
    execution.price_scaled = sent.flat_price;
    execution.native = str(native);
    parity->observe(side, sdk::batch_of({&execution, 1}, {}), sent.arrival_ns);
  }
  void show_both(const Sent& sent) {
    show(Side::active, sent);
    show(Side::shadow, sent);
  }
  void show_reject(Side side, std::string_view text) {
    auto reject = sdk::sized<ackline_cancel_reject>();
    reject.clord_id = str("C1");
    reject.text = str(text);
    parity->observe(side, sdk::batch_of({}, {&reject, 1}), later_ns);
  }

  std::string json(std::string_view key) {
    return boost::json::serialize(parity->report().at(key));
  }
  std::int64_t count(std::string_view key) { return std::stoll(json(key)); }

  // The counts that are not zero.
  std::string tallies() {
    std::string text;
    for (const char* key : {"matched", "differing", "only_active", "only_shadow", "before_start",
                            "pending", "skipped"}) {
      if (count(key) != 0) text += sdk::cat(text.empty() ? "" : " ", key, '=', count(key));
    }
    return text;
  }
  bool comes_to(std::string_view wanted) {
    for (int round = 0; round < 6000 && tallies() != wanted; ++round) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return tallies() == wanted;
  }

  std::optional<Parity> parity;
};

TEST_F(ParityTest, TellsWhichSideWasFirstAndByHowMuch) {
  begin();
  EXPECT_EQ(json("shadow_lead_ms"), R"({"mean":null,"min":null,"max":null})");
  show(Side::shadow, {"1", 0});
  show(Side::active, {"1", 10 * ms});
  show(Side::active, {"2", 20 * ms});
  show(Side::shadow, {"2", 22 * ms});
  EXPECT_EQ(tallies(), "matched=2");
  EXPECT_EQ(count("shadow_first"), 1);
  EXPECT_EQ(count("active_first"), 1);
  EXPECT_EQ(json("shadow_lead_ms"), R"({"mean":4E0,"min":-2E0,"max":1E1})");
}

TEST_F(ParityTest, CountsDifferingPathsOfBothViews) {
  begin();
  for (const char* id : {"1", "2", "3"}) show(Side::active, {id});
  show(Side::shadow, {.id = "1", .native_price = 1});
  show(Side::shadow, {.id = "2", .flat_price = 1, .native_price = 1});
  show(Side::shadow, {"3"});
  EXPECT_EQ(tallies(), "matched=1 differing=2");
  EXPECT_EQ(json("differing_paths"), R"({"flat.price_scaled":1,"order.price":2})");
}

TEST_F(ParityTest, WithNoUsableSchemaComparesTheFlatViews) {
  for (const char* descriptor_set : {"", "junk"}) {
    begin(false, descriptor_set);
    show(Side::active, {"1"});
    show(Side::shadow, {.id = "1", .flat_price = 1, .native_price = 1});
    EXPECT_EQ(json("compared"), R"("flat")");
    EXPECT_EQ(json("differing_paths"), R"({"flat.price_scaled":1})");
  }
}

TEST_F(ParityTest, WhatOneSideAloneSawCountsAfterTenSeconds) {
  begin();
  show(Side::active, {"1", later_ns});
  show(Side::shadow, {"2", later_ns});
  show(Side::shadow, {"3", later_ns});
  parity->advance(later_ns + 9'999 * ms);
  EXPECT_EQ(tallies(), "pending=3");
  parity->advance(later_ns + 10'000 * ms);
  EXPECT_EQ(tallies(), "only_active=1 only_shadow=2");
}

TEST_F(ParityTest, TheStartExcusesOnlyWhatPrecedesItsSymbolsFirstPair) {
  begin();
  show(Side::active, {"early"});
  show_both({"paired"});
  show(Side::active, {"missed"});
  show(Side::active, {.id = "early elsewhere", .symbol = "B"});
  parity->advance(later_ns);
  EXPECT_EQ(tallies(), "matched=1 only_active=1 before_start=2");
}

TEST_F(ParityTest, RedeliveryCountsForNothing) {
  begin();
  show(Side::shadow, {"1", later_ns});
  show(Side::shadow, {"1", later_ns});
  show_both({"1", later_ns});
  show_both({"1", later_ns});
  parity->advance(2 * later_ns);
  EXPECT_EQ(tallies(), "matched=1");
}

TEST_F(ParityTest, CancelRejectsOfOneOrderPairOffInOrder) {
  begin();
  for (const char* text : {"a", "b", "c"}) show_reject(Side::active, text);
  for (const char* text : {"a", "x"}) show_reject(Side::shadow, text);
  parity->advance(2 * later_ns);
  EXPECT_EQ(tallies(), "matched=1 differing=1 only_active=1");
  EXPECT_EQ(json("differing_paths"), R"({"cancel_reject.flat.text":1})");
}

TEST_F(ParityTest, ListsWhatHasNotBeenExercised) {
  begin();
  EXPECT_THAT(json("unexercised_types"), HasSubstr(R"("NEW")"));
  EXPECT_THAT(json("unexercised_fields"), HasSubstr(R"("order.price")"));
  show_both({"1"});
  EXPECT_THAT(json("unexercised_types"), Not(HasSubstr(R"("NEW")")));
  EXPECT_THAT(json("unexercised_types"), HasSubstr(R"("FILL")"));
  EXPECT_THAT(json("unexercised_fields"), Not(HasSubstr(R"("order.price")")));
  EXPECT_THAT(json("unexercised_fields"), HasSubstr(R"("cancel_reject.is_replace")"));
}

TEST_F(ParityTest, ASilentShadowCannotFillMemory) {
  begin();
  for (int id = 0; id < 100; ++id) show(Side::active, {.id = sdk::cat(id), .padding = 1 << 20});
  EXPECT_EQ(tallies(), "pending=63 skipped=37");
}

TEST_F(ParityTest, TheWorkerGivesTheSameReport) {
  begin(true);
  for (int id = 0; id < 2000; ++id) show_both({sdk::cat(id)});
  show(Side::active, {"odd"});
  show(Side::shadow, {.id = "odd", .native_price = 1});
  show(Side::active, {"missed"});
  parity->advance(later_ns);
  EXPECT_TRUE(comes_to("matched=2000 differing=1 only_active=1")) << tallies();
}

TEST_F(ParityTest, WhatOverflowsTheQueueIsSkippedAndItsTwinIsNotBlamed) {
  begin(true);
  show(Side::active, {.id = "1", .arrival_ns = later_ns, .padding = 33 << 20});
  show(Side::shadow, {"1", later_ns});
  parity->advance(2 * later_ns);
  EXPECT_TRUE(comes_to("skipped=2")) << tallies();
}

}  // namespace
}  // namespace ackline::runtime
