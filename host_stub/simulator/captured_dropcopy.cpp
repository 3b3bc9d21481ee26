// Each line of the file is one batch. Its token counts the lines, as partition 0's offset.
#include "simulator/captured_dropcopy.hpp"

#include <absl/strings/escaping.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/util/json_util.h>
#include <grpcpp/security/server_credentials.h>

#include <boost/json/serialize.hpp>
#include <thread>

#include "simulator/json_lines.hpp"
#include "simulator/market.hpp"
#include "simulator/resume_token.hpp"
#include "type_pool/type_pool.hpp"

namespace ackline::sim {

namespace protobuf = google::protobuf;

// The method's request and response, in the operator's names.
class CapturedDropCopy::Wire {
 public:
  struct Request {
    std::string token;
    std::set<std::string> symbols;
  };

  explicit Wire(const SchemaFiles& schema)
      : mapping_(Mapping::parse(schema.mapping.empty() ? "{}" : sdk::read_file(schema.mapping))) {
    if (!schema.descriptor_set.empty()) types_.emplace(sdk::read_file(schema.descriptor_set));
    std::string name = path().substr(1);
    std::ranges::replace(name, '/', '.');
    const auto& pool = types_ ? types_->pool() : *protobuf::DescriptorPool::generated_pool();
    method_ = pool.FindMethodByName(name);
    if (method_ == nullptr) throw std::invalid_argument("the schema has no method " + name);
    request_token_ = needed(method_->input_type(), "resume_token");
    request_symbols_ = find(method_->input_type(), "symbols");
    const protobuf::Descriptor* response = method_->output_type();
    token_ = needed(response, "resume_token");
    executions_ = needed(response, "executions");
    rejects_ = find(response, "cancel_rejects");
    count_ = find(response, "batch_count");
    index_ = find(response, "batch_index");
    symbol_ = needed(executions_.back()->message_type(), "order");
    for (const auto* field : needed(symbol_.back()->message_type(), "symbol")) {
      symbol_.push_back(field);
    }
  }

  [[nodiscard]] const std::string& path() const {
    return mapping_.methods.at("CreateDropCopySubscription");
  }
  [[nodiscard]] bool has_parts() const { return !count_.empty(); }

  Report execution(const boost::json::value& json) {
    const auto response = parse({{&executions_, boost::json::array(1, json)}});
    const Proto& list = holder(*response, executions_);
    const Proto& execution = list.GetReflection()->GetRepeatedMessage(list, executions_.back(), 0);
    return {response->SerializeAsString(), texts(execution, symbol_).at(0)};
  }

  Report cancel_reject(const boost::json::value& json) {
    if (rejects_.empty()) sdk::fail(ACKLINE_DATA_LOSS, "the schema's stream has no cancel rejects");
    return {parse({{&rejects_, boost::json::array(1, json)}})->SerializeAsString(), std::nullopt};
  }

  // What ends a part. Only a batch's last part has the token.
  std::string trailer(std::size_t index, std::size_t count, const std::string& token) {
    return parse(
               {{&count_, boost::json::string(sdk::cat(count))},
                {&index_, boost::json::string(sdk::cat(index))},
                {&token_, boost::json::string(index + 1 < count ? "" : absl::Base64Escape(token))}})
        ->SerializeAsString();
  }

