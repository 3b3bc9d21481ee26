// Synthesis against the specification's own figures, and against generated code.
#include <gmock/gmock.h>
#include <google/protobuf/util/message_differencer.h>

#include "connamara/ep3/v1beta1/types.pb.h"
#include "ep3/native_reader.hpp"
#include "feeds/events.hpp"
#include "feeds/reference_synthesis.hpp"
#include "feeds/samples.hpp"

namespace ackline::testing {
namespace {

namespace native = connamara::ep3::v1beta1;
using ::testing::HasSubstr;

template <class Message>
Message parsed(ackline_str bytes) {
  Message message;
  EXPECT_TRUE(message.ParseFromString(std::string(sdk::view(bytes))));
  return message;
}

std::string flat(const ackline_execution& e) {
  std::string text = sdk::cat(e.id, '|', e.exchange_order_id, '|', e.clord_id, '|', e.symbol, '|',
                              e.account, '|', e.trade_id, '|', e.text);
  for (const std::int64_t number :
       std::initializer_list<std::int64_t>{e.struct_size,      e.type,
                                           e.order_state,      e.side,
                                           e.time_in_force,    e.reject_reason,
                                           e.post_only,        e.aggressor,
                                           e.block_trade,      e.unsolicited,
                                           e.price_scaled,     e.order_qty_scaled,
                                           e.cum_qty_scaled,   e.leaves_qty_scaled,
                                           e.avg_price_scaled, e.last_price_scaled,
                                           e.last_qty_scaled,  e.commission_scaled,
                                           e.transact_unix_ns, e.create_unix_ns}) {
    text += sdk::cat('|', number);
  }
  return text;
}

std::string flat(const ackline_cancel_reject& r) {
  return sdk::cat(r.struct_size, '|', r.reject_reason, '|', int{r.is_replace}, '|',
                  r.exchange_order_id, '|', r.clord_id, '|', r.text);
}

class Synthesis : public ::testing::Test {
 protected:
  // One order and one execution, with these further fields in the order, the status and itself.
  static std::string event(const std::string& order, const std::string& status = "",
                           const std::string& execution = "") {
    return sdk::cat("orders { id: 'O1' ", order, " } executions { id: 'E1' order_id: 'O1' ",
                    "order_status { ", status, " } ", execution, " }");
  }

  native::Execution one(const std::string& text) {
    envelope = envelope_of({order_event(text)});
    synthesizer.synthesize(envelope, 0);
    return parsed<native::Execution>(synthesizer.executions().at(0).native);
  }

  template <class Message, class Views>
  static void expect_equal(const Views& ours, const Views& theirs) {
    ASSERT_EQ(ours.size(), theirs.size());
    for (std::size_t i = 0; i < ours.size(); ++i) {
      ASSERT_EQ(flat(ours[i]), flat(theirs[i]));
      const auto left = parsed<Message>(ours[i].native), right = parsed<Message>(theirs[i].native);
      ASSERT_TRUE(google::protobuf::util::MessageDifferencer::Equals(left, right))
          << left.DebugString() << "\nagainst\n"
          << right.DebugString();
    }
  }

  void expect_as_reference() {
    expect_equal<native::Execution>(synthesizer.executions(), reference.executions());
    expect_equal<native::CancelReject>(synthesizer.cancel_rejects(), reference.cancel_rejects());
  }

