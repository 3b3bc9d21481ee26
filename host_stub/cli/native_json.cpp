// libprotobuf's JSON, over a pool of its own that is built from the descriptor set.
#include "native_json.hpp"

#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver.h>
#include <google/protobuf/util/type_resolver_util.h>

#include <ackline/sdk/error.hpp>
#include <ackline/sdk/records.hpp>

#include "feed_kafka/record.hpp"
#include "type_pool/type_pool.hpp"

namespace ackline::cli {

namespace protobuf = google::protobuf;

struct NativeJson::State {
  struct Bound {
    std::string url;
    std::unique_ptr<protobuf::Message> scratch;
  };

  explicit State(std::string_view descriptor_set) : files(descriptor_set) {}

  TypePool files;
  protobuf::DynamicMessageFactory factory;
  std::unique_ptr<protobuf::util::TypeResolver> resolver{
      protobuf::util::NewTypeResolverForDescriptorPool("type.googleapis.com", &files.pool())};
  std::array<Bound, 2> types;

  Bound bind(const std::string& name) {
    const protobuf::Descriptor* type = files.pool().FindMessageTypeByName(name);
    if (type == nullptr) {
      sdk::fail(ACKLINE_INVALID_ARGUMENT, "the descriptor set does not describe ", name,
                " in full; make it with protoc --include_imports", files.first_failure());
    }
    return {"type.googleapis.com/" + name,
            std::unique_ptr<protobuf::Message>(factory.GetPrototype(type)->New())};
  }
};

NativeJson::NativeJson(const ackline_feed_schema& schema) {
  try {
    state_ = std::make_unique<State>(sdk::view(schema.descriptor_set));
  } catch (const std::invalid_argument& error) {
    sdk::fail(ACKLINE_INVALID_ARGUMENT, error.what());
  }
  state_->types = {state_->bind(sdk::cat(schema.execution_type)),
                   state_->bind(sdk::cat(schema.cancel_reject_type))};
}

NativeJson::~NativeJson() = default;

std::string NativeJson::to_json(Type type, std::string_view native) const {
  const State::Bound& bound = state_->types[static_cast<std::size_t>(type)];
  if (!bound.scratch->ParseFromArray(native.data(), static_cast<int>(native.size()))) {
    sdk::fail(ACKLINE_DATA_LOSS, "a feed gave bytes that are no ", bound.scratch->GetTypeName());
  }
  // The printer follows the wire, so it is given each field once and each map in key order.
  std::string canonical;
  {
    protobuf::io::StringOutputStream stream(&canonical);
    protobuf::io::CodedOutputStream coded(&stream);
    coded.SetSerializationDeterministic(true);
    if (!bound.scratch->SerializeToCodedStream(&coded)) {
      sdk::fail(ACKLINE_DATA_LOSS, "cannot encode a ", bound.scratch->GetTypeName());
    }
  }
  protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  std::string json;
  const auto status =
      BinaryToJsonString(state_->resolver.get(), bound.url, canonical, &json, options);
  if (!status.ok()) sdk::fail(ACKLINE_DATA_LOSS, "no JSON for a message: ", status.ToString());
  return json;
}

std::string NativeJson::from_json(Type type, const std::string& json) const {
  const State::Bound& bound = state_->types[static_cast<std::size_t>(type)];
  std::string native;
  const auto status = JsonToBinaryString(state_->resolver.get(), bound.url, json, &native);
  if (!status.ok()) {
    sdk::fail(ACKLINE_DATA_LOSS, "not a ", bound.scratch->GetTypeName(), ": ",
              std::string(status.message()));
  }
  return native;
}

std::string NativeJson::open_line(const ackline_batch& batch) const {
  std::string line;
  const auto add = [&](Type type, const auto& views) {
    for (const auto& view : views) {
      if (line.back() != '[') line += ',';
      line += to_json(type, sdk::view(view.native));
    }
  };
  line += R"({"executions":[)";
  add(Type::execution, sdk::executions(batch));
  line += R"(],"cancel_rejects":[)";
  add(Type::cancel_reject, sdk::cancel_rejects(batch));
  return line + ']';
}

std::string NativeJson::end_line(std::string_view token) {
  return sdk::cat(R"(,"token":")", bus::to_base64(token), "\"}\n");
}

}  // namespace ackline::cli
