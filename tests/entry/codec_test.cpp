// Order entry's messages, read back by libprotobuf.
#include "entry_ep3/codec.hpp"
#include "connamara/ep3/v1beta1/api.pb.h"
#include "support/error_of.hpp"

#include <gmock/gmock.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/text_format.h>

namespace ackline::entry_ep3 {
namespace {

namespace api = connamara::ep3::v1beta1;
namespace protobuf = google::protobuf;
using sdk::str;
using testing::HasSubstr;

protobuf::FileDescriptorSet stand_in() {
  protobuf::FileDescriptorSet set;
  EXPECT_TRUE(set.ParseFromString(std::string(ep3::stand_in_descriptor_set())));
  return set;
}

protobuf::DescriptorProto& message_in(protobuf::FileDescriptorSet& set, std::string_view name) {
  for (auto& file : *set.mutable_file()) {
    for (auto& message : *file.mutable_message_type()) {
      if (message.name() == name) return message;
    }
  }
  throw std::invalid_argument("no such message");
}

// Not DebugString, which newer releases of protobuf vary on purpose.
std::string printed(const protobuf::Message& message) {
  std::string text;
  EXPECT_TRUE(protobuf::TextFormat::PrintToString(message, &text));
  return text;
}

std::string on_one_line(const protobuf::Message& message) {
  std::istringstream words(printed(message));
  std::string line;
  for (std::string word; words >> word;) line += (line.empty() ? "" : " ") + word;
  return line;
}

// The request in protobuf's text format, with its fields in alphabetical order.
std::vector<std::string> as_text(const protobuf::FileDescriptorSet& set, const std::string& type,
                                 const std::string& bytes) {
  protobuf::DescriptorPool pool;
  for (const auto& file : set.file()) pool.BuildFile(file);
  protobuf::DynamicMessageFactory factory;
  const std::unique_ptr<protobuf::Message> message(
      factory.GetPrototype(pool.FindMessageTypeByName("connamara.ep3.v1beta1." + type))->New());
  EXPECT_TRUE(message->ParseFromString(bytes));
  std::istringstream text(printed(*message));
  std::vector<std::string> lines;
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  std::sort(lines.begin(), lines.end());
  return lines;
}

ackline_command command_of(std::int32_t kind) {
  ackline_command command{};
  command.kind = kind;
  command.clord_id = str("O-1");
  command.exchange_order_id = str("E0");
  command.account = str("A");
  command.symbol = str("XAG");
  command.price_scaled = -5'000'000'000;
  command.qty_scaled = 300;
  command.side = ACKLINE_SIDE_SELL;
  command.time_in_force = ACKLINE_TIF_DAY;
  command.self_trade_prevention = ACKLINE_STP_CANCEL_RESTING;
  command.reprice = ACKLINE_REPRICE_JOIN_BEST;
  command.post_only = 1;
  return command;
}

Codec codec_for(const protobuf::FileDescriptorSet& set, std::string_view mapping = "{}") {
  return {ep3::Schema(set.SerializeAsString(), mapping), {"A", "B"}};
}

TEST(OrderEntry, AnInsertSaysTheSameInASchemaWithEveryNumberChanged) {
  protobuf::FileDescriptorSet renumbered = stand_in();
  for (auto& field : *message_in(renumbered, "InsertOrderRequest").mutable_field()) {
    field.set_number(500 - field.number());
  }
  for (auto& file : *renumbered.mutable_file()) {
    for (auto& values : *file.mutable_enum_type()) {
      for (auto& value : *values.mutable_value()) value.set_number(value.number() * 7);
    }
  }
  for (const auto& set : {stand_in(), renumbered}) {
    const Codec codec = codec_for(set);
    const Encoded insert = codec.encode(command_of(ACKLINE_COMMAND_INSERT));
    EXPECT_EQ(*insert.method, "/connamara.ep3.v1beta1.OrderEntryAPI/InsertOrder");
    EXPECT_THAT(
        as_text(set, "InsertOrderRequest", insert.request),
        testing::ElementsAre(
            R"(account: "A")", R"(clord_id: "O-1")", "order_qty: 300",
            "participate_dont_initiate: true",
            "post_only_instruction: POST_ONLY_INSTRUCTION_JOIN_BEST", "price: -5000000000",
            R"(self_match_prevention_id: "A")",
            "self_match_prevention_instruction: SELF_MATCH_PREVENTION_INSTRUCTION_CANCEL_RESTING",
            "side: SIDE_SELL", R"(symbol: "XAG")", "time_in_force: TIME_IN_FORCE_DAY",
            "type: ORDER_TYPE_LIMIT"));
  }
}

TEST(OrderEntry, AFieldCanBeMappedIntoANestedMessage) {
  protobuf::FileDescriptorSet set = stand_in();
  auto& terms = *message_in(set, "CancelReplaceOrderRequest").add_field();
  terms.set_name("terms");
  terms.set_number(99);
  terms.set_type(protobuf::FieldDescriptorProto::TYPE_MESSAGE);
  terms.set_type_name(".connamara.ep3.v1beta1.LegPrice");
  const Codec codec = codec_for(set, R"({"fields": {
      "connamara.ep3.v1beta1.CancelReplaceOrderRequest":
          {"price": "terms.px", "order_qty": "terms.qty"}}})");
  EXPECT_THAT(as_text(set, "CancelReplaceOrderRequest",
                      codec.encode(command_of(ACKLINE_COMMAND_REPLACE)).request),
              testing::IsSupersetOf({"  px: -5000000000", "  qty: 300", R"(order_id: "E0")"}));
}

