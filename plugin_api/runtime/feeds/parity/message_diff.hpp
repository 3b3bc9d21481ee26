// Compares protobuf messages by value, and tracks which of their fields have ever been set.
#pragma once

#include <ackline/sdk/descriptor.hpp>

#include <set>

namespace ackline::runtime {

class MessageDiff {
 public:
  using Paths = std::set<std::string>;

  // Borrows both. Every path begins with prefix.
  MessageDiff(const sdk::DescriptorSet& types, const sdk::MessageDescriptor& type,
              std::string prefix);

  // Adds the path of each field that differs. The encoding is no difference: field order, map
  // order, packing, explicit defaults. A field that the schema lacks is named #NUMBER.
  void compare(std::string_view left, std::string_view right, Paths& differing) const;

  void note_fields_set(std::string_view message);
  void add_fields_never_set(std::vector<std::string>& paths) const;

  struct Field {
    std::string path;
    const sdk::MessageDescriptor* type;  // Null for a leaf.
    std::vector<Field> children;
    bool seen = false;
  };

 private:
  const sdk::DescriptorSet& types_;
  Field root_;
};

}  // namespace ackline::runtime
