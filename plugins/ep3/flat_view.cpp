// Which native field, and which enum value, supplies each member of the flat views.
#include "ep3/flat_view.hpp"

namespace ackline::ep3 {
namespace {

using Holds = Binder::Holds;
using Name = FlatEnum::Name;

constexpr std::array execution_types{
    Name{"EXECUTION_TYPE_NEW", ACKLINE_EXECUTION_NEW, true},
    Name{"EXECUTION_TYPE_PARTIAL_FILL", ACKLINE_EXECUTION_PARTIAL_FILL, true},
    Name{"EXECUTION_TYPE_FILL", ACKLINE_EXECUTION_FILL, true},
    Name{"EXECUTION_TYPE_CANCELED", ACKLINE_EXECUTION_CANCELED, true},
    Name{"EXECUTION_TYPE_REPLACE", ACKLINE_EXECUTION_REPLACE, true},
    Name{"EXECUTION_TYPE_REJECTED", ACKLINE_EXECUTION_REJECTED, true},
    Name{"EXECUTION_TYPE_EXPIRED", ACKLINE_EXECUTION_EXPIRED, true},
    Name{"EXECUTION_TYPE_DONE_FOR_DAY", ACKLINE_EXECUTION_DONE_FOR_DAY}};
constexpr std::array order_states{
    Name{"ORDER_STATE_NEW", ACKLINE_STATE_ACCEPTED, true},
    Name{"ORDER_STATE_PARTIALLY_FILLED", ACKLINE_STATE_PARTIALLY_FILLED, true},
    Name{"ORDER_STATE_FILLED", ACKLINE_STATE_FILLED, true},
    Name{"ORDER_STATE_CANCELED", ACKLINE_STATE_CANCELED, true},
    Name{"ORDER_STATE_REJECTED", ACKLINE_STATE_REJECTED, true},
    Name{"ORDER_STATE_EXPIRED", ACKLINE_STATE_EXPIRED, true},
    Name{"ORDER_STATE_REPLACED", ACKLINE_STATE_REPLACED},
    Name{"ORDER_STATE_DONE_FOR_DAY", ACKLINE_STATE_DONE_FOR_DAY},
    Name{"ORDER_STATE_PENDING_NEW", ACKLINE_STATE_PENDING},
    Name{"ORDER_STATE_PENDING_RISK", ACKLINE_STATE_PENDING},
    Name{"ORDER_STATE_PENDING_REPLACE", ACKLINE_STATE_ACCEPTED},
    Name{"ORDER_STATE_PENDING_CANCEL", ACKLINE_STATE_ACCEPTED}};
constexpr std::array sides{Name{"SIDE_BUY", ACKLINE_SIDE_BUY, true},
                           Name{"SIDE_SELL", ACKLINE_SIDE_SELL, true}};
constexpr std::array times_in_force{Name{"TIME_IN_FORCE_GOOD_TILL_CANCEL", ACKLINE_TIF_GTC},
                                    Name{"TIME_IN_FORCE_IMMEDIATE_OR_CANCEL", ACKLINE_TIF_IOC},
                                    Name{"TIME_IN_FORCE_DAY", ACKLINE_TIF_DAY},
                                    Name{"TIME_IN_FORCE_GOOD_TILL_TIME", ACKLINE_TIF_GTT},
                                    Name{"TIME_IN_FORCE_FILL_OR_KILL", ACKLINE_TIF_FOK}};
constexpr std::array order_reject_reasons{
    Name{"ORD_REJECT_REASON_EXCHANGE_OPTION", ACKLINE_REJECT_EXCHANGE_OPTION},
    Name{"ORD_REJECT_REASON_UNKNOWN_SYMBOL", ACKLINE_REJECT_UNKNOWN_SYMBOL},
    Name{"ORD_REJECT_REASON_EXCHANGE_CLOSED", ACKLINE_REJECT_EXCHANGE_CLOSED},
    Name{"ORD_REJECT_REASON_INCORRECT_QUANTITY", ACKLINE_REJECT_INCORRECT_QUANTITY},
    Name{"ORD_REJECT_REASON_INVALID_PRICE_INCREMENT", ACKLINE_REJECT_INVALID_PRICE_INCREMENT},
    Name{"ORD_REJECT_REASON_INCORRECT_ORDER_TYPE", ACKLINE_REJECT_INCORRECT_ORDER_TYPE},
    Name{"ORD_REJECT_REASON_PRICE_OUT_OF_BOUNDS", ACKLINE_REJECT_PRICE_OUT_OF_BOUNDS},
    Name{"ORD_REJECT_REASON_NO_LIQUIDITY", ACKLINE_REJECT_NO_LIQUIDITY}};
constexpr std::array cancel_reject_reasons{
    Name{"CXL_REJ_REASON_EXCHANGE_OPTION", ACKLINE_REJECT_EXCHANGE_OPTION},
    Name{"CXL_REJ_REASON_UNKNOWN_ORDER", ACKLINE_REJECT_UNKNOWN_ORDER},
    Name{"CXL_REJ_REASON_TOO_LATE_TO_CANCEL", ACKLINE_REJECT_TOO_LATE},
    Name{"CXL_REJ_REASON_INVALID_PRICE_INCREMENT", ACKLINE_REJECT_INVALID_PRICE_INCREMENT}};

// The lookups in one native message.
struct Lookup {
  Binder& binder;
  const sdk::MessageDescriptor& message;
  const Locate& locate;
  bool converts = false;  // Some number so far is not plain.

