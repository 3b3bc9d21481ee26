// The names that the simulator needs, and the pairs of types that it can translate.
#include "simulator/linker.hpp"

#include <google/protobuf/descriptor.pb.h>

#include <ackline/sdk/error.hpp>

namespace ackline::sim {
namespace {

namespace protobuf = google::protobuf;
using Field = protobuf::FieldDescriptor;
using Type = protobuf::Descriptor;
using NameSet = std::set<std::string>;

constexpr std::string_view native_package = "connamara.ep3.v1beta1";
constexpr std::string_view lean_package = "connamara.ep3.orders.v1beta1";

// "Order" for the native message, and "lean Order" for the bus's.
std::string short_name(const Type& type) {
  return (type.file()->package() == lean_package ? "lean " : "") + name_of(&type);
}

// What a gateway reads or sends. A lean order's other fields may be in any of three messages.
const std::map<std::string, NameSet>& needed_fields() {
  const NameSet event = {"orders", "executions", "cancel_reject", "transact_time"};
  static const std::map<std::string, NameSet> needed = {
      {"TransactionEvent", {"payload"}},
      {"Any", {"type_url", "value"}},
      {"BookEvent", event},
      {"lean OrderEvent", event},
      {"lean Order", {"id", "attributes"}},
      {"lean Execution", {"id", "order_id", "order_status", "type"}},
      {"lean CancelReject", {"order_id", "clord_id", "is_replace"}},
      {"PriceToQuantityFilledEntry", {"key", "value"}},
      {"Execution", {"id", "order", "type", "trade_id", "last_px", "last_shares", "transact_time"}},
      {"Order",
       {"id", "clord_id", "symbol", "account", "side", "state", "price", "order_qty", "cum_qty",
        "leaves_qty", "create_time"}},
      {"CancelReject", {"order_id", "clord_id", "is_replace"}},
      {"InsertOrderRequest",
       {"type", "side", "symbol", "account", "clord_id", "price", "order_qty", "time_in_force"}},
      {"InsertOrderResponse", {"order_id"}},
      {"CancelOrderRequest", {"order_id", "clord_id"}},
      {"CancelReplaceOrderRequest", {"order_id", "clord_id", "price", "order_qty"}},
      {"SearchOrdersRequest", {"page_token", "accounts", "order_state_filter", "start_time"}},
      {"SearchOrdersResponse", {"order", "next_page_token"}},
      {"SearchExecutionsRequest", {"page_token", "accounts", "start_time"}},
      {"SearchExecutionsResponse", {"executions", "next_page_token"}},
      {"CreateDropCopySubscriptionRequest", {"resume_token"}},
      {"CreateDropCopySubscriptionResponse", {"resume_token", "executions"}}};
  return needed;
}

bool is_needed_in(const std::string& type, const std::string& field) {
  const auto names = needed_fields().find(type);
  return names != needed_fields().end() && names->second.contains(field);
}

bool is_needed_value(const std::string& name) {
  static const NameSet needed = {"SIDE_BUY",
                                 "SIDE_SELL",
                                 "ORDER_TYPE_LIMIT",
                                 "ORDER_STATE_FILTER_OPEN",
                                 "ORDER_STATE_NEW",
                                 "ORDER_STATE_PARTIALLY_FILLED",
                                 "ORDER_STATE_FILLED",
                                 "ORDER_STATE_CANCELED",
                                 "ORDER_STATE_REJECTED",
                                 "ORDER_STATE_EXPIRED"};
  return needed.contains(name) ||
         (name.starts_with("EXECUTION_TYPE_") && name != "EXECUTION_TYPE_DONE_FOR_DAY");
}

// The short name of the native message that a lean one feeds, or else its own.
std::string native_name(const Type& type) {
  const bool part_of_order = type.name() == "OrderAttributes" || type.name() == "OrderStatus";
  return part_of_order ? "Order" : name_of(&type);
}

// As bus_records.cpp gives them.
std::vector<const Type*> with_relatives(const Type& type) {
  const auto named = [&](std::string_view package, std::string_view name) {
    return type.file()->pool()->FindMessageTypeByName(sdk::cat(package, '.', name));
  };
  const std::string name = short_name(type);
  const Type* const order = named(native_package, "Order");
  if (name == "lean Order") return {&type, named(lean_package, "OrderAttributes"), order};
  if (name == "lean OrderAttributes") return {&type, named(lean_package, "Order"), order};
  if (name == "lean OrderStatus") return {&type, order};
  if (name == "lean Execution") return {&type, named(native_package, "Execution")};
  return {&type};
}

// Where our map is their list, its items have these names for the key and the value.
std::string name_in(const Field& ours, const Type& theirs) {
  const Type& entry = *ours.containing_type();
  if (!entry.options().map_entry() || theirs.options().map_entry()) return name_of(&ours);
  const bool is_key = &ours == entry.map_key();
  if (entry.map_key()->cpp_type() == Field::CPPTYPE_STRING) return is_key ? "id" : "amount";
  return is_key ? "price" : "quantity";
}

bool holds_integer(const Field& field) {
  const Field::CppType type = field.cpp_type();
  return type == Field::CPPTYPE_INT32 || type == Field::CPPTYPE_INT64 ||
         type == Field::CPPTYPE_UINT32 || type == Field::CPPTYPE_UINT64;
}

bool holds_time(const Field& field) {
  return field.message_type() != nullptr &&
         field.message_type()->full_name() == "google.protobuf.Timestamp";
}

std::string type_text(const Field& field) {
  std::string name(field.type_name());
  if (field.message_type() != nullptr) name = field.message_type()->full_name();
  if (field.enum_type() != nullptr) name = field.enum_type()->full_name();
  return (field.is_repeated() ? "repeated " : "") + name;
}

std::string wanted_text(const Field& ours) {
  if (holds_time(ours)) return "a Timestamp, or an integer whose unit is under times";
  if (ours.cpp_type() == Field::CPPTYPE_BOOL) return "a bool, or an enum that is under flags";
  return "something like " + type_text(ours);
}

}  // namespace

std::optional<FieldPath> Linker::find(const Field& ours, const Type& in_ours, const Type& theirs,
                                      bool mapped_only) const {
  std::vector<std::string> names{name_in(ours, theirs)};
  const auto native = native_types_.find(native_name(in_ours));
  if (in_ours.file()->package() == lean_package && native != native_types_.end()) {
    const std::string alias = mapping_.field(*native->second, name_of(&ours)).value_or("");
    if (!alias.empty()) names.insert(names.begin(), alias);
  }
  for (const std::string& name : names) {
    if (const auto mapped = mapping_.field(theirs, name)) return follow(theirs, *mapped);
  }
  if (mapped_only) return std::nullopt;
  for (const std::string& name : names) {
    if (FieldPath path = follow(theirs, name); !path.empty()) return path;
  }
  return std::nullopt;
}

// NOLINTNEXTLINE(misc-no-recursion): no stand-in message holds itself.
const Translation& Linker::link(const Type& ours, const Type& theirs) {
  Translation& translation = translations_.emplace_back(Translation{&theirs});
  if (ours.file()->package() == native_package) native_types_.emplace(ours.name(), &theirs);
  std::set<FieldPath> taken;
  for (const bool mapped_only : {true, false}) {
    for (const Type* source : with_relatives(ours)) {
      for (int i = 0; i < source->field_count(); ++i) {
        const Field& field = *source->field(i);
        const bool is_own = source == &ours;
        const bool is_part =
            field.message_type() != nullptr && native_name(*field.message_type()) == "Order";
        if (!is_own && is_part) continue;
        const std::optional<FieldPath> path = find(field, ours, theirs, mapped_only);
        if (!path && is_own && !mapped_only && is_needed_in(short_name(ours), name_of(&field))) {
          causes.insert(sdk::cat(theirs.full_name(), " has no field ", name_in(field, theirs)));
        }
        if (!path || path->empty() || !taken.insert(*path).second) continue;
        add_link(translation, field, *path, is_own);
      }
    }
  }
  return translation;
}

// NOLINTNEXTLINE(misc-no-recursion): no stand-in message holds itself.
void Linker::add_link(Translation& translation, const Field& ours, FieldPath theirs, bool is_own) {
  if (std::ranges::any_of(theirs, [this](const Field* step) {
        return mapping_.never_set.contains(full_name_of(step));
      })) {
    return;
  }
  Link link{&ours, std::move(theirs)};
  if (choose_kind(link)) return translation.links.push_back(std::move(link));
  const Type& owner = *ours.containing_type();
  const bool is_needed = is_own && (is_needed_in(short_name(owner), name_of(&ours)) ||
                                    is_needed_in(native_name(owner), name_of(&ours)));
  const Field& field = *link.theirs.back();
  const std::string misfit =
      sdk::cat(field.full_name(), " is ", type_text(field), ", and not ", wanted_text(ours));
  if (is_needed) {
    causes.insert(misfit);
  } else {
    warnings.insert(misfit + ", so the simulator leaves it alone");
  }
}

// NOLINTNEXTLINE(misc-no-recursion): no stand-in message holds itself.
bool Linker::choose_kind(Link& link) {
  const Field& ours = *link.ours;
  const Field& theirs = *link.theirs.back();
  const auto is = [&link](Link::Kind kind) {
    link.kind = kind;
    return true;
  };
  if (holds_time(ours)) return !theirs.is_repeated() && link_time(link) && is(Link::Kind::time);
  if (ours.message_type() != nullptr && theirs.message_type() != nullptr) {
    if (ours.is_repeated() && !theirs.is_repeated()) return false;
    const bool is_keyed = theirs.is_map() && !ours.is_map();
    const Type* item =
        is_keyed ? theirs.message_type()->map_value()->message_type() : theirs.message_type();
    if (item == nullptr || (is_keyed && ours.message_type()->name() != "Order")) return false;
    link.inner = &this->link(*ours.message_type(), *item);
    return is(is_keyed ? Link::Kind::keyed : Link::Kind::message);
  }
  const bool is_amount = holds_integer(theirs) && !mapping_.unit_ns.contains(full_name_of(&theirs));
  if (ours.is_map()) {
    const bool of_charges = ours.message_type()->map_key()->cpp_type() == Field::CPPTYPE_STRING;
    return of_charges && is_amount && !theirs.is_repeated() && is(Link::Kind::total);
  }
  if (ours.is_repeated() != theirs.is_repeated()) return false;
  if (ours.cpp_type() == Field::CPPTYPE_STRING) {
    return theirs.cpp_type() == Field::CPPTYPE_STRING && is(Link::Kind::text);
  }
  if (holds_integer(ours)) return is_amount && is(Link::Kind::integer);
  return link_choice(link) && is(Link::Kind::choice);
}

bool Linker::link_time(Link& link) {
  const Field& theirs = *link.theirs.back();
  if (const Type* type = theirs.message_type()) {
    const auto part = [&](const std::string& name) {
      const Field* field = type->FindFieldByName(mapping_.field(*type, name).value_or(name));
      return field != nullptr && holds_integer(*field) && !field->is_repeated() ? field : nullptr;
    };
    link.seconds = part("seconds");
    link.nanos = part("nanos");
    if (link.seconds == nullptr || link.nanos == nullptr) return false;
  } else {
    if (!holds_integer(theirs) || !mapping_.unit_ns.contains(full_name_of(&theirs))) return false;
    link.unit_ns = mapping_.unit_ns.at(full_name_of(&theirs));
  }
  const std::string name = name_of(link.ours);
  std::int64_t& grain_ns = grains_ns_[name == "initial_order_receive_time" ? "create_time" : name];
  grain_ns = std::max(grain_ns, link.unit_ns);
  link.grain_ns = &grain_ns;
  return true;
}

bool Linker::link_choice(Link& link) {
  const Field& theirs = *link.theirs.back();
  const protobuf::EnumDescriptor* type = theirs.enum_type();
  if (link.ours->enum_type() != nullptr) {
    if (type != nullptr) link_values(link);
    return type != nullptr;
  }
  if (link.ours->cpp_type() != Field::CPPTYPE_BOOL) return false;
  if (type == nullptr) {
    link.sent = link.received = {{1, 1}};
    return theirs.cpp_type() == Field::CPPTYPE_BOOL;
  }
  const auto flag = mapping_.flags.find(full_name_of(type));
  if (flag == mapping_.flags.end()) return false;
  for (const int truth : {0, 1}) {
    for (const std::string& name : truth == 1 ? flag->second.yes : flag->second.no) {
      const protobuf::EnumValueDescriptor* value = type->FindValueByName(name);
      if (value == nullptr) continue;  // The mapping's check has said so.
      link.sent.emplace(truth, value->number());
      link.received.emplace(value->number(), truth);
    }
  }
  return true;
}

// A lean enum may go by the names that the mapping gives for the native one.
const protobuf::EnumValueDescriptor* Linker::find_value(const protobuf::EnumDescriptor& theirs,
                                                        const std::string& ours) const {
  const auto own = mapping_.values.find(full_name_of(&theirs));
  if (own != mapping_.values.end() && own->second.contains(ours)) {
    return theirs.FindValueByName(own->second.at(ours));
  }
  const protobuf::EnumValueDescriptor* value = theirs.FindValueByName(ours);
  for (const auto& [type, names] : mapping_.values) {
    if (value == nullptr && names.contains(ours)) value = theirs.FindValueByName(names.at(ours));
  }
  return value;
}

void Linker::link_values(Link& link) {
  const protobuf::EnumDescriptor& ours = *link.ours->enum_type();
  const protobuf::EnumDescriptor& theirs = *link.theirs.back()->enum_type();
  for (int i = 0; i < ours.value_count(); ++i) {
    const std::string name = name_of(ours.value(i));
    const int number = ours.value(i)->number();
    if (const protobuf::EnumValueDescriptor* value = find_value(theirs, name)) {
      link.sent.emplace(number, value->number());
      link.received.emplace(value->number(), number);
    } else if (is_needed_value(name)) {
      causes.insert(sdk::cat(theirs.full_name(), " has no value ", name));
    } else if (name == "ORDER_STATE_REPLACED") {
      link.sent[number] = link.sent[0];  // Without it, such an order is still new.
    } else if (number != 0) {
      warnings.insert(sdk::cat(theirs.full_name(), " has no value ", name, ", so 0 stands for it"));
    }
  }
}

}  // namespace ackline::sim
