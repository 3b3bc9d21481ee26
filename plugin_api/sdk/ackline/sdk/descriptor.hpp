// Reads a serialized FileDescriptorSet without libprotobuf, whose registry belongs to the host.
#pragma once

#include <ackline/sdk/error.hpp>
#include <protozero/pbf_reader.hpp>

#include <cstdint>
#include <map>
#include <vector>

namespace ackline::sdk {

// FieldDescriptorProto.Type's numbers.
enum class FieldType : std::uint8_t {
  float64 = 1,
  float32,
  int64,
  uint64,
  int32,
  fixed64,
  fixed32,
  boolean,
  string,
  group,
  message,
  bytes,
  uint32,
  enumeration,
  sfixed32,
  sfixed64,
  sint32,
  sint64,
};

// As a .proto file spells it.
[[nodiscard]] inline std::string_view type_keyword(FieldType type) noexcept {
  static constexpr std::array<std::string_view, 18> names = {
      "double", "float",   "int64", "uint64", "int32", "fixed64",  "fixed32",  "bool",   "string",
      "group",  "message", "bytes", "uint32", "enum",  "sfixed32", "sfixed64", "sint32", "sint64"};
  return names[static_cast<std::size_t>(type) - 1];
}

struct FieldDescriptor {
  std::string name;
  std::uint32_t number = 0;
  FieldType type = FieldType::message;
  bool repeated = false;
  bool has_presence = false;  // An explicit default differs from an absent value.
  std::int32_t oneof = -1;    // Fields of one message that share it displace each other.
  std::string type_name;      // Of a message or an enum: in full, with no leading dot.
};

struct MessageDescriptor {
  std::string name;        // In full, with no leading dot.
  bool map_entry = false;  // The key is field 1 and the value field 2.
  std::vector<FieldDescriptor> fields;

  [[nodiscard]] const FieldDescriptor* field(std::string_view field_name) const noexcept {
    for (const FieldDescriptor& candidate : fields) {
      if (candidate.name == field_name) return &candidate;
    }
    return nullptr;
  }
  [[nodiscard]] const FieldDescriptor* field(std::uint32_t number) const noexcept {
    for (const FieldDescriptor& candidate : fields) {
      if (candidate.number == number) return &candidate;
    }
    return nullptr;
  }
};

struct EnumDescriptor {
  struct Value {
    std::string name;
    std::int32_t number = 0;
  };
  std::string name;
  std::vector<Value> values;
};

struct MethodDescriptor {
  std::string name;
  std::string input_type;
  std::string output_type;
  bool client_streaming = false;
  bool server_streaming = false;
};

struct ServiceDescriptor {
  std::string name;
  std::vector<MethodDescriptor> methods;
};

// Lookups take full names and give null for an unknown one. What they give lives as long as the
// set, and survives a move of it.
class DescriptorSet {
 public:
  template <class Descriptor>
  using ByName = std::map<std::string, Descriptor, std::less<>>;

  DescriptorSet() = default;

  // Throws InvalidArgument for bytes that are not a descriptor set.
  explicit DescriptorSet(std::string_view bytes) {
    try {
      for (Reader set(bytes.data(), bytes.size()); set.next(1, delimited);) {
        read_file(set.get_message());
      }
    } catch (const protozero::exception&) {
      refuse("it is not in protobuf's binary format");
    }
    if (messages_.empty()) refuse("it describes no message");
  }

  [[nodiscard]] const MessageDescriptor* message(std::string_view name) const noexcept {
    return find(messages_, name);
  }
  [[nodiscard]] const EnumDescriptor* enumeration(std::string_view name) const noexcept {
    return find(enums_, name);
  }
  [[nodiscard]] const ServiceDescriptor* service(std::string_view name) const noexcept {
    return find(services_, name);
  }
  [[nodiscard]] const ByName<MessageDescriptor>& messages() const noexcept { return messages_; }
  [[nodiscard]] const ByName<ServiceDescriptor>& services() const noexcept { return services_; }

 private:
  using Reader = protozero::pbf_reader;
  static constexpr auto delimited = protozero::pbf_wire_type::length_delimited;
  static constexpr int max_nesting = 32;
  static constexpr std::size_t max_name_size = 1024;
  static constexpr std::uint32_t max_field_number = (1U << 29) - 1;

  // The two features of an edition that change a field's bytes or their meaning.
  struct Features {
    bool implicit_presence = false;
    bool delimited_messages = false;

    // These, as overridden by the FeatureSet at that number in a file's or a field's options.
    [[nodiscard]] Features under(Reader owner, std::uint32_t number) const {
      Features own = *this;
      while (owner.next(8, delimited)) {
        for (Reader options = owner.get_message(); options.next(number, delimited);) {
          const Reader set = options.get_message();
          if (const std::uint64_t value = number_at(set, 1)) own.implicit_presence = value == 2;
          if (const std::uint64_t value = number_at(set, 5)) own.delimited_messages = value == 2;
        }
      }
      return own;
    }
  };