  [[nodiscard]] Ref at(const Path& path) const { return path.empty() ? Ref{} : locate(path); }
  Ref operator()(std::string_view name, Holds holds) const {
    return at(binder.field(message, name, holds));
  }
  FlatNumber number_at(const Path& path) {
    if (path.empty()) return {};
    FlatNumber number(locate(path), Number::flag(binder, *path.back()));
    converts = converts || number.form != nullptr;
    return number;
  }
  FlatNumber number(std::string_view name, Holds holds) {
    return number_at(binder.field(message, name, holds));
  }
  FlatTime time(std::string_view name) {
    const Path path = binder.field(message, name, Holds::time);
    const auto parts = path.empty() ? std::nullopt : binder.time_parts(*path.back());
    if (!parts) return {{}, number_at(path)};
    const auto part = [&](const sdk::FieldDescriptor* field) {
      Path inner = path;
      inner.push_back(field);
      return number_at(inner);
    };
    return {part(parts->seconds), part(parts->nanos)};
  }
  FlatEnum operator()(std::string_view name, std::span<const Name> names) const {
    return {binder, binder.field(message, name, Holds::enumeration), locate, names};
  }
};

ackline_str text(const Slot& slot) noexcept { return {slot.data, slot.value}; }

}  // namespace

FlatEnum::FlatEnum(Binder& binder, const Path& path, const Locate& locate,
                   std::span<const Name> names) {
  if (path.empty()) return;
  ref_ = locate(path);
  for (const auto& [name, ours, essential] : names) {
    const auto theirs =
        essential ? binder.value(*path.back(), name) : binder.find_value(*path.back(), name);
    if (!theirs) continue;
    if (const auto index = static_cast<std::size_t>(*theirs); index < low_.size()) {
      low_[index] = static_cast<std::uint8_t>(ours);
    } else {
      others_[*theirs] = ours;
    }
  }
}

std::int32_t FlatEnum::read_other(std::int64_t number) const noexcept {
  const auto found = others_.find(number);
  return found == others_.end() ? 0 : found->second;
}

FlatNumber::FlatNumber(Ref at, Number number) : ref(at) {
  if (!number.is_plain()) form = std::make_unique<const Number>(std::move(number));
}

FlatTime bind_time(Binder& binder, const sdk::MessageDescriptor& message, std::string_view name,
                   const Locate& locate) {
  return Lookup{binder, message, locate}.time(name);
}

OrderView::OrderView(Binder& binder, const sdk::MessageDescriptor& order, const Locate& locate) {
  Lookup field{binder, order, locate};
  id_ = field.at(binder.essential_field(order, "id", Holds::text));
  clord_id_ = field("clord_id", Holds::text);
  symbol_ = field("symbol", Holds::text);
  account_ = field("account", Holds::text);
  price_ = field.number("price", Holds::integer);
  order_qty_ = field.number("order_qty", Holds::integer);
  cum_qty_ = field.number("cum_qty", Holds::integer);
  leaves_qty_ = field.number("leaves_qty", Holds::integer);
  avg_px_ = field.number("avg_px", Holds::integer);
  post_only_ = field.number("participate_dont_initiate", Holds::flag);
  // Not every release of EP3 has it on the order; the execution's is the one that must be there.
  if (!binder.find_field(order, "block_trade_indicator").empty()) {
    block_trade_ = field.number("block_trade_indicator", Holds::flag);
  }
  state_ = field("state", order_states);
  side_ = field("side", sides);
  time_in_force_ = field("time_in_force", times_in_force);
  create_time_ = field.time("create_time");
  converts_ = field.converts;
}

template <bool converts>
void OrderView::fill_as(const Sources& sources, ackline_execution& out) const {
  out.struct_size = sizeof out;
  out.order_state = state_.read(sources);
  out.side = side_.read(sources);
  out.time_in_force = time_in_force_.read(sources);
  out.post_only = post_only_.read<converts>(sources) != 0;
  out.block_trade = block_trade_.read<converts>(sources) != 0;
  out.exchange_order_id = text(sources[id_]);
  out.clord_id = text(sources[clord_id_]);
  out.symbol = text(sources[symbol_]);
  out.account = text(sources[account_]);
  out.price_scaled = price_.read<converts>(sources);
  out.order_qty_scaled = order_qty_.read<converts>(sources);
  out.cum_qty_scaled = cum_qty_.read<converts>(sources);
  out.leaves_qty_scaled = leaves_qty_.read<converts>(sources);
  out.avg_price_scaled = avg_px_.read<converts>(sources);
  out.create_unix_ns = create_time_.unix_ns<converts>(sources);
}

void OrderView::fill(const Sources& sources, ackline_execution& out) const {
  converts_ ? fill_as<true>(sources, out) : fill_as<false>(sources, out);
}

ExecutionView::ExecutionView(Binder& binder, const sdk::MessageDescriptor& execution,
                             const Locate& locate) {
  Lookup field{binder, execution, locate};
  id_ = field.at(binder.essential_field(execution, "id", Holds::text));
  trade_id_ = field("trade_id", Holds::text);
  text_ = field("text", Holds::text);
  last_px_ = field.number("last_px", Holds::integer);
  last_shares_ = field.number("last_shares", Holds::integer);
  commission_ = field.number("commission_notional_collected", Holds::integer);
  aggressor_ = field.number("aggressor", Holds::flag);
  block_trade_ = field.number("block_trade_indicator", Holds::flag);
  type_ = field("type", execution_types);
  reject_reason_ = field("order_reject_reason", order_reject_reasons);
  transact_time_ = field.time("transact_time");
  converts_ = field.converts;

  const Path reason = binder.field(execution, "unsolicited_cancel_reason", Holds::enumeration);
  if (reason.empty()) return;
  cancel_reason_ = locate(reason);
  no_cancel_reason_ =
      binder.find_value(*reason.back(), "UNSOLICITED_CXL_REASON_UNDEFINED").value_or(0);
}

template <bool converts>
void ExecutionView::fill_as(const Sources& sources, ackline_execution& out) const {
  out.type = type_.read(sources);
  const bool rejected =
      out.type == ACKLINE_EXECUTION_REJECTED || out.order_state == ACKLINE_STATE_REJECTED;
  out.reject_reason = rejected ? reject_reason_.read(sources) : 0;
  out.aggressor = aggressor_.read<converts>(sources) != 0;
  out.block_trade = out.block_trade != 0 || block_trade_.read<converts>(sources) != 0;
  out.unsolicited = sources[cancel_reason_].integer() != no_cancel_reason_;
  out.id = text(sources[id_]);
  out.trade_id = text(sources[trade_id_]);
  out.text = text(sources[text_]);
  out.last_price_scaled = last_px_.read<converts>(sources);
  out.last_qty_scaled = last_shares_.read<converts>(sources);
  out.commission_scaled = commission_.read<converts>(sources);
  out.transact_unix_ns = transact_time_.unix_ns<converts>(sources);
}

void ExecutionView::fill(const Sources& sources, ackline_execution& out) const {
  converts_ ? fill_as<true>(sources, out) : fill_as<false>(sources, out);
}

CancelRejectView::CancelRejectView(Binder& binder, const sdk::MessageDescriptor& reject,
                                   const Locate& locate) {
  Lookup field{binder, reject, locate};
  order_id_ = field("order_id", Holds::text);
  clord_id_ = field("clord_id", Holds::text);
  text_ = field("text", Holds::text);
  is_replace_ = field.number("is_replace", Holds::flag);
  reject_reason_ = field("reject_reason", cancel_reject_reasons);
}

void CancelRejectView::fill(const Sources& sources, ackline_cancel_reject& out) const {
  out.struct_size = sizeof out;
  out.reject_reason = reject_reason_.read(sources);
  out.is_replace = is_replace_.read(sources) != 0;
  out.exchange_order_id = text(sources[order_id_]);
  out.clord_id = text(sources[clord_id_]);
  out.text = text(sources[text_]);
}

}  // namespace ackline::ep3
