// Finds a source for every native field, by name.
#include "ep3/plan.hpp"

#include <protozero/varint.hpp>

#include <cstring>

namespace ackline::ep3 {
namespace {

using Count = Binder::Count;
using Holds = Binder::Holds;
using sdk::FieldDescriptor;
using sdk::FieldType;
using sdk::MessageDescriptor;

// A lean message that native fields are looked up in.
struct Scope {
  From from = From::own;
  Layout* layout = nullptr;
  Path prefix;  // From the layout's root.
  const MessageDescriptor* type = nullptr;
};

// Where a native field's value is. With no path, it is derived or never set.
struct Source {
  Ref ref;
  Layout* layout = nullptr;
  Path path;
};

Path joined(Path front, std::span<const FieldDescriptor* const> back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Step step_for(const FieldDescriptor& field, const Source& source) {
  Step step;
  std::uint32_t wire_type = 0;
  const auto set = [&](Step::Kind kind, protozero::pbf_wire_type wire) {
    step.kind = kind;
    wire_type = static_cast<std::uint32_t>(wire);
  };
  using enum protozero::pbf_wire_type;
  switch (field.type) {
    case FieldType::string:
    case FieldType::bytes: set(Step::Kind::text, length_delimited); break;
    case FieldType::message: set(Step::Kind::message, length_delimited); break;
    case FieldType::float32:
    case FieldType::fixed32:
    case FieldType::sfixed32: set(Step::Kind::fixed32, fixed32); break;
    case FieldType::float64:
    case FieldType::fixed64:
    case FieldType::sfixed64: set(Step::Kind::fixed64, fixed64); break;
    default: break;
  }
  if (field.repeated) set(Step::Kind::list, varint);
  std::array<char, protozero::max_varint_length> tag{};
  step.tag_size = static_cast<std::uint8_t>(
      protozero::add_varint_to_buffer(tag.data(), field.number << 3 | wire_type));
  std::memcpy(&step.tag, tag.data(), sizeof step.tag);
  step.keeps_default =
      field.has_presence && !source.path.empty() && source.path.back()->has_presence;
  step.source = source.ref;
  return step;
}

std::vector<const FieldDescriptor*> by_number(const MessageDescriptor& message) {
  std::vector<const FieldDescriptor*> fields;
  fields.reserve(message.fields.size());
  for (const FieldDescriptor& field : message.fields) fields.push_back(&field);
  std::ranges::sort(fields, {}, &FieldDescriptor::number);
  return fields;
}

// Binds the fields of one native message to a list of lean ones.
class MessageBinder {
 public:
  MessageBinder(Binder& binder, const MessageDescriptor& native, std::vector<Scope> scopes,
                Layout& own, std::vector<Derivation>& derivations)
      : binder_(binder),
        native_(native),
        scopes_(std::move(scopes)),
        own_(own),
        derivations_(derivations) {}

  struct Found {
    const Scope* scope = nullptr;
    Path path;  // From the layout's root.
  };

  void forbid(Path final_status) { final_status_ = std::move(final_status); }

  // A mapped name is taken first, then the scopes in order.
  Found find(std::string_view name, bool mapped_only = false) {
    for (const bool mapped : {true, false}) {
      for (const Scope& scope : scopes_) {
        if (binder_.is_mapped(*scope.type, name) != mapped || (mapped_only && !mapped)) continue;
        const Path inner = binder_.find_field(*scope.type, name);
        if (inner.empty()) continue;
        Path path = joined(scope.prefix, inner);
        if (scope.from != From::order || !in_final_status(path)) return {&scope, std::move(path)};
        if (mapped)
          binder_.problem(name,
                          " is mapped into the order's final status, which is "
                          "right for an event's last execution only");
      }
    }
    return {};
  }

  // The native field that Ackline calls name, if a derivation should set it.
  const FieldDescriptor* to_derive(std::string_view name, std::string_view input, Holds holds) {
    const Path path = binder_.find_field(native_, name);
    if (path.size() != 1 || binder_.never_set(native_, *path[0])) return nullptr;
    if (name != input && find(name, true).scope != nullptr) return nullptr;
    sources_[path[0]] = {};  // Whatever goes wrong from here is reported once.
    return binder_.expect(native_, path, holds, Count::one) ? path[0] : nullptr;
  }

  Found input_of(const FieldDescriptor& field, std::string_view name) {
    Found found = find(name);
    if (found.scope == nullptr) no_source(field, name);
    return found;
  }

  void derive_from_map(std::string_view name, std::string_view input, Derivation::Kind kind) {
    const FieldDescriptor* field = to_derive(name, input, Holds::integer);
    if (field == nullptr) return;
    const Found found = input_of(*field, input);
    if (found.scope == nullptr) return;
    if (kind == Derivation::Kind::sum && !found.path.back()->repeated) return copy(*field, found);
    const MessageDescriptor* entry = map_entry(*found.path.back());
    if (entry == nullptr) {
      return binder_.problem(found.scope->type->name, '.', found.path.back()->name, " is ",
                             type_of(*found.path.back()), ", but must be a map");
    }
    Derivation& derived = derive(*field, found, kind);
    const Path key{entry->field(1U)}, value{entry->field(2U)};
    derived.text_keys = kind == Derivation::Kind::sum && key[0]->type == FieldType::string;
    derived.all_int64 = key[0]->type == FieldType::int64 && value[0]->type == FieldType::int64;
    binder_.expect(*entry, key, derived.text_keys ? Holds::text : Holds::integer, Count::one);
    binder_.expect(*entry, value, Holds::integer, Count::one);
    derived.entry = Layout(binder_.types(), *entry);
    derived.key = derived.entry.keep(key);
    derived.value = derived.entry.keep(value);
    derived.entry.seal();
    read_maps_.push_back(found.path);
  }

  void copy(const FieldDescriptor& field, const Found& found) {
    const FieldDescriptor& lean = *found.path.back();
    sources_[&field] = {};
    if (same_type(field, lean)) {
      Layout& layout = *found.scope->layout;
      const bool is_read = std::ranges::find(read_maps_, found.path) != read_maps_.end();
      const SlotId slot = is_read ? layout.keep(found.path) : layout.carry(found.path);
      sources_[&field] = {{found.scope->from, slot}, &layout, found.path};
    } else if (field.type == FieldType::enumeration && lean.type == FieldType::enumeration &&
               !field.repeated && !lean.repeated) {
      translate(field, found);
    } else {
      binder_.problem(native_.name, '.', field.name, " is ", type_of(field), ", but its source ",
                      found.scope->type->name, '.', lean.name, " is ", type_of(lean));
    }
  }

  void set(const FieldDescriptor& field, Ref ref) { sources_[&field] = {ref, nullptr, {}}; }

  // Binds every field that has no source yet to the lean field of its name.
  std::vector<Step> steps(const FieldDescriptor* embedded_order = nullptr) {
    std::vector<Step> steps;
    for (const FieldDescriptor* field : by_number(native_)) {
      if (field == embedded_order) {
        steps.push_back(step_for(*field, sources_[field]));
        steps.back().kind = Step::Kind::order;
        continue;
      }
      if (binder_.never_set(native_, *field)) continue;
      if (!sources_.contains(field)) bind_by_name(*field);
      steps.push_back(step_for(*field, sources_[field]));
    }
    return steps;
  }

  Locate locator() {
    return [this](const Path& path) {
      const Source& source = sources_[path.front()];
      if (path.size() == 1) return source.ref;
      if (source.path.empty()) return Ref{};
      return Ref{source.ref.from,
                 source.layout->keep(joined(source.path, std::span(path).subspan(1)))};
    };
  }

 private:
  [[nodiscard]] bool in_final_status(const Path& path) const {
    return !final_status_.empty() && path.size() >= final_status_.size() &&
           std::equal(final_status_.begin(), final_status_.end(), path.begin());
  }

  void no_source(const FieldDescriptor& field, std::string_view name) {
    // A lean message that is missing has been reported, and explains this.
    if (std::ranges::any_of(scopes_, [](const Scope& scope) { return scope.type->name.empty(); })) {
      return;
    }
    binder_.problem(native_.name, '.', field.name, " has no source",
                    name == field.name ? "" : sdk::cat(": there is no ", name));
  }

  void bind_by_name(const FieldDescriptor& field) {
    Found found = find(field.name);
    if (found.scope == nullptr) found = find(binder_.our_name(native_, field));
    if (found.scope == nullptr) return no_source(field, field.name);
    copy(field, found);
  }

  [[nodiscard]] const MessageDescriptor* map_entry(const FieldDescriptor& field) const {
    const MessageDescriptor* entry = binder_.types().message(field.type_name);
    const bool is_map = field.repeated && field.type == FieldType::message && entry != nullptr &&
                        entry->map_entry && entry->field(1U) != nullptr &&
                        entry->field(2U) != nullptr;
    return is_map ? entry : nullptr;
  }

  [[nodiscard]] bool same_type(const FieldDescriptor& one, const FieldDescriptor& other) const {
    const auto same = [](const FieldDescriptor& a, const FieldDescriptor& b) {
      return a.type == b.type && a.type != FieldType::group && a.repeated == b.repeated &&
             a.type_name == b.type_name;
    };
    const MessageDescriptor* left = map_entry(one);
    const MessageDescriptor* right = map_entry(other);
    if (left == nullptr || right == nullptr) return same(one, other);
    return same(*left->field(1U), *right->field(1U)) && same(*left->field(2U), *right->field(2U));
  }

  Derivation& derive(const FieldDescriptor& field, const Found& found, Derivation::Kind kind) {
    Derivation& derived = derivations_.emplace_back();
    derived.kind = kind;
    derived.input = {found.scope->from, found.scope->layout->keep(found.path)};
    derived.input_name = found.path.back()->name;
    derived.output = own_.spare();
    set(field, {From::own, derived.output});
    return derived;
  }

  // The two sides have an enum each: their values are matched by name.
  void translate(const FieldDescriptor& field, const Found& found) {
    const std::string& lean_name = found.path.back()->type_name;
    const sdk::EnumDescriptor* lean = binder_.types().enumeration(lean_name);
    if (lean == nullptr) return binder_.problem("there is no enum ", lean_name);
    Derivation& derived = derive(field, found, Derivation::Kind::enum_value);
    for (const sdk::EnumDescriptor::Value& value : lean->values) {
      if (const auto number = binder_.value(field, binder_.our_name(*lean, value))) {
        derived.numbers[value.number] = *number;
      }
    }
  }

  Binder& binder_;
  const MessageDescriptor& native_;
  std::vector<Scope> scopes_;
  Layout& own_;
  std::vector<Derivation>& derivations_;
  Path final_status_;
  std::vector<Path> read_maps_;  // A derivation reads every entry, so they need no other check.
  std::map<const FieldDescriptor*, Source> sources_;
};

void bind_commission_rates(Binder& binder, MessageBinder& order, EventPlan& plan) {
  constexpr std::string_view input = "commission_rules";
  const FieldDescriptor* sum = order.to_derive("commissions_basis_points", input, Holds::text);
  const FieldDescriptor* maker_sum =
      order.to_derive("maker_commissions_basis_points", input, Holds::text);
  if (sum == nullptr && maker_sum == nullptr) return;
  const MessageBinder::Found rules = order.input_of(sum != nullptr ? *sum : *maker_sum, input);
  if (rules.scope == nullptr) return;
  if (!binder.expect(*rules.scope->type, rules.path, Holds::message, Count::many)) return;
  if (rules.scope->from != From::order) return binder.problem(input, " must be part of the order");

  CommissionRules& out = plan.commissions;
  out.rules = plan.order.keep(rules.path);
  out.sum = plan.order.spare();
  out.maker_sum = plan.order.spare();
  if (sum != nullptr) order.set(*sum, {From::order, out.sum});
  if (maker_sum != nullptr) order.set(*maker_sum, {From::order, out.maker_sum});

  const MessageDescriptor& rule = binder.message_at(rules.path);
  out.rule = Layout(binder.types(), rule);
  out.rate = out.rule.keep(binder.essential_field(rule, "basis_points", Holds::text));
  out.maker_rate = out.rule.keep(binder.field(rule, "maker_basis_points", Holds::text));
  // Of any type: all that matters is whether they are set.
  out.spread = out.rule.keep(binder.field(rule, "apply_as_spread", Holds::anything, Count::any));
  out.expression = out.rule.keep(binder.field(rule, "expression", Holds::anything, Count::any));
  out.rule.seal();
}

void bind_order(Binder& binder, const MessageDescriptor& native, const MessageDescriptor& order,
                const MessageDescriptor& execution, EventPlan& plan) {
  const Path status = binder.essential_field(execution, "order_status", Holds::message);
  const Path attributes = binder.field(order, "attributes", Holds::message);
  plan.order_status = plan.execution.keep(status);
  std::vector<Scope> scopes{{From::own, &plan.execution, status, &binder.message_at(status)}};
  if (!attributes.empty()) {
    scopes.push_back({From::order, &plan.order, attributes, &binder.message_at(attributes)});
  }
  scopes.push_back({From::order, &plan.order, {}, &order});

  MessageBinder fields(binder, native, std::move(scopes), plan.execution, plan.derivations);
  fields.forbid(binder.find_field(order, "status"));
  fields.derive_from_map("avg_px", "price_to_quantity_filled", Derivation::Kind::average_price);
  constexpr std::string_view total = "commission_notional_total_collected";
  fields.derive_from_map(total, total, Derivation::Kind::sum);
  constexpr std::string_view received = "initial_order_receive_time";
  if (const FieldDescriptor* field = fields.to_derive("create_time", received, Holds::time)) {
    const MessageBinder::Found found = fields.input_of(*field, received);
    if (found.scope != nullptr) fields.copy(*field, found);
  }
  bind_commission_rates(binder, fields, plan);
  plan.order_steps = fields.steps();
  plan.order_view = {binder, native, fields.locator()};
}

void bind_executions(Binder& binder, const MessageDescriptor& event, EventPlan& plan) {
  const Path orders = binder.essential_field(event, "orders", Holds::message, Count::many);
  const Path executions = binder.essential_field(event, "executions", Holds::message, Count::many);
  plan.orders = plan.event.keep(orders);
  plan.executions = plan.event.keep(executions);
  const MessageDescriptor& order = binder.message_at(orders);
  const MessageDescriptor& execution = binder.message_at(executions);
  plan.order_key = Layout(binder.types(), order);
  plan.order_key_id = plan.order_key.keep(binder.essential_field(order, "id", Holds::text));
  plan.order = Layout(binder.types(), order);
  plan.execution = Layout(binder.types(), execution);
  plan.execution_id = plan.execution.keep(binder.essential_field(execution, "id", Holds::text));
  plan.order_id = plan.execution.keep(binder.essential_field(execution, "order_id", Holds::text));

  const MessageDescriptor& native = binder.message("Execution");
  const Path embedded = binder.essential_field(native, "order", Holds::message);
  if (embedded.size() > 1) binder.problem(native.name, " must hold its order directly");
  bind_order(binder, binder.message_at(embedded), order, execution, plan);

  MessageBinder fields(binder, native, {{From::own, &plan.execution, {}, &execution}},
                       plan.execution, plan.derivations);
  fields.derive_from_map("commission_notional_collected", "commission_notional_calculated",
                         Derivation::Kind::sum);
  if (const FieldDescriptor* field = fields.to_derive("transact_time", "", Holds::time)) {
    const Scope scope{From::event, &plan.event, {}, &event};
    const Path time = binder.essential_field(event, "transact_time", Holds::time);
    if (!time.empty()) fields.copy(*field, {&scope, time});
  }
  // Every execution that gets this far has a status, so the step is always taken.
  if (!embedded.empty()) fields.set(*embedded[0], {From::own, plan.order_status});
  plan.execution_steps = fields.steps(embedded.empty() ? nullptr : embedded[0]);
  plan.execution_view = {binder, native, fields.locator()};
}

void bind_cancel_reject(Binder& binder, const MessageDescriptor& event, EventPlan& plan) {
  const Path rejects = binder.field(event, "cancel_reject", Holds::message, Count::any);
  const MessageDescriptor& reject = binder.message_at(rejects);
  const MessageDescriptor& native = binder.message("CancelReject");
  plan.rejects = plan.event.keep(rejects);
  plan.many_rejects = !rejects.empty() && rejects.back()->repeated;
  plan.reject = Layout(binder.types(), reject);
  MessageBinder fields(binder, native, {{From::own, &plan.reject, {}, &reject}}, plan.reject,
                       plan.reject_derivations);
  plan.reject_steps = fields.steps();
  plan.reject_view = {binder, native, fields.locator()};
}

EventPlan bind_event(Binder& binder, std::string_view name) {
  const MessageDescriptor& event = binder.message(name);
  EventPlan plan;
  plan.type_name = event.name;
  plan.event = Layout(binder.types(), event);
  bind_executions(binder, event, plan);
  bind_cancel_reject(binder, event, plan);
  for (Layout* layout :
       {&plan.event, &plan.order_key, &plan.order, &plan.execution, &plan.reject}) {
    layout->seal();
  }
  return plan;
}

}  // namespace

Plan::Plan(const Schema& schema) {
  Binder binder(schema);
  const MessageDescriptor& wrapper = binder.message("TransactionEvent");
  const Path payload = binder.essential_field(wrapper, "payload", Holds::message, Count::many);
  envelope = Layout(binder.types(), wrapper);
  payloads = envelope.keep(payload);
  envelope.seal();

  const MessageDescriptor& packed = binder.message_at(payload);
  any = Layout(binder.types(), packed);
  type_url = any.keep(binder.essential_field(packed, "type_url", Holds::text));
  value = any.keep(binder.essential_field(packed, "value", Holds::text));
  any.seal();

  events = {bind_event(binder, "BookEvent"), bind_event(binder, "OrderEvent")};
  execution_type = binder.message("Execution").name;
  cancel_reject_type = binder.message("CancelReject").name;
  binder.finish();
}

}  // namespace ackline::ep3
