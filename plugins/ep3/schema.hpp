// The operator's schema: a descriptor set, and a mapping file for the names that differ from ours.
#pragma once

#include <ackline/sdk/config.hpp>
#include <ackline/sdk/descriptor.hpp>

#include <optional>
#include <set>

namespace ackline::ep3 {

// The stand-in under protos/, as a serialized FileDescriptorSet.
std::string_view stand_in_descriptor_set() noexcept;

// A field, after the singular messages that lead to it. Empty when there is no such field.
using Path = std::vector<const sdk::FieldDescriptor*>;

class Schema {
 public:
  // Reads the config's "schema" key, which must be there.
  static Schema load(sdk::Config& config);

  // mapping is the text of a mapping file. Throws InvalidArgument if it names what the set lacks.
  explicit Schema(std::string descriptor_set, std::string_view mapping = "{}");

  [[nodiscard]] std::string_view descriptor_set() const noexcept { return descriptor_set_; }
  [[nodiscard]] const sdk::DescriptorSet& types() const noexcept { return types_; }
  // As a feed gives it to the runtime. It borrows from this schema and the two names.
  [[nodiscard]] ackline_feed_schema describe(std::string_view execution_type,
                                             std::string_view cancel_reject_type) const noexcept;

 private:
  friend class Binder;
  // From our name to the operator's, which is empty where the schema has no such thing.
  using Names = std::map<std::string, std::string, std::less<>>;
  using NamesByType = std::map<std::string, Names, std::less<>>;

  void read_mapping(std::string_view text);
  void check_mapping() const;
  void check_types(std::vector<std::string>& problems) const;
  void find_other_terms();

  std::string descriptor_set_;
  sdk::DescriptorSet types_;
  Names messages_;
  Names methods_;
  NamesByType fields_;
  NamesByType values_;
  std::set<std::string, std::less<>> never_set_;
  std::map<std::string, std::int64_t, std::less<>> units_ns_;  // By the field's full name.
  // By the enum's: each of its listed values, and whether that means true.
  std::map<std::string, std::vector<std::pair<std::string, bool>>, std::less<>> flags_;
  std::vector<std::uint32_t> other_terms_;
};

// Looks things up by Ackline's names for them and gathers the problems, so that one error lists
// them all. A failed lookup gives an empty result, on which later lookups fail silently.
// Results live as long as the schema.
class Binder {
 public:
  struct Method {
    std::string path;  // As gRPC wants it: /package.Service/Method
    const sdk::MessageDescriptor* request;
    const sdk::MessageDescriptor* response;
    bool server_streaming = false;
  };
  struct TimeParts {
    const sdk::FieldDescriptor *seconds, *nanos;
  };
  // An enum's numbers and what each means. The first of a meaning is the one to write.
  using Flags = std::vector<std::pair<std::int32_t, bool>>;
  // What a field must hold. Integers, flags and times come in several forms; see Number.
  enum class Holds : std::uint8_t { anything, text, integer, flag, enumeration, time, message };
  enum class Count : std::uint8_t { one, many, any };

  explicit Binder(const Schema& schema) : schema_(schema) {}

  [[nodiscard]] const sdk::DescriptorSet& types() const noexcept { return schema_.types_; }

  // name is a key of the mapping's "messages", such as "BookEvent".
  const sdk::MessageDescriptor& message(std::string_view name);
  const sdk::MessageDescriptor& message_at(const Path& path);
  // name is a key of the mapping's "methods", such as "InsertOrder".
  Method method(std::string_view name);

  // A missing field is a problem, unless the mapping gives it as null.
  Path field(const sdk::MessageDescriptor& message, std::string_view name, Holds holds,
             Count count = Count::one);
  // The same, but null will not do.
  Path essential_field(const sdk::MessageDescriptor& message, std::string_view name, Holds holds,
                       Count count = Count::one);
  // Never a problem.
  [[nodiscard]] Path find_field(const sdk::MessageDescriptor& message, std::string_view name) const;
  [[nodiscard]] bool is_mapped(const sdk::MessageDescriptor& message, std::string_view name) const;
  // False, and a problem, if the field at the end of path holds something else.
  bool expect(const sdk::MessageDescriptor& owner, const Path& path, Holds holds, Count count);

  // The number of a value of an enum field. A missing one is a problem, unless mapped to null.
  std::optional<std::int32_t> value(const sdk::FieldDescriptor& field, std::string_view name);
  [[nodiscard]] std::optional<std::int32_t> find_value(const sdk::FieldDescriptor& field,
                                                       std::string_view name) const;

  // Ackline's name for one of the operator's fields or enum values.
  [[nodiscard]] std::string_view our_name(const sdk::MessageDescriptor& message,
                                          const Path& path) const;
  [[nodiscard]] std::string_view our_name(const sdk::EnumDescriptor& type,
                                          const sdk::EnumDescriptor::Value& value) const;
  [[nodiscard]] bool never_set(const sdk::MessageDescriptor& message,
                               const sdk::FieldDescriptor& field) const;

  // Whether the mapping puts one of our names inside the message at path.
  [[nodiscard]] bool maps_into(const sdk::MessageDescriptor& message, const Path& path) const;

  // With its message's full name.
  [[nodiscard]] std::string name_of(const sdk::FieldDescriptor& field) const;
  // Each is empty unless the field is such a thing.
  [[nodiscard]] const sdk::MessageDescriptor* map_entry(const sdk::FieldDescriptor& field) const;
  [[nodiscard]] std::optional<std::int64_t> unit_ns(const sdk::FieldDescriptor& field) const;
  [[nodiscard]] std::optional<TimeParts> time_parts(const sdk::FieldDescriptor& field) const;
  [[nodiscard]] Flags flags(const sdk::FieldDescriptor& field) const;
  [[nodiscard]] bool is_flag(const sdk::FieldDescriptor& field) const;
  // The path itself, or for a map of messages the path to its values.
  [[nodiscard]] Path items_of(Path path) const;

  template <class... Parts>
  void problem(const Parts&... parts) {
    std::string text = sdk::cat(parts...);
    if (std::ranges::find(problems_, text) == problems_.end()) problems_.push_back(std::move(text));
  }
  [[nodiscard]] const std::vector<std::string>& problems() const noexcept { return problems_; }
  // Throws InvalidArgument if there was any problem.
  void finish() const;

 private:
  const sdk::MessageDescriptor& message_named(std::string_view full_name);

  const Schema& schema_;
  std::vector<std::string> problems_;
};

// A field's type as a .proto file would give it, such as "repeated int64".
std::string type_of(const sdk::FieldDescriptor& field);

}  // namespace ackline::ep3
