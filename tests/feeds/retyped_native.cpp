// A schema that needs conversions, for the stand-in's own events.
#include <google/protobuf/descriptor.pb.h>

#include "feeds/events.hpp"

namespace ackline::testing {

ep3::Schema retyped_native(bool times) {
  using Proto = google::protobuf::FieldDescriptorProto;
  std::map<std::string, Proto::Type> types = {
      {"Order.price", Proto::TYPE_SINT64},
      {"Order.order_qty", Proto::TYPE_UINT64},
      {"Order.cum_qty", Proto::TYPE_SFIXED32},
      {"Order.avg_px", Proto::TYPE_SINT32},
      {"Execution.last_px", Proto::TYPE_SFIXED64},
      {"Execution.commission_notional_collected", Proto::TYPE_SINT64}};
  if (times) types["Execution.transact_time"] = types["Order.create_time"] = Proto::TYPE_UINT64;
  google::protobuf::FileDescriptorSet set;
  if (!set.ParseFromString(std::string(ep3::stand_in_descriptor_set()))) {
    throw std::invalid_argument("the stand-in does not parse");
  }
  for (auto& file : *set.mutable_file()) {
    if (file.package() != "connamara.ep3.v1beta1") continue;
    for (auto& message : *file.mutable_message_type()) {
      for (Proto& field : *message.mutable_field()) {
        const auto type = types.find(message.name() + '.' + field.name());
        if (type == types.end()) continue;
        field.set_type(type->second);
        field.clear_type_name();
      }
    }
  }
  return ep3::Schema(set.SerializeAsString(), !times ? "{}" : R"({"times": {
      "connamara.ep3.v1beta1.Execution.transact_time": "ns",
      "connamara.ep3.v1beta1.Order.create_time": "ms"}})");
}

}  // namespace ackline::testing
