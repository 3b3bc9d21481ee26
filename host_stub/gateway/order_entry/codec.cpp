// Every EP3 name that order entry depends on. No number of EP3's appears here.
#include "codec.hpp"

#include "ep3/native_reader.hpp"

namespace ackline::gateway {
namespace {

using sdk::str;
using sdk::view;
using Count = ep3::Binder::Count;
using enum ep3::Binder::Holds;

constexpr std::int64_t page_size = 1000;
constexpr std::int32_t only = 1;  // Our number for an enum of which we use one value.

// Binds the fields of one message. The mapping may give the optional ones as null.
struct Scope {
  ep3::Binder& binder;
  const sdk::MessageDescriptor& message;

  [[nodiscard]] Field field(std::string_view name, ep3::Binder::Holds holds,
                            Count count = Count::one) const {
    return Field(binder.essential_field(message, name, holds, count));
  }
  [[nodiscard]] Field optional_field(std::string_view name, ep3::Binder::Holds holds) const {
    return Field(binder.field(message, name, holds));
  }
  [[nodiscard]] Choice choice(std::string_view name, std::initializer_list<EnumName> values) const {
    return {binder, binder.essential_field(message, name, enumeration), name, values};
  }
  [[nodiscard]] Choice optional_choice(std::string_view name,
                                       std::initializer_list<EnumName> values) const {
    return {binder, binder.field(message, name, enumeration), name, values};
  }
};

ep3::Binder::Method unary_method(ep3::Binder& binder, std::string_view name) {
  ep3::Binder::Method method = binder.method(name);
  if (method.server_streaming) binder.problem(method.path, " streams, but must be unary");
  return method;
}

}  // namespace

Codec::Codec(ep3::Schema schema, std::vector<std::string> exchange_accounts)
    : schema_(std::move(schema)), exchange_accounts_(std::move(exchange_accounts)) {
  ep3::Binder binder(schema_);
  native_ = std::make_unique<ep3::NativeReader>(binder);
  bind_orders(binder);
  bind_search(binder);
  binder.finish();
}

Codec::~Codec() = default;

Codec::Terms Codec::bind_terms(ep3::Binder& binder, const sdk::MessageDescriptor& request) {
  const Scope scope{binder, request};
  return {scope.field("clord_id", text),
          scope.field("symbol", text),
          scope.field("price", integer),
          scope.field("order_qty", integer),
          scope.field("participate_dont_initiate", flag),
          scope.choice("time_in_force", {{"TIME_IN_FORCE_GOOD_TILL_CANCEL", ACKLINE_TIF_GTC},
                                         {"TIME_IN_FORCE_IMMEDIATE_OR_CANCEL", ACKLINE_TIF_IOC},
                                         {"TIME_IN_FORCE_DAY", ACKLINE_TIF_DAY}}),
          scope.optional_choice("post_only_instruction",
                                {{"POST_ONLY_INSTRUCTION_REJECT", ACKLINE_REPRICE_REJECT},
                                 {"POST_ONLY_INSTRUCTION_ONE_TICK_AWAY", ACKLINE_REPRICE_BACK_OFF},
                                 {"POST_ONLY_INSTRUCTION_JOIN_BEST", ACKLINE_REPRICE_JOIN_BEST}})};
}

void Codec::bind_orders(ep3::Binder& binder) {
  const auto insert = unary_method(binder, "InsertOrder");
  const Scope placed{binder, *insert.request};
  insert_ = {
      insert.path,
      bind_terms(binder, *insert.request),
      placed.choice("type", {{"ORDER_TYPE_LIMIT", only}}),
      placed.choice("side", {{"SIDE_BUY", ACKLINE_SIDE_BUY}, {"SIDE_SELL", ACKLINE_SIDE_SELL}}),
      placed.optional_choice(
          "self_match_prevention_instruction",
          {{"SELF_MATCH_PREVENTION_INSTRUCTION_REJECT_AGGRESSOR", ACKLINE_STP_CANCEL_INCOMING},
           {"SELF_MATCH_PREVENTION_INSTRUCTION_CANCEL_RESTING", ACKLINE_STP_CANCEL_RESTING},
           {"SELF_MATCH_PREVENTION_INSTRUCTION_REMOVE_BOTH", ACKLINE_STP_CANCEL_BOTH}}),
      placed.field("account", text),
      placed.optional_field("self_match_prevention_id", text),
      Scope{binder, *insert.response}.field("order_id", text)};

  const auto replace = unary_method(binder, "CancelReplaceOrder");
  replace_ = {replace.path, bind_terms(binder, *replace.request),
              Scope{binder, *replace.request}.field("order_id", text)};

  const auto cancel = unary_method(binder, "CancelOrder");
  const Scope canceled{binder, *cancel.request};
  cancel_ = {cancel.path, canceled.field("order_id", text), canceled.field("clord_id", text),
             canceled.optional_field("symbol", text)};
}

void Codec::bind_search(ep3::Binder& binder) {
  const auto search = unary_method(binder, "SearchOrders");
  const Scope request{binder, *search.request};
  const ep3::Path orders = binder.essential_field(*search.response, "order", message, Count::many);
  const std::string& order_type = native_->order_type().name;
  if (!orders.empty() && !order_type.empty() && orders.back()->type_name != order_type) {
    binder.problem(search.response->name, " must list the executions' order type, ", order_type);
  }
  search_ = {search.path,
             request.choice("order_state_filter", {{"ORDER_STATE_FILTER_OPEN", only}}),
             request.optional_field("page_size", integer),
             request.field("page_token", text),
             request.field("accounts", text, Count::many),
             request.field("order_id", text),
             request.field("clord_id", text),
             request.field("start_time", time),
             Field(orders),
             Scope{binder, *search.response}.field("next_page_token", text)};
}

void Codec::put_terms(std::string& out, const Terms& terms, const ackline_command& command) {
  terms.clord_id.put(out, view(command.clord_id));
  terms.symbol.put(out, view(command.symbol));
  terms.price.put(out, command.price_scaled);
  terms.order_qty.put(out, command.qty_scaled);
  terms.time_in_force.put(out, command.time_in_force);
  if (command.post_only == 0) return;
  terms.post_only.put(out, 1);
  if (command.reprice != 0) terms.reprice.put(out, command.reprice);
}

void Codec::put_insert(std::string& out, const ackline_command& command) const {
  put_terms(out, insert_.terms, command);
  insert_.type.put(out, only);
  insert_.side.put(out, command.side);
  insert_.account.put(out, view(command.account));
  // EP3 prevents a match only between orders that share this id.
  insert_.self_match_id.put(out, view(command.account));
  if (command.self_trade_prevention != 0)
    insert_.self_match.put(out, command.self_trade_prevention);
}

void Codec::put_search(std::string& out, const ackline_command& command) const {
  search_.page_size.put(out, page_size);
  search_.page_token.put(out, view(command.page_token));
  for (const std::string& account : exchange_accounts_) search_.accounts.put(out, account);
  if (command.kind == ACKLINE_COMMAND_SNAPSHOT) return search_.state_filter.put(out, only);
  search_.order_id.put(out, view(command.exchange_order_id));
  search_.clord_id.put(out, view(command.clord_id));
  if (command.since_unix_ns > 0) search_.start_time.put_time(out, command.since_unix_ns);
}

Encoded Codec::encode(const ackline_command& command) const {
  std::string out;
  out.reserve(256);
  switch (command.kind) {
    case ACKLINE_COMMAND_INSERT: put_insert(out, command); return {&insert_.method, std::move(out)};
    case ACKLINE_COMMAND_REPLACE:
      put_terms(out, replace_.terms, command);
      replace_.order_id.put(out, view(command.exchange_order_id));
      return {&replace_.method, std::move(out)};
    case ACKLINE_COMMAND_CANCEL:
      cancel_.order_id.put(out, view(command.exchange_order_id));
      cancel_.clord_id.put(out, view(command.clord_id));
      cancel_.symbol.put(out, view(command.symbol));
      return {&cancel_.method, std::move(out)};
    case ACKLINE_COMMAND_SNAPSHOT:
    case ACKLINE_COMMAND_LOOKUP: put_search(out, command); return {&search_.method, std::move(out)};
    default: sdk::fail(ACKLINE_UNIMPLEMENTED, "unknown kind of command ", command.kind);
  }
}

void Codec::decode(std::int32_t kind, std::string_view response, ackline_completion& completion,
                   std::vector<ackline_execution>& orders) {
  try {
    if (kind == ACKLINE_COMMAND_INSERT) {
      completion.exchange_order_id = str(insert_.order_id.last(response));
    } else if (kind == ACKLINE_COMMAND_SNAPSHOT || kind == ACKLINE_COMMAND_LOOKUP) {
      for (const std::string_view order : search_.orders.each(response)) {
        orders.push_back(native_->order(order));
      }
      completion.next_page_token = str(search_.next_page_token.last(response));
      completion.orders = orders.data();
      completion.order_count = orders.size();
      completion.order_stride = sizeof(ackline_execution);
    }
  } catch (const protozero::exception& error) {
    sdk::fail(ACKLINE_DATA_LOSS, "the exchange's response is damaged: ", error.what());
  }
}

}  // namespace ackline::gateway
