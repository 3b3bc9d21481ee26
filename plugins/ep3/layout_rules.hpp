// What a Layout knows about one message type: built in layout.cpp, and applied in scan.cpp.
#pragma once

#include "ep3/layout.hpp"

namespace ackline::ep3 {

inline constexpr SlotId discard_slot = 1;  // Takes what nobody reads.

enum Wire : std::uint8_t {
  varint,
  fixed64,
  delimited,
  group_start,
  group_end,
  fixed32,
  no_wire = 8
};

Wire wire_of(sdk::FieldType type);
bool is_utf8(std::string_view text);

enum class Action : std::uint8_t {
  int64,
  int32,
  uint32,
  boolean,
  fixed,
  bytes,
  string,
  message,
  scalars,  // A repeated field that is no message.
};

struct Rule {
  Wire wire = no_wire;
  Action action = Action::bytes;
  SlotId slot = discard_slot;
  Layout::Node* child = nullptr;
  bool exact = false;  // A number wider than its type is an error, and is not cut.
};

// A rule for a field in its usual form. Where there is none, the Rule decides.
struct Shortcut {
  enum class Kind : std::uint8_t { none, number, bytes, string, message };
  Kind kind = Kind::none;
  std::uint8_t bits = 0;  // A number that fits in these needs no conversion.
  SlotId slot = discard_slot;
};

struct Layout::Node {
  static constexpr std::size_t shortcut_numbers = 128;

  std::array<Shortcut, shortcut_numbers << 3> shortcuts{};  // By tag.
  std::array<const Node*, shortcut_numbers> children{};     // By number, for the shortcuts.
  const sdk::MessageDescriptor* type = nullptr;
  std::map<std::uint32_t, Rule> rules;
  std::map<std::uint32_t, std::vector<SlotId>> displaced;  // By each member of a oneof.
  bool checked = false;
};

}  // namespace ackline::ep3
