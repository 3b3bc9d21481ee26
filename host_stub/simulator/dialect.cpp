// Links each message that the simulator sends or receives, and translates it.
#include "simulator/dialect.hpp"

#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/util/json_util.h>

#include <climits>
#include <mutex>

#include "simulator/linker.hpp"
#include "type_pool/type_pool.hpp"

namespace ackline::sim {

namespace protobuf = google::protobuf;

struct Dialect::Theirs {
  Theirs(std::string_view descriptor_set, const Mapping& mapping)
      : types(descriptor_set), linker(mapping) {}

  Proto& make(const Translation& translation, protobuf::Arena& arena) {
    return *factory.GetPrototype(translation.their_type)->New(&arena);
  }

  TypePool types;
  Linker linker;
  protobuf::DynamicMessageFactory factory;
  std::map<const protobuf::Descriptor*, const Translation*> by_our_type;
  std::mutex mutex;
  std::string failure;
};

namespace {

const protobuf::MethodDescriptor* find_method(const protobuf::DescriptorPool& pool,
                                              std::string path) {
  std::ranges::replace(path, '/', '.');
  return pool.FindMethodByName(path.substr(1));
}

}  // namespace

Dialect::Dialect() : mapping_(Mapping::parse("{}")) {}

Dialect::Dialect(std::string_view descriptor_set, std::string_view mapping)
    : mapping_(Mapping::parse(mapping)),
      theirs_(std::make_unique<Theirs>(descriptor_set, mapping_)) {
  std::set<std::string>& causes = theirs_->linker.causes;
  mapping_.check(theirs_->types.pool(), causes);
  for (const bool native : {true, false}) {
    for (const auto& [ours, theirs] : mapping_.messages) {
      if (ours.starts_with("connamara.ep3.v1beta1.") != native) continue;
      link_message(*protobuf::DescriptorPool::generated_pool()->FindMessageTypeByName(ours));
    }
  }
  const std::string optional = "SearchExecutions";  // A gateway trades without it.
  for (const auto& [name, path] : mapping_.methods) {
    if (name != optional) link_method(name, path);
  }
  if (!causes.empty()) {
    std::string text = "cannot speak this schema" + theirs_->types.first_failure() + ':';
    for (const std::string& cause : causes) text += "\n  " + cause;
    throw std::invalid_argument(text);
  }
  link_method(optional, mapping_.methods.at(optional));
  warnings_ = theirs_->linker.warnings;
  for (const std::string& cause : causes) {
    warnings_.insert(std::string(optional).append(" is not served: ").append(cause));
    mapping_.methods.at(optional).clear();
  }
}

Dialect::~Dialect() = default;

const Dialect& Dialect::stand_in() {
  static const Dialect dialect;
  return dialect;
}

void Dialect::link_message(const protobuf::Descriptor& ours) {
  const std::string& name = mapping_.messages.at(full_name_of(&ours));
  if (const protobuf::Descriptor* type = theirs_->types.pool().FindMessageTypeByName(name)) {
    theirs_->by_our_type[&ours] = &theirs_->linker.link(ours, *type);
  } else {
    theirs_->linker.causes.insert("there is no message " + name);
  }
}

void Dialect::link_method(const std::string& name, const std::string& path) {
  const auto& ours =
      *find_method(*protobuf::DescriptorPool::generated_pool(), stand_in().method_path(name));
  const protobuf::MethodDescriptor* method = find_method(theirs_->types.pool(), path);
  Linker& linker = theirs_->linker;
  if (method == nullptr) {
    linker.causes.insert("there is no method " + path.substr(1));
    return;
  }
  if (method->client_streaming() || method->server_streaming() != ours.server_streaming()) {
    linker.causes.insert(path.substr(1) + (ours.server_streaming()
                                               ? " must take one request and return a stream"
                                               : " must be unary"));
  }
  theirs_->by_our_type[ours.input_type()] = &linker.link(*ours.input_type(), *method->input_type());
  theirs_->by_our_type[ours.output_type()] =
      &linker.link(*ours.output_type(), *method->output_type());
}

const std::string& Dialect::method_path(const std::string& name) const {
  return mapping_.methods.at(name);
}

std::string Dialect::type_name(const Proto& ours) const {
  std::string name = full_name_of(ours.GetDescriptor());
  if (!translates()) return name;
  const auto theirs = mapping_.messages.find(name);
  return theirs == mapping_.messages.end() ? name : theirs->second;
}

const Dialect::Proto& Dialect::translated(const Proto& ours, const Relatives& relatives,
                                          protobuf::Arena& arena) const {
  if (!translates()) return ours;
  const Translation& translation = *theirs_->by_our_type.at(ours.GetDescriptor());
  Proto& message = theirs_->make(translation, arena);
  try {
    translation.write(ours, relatives, message);
  } catch (const std::range_error& error) {
    const std::lock_guard lock(theirs_->mutex);
    if (theirs_->failure.empty()) theirs_->failure = error.what();
    throw;
  }
  return message;
}

std::string Dialect::encode(const Proto& ours, const Relatives& relatives) const {
  // Feeds skip the bus's other payloads, so nothing is known of the operator's.
  if (translates() && !theirs_->by_our_type.contains(ours.GetDescriptor())) return {};
  protobuf::Arena arena;
  const Proto& message = translated(ours, relatives, arena);
  const std::size_t size = message.ByteSizeLong();
  if (size > INT_MAX) throw std::range_error(type_name(ours) + " is too large to encode");
  std::string bytes(size, '\0');
  {
    protobuf::io::ArrayOutputStream stream(bytes.data(), static_cast<int>(size));
    protobuf::io::CodedOutputStream coded(&stream);
    coded.SetSerializationDeterministic(true);
    message.SerializeWithCachedSizes(&coded);
  }
  return bytes;
}

std::string Dialect::json(const Proto& ours) const {
  protobuf::Arena arena;
  protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  std::string text;
  const auto status =
      protobuf::util::MessageToJsonString(translated(ours, {}, arena), &text, options);
  if (!status.ok()) throw std::runtime_error(status.ToString());
  return text;
}

void Dialect::decode(std::string_view request, Proto& ours) const {
  protobuf::Arena arena;
  const Translation* translation =
      translates() ? theirs_->by_our_type.at(ours.GetDescriptor()) : nullptr;
  Proto& parsed = translation != nullptr ? theirs_->make(*translation, arena) : ours;
  if (!parsed.ParsePartialFromArray(request.data(), static_cast<int>(request.size()))) {
    throw std::invalid_argument("the request is no " + full_name_of(parsed.GetDescriptor()));
  }
  try {
    if (translation != nullptr) translation->read(parsed, ours);
  } catch (const std::range_error& error) {
    throw std::invalid_argument(error.what());
  }
}

std::string Dialect::failure() const {
  if (!translates()) return {};
  const std::lock_guard lock(theirs_->mutex);
  return theirs_->failure;
}

}  // namespace ackline::sim