TEST(OrderEntry, WhatTheSchemaCannotSayIsRefusedAndNeverChanged) {
  protobuf::FileDescriptorSet set = stand_in();
  for (auto& field : *message_in(set, "InsertOrderRequest").mutable_field()) {
    if (field.name() == "price") field.set_type(protobuf::FieldDescriptorProto::TYPE_INT32);
  }
  const Codec codec = codec_for(set, R"({"values":
      {"connamara.ep3.v1beta1.TimeInForce": {"TIME_IN_FORCE_DAY": null}}})");
  const auto refusal = [&](std::int32_t kind) {
    return error_of([&] { return codec.encode(command_of(kind)); });
  };
  EXPECT_THAT(refusal(ACKLINE_COMMAND_INSERT), HasSubstr("-5000000000 does not fit the int32"));
  EXPECT_THAT(refusal(ACKLINE_COMMAND_REPLACE), HasSubstr("time_in_force"));
  EXPECT_THAT(refusal(99), HasSubstr("unknown kind"));
}

void retype(protobuf::FileDescriptorSet& set, std::string_view message, std::string_view name,
            protobuf::FieldDescriptorProto::Type type, const std::string& type_name = "") {
  for (auto& field : *message_in(set, message).mutable_field()) {
    if (field.name() != name) continue;
    field.set_type(type);
    field.clear_type_name();
    if (!type_name.empty()) field.set_type_name(type_name);
  }
}

TEST(OrderEntry, IntegersFlagsAndTimesGoOutInTheSchemasOwnForms) {
  using Type = protobuf::FieldDescriptorProto;
  protobuf::FileDescriptorSet set = stand_in();
  retype(set, "InsertOrderRequest", "price", Type::TYPE_SINT64);
  retype(set, "InsertOrderRequest", "order_qty", Type::TYPE_FIXED32);
  retype(set, "InsertOrderRequest", "participate_dont_initiate", Type::TYPE_ENUM,
         ".connamara.ep3.v1beta1.ManualOrderIndicator");
  retype(set, "CancelReplaceOrderRequest", "price", Type::TYPE_UINT64);
  retype(set, "SearchExecutionsRequest", "start_time", Type::TYPE_INT64);
  retype(set, "SearchExecutionsRequest", "end_time", Type::TYPE_UINT32);
  const Codec codec = codec_for(set, R"({
      "times": {"connamara.ep3.v1beta1.SearchExecutionsRequest.start_time": "ms",
                "connamara.ep3.v1beta1.SearchExecutionsRequest.end_time": "s"},
      "flags": {"connamara.ep3.v1beta1.ManualOrderIndicator":
          {"true": ["MANUAL_ORDER_INDICATOR_MANUAL"], "false": ["MANUAL_ORDER_INDICATOR_AUTOMATED"]}}})");
  ackline_command command = command_of(ACKLINE_COMMAND_INSERT);
  command.post_only = 0;
  EXPECT_THAT(
      as_text(set, "InsertOrderRequest", codec.encode(command).request),
      testing::IsSupersetOf({"price: -5000000000", "order_qty: 300",
                             "participate_dont_initiate: MANUAL_ORDER_INDICATOR_AUTOMATED"}));
  EXPECT_THAT(error_of([&] { return codec.encode(command_of(ACKLINE_COMMAND_REPLACE)); }),
              HasSubstr("-5000000000 does not fit the uint64"));

  // A span is widened to the units, so that nothing in it is missed.
  command = command_of(ACKLINE_COMMAND_EXECUTIONS);
  command.since_unix_ns = 7'000'999'999;
  command.until_unix_ns = 8'000'000'001;
  EXPECT_THAT(as_text(set, "SearchExecutionsRequest", codec.encode(command).request),
              testing::IsSupersetOf({"start_time: 7000", "end_time: 9"}));
}

TEST(OrderEntry, AnEssentialFieldCannotBeMappedAway) {
  const std::string error = error_of([] {
    codec_for(stand_in(), R"({"fields": {"connamara.ep3.v1beta1.InsertOrderRequest":
        {"price": null, "participate_dont_initiate": null}}})");
  });
  EXPECT_THAT(error, HasSubstr("no field price"));
  EXPECT_THAT(error, HasSubstr("no field participate_dont_initiate"));
}

