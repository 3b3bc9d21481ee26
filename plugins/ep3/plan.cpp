// Which lean messages supply each native one, and the specification's derivations.
#include "ep3/plan.hpp"

#include "ep3/message_binder.hpp"

namespace ackline::ep3 {
namespace {

using Count = Binder::Count;
using Holds = Binder::Holds;
using Scope = MessageBinder::Scope;
using sdk::MessageDescriptor;

void bind_commission_rates(Binder& binder, MessageBinder& order, EventPlan& plan) {
  constexpr std::string_view input = "commission_rules";
  const Path sum = order.to_derive("commissions_basis_points", input, Holds::text);
  const Path maker_sum = order.to_derive("maker_commissions_basis_points", input, Holds::text);
  if (sum.empty() && maker_sum.empty()) return;
  const MessageBinder::Found rules = order.input_of(sum.empty() ? maker_sum : sum, input);
  if (rules.scope == nullptr) return;
  if (!binder.expect(*rules.scope->type, rules.path, Holds::message, Count::many)) return;
  if (rules.scope->from != From::order) return binder.problem(input, " must be part of the order");

  CommissionRules& out = plan.commissions;
  out.rules = plan.order.keep(rules.path);
  out.sum = plan.order.spare();
  out.maker_sum = plan.order.spare();
  if (!sum.empty()) order.set(sum, {From::order, out.sum});
  if (!maker_sum.empty()) order.set(maker_sum, {From::order, out.maker_sum});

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
  fields.derive_from_pairs("avg_px", "price_to_quantity_filled", Derivation::Kind::average_price);
  constexpr std::string_view total = "commission_notional_total_collected";
  fields.derive_from_pairs(total, total, Derivation::Kind::sum);
  constexpr std::string_view received = "initial_order_receive_time";
  if (const Path field = fields.to_derive("create_time", received, Holds::time); !field.empty()) {
    const MessageBinder::Found found = fields.input_of(field, received);
    if (found.scope != nullptr) fields.copy(field, found);
  }
  bind_commission_rates(binder, fields, plan);
  plan.order_steps = fields.steps();
  plan.order_view = {binder, native, fields.locator()};
  plan.views_need_native |= fields.view_needs_native();
}

void bind_executions(Binder& binder, const MessageDescriptor& event, EventPlan& plan) {
  const Path list = binder.essential_field(event, "orders", Holds::message, Count::many);
  const Path orders = binder.items_of(list);
  if (orders != list) plan.order_entries = plan.event.keep(list);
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
  fields.derive_from_pairs("commission_notional_collected", "commission_notional_calculated",
                           Derivation::Kind::sum);
  if (const Path field = fields.to_derive("transact_time", "", Holds::time); !field.empty()) {
    const Scope scope{From::event, &plan.event, {}, &event};
    const Path time = binder.essential_field(event, "transact_time", Holds::time);
    if (!time.empty()) fields.copy(field, {&scope, time});
  }
  // Every execution that gets this far has a status, so the step is always taken.
  if (!embedded.empty()) fields.set({embedded[0]}, {From::own, plan.order_status});
  plan.execution_steps = fields.steps(embedded.empty() ? nullptr : embedded[0]);
  plan.execution_view = {binder, native, fields.locator()};
  plan.views_need_native |= fields.view_needs_native();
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
  plan.views_need_native |= fields.view_needs_native();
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
  if (std::ranges::any_of(events, &EventPlan::views_need_native)) {
    reader = std::make_unique<NativeReader>(binder);
  }
  binder.finish();
}

}  // namespace ackline::ep3
