// Works out, by name, which of the operator's fields stands for each of the stand-in's.
#pragma once

#include <deque>

#include "simulator/translation.hpp"

namespace ackline::sim {

class Linker {
 public:
  using Type = google::protobuf::Descriptor;

  explicit Linker(const Mapping& mapping) : mapping_(mapping) {}

  // Link the native messages first: a lean field may go by its native one's name. The result
  // lives as long as the linker.
  const Translation& link(const Type& ours, const Type& theirs);

  std::set<std::string> causes;    // What a gateway could not do without.
  std::set<std::string> warnings;  // What will only be left unset.

 private:
  using Field = google::protobuf::FieldDescriptor;

  // Nothing if there is no such field, and an empty path if the mapping gives it as null.
  [[nodiscard]] std::optional<FieldPath> find(const Field& ours, const Type& in_ours,
                                              const Type& theirs, bool mapped_only) const;
  void add_link(Translation& translation, const Field& ours, FieldPath theirs, bool is_own);
  bool choose_kind(Link& link);
  bool link_time(Link& link);
  bool link_choice(Link& link);
  void link_values(Link& link);
  [[nodiscard]] const google::protobuf::EnumValueDescriptor* find_value(
      const google::protobuf::EnumDescriptor& theirs, const std::string& ours) const;

  const Mapping& mapping_;
  std::deque<Translation> translations_;
  std::map<std::string, const Type*> native_types_;  // Theirs, by the stand-in's short name.
  std::map<std::string, std::int64_t> grains_ns_;    // By the name of a time.
};

}  // namespace ackline::sim