  std::optional<Request> request(std::string_view bytes) {
    const std::unique_ptr<Proto> message(factory_.GetPrototype(method_->input_type())->New());
    if (!message->ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return std::nullopt;
    const std::vector<std::string> symbols = texts(*message, request_symbols_);
    const std::string token = texts(*message, request_token_).at(0);
    Request request{token, {symbols.begin(), symbols.end()}};
    // Where the response's token is text, it went out as base64.
    const bool is_text = token_.back()->type() == protobuf::FieldDescriptor::TYPE_STRING;
    if (is_text && !absl::Base64Unescape(token, &request.token)) return std::nullopt;
    return request;
  }

 private:
  using Proto = protobuf::Message;

  FieldPath find(const protobuf::Descriptor* type, const std::string& name) const {
    if (type == nullptr) return {};
    return sim::follow(*type, mapping_.field(*type, name).value_or(name));
  }

  FieldPath needed(const protobuf::Descriptor* type, const std::string& name) const {
    FieldPath path = find(type, name);
    if (path.empty()) throw std::invalid_argument("the schema's drop copy has no field " + name);
    return path;
  }

  static const Proto& holder(const Proto& root, const FieldPath& path) {
    const Proto* message = &root;
    for (std::size_t i = 0; i + 1 < path.size(); ++i) {
      message = &message->GetReflection()->GetMessage(*message, path[i]);
    }
    return *message;
  }

  static std::vector<std::string> texts(const Proto& root, const FieldPath& path) {
    if (path.empty()) return {};
    if (path.back()->cpp_type() != protobuf::FieldDescriptor::CPPTYPE_STRING) {
      throw std::invalid_argument(full_name_of(path.back()) + " must hold text");
    }
    const Proto& message = holder(root, path);
    const auto& access = *message.GetReflection();
    if (!path.back()->is_repeated()) return {access.GetString(message, path.back())};
    const auto all = access.GetRepeatedFieldRef<std::string>(message, path.back());
    return {all.begin(), all.end()};
  }

  // Through JSON, which suits whatever type the operator gave each field.
  std::unique_ptr<Proto> parse(
      std::initializer_list<std::pair<const FieldPath*, boost::json::value>> fields) {
    boost::json::value json = boost::json::object();
    for (const auto& [path, value] : fields) {
      if (path->empty()) continue;
      boost::json::value* place = &json;
      for (const auto* field : *path) {
        place =
            &(place->is_object() ? place->get_object() : place->emplace_object())[name_of(field)];
      }
      *place = value;
    }
    std::unique_ptr<Proto> response(factory_.GetPrototype(method_->output_type())->New());
    const auto status =
        protobuf::util::JsonStringToMessage(boost::json::serialize(json), response.get());
    if (!status.ok()) sdk::fail(ACKLINE_DATA_LOSS, std::string(status.message()));
    return response;
  }

  Mapping mapping_;
  std::optional<TypePool> types_;
  protobuf::DynamicMessageFactory factory_;
  const protobuf::MethodDescriptor* method_ = nullptr;
  FieldPath request_token_, request_symbols_, token_, executions_, rejects_, count_, index_;
  FieldPath symbol_;  // From an execution.
};

CapturedDropCopy::CapturedDropCopy(const std::string& path, const SchemaFiles& schema)
    : wire_(std::make_unique<Wire>(schema)) {
  for (JsonLines lines(path); lines.next();) {
    try {
      sdk::Config keys(lines.line(), "", "");
      Batch& batch = batches_.emplace_back();
      for (sdk::Config& each : keys.sections("executions")) {
        batch.push_back(wire_->execution(each.rest()));
      }
      for (sdk::Config& each : keys.sections("cancel_rejects")) {
        batch.push_back(wire_->cancel_reject(each.rest()));
      }
      keys.take("token");
      keys.finish();
    } catch (const sdk::Error& error) {
      lines.refuse(error.what());
    }
  }
  server_.add(wire_->path(), RawService::Responses::stream,
              [this](ServerCall& call, std::string_view request) { return follow(call, request); });
  int port = 0;
  grpc::ServerBuilder builder;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  if (!server_.start(builder)) throw std::runtime_error("cannot serve gRPC on loopback");
  address_ = sdk::cat("127.0.0.1:", port);
}

CapturedDropCopy::~CapturedDropCopy() = default;

grpc::Status CapturedDropCopy::follow(ServerCall& call, std::string_view bytes) const {
  constexpr std::size_t part_reports = 2500;
  constexpr std::chrono::milliseconds heartbeat{250}, recheck{5};
  call.take_thread();
  const std::optional<Wire::Request> request = wire_->request(bytes);
  const std::optional<Offsets> from = request ? decode_token(request->token) : std::nullopt;
  std::size_t next = published_;
  if (from && !from->empty()) next = static_cast<std::size_t>(from->front());
  if (!from || next > published_) {
    return {grpc::StatusCode::INVALID_ARGUMENT, "the resume token is none of this capture's"};
  }

  const auto write = [&](const Batch& batch) {
    std::vector<std::string> parts(1);
    std::size_t reports = 0;
    for (const auto& [response, symbol] : batch) {
      if (symbol && !request->symbols.empty() && !request->symbols.contains(*symbol)) continue;
      if (wire_->has_parts() && reports++ == parts.size() * part_reports) parts.emplace_back();
      parts.back() += response;
    }
    Offsets offsets(partition_count);
    offsets.at(0) = static_cast<std::int64_t>(next);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (!call.write(parts[i] + wire_->trailer(i, parts.size(), encode_token(offsets)))) return;
    }
  };
  for (std::chrono::milliseconds idle = heartbeat; !call.is_cancelled(); idle += recheck) {
    if (idle >= heartbeat) {
      write({});
      idle = {};
    }
    while (next < published_ && !call.is_cancelled()) write(batches_[next++]);
    std::this_thread::sleep_for(recheck);
  }
  return grpc::Status::CANCELLED;
}

}  // namespace ackline::sim
