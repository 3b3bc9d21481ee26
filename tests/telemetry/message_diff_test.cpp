#include "feeds/parity/message_diff.hpp"

#include <gmock/gmock.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/timestamp.pb.h>

#include "connamara/ep3/v1beta1/types.pb.h"

namespace ackline::runtime {
namespace {

namespace pb = google::protobuf;
using connamara::ep3::v1beta1::Execution;
using Location = pb::SourceCodeInfo::Location;
using Paths = MessageDiff::Paths;
using namespace std::string_literals;

const sdk::DescriptorSet& types() {
  static const sdk::DescriptorSet set = [] {
    pb::FileDescriptorSet files;
    for (const pb::Descriptor* type : {pb::Timestamp::descriptor(), Execution::descriptor(),
                                       pb::Value::descriptor(), Location::descriptor()}) {
      type->file()->CopyTo(files.add_file());
    }
    return sdk::DescriptorSet(files.SerializeAsString());
  }();
  return set;
}

template <class Message = Execution>
std::string wire(const std::string& text) {
  Message message;
  EXPECT_TRUE(pb::TextFormat::ParseFromString(text, &message)) << text;
  return message.SerializeAsString();
}

template <class Message = Execution>
MessageDiff diff_of() {
  return {types(), *types().message(Message::descriptor()->full_name()), ""};
}

template <class Message = Execution>
Paths differences(const std::string& left, const std::string& right) {
  Paths forward, backward;
  diff_of<Message>().compare(left, right, forward);
  diff_of<Message>().compare(right, left, backward);
  EXPECT_EQ(forward, backward);
  return forward;
}

std::string filled(int price, int qty) {
  return wire(sdk::cat("order{price_to_quantity_filled{key:", price, " value:", qty, "}}"));
}

TEST(MessageDiff, NamesEachPathThatDiffers) {
  const std::tuple<const char*, const char*, Paths> cases[] = {
      {"last_px:1 text:'a'", "last_px:2 text:'b'", {"last_px", "text"}},
      {"aggressor:true", "", {"aggressor"}},
      {"order{avg_px:-1 id:'x'}", "order{avg_px:1 id:'x'}", {"order.avg_px"}},
      {"transact_time{nanos:1}", "transact_time{nanos:2}", {"transact_time.nanos"}},
      {"transact_time{}", "", {"transact_time"}},
      {"leg_prices{px:1}", "leg_prices{px:1} leg_prices{px:1}", {"leg_prices"}},
      {"leg_prices{px:1} leg_prices{px:2}", "leg_prices{px:2} leg_prices{px:1}", {"leg_prices.px"}},
  };
  for (const auto& [left, right, paths] : cases) {
    EXPECT_EQ(differences(wire(left), wire(right)), paths) << left;
  }
  EXPECT_EQ(differences(filled(1, 2), filled(1, 3)), Paths{"order.price_to_quantity_filled"});
  EXPECT_EQ(differences(filled(1, 2), filled(2, 2)), Paths{"order.price_to_quantity_filled"});
}

TEST(MessageDiff, AnotherLegalEncodingIsNoDifference) {
  const std::tuple<const char*, std::string, std::string> cases[] = {
      {"field order", wire("id:'a' text:'b'"), wire("text:'b'") + wire("id:'a'")},
      {"the last scalar wins", wire("last_px:2"), wire("last_px:1") + wire("last_px:2")},
      {"a message in parts", wire("order{id:'a' price:1}"),
       wire("order{price:1}") + wire("order{id:'a'}")},
      {"an explicit default", "", "\x20\x00"s},
      {"a padded varint", wire("last_px:1"), "\x20\x81\x80\x00"s},
      {"a bool of 2", wire("aggressor:true"), "\x50\x02"},
      {"map order", filled(1, 2) + filled(3, 4), filled(3, 4) + filled(1, 2)},
      {"a map key twice", filled(1, 2), filled(1, 9) + filled(1, 2)},
  };
  for (const auto& [name, left, right] : cases)
    EXPECT_EQ(differences(left, right), Paths{}) << name;
  const std::string unpacked = "\x08\x01\x08\x02";
  EXPECT_EQ(differences<Location>(wire<Location>("path:[1,2]"), unpacked), Paths{});
  EXPECT_EQ(differences<Location>(wire<Location>("path:[2,1]"), unpacked), Paths{"path"});
}

TEST(MessageDiff, AOneofKeepsItsLastMemberEvenAtItsDefault) {
  const std::string number = wire<pb::Value>("number_value:0");
  EXPECT_EQ(differences<pb::Value>(wire<pb::Value>("bool_value:true") + number, number), Paths{});
  EXPECT_EQ(differences<pb::Value>("", number), Paths{"number_value"});
}

TEST(MessageDiff, UnknownFieldsAndBrokenBytesAreDifferences) {
  EXPECT_EQ(differences("", "\xA0\x06\x01"), Paths{"#100"});
  EXPECT_EQ(differences("", "\x0A\x7F"), Paths{"(unreadable)"});
}

TEST(MessageDiff, TracksTheFieldsNeverSet) {
  MessageDiff diff = diff_of();
  diff.note_fields_set(wire("order{price:1} transact_time{}") + "\x20\x00"s);
  std::vector<std::string> never_set;
  diff.add_fields_never_set(never_set);
  EXPECT_THAT(never_set, testing::IsSupersetOf({"last_px", "order.avg_px", "leg_prices.px"}));
  EXPECT_THAT(never_set, testing::Not(testing::Contains("order.price")));
  EXPECT_THAT(never_set, testing::Not(testing::Contains("transact_time")));
}

}  // namespace
}  // namespace ackline::runtime