  static constexpr std::uint32_t bytes_at(std::uint32_t number) { return number << 3 | 2; }

  [[noreturn]] static void refuse(std::string_view cause) {
    fail(ACKLINE_INVALID_ARGUMENT, "not a FileDescriptorSet: ", cause,
         "; make one with protoc --include_imports --descriptor_set_out");
  }

  template <class Descriptor>
  static const Descriptor* find(const ByName<Descriptor>& all, std::string_view name) noexcept {
    const auto found = all.find(name);
    return found == all.end() ? nullptr : &found->second;
  }

  static std::string text_at(Reader reader, std::uint32_t number) {
    std::string text;
    while (reader.next(number, delimited)) text = reader.get_string();
    if (text.size() > max_name_size) refuse("a name in it is too long");
    return text;
  }

  static std::uint64_t number_at(Reader reader, std::uint32_t number) {
    std::uint64_t value = 0;
    while (reader.next(number, protozero::pbf_wire_type::varint)) value = reader.get_uint64();
    return value;
  }

  static std::string type_at(Reader reader, std::uint32_t number) {
    const std::string name = text_at(reader, number);
    return name.starts_with('.') ? name.substr(1) : name;
  }

  static std::string name_in(const std::string& scope, Reader reader) {
    return cat(scope, scope.empty() ? "" : ".", text_at(reader, 1));
  }

  void read_file(Reader file) {
    const std::string package = text_at(file, 2);
    const Features features = Features{text_at(file, 12) == "proto3"}.under(file, 50);
    while (file.next()) {
      switch (file.tag_and_type()) {
        case bytes_at(4): read_message(file.get_message(), package, features, 0); break;
        case bytes_at(5): read_enum(file.get_message(), package); break;
        case bytes_at(6): read_service(file.get_message(), package); break;
        default: file.skip();
      }
    }
  }

  // NOLINTNEXTLINE(misc-no-recursion): bounded by max_nesting.
  void read_message(Reader reader, const std::string& scope, Features features, int depth) {
    if (depth > max_nesting) refuse("its messages nest too deeply");
    MessageDescriptor message;
    message.name = name_in(scope, reader);
    while (reader.next()) {
      switch (reader.tag_and_type()) {
        case bytes_at(2):
          message.fields.push_back(read_field(reader.get_message(), features));
          break;
        case bytes_at(3):
          read_message(reader.get_message(), message.name, features, depth + 1);
          break;
        case bytes_at(4): read_enum(reader.get_message(), message.name); break;
        case bytes_at(7): message.map_entry = number_at(reader.get_message(), 7) != 0; break;
        default: reader.skip();
      }
    }
    // A map and its values are never delimited, whatever the file says.
    for (FieldDescriptor& field : message.fields) {
      const MessageDescriptor* type = find(messages_, field.type_name);
      if (field.type == FieldType::group &&
          (message.map_entry || (type != nullptr && type->map_entry))) {
        field.type = FieldType::message;
      }
    }
    messages_.emplace(message.name, message);
  }

  static FieldDescriptor read_field(Reader reader, Features features) {
    const std::uint64_t number = number_at(reader, 3);
    const std::uint64_t type = number_at(reader, 5);
    if (number < 1 || number > max_field_number) refuse("a field's number is out of range");
    if (type < 1 || type > static_cast<std::uint64_t>(FieldType::sint64)) {
      refuse("a field has no known type");
    }
    FieldDescriptor field;
    field.name = text_at(reader, 1);
    field.number = static_cast<std::uint32_t>(number);
    field.type = static_cast<FieldType>(type);
    field.repeated = number_at(reader, 4) == 3;
    field.type_name = type_at(reader, 6);
    while (reader.next(9, protozero::pbf_wire_type::varint)) field.oneof = reader.get_int32();
    features = features.under(reader, 21);
    field.has_presence = !field.repeated && (!features.implicit_presence || field.oneof >= 0 ||
                                             field.type == FieldType::message);
    if (features.delimited_messages && field.type == FieldType::message)
      field.type = FieldType::group;
    return field;
  }

  void read_enum(Reader reader, const std::string& scope) {
    EnumDescriptor found{name_in(scope, reader), {}};
    while (reader.next(2, delimited)) {
      const Reader value = reader.get_message();
      found.values.push_back({text_at(value, 1), static_cast<std::int32_t>(number_at(value, 2))});
    }
    enums_.emplace(found.name, found);
  }

  void read_service(Reader reader, const std::string& scope) {
    ServiceDescriptor found{name_in(scope, reader), {}};
    while (reader.next(2, delimited)) {
      const Reader method = reader.get_message();
      found.methods.push_back({text_at(method, 1), type_at(method, 2), type_at(method, 3),
                               number_at(method, 5) != 0, number_at(method, 6) != 0});
    }
    services_.emplace(found.name, found);
  }

  ByName<MessageDescriptor> messages_;
  ByName<EnumDescriptor> enums_;
  ByName<ServiceDescriptor> services_;
};

}  // namespace ackline::sdk
