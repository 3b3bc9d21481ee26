// Debian's libprotobuf is older than editions, so such a file is restated in proto3 or proto2.
#include "type_pool/type_pool.hpp"

#include <google/protobuf/descriptor.pb.h>

#include <map>
#include <stdexcept>

namespace ackline {
namespace {

namespace protobuf = google::protobuf;
using Field = protobuf::FieldDescriptorProto;
using File = protobuf::FileDescriptorProto;

// Numbers from descriptor.proto.
constexpr int file_features = 50, field_features = 21;
constexpr int field_presence = 1, message_encoding = 5;
constexpr std::uint64_t implicit_presence = 2, delimited_encoding = 2;

// The value that some options give a feature, or else the one inherited.
std::uint64_t feature(const protobuf::Message& options, int set_number, int number,
                      std::uint64_t inherited = 0) {
  const auto each = [](const std::string& bytes, int wanted, const auto& take) {
    protobuf::UnknownFieldSet fields;
    if (!fields.ParseFromString(bytes)) return;
    for (int i = 0; i < fields.field_count(); ++i) {
      if (fields.field(i).number() == wanted) take(fields.field(i));
    }
  };
  each(options.SerializePartialAsString(), set_number, [&](const protobuf::UnknownField& set) {
    if (set.type() != protobuf::UnknownField::TYPE_LENGTH_DELIMITED) return;
    each(std::string(set.length_delimited()), number, [&](const protobuf::UnknownField& value) {
      if (value.type() == protobuf::UnknownField::TYPE_VARINT) inherited = value.varint();
    });
  });
  return inherited;
}

bool is_map(const protobuf::DescriptorProto& owner, const Field& field) {
  return std::ranges::any_of(owner.nested_type(), [&](const protobuf::DescriptorProto& nested) {
    return nested.options().map_entry() &&
           field.type_name().ends_with('.' + owner.name() + '.' + nested.name());
  });
}

// NOLINTNEXTLINE(misc-no-recursion): the parser has bounded the nesting.
void restate(protobuf::DescriptorProto& message, const File& file) {
  if (message.options().map_entry()) return;
  for (protobuf::DescriptorProto& nested : *message.mutable_nested_type()) restate(nested, file);
  for (Field& field : *message.mutable_field()) {
    const auto value_of = [&](int number) {
      return feature(field.options(), field_features, number,
                     feature(file.options(), file_features, number));
    };
    if (field.type() == Field::TYPE_MESSAGE) {
      if (value_of(message_encoding) == delimited_encoding && !is_map(message, field)) {
        field.set_type(Field::TYPE_GROUP);
      }
    } else if (file.syntax() == "proto3" && field.label() != Field::LABEL_REPEATED &&
               !field.has_oneof_index() && value_of(field_presence) != implicit_presence) {
      field.set_proto3_optional(true);
      field.set_oneof_index(message.oneof_decl_size());
      message.add_oneof_decl()->set_name("_presence_of_" + field.name());
    }
  }
}

File restated(File file, const char* syntax) {
  file.set_syntax(syntax);
  for (protobuf::DescriptorProto& message : *file.mutable_message_type()) restate(message, file);
  return file;
}

struct FirstError final : protobuf::DescriptorPool::ErrorCollector {
  std::string text;

#if GOOGLE_PROTOBUF_VERSION < 4022000
  void AddError(const std::string& file, const std::string&, const protobuf::Message*,
                ErrorLocation, const std::string& message) override{
#else
  void RecordError(absl::string_view file, absl::string_view, const protobuf::Message*,
                   ErrorLocation, absl::string_view message) override {
#endif
      if (text.empty()) text = std::string(file) + " does not build: " + std::string(message);
}
};  // namespace

class Builder {
 public:
  Builder(protobuf::DescriptorPool& pool, const protobuf::FileDescriptorSet& set) : pool_(pool) {
    // Concatenated sets repeat their imports.
    for (const File& file : set.file()) unbuilt_.emplace(file.name(), &file);
  }

  // NOLINTNEXTLINE(misc-no-recursion): each file is entered once.
  void build(const std::string& name) {
    const auto entry = unbuilt_.extract(name);
    if (entry.empty()) return;
    const File& file = *entry.mapped();
    for (const std::string& import : file.dependency()) build(import);
    if (file.syntax() != "editions") {
      pool_.BuildFileCollectingErrors(file, &error);
      return;
    }
    // Only proto3 has implicit presence and open enums, and only proto2 has defaults and groups.
    FirstError ignored;
    if (pool_.BuildFileCollectingErrors(restated(file, "proto3"), &ignored) != nullptr) return;
    pool_.BuildFileCollectingErrors(restated(file, "proto2"), &error);
  }

  FirstError error;

 private:
  protobuf::DescriptorPool& pool_;
  std::map<std::string, const File*> unbuilt_;
};

}  // namespace ackline

TypePool::TypePool(std::string_view descriptor_set) {
  protobuf::FileDescriptorSet set;
#if GOOGLE_PROTOBUF_VERSION < 4022000
  const protobuf::LogSilencer quiet;  // Otherwise libprotobuf logs to stderr.
#endif
  if (!set.ParseFromString(std::string(descriptor_set)) || set.file().empty()) {
    throw std::invalid_argument(
        "the schema is not a FileDescriptorSet; make one with protoc --include_imports "
        "--descriptor_set_out");
  }
  Builder builder(pool_, set);
  for (const File& file : set.file()) builder.build(file.name());
  if (!builder.error.text.empty()) first_failure_ = "; " + builder.error.text;
}

}  // namespace ackline