  ep3::Synthesizer synthesizer{stand_in()};
  reference::Synthesizer reference;
  std::string envelope;
};

TEST_F(Synthesis, AveragePriceRoundsHalfAwayFromZeroWithoutOverflow) {
  constexpr std::int64_t most = INT64_MAX, least = INT64_MIN;
  struct Case {
    std::vector<std::pair<std::int64_t, std::int64_t>> fills;
    std::int64_t average;
  };
  const Case cases[] = {
      {{}, 0},
      {{{100, 0}}, 0},
      {{{100, 7}}, 100},
      {{{100, 1}, {101, 1}}, 101},
      {{{102, 1}, {103, 1}}, 103},  // Not to even.
      {{{100, 2}, {101, 1}}, 100},
      {{{100, 1}, {101, 2}}, 101},  // Truncation gives 100.
      {{{-100, 1}, {-101, 1}}, -101},
      {{{-1, 1}, {0, 1}}, -1},
      {{{-1, 1}, {0, 2}}, 0},
      {{{most, most}, {most - 1, most}}, most},
      {{{least, most / 2}, {least + 1, most / 2}}, least},
      {{{least, 1}, {most, 1}}, -1},
  };
  for (const auto& [fills, average] : cases) {
    std::string status;
    for (const auto& [price, quantity] : fills) {
      status += sdk::cat("price_to_quantity_filled { key: ", price, " value: ", quantity, " } ");
    }
    EXPECT_EQ(one(event("", status)).order().avg_px(), average) << status;
    EXPECT_EQ(synthesizer.executions()[0].avg_price_scaled, average);
  }
}

TEST_F(Synthesis, CommissionRatesAreExactNormalizedSums) {
  struct Case {
    const char* name;
    std::vector<const char*> rules;
    const char *rate, *maker_rate;
  };
  const char* const single = "basis_points: '10' maker_basis_points: '5'";
  const Case cases[] = {
      {"no rule", {}, "0", "0"},
      {"single", {single}, "10", "5"},
      {"stacked", {single, "basis_points: '100'"}, "110", "105"},
      {"decimal",
       {"basis_points: '2.50' maker_basis_points: '1.25'", "basis_points: '100'"},
       "102.5",
       "101.25"},
      {"rebate", {"basis_points: '10' maker_basis_points: '-2'"}, "10", "-2"},
      {"flat fee", {"flat_fee: 500"}, "0", "0"},
      {"flat fee on top", {single, "flat_fee: 500"}, "10", "5"},
      {"free for makers", {"basis_points: '10' maker_basis_points: '0'"}, "10", "0"},
      {"not binary", {"basis_points: '0.1'", "basis_points: '0.2'"}, "0.3", "0.3"},
      {"cancelling", {"basis_points: '-0.50'", "basis_points: '0.5'"}, "0", "0"},
      {"under one", {"basis_points: '-0.05'"}, "-0.05", "-0.05"},
      {"28 digits",
       {"basis_points: '1'", "basis_points: '0.000000000000000000000000001'"},
       "1.000000000000000000000000001",
       "1.000000000000000000000000001"},
  };
  for (const Case& c : cases) {
    SCOPED_TRACE(c.name);
    std::string order;
    for (const char* rule : c.rules) order += sdk::cat("commission_rules { ", rule, " } ");
    const native::Execution execution = one(event(order));
    EXPECT_EQ(execution.order().commissions_basis_points(), c.rate);
    EXPECT_EQ(execution.order().maker_commissions_basis_points(), c.maker_rate);
  }
}

TEST_F(Synthesis, CommissionAmountsAreTheSumsOfTheirMaps) {
  const native::Execution execution =
      one(event("",
                "commission_notional_total_collected { key: 'a' value: 700 }"
                "commission_notional_total_collected { key: 'b' value: -20 }",
                "commission_notional_calculated { key: 'a' value: 300 }"
                "commission_notional_calculated { key: 'b' value: -8 }"));
  EXPECT_EQ(execution.commission_notional_collected(), 292);
  EXPECT_EQ(execution.order().commission_notional_total_collected(), 680);
}

TEST_F(Synthesis, TimesAndStatusAreTheExecutionsOwn) {
  const native::Execution execution =
      one(event("initial_order_receive_time { seconds: 10 nanos: 1 } insert_time { seconds: 20 }"
                "status { state: ORDER_STATE_FILLED cum_qty: 9 last_trade_id: 'final' }",
                "state: ORDER_STATE_PARTIALLY_FILLED cum_qty: 4 leaves_qty: 5") +
          "transact_time { seconds: 30 nanos: 3 }");
  EXPECT_EQ(execution.order().create_time().seconds(), 10);
  EXPECT_EQ(execution.order().insert_time().seconds(), 20);
  EXPECT_EQ(execution.transact_time().seconds(), 30);
  EXPECT_EQ(execution.order().cum_qty(), 4);
  EXPECT_EQ(execution.order().last_trade_id(), "");
  const ackline_execution& view = synthesizer.executions()[0];
  EXPECT_EQ(view.order_state, ACKLINE_STATE_PARTIALLY_FILLED);
  EXPECT_EQ(view.create_unix_ns, 10'000'000'001);
  EXPECT_EQ(view.transact_unix_ns, 30'000'000'003);
}

TEST_F(Synthesis, WhatCannotBeRenderedExactlyFailsTheWholeMessage) {
  const auto rule = [](const std::string& fields) {
    return event(sdk::cat("commission_rules { ", fields, " }"));
  };
  const std::pair<std::string, const char*> cases[] = {
      {rule("apply_as_spread: true"), "apply_as_spread"},
      {rule("expression: 'x'"), "expression"},
      {rule("basis_points: 'ten'"), "basis_points is \"ten\""},
      {rule("basis_points: '1e2'"), "basis_points"},
      {rule("basis_points: '1,5'"), "basis_points"},
      {rule("basis_points: ' 1'"), "basis_points"},
      {rule("basis_points: '1.2.3'"), "basis_points"},
      {rule("basis_points: '-'"), "basis_points"},
      {rule("maker_basis_points: '.'"), "maker_basis_points"},
      {rule("basis_points: '" + std::string(40, '9') + "'"), "basis_points"},
      {"orders { id: 'O1' } executions { id: 'E1' order_id: 'O1' }", "order_status is missing"},
      {"executions { id: 'E1' order_id: 'O2' order_status {} }", "\"E1\" of order \"O2\""},
      {event("") + "orders { id: 'O1' price_scale: 1 }", "two versions of \"O1\""},
      {event("", "price_to_quantity_filled { key: 1 value: -1 }"), "impossible quantity"},
      {event("", "",
             "commission_notional_calculated { key: 'a' value: 9223372036854775807 }"
             "commission_notional_calculated { key: 'b' value: 1 }"),
       "commission_notional_calculated"},
  };
  for (const auto& [text, cause] : cases) {
    SCOPED_TRACE(text);
    envelope = envelope_of({order_event(event("") + "cancel_reject {}"), book_event(text)});
    const sdk::Error error = error_of([&] { synthesizer.synthesize(envelope, 0); });
    EXPECT_EQ(error.code(), ACKLINE_DATA_LOSS);
    EXPECT_THAT(error.what(), HasSubstr(cause));
    EXPECT_TRUE(synthesizer.executions().empty() && synthesizer.cancel_rejects().empty());
  }
}

TEST_F(Synthesis, DamagedBytesAreNamedByField) {
  using namespace std::string_literals;
  const std::pair<std::string, const char*> executions[] = {
      {"\x0A\x02\xC3\x28"s, "Execution.id is not UTF-8"},
      {"\x0A\x03\xED\xA0\x80"s, "Execution.id is not UTF-8"},
      {"\x0A\x05x"s, "Execution.id is cut short"},
      {"\x08\x01"s, "Execution.id has a wire type"},
      {"\x30"s + std::string(10, '\xFF') + '\x01', "Execution.last_px is cut short"},
      {"\x00\x00"s, "not a valid field number"},
      {"\x6A\x01\x08"s, "Date.year is cut short"},
      {"\x6A\x03\x0A\x01x"s, "Date.year has a wire type"},
      {"\x2A\x05\x3A\x03\x0A\x01x"s, "Timestamp.seconds has a wire type"},
      {std::string(120, '\x7B'), "nests too deeply"},
  };
  for (const auto& [bytes, cause] : executions) {
    Payload payload = order_event("");
    payload.bytes = sdk::cat('\x12', static_cast<char>(bytes.size()), bytes);
    envelope = envelope_of({payload});
    EXPECT_THAT(error_of([&] { synthesizer.synthesize(envelope, 0); }).what(), HasSubstr(cause));
  }
}

TEST_F(Synthesis, OnlyTheTwoEventTypesAreRead) {
  const std::string bytes = book_event(event("")).bytes;
  envelope = envelope_of({{"connamara.ep3.trades.v1beta1.TradeCaptureReport", bytes},
                          {"not.connamara.ep3.books.v1beta1.BookEvent", bytes},
                          {"unheard.Of", "\xFF"}});
  EXPECT_TRUE(synthesizer.synthesize(envelope, 0));
  EXPECT_TRUE(synthesizer.executions().empty());
  envelope = envelope_of({});
  EXPECT_FALSE(synthesizer.synthesize(envelope, 0));
}

TEST_F(Synthesis, AgreesWithGeneratedCodeOnRandomEventsInAnyLegalEncoding) {
  const ep3::Schema schema = stand_in();
  ep3::Binder binder(schema);
  ep3::NativeReader reader(binder);
  for (std::uint64_t seed = 0; seed < 600 && !HasFailure(); ++seed) {
    SCOPED_TRACE(sdk::cat("seed ", seed));
    Random random(seed);
    envelope = random_envelope(random, seed % 3 != 0);
    synthesizer.synthesize(envelope, 3);
    reference.synthesize(envelope, 3);
    ASSERT_FALSE(synthesizer.executions().empty());
    expect_as_reference();
    for (const ackline_execution& view : synthesizer.executions()) {
      EXPECT_EQ(view.partition, 3);
      EXPECT_EQ(flat(reader.execution(sdk::view(view.native))), flat(view));
    }
    for (const ackline_cancel_reject& view : synthesizer.cancel_rejects()) {
      EXPECT_EQ(flat(reader.cancel_reject(sdk::view(view.native))), flat(view));
    }
  }
}

// Generated code passes over some damage that we stop at, and stops at damage to fields that we
// never read. Where both go on, they must agree; and what we deliver must always parse.
TEST_F(Synthesis, DamageNeverGivesAnotherResultThanGeneratedCodeDoes) {
#if GOOGLE_PROTOBUF_VERSION < 4022000
  const google::protobuf::LogSilencer quiet;
#endif
  const std::string sample = reference::small_envelope();
  int both = 0;
  for (std::uint64_t seed = 0; seed < 3000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(sdk::cat("seed ", seed));
    Random random(seed);
    envelope = sample;
    envelope[below(random, envelope.size())] = static_cast<char>(random());
    const ackline_status ours = error_of([&] { synthesizer.synthesize(envelope, 0); }).code();
    ASSERT_THAT(ours, ::testing::AnyOf(ACKLINE_OK, ACKLINE_DATA_LOSS));
    for (const auto& view : synthesizer.executions()) parsed<native::Execution>(view.native);
    if (ours != ACKLINE_OK || error_of([&] { reference.synthesize(envelope, 0); }).code() != 0)
      continue;
    expect_as_reference();
    ++both;
  }
  EXPECT_GT(both, 500);
}

TEST_F(Synthesis, TheBenchmarksTwoSidesGiveTheSameOutput) {
  for (const auto& [sample, count] : {std::pair{reference::small_envelope(), 3U},
                                      std::pair{reference::sweep_envelope(), 6'031U}}) {
    synthesizer.synthesize(sample, 0);
    reference.synthesize(sample, 0);
    EXPECT_EQ(synthesizer.executions().size(), count);
    expect_as_reference();
  }
}

}  // namespace
}  // namespace ackline::testing
