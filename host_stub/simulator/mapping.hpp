// The mapping file, as the simulator reads it. The feeds have a reader of their own, so that a
// misreading by either shows as a difference.
#pragma once

#include <google/protobuf/descriptor.h>

#include <map>
#include <optional>
#include <set>

namespace ackline::sim {

// A descriptor's names are strings in protobuf 3.21, and string views from release 30.
template <typename Descriptor>
std::string name_of(const Descriptor* described) {
  return std::string(described->name());
}
template <typename Descriptor>
std::string full_name_of(const Descriptor* described) {
  return std::string(described->full_name());
}

// A field of the operator's, after the singular messages that lead to it.
using FieldPath = std::vector<const google::protobuf::FieldDescriptor*>;

// Empty if there is no such field.
FieldPath follow(const google::protobuf::Descriptor& message, std::string_view dotted);

struct Mapping {
  // From our name to the operator's, which is empty for null.
  using Names = std::map<std::string, std::string>;
  struct Flag {
    std::vector<std::string> yes, no;
  };

  // Throws std::invalid_argument for text that is no mapping file.
  static Mapping parse(std::string_view text);

  // Adds a cause for each name on the right that the schema lacks.
  void check(const google::protobuf::DescriptorPool& pool, std::set<std::string>& causes) const;
  [[nodiscard]] std::optional<std::string> field(const google::protobuf::Descriptor& message,
                                                 const std::string& ours) const;

  Names messages, methods;  // Complete: the stand-in's names fill them in.
  std::map<std::string, Names> fields, values;
  std::set<std::string> never_set;
  std::map<std::string, std::int64_t> unit_ns;
  std::map<std::string, Flag> flags;
};

}  // namespace ackline::sim
