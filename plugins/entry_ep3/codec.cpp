// Every EP3 name that order entry depends on. No number of EP3's appears here.
#include "entry_ep3/codec.hpp"

#include "ep3/native_reader.hpp"

namespace ackline::entry_ep3 {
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
    return {binder, binder.essential_field(message, name, holds, count), holds};
  }
  [[nodiscard]] Field optional_field(std::string_view name, ep3::Binder::Holds holds) const {
    return {binder, binder.field(message, name, holds), holds};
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
  bind_order_search(binder);
  binder.finish();
  bind_execution_search();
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

Codec::Paging Codec::bind_paging(ep3::Binder& binder, const ep3::Binder::Method& method,
                                 std::string_view results,
                                 const sdk::MessageDescriptor& result_type) {
  const Scope request{binder, *method.request};
  ep3::Path list = binder.essential_field(*method.response, results, message, Count::many);
  // Executions need their sequence, which a map does not keep.
  if (results == "order") list = binder.items_of(std::move(list));
  if (!list.empty() && !result_type.name.empty() && list.back()->type_name != result_type.name) {
    binder.problem(method.response->name, " must list the feeds' type, ", result_type.name);
  }
  return {.method = method.path,
          .page_size = request.optional_field("page_size", integer),
          .page_token = request.field("page_token", text),
          .accounts = request.field("accounts", text, Count::many),
          .order_id = request.field("order_id", text),
          .start_time = request.field("start_time", time),
          .end_time = {},
          .results = Field(binder, list),
          .next_page_token = Scope{binder, *method.response}.field("next_page_token", text)};
}

void Codec::bind_order_search(ep3::Binder& binder) {
  const auto search = unary_method(binder, "SearchOrders");
  const Scope request{binder, *search.request};
  orders_ = {bind_paging(binder, search, "order", native_->order_type()),
             request.choice("order_state_filter", {{"ORDER_STATE_FILTER_OPEN", only}}),
             request.field("clord_id", text)};
  // Without it a lookup only reads more, so its absence is nobody's problem.
  ep3::Binder lenient(schema_);
  orders_.paging.end_time = Scope{lenient, *search.request}.optional_field("end_time", time);
}

// A host can trade without it, so its problems are kept apart.
void Codec::bind_execution_search() {
  ep3::Binder binder(schema_);
  const auto search = unary_method(binder, "SearchExecutions");
  executions_.paging = bind_paging(binder, search, "executions", native_->execution_type());
  executions_.paging.end_time = Scope{binder, *search.request}.optional_field("end_time", time);
  if (!binder.find_field(*search.response, "eof").empty()) {
    executions_.eof = Scope{binder, *search.response}.field("eof", flag);
  }
  for (const std::string& problem : binder.problems()) {
    why_no_repair_ += why_no_repair_.empty()
                          ? "gaps cannot be repaired, as SearchExecutions does not bind: "
                          : "; ";
    why_no_repair_ += problem;
  }
}

void Codec::put_terms(std::string& out, const Terms& terms, const ackline_command& command) {
  terms.clord_id.put(out, view(command.clord_id));
  terms.symbol.put(out, view(command.symbol));
  terms.price.put(out, command.price_scaled);
  terms.order_qty.put(out, command.qty_scaled);
  terms.time_in_force.put(out, command.time_in_force);
  terms.post_only.put_flag(out, command.post_only != 0);
  if (command.post_only != 0 && command.reprice != 0) terms.reprice.put(out, command.reprice);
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

void Codec::put_paging(std::string& out, const Paging& paging,
                       const ackline_command& command) const {
  paging.page_size.put(out, page_size);
  paging.page_token.put(out, view(command.page_token));
  const bool of_one = command.kind == ACKLINE_COMMAND_SNAPSHOT && command.account.size != 0;
  for (const std::string& account : exchange_accounts_) {
    if (!of_one || view(command.account) == account) paging.accounts.put(out, account);
  }
  if (command.kind == ACKLINE_COMMAND_SNAPSHOT) return;
  paging.order_id.put(out, view(command.exchange_order_id));
  if (command.since_unix_ns > 0)
    paging.start_time.put_time(out, command.since_unix_ns, Field::Round::down);
  if (command.until_unix_ns > 0)
    paging.end_time.put_time(out, command.until_unix_ns, Field::Round::up);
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
      put_paging(out, orders_.paging, command);
      orders_.state_filter.put(out, only);
      return {&orders_.paging.method, std::move(out)};
    case ACKLINE_COMMAND_LOOKUP:
      put_paging(out, orders_.paging, command);
      orders_.clord_id.put(out, view(command.clord_id));
      return {&orders_.paging.method, std::move(out)};
    case ACKLINE_COMMAND_EXECUTIONS:
      if (!why_no_repair_.empty()) sdk::fail(ACKLINE_UNIMPLEMENTED, why_no_repair_);
      put_paging(out, executions_.paging, command);
      return {&executions_.paging.method, std::move(out)};
    default: sdk::fail(ACKLINE_UNIMPLEMENTED, "unknown kind of command ", command.kind);
  }
}

void Codec::read_page(std::int32_t kind, std::string_view response, ackline_completion& completion,
                      std::vector<ackline_execution>& results) {
  const bool of_executions = kind == ACKLINE_COMMAND_EXECUTIONS;
  const Paging& paging = of_executions ? executions_.paging : orders_.paging;
  for (const std::string_view native : paging.results.each(response)) {
    results.push_back(of_executions ? native_->execution(native) : native_->order(native));
  }
  std::string_view token = paging.next_page_token.last(response);
  if (of_executions && executions_.eof.exists()) {
    if (executions_.eof.is_true(response)) {
      token = {};
    } else if (token.empty()) {
      sdk::fail(ACKLINE_DATA_LOSS, "a page of executions has neither eof nor next_page_token; ",
                "if the exchange never sets eof, map it to null");
    }
  }
  completion.next_page_token = str(token);
  completion.orders = results.data();
  completion.order_count = results.size();
  completion.order_stride = sizeof(ackline_execution);
}

void Codec::decode(std::int32_t kind, std::string_view response, ackline_completion& completion,
                   std::vector<ackline_execution>& orders) {
  try {
    if (kind == ACKLINE_COMMAND_INSERT) {
      completion.exchange_order_id = str(insert_.order_id.last(response));
    } else if (is_search(kind)) {
      read_page(kind, response, completion, orders);
    }
  } catch (const protozero::exception& error) {
    sdk::fail(ACKLINE_DATA_LOSS, "the exchange's response is damaged: ", error.what());
  }
}

}  // namespace ackline::entry_ep3