TEST(OrderEntry, ASearchNamesOurAccountsAndItsPageIsRead) {
  Codec codec = codec_for(stand_in());
  ackline_command command = command_of(ACKLINE_COMMAND_LOOKUP);
  command.since_unix_ns = 7'000'000'009;
  command.until_unix_ns = 8'000'000'000;
  command.page_token = str("here");
  api::SearchOrdersRequest request;
  ASSERT_TRUE(request.ParseFromString(codec.encode(command).request));
  EXPECT_EQ(on_one_line(request),
            R"(page_size: 1000 page_token: "here" accounts: "A" accounts: "B" order_id: "E0" )"
            R"(clord_id: "O-1" start_time { seconds: 7 nanos: 9 } end_time { seconds: 8 })");

  api::SearchOrdersResponse page;
  page.add_order()->set_id("E0");
  page.add_order()->set_state(api::ORDER_STATE_FILLED);
  page.set_next_page_token("next");
  const std::string bytes = page.SerializeAsString();
  ackline_completion completion{};
  std::vector<ackline_execution> orders;
  codec.decode(command.kind, bytes, completion, orders);
  ASSERT_EQ(completion.order_count, 2U);
  EXPECT_EQ(sdk::view(orders[0].exchange_order_id), "E0");
  EXPECT_EQ(orders[1].order_state, ACKLINE_STATE_FILLED);
  EXPECT_EQ(sdk::view(completion.next_page_token), "next");
  EXPECT_THAT(error_of([&] { codec.decode(command.kind, bytes.substr(0, 3), completion, orders); }),
              HasSubstr("damaged"));
}

TEST(OrderEntry, ASnapshotCanBeOfOneAccount) {
  ackline_command command = command_of(ACKLINE_COMMAND_SNAPSHOT);
  command.account = str("B");
  api::SearchOrdersRequest request;
  ASSERT_TRUE(request.ParseFromString(codec_for(stand_in()).encode(command).request));
  EXPECT_THAT(request.accounts(), testing::ElementsAre("B"));
}

TEST(OrderEntry, ASearchOfExecutionsGivesTheirWholeViewsUntilEof) {
  Codec codec = codec_for(stand_in());
  EXPECT_EQ(codec.why_no_repair(), "");
  ackline_command command = command_of(ACKLINE_COMMAND_EXECUTIONS);
  command.since_unix_ns = 7'000'000'009;
  command.until_unix_ns = 8'000'000'000;
  const Encoded encoded = codec.encode(command);
  EXPECT_EQ(*encoded.method, "/connamara.ep3.v1beta1.ReportAPI/SearchExecutions");
  api::SearchExecutionsRequest request;
  ASSERT_TRUE(request.ParseFromString(encoded.request));
  EXPECT_EQ(on_one_line(request), R"(page_size: 1000 accounts: "A" accounts: "B" order_id: "E0" )"
                                  R"(start_time { seconds: 7 nanos: 9 } end_time { seconds: 8 })");

  api::SearchExecutionsResponse page;
  api::Execution& fill = *page.add_executions();
  fill.set_trade_id("T1");
  fill.set_commission_notional_collected(25);
  fill.mutable_order()->set_cum_qty(3);
  std::string bytes;
  std::vector<ackline_execution> found;
  const auto next_token = [&] {
    ackline_completion completion{};
    bytes = page.SerializeAsString();
    codec.decode(command.kind, bytes, completion, found);
    return sdk::view(completion.next_page_token);
  };
  EXPECT_THAT(error_of(next_token), HasSubstr("neither eof nor next_page_token"));
  page.set_next_page_token("next");
  EXPECT_EQ(next_token(), "next");
  page.set_eof(true);
  EXPECT_EQ(next_token(), "");
  EXPECT_EQ(sdk::view(found.back().trade_id), "T1");
  EXPECT_EQ(found.back().commission_scaled, 25);
  EXPECT_EQ(found.back().cum_qty_scaled, 3);
  EXPECT_EQ(sdk::view(found.back().native), fill.SerializeAsString());
}

TEST(OrderEntry, ASchemaThatCannotSearchExecutionsLoadsAndSaysWhy) {
  protobuf::FileDescriptorSet set = stand_in();
  message_in(set, "SearchExecutionsRequest").mutable_field(6)->set_name("from");
  message_in(set, "SearchOrdersRequest").mutable_field(8)->set_name("to");
  const Codec codec = codec_for(set);
  EXPECT_THAT(codec.why_no_repair(), HasSubstr("SearchExecutionsRequest has no field start_time"));
  sdk::ErrorSlot error;
  EXPECT_EQ(sdk::guard(&error, [&] { (void)codec.encode(command_of(ACKLINE_COMMAND_EXECUTIONS)); }),
            ACKLINE_UNIMPLEMENTED);
  EXPECT_THAT(codec_for(set, R"({"methods": {"SearchExecutions": "a.B/C"}})").why_no_repair(),
              HasSubstr("there is no method a.B/C"));
  const Codec mapped = codec_for(set, R"({"fields":
      {"connamara.ep3.v1beta1.SearchExecutionsRequest": {"start_time": "from"}}})");
  EXPECT_EQ(mapped.why_no_repair(), "");
}

}  // namespace
}  // namespace ackline::entry_ep3
