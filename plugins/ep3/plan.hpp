// What synthesis does for one schema, worked out once: where each native field comes from.
#pragma once

#include "ep3/conversion.hpp"
#include "ep3/native_reader.hpp"
#include "ep3/pairs.hpp"

namespace ackline::ep3 {

// Writes one native field.
struct Step {
  enum class Kind : std::uint8_t { varint, text, message, list, fixed32, fixed64, order, encoded };

  std::uint64_t tag = 0;  // Encoded, in its low bytes. A list's wire type is left as 0.
  std::uint8_t tag_size = 0;
  Kind kind = Kind::varint;
  bool keeps_default = false;  // Both sides tell an explicit default from an absent value.
  Ref source;
};

// A native field that is worked out from a lean one, into a spare slot of the own message.
struct Derivation {
  enum class Kind : std::uint8_t { average_price, sum, bits, bytes };

  Kind kind = Kind::sum;
  Ref input;
  SlotId output = absent_slot;
  bool only_if_set = false;  // For bits: an absent input stays absent.
  std::string input_name;
  PairReader pairs;     // For the first two kinds.
  ConvertBits convert;  // For bits.
  AppendField append;   // For bytes, which go into encoded.
  mutable std::string encoded;
};

struct CommissionRules {
  SlotId rules = absent_slot;  // In the order, as are the two sums.
  SlotId sum = absent_slot, maker_sum = absent_slot;
  Layout rule;
  SlotId rate = absent_slot, maker_rate = absent_slot;
  SlotId spread = absent_slot, expression = absent_slot;
};

// For one of the two event types.
struct EventPlan {
  std::string type_name;

  Layout event;
  SlotId orders = absent_slot, executions = absent_slot, rejects = absent_slot;
  SlotId order_entries = absent_slot;  // If the orders are a map's values.
  bool many_rejects = false;
  bool views_need_native = false;

  Layout order_key;  // Reads the id alone, for the join.
  SlotId order_key_id = absent_slot;
  Layout order;
  CommissionRules commissions;

  Layout execution;
  SlotId execution_id = absent_slot, order_id = absent_slot, order_status = absent_slot;
  std::vector<Derivation> derivations;
  std::vector<Step> execution_steps, order_steps;  // By field number.
  OrderView order_view;
  ExecutionView execution_view;

  Layout reject;
  std::vector<Derivation> reject_derivations;
  std::vector<Step> reject_steps;
  CancelRejectView reject_view;
};

struct Plan {
  // Throws InvalidArgument, listing all that does not bind. The schema must outlive the plan.
  explicit Plan(const Schema& schema);

  std::string execution_type, cancel_reject_type;
  Layout envelope;
  SlotId payloads = absent_slot;
  Layout any;
  SlotId type_url = absent_slot, value = absent_slot;
  std::array<EventPlan, 2> events;
  // Set if a conversion stands between the bus and a flat view, which is then read from the native
  // bytes.
  std::unique_ptr<NativeReader> reader;
};

}  // namespace ackline::ep3
