// Lean events and their envelope, cut into records.
#include "simulator/bus_records.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "connamara/ep3/books/v1beta1/books.pb.h"
#include "connamara/ep3/firms/v1beta1/firms.pb.h"
#include "connamara/ep3/trades/v1beta1/trades.pb.h"
#include "connamara/ep3/wire/v1beta1/wire.pb.h"
#include "simulator/dialect.hpp"
#include "simulator/proto_fields.hpp"
#include "simulator/resume_token.hpp"

namespace ackline::sim {
namespace {

namespace lean = connamara::ep3::orders::v1beta1;
namespace protobuf = google::protobuf;
using connamara::ep3::wire::v1beta1::TransactionEvent;

void set_by_rule(const Order& order, const std::vector<std::int64_t>& charges,
                 protobuf::Map<std::string, std::int64_t>& out) {
  for (std::size_t i = 0; i < charges.size(); ++i) out[order.commission_rules[i].id] = charges[i];
}

void render(const Execution& execution, lean::OrderStatus& out) {
  set_status(execution, out);
  set_by_rule(*execution.order, execution.status.commissions,
              *out.mutable_commission_notional_total_collected());
}

void render(const CommissionRule& rule, lean::CommissionRule& out) {
  out.set_id(rule.id);
  out.set_recipient_account("firms/exchange/accounts/fees");
  out.set_basis_points(rule.basis_points);
  out.set_maker_basis_points(rule.maker_basis_points);
  out.set_flat_fee(rule.flat_fee);
  out.set_minimum_notional(rule.minimum_notional);
  out.set_maximum_notional(rule.maximum_notional);
  out.set_skip_balance_adjustment(rule.skip_balance_adjustment);
  out.set_order_entry_override(rule.order_entry_override);
  out.set_currency_rounding(rule.currency_rounding);
  out.set_apply_as_spread(rule.apply_as_spread);
  out.set_expression(rule.expression);
}

void render(const Execution& last, lean::Order& out) {
  const Order& order = *last.order;
  set_metadata(order, out);
  set_attributes(order, *out.mutable_attributes());
  out.mutable_attributes()->set_self_match_prevention_id(order.self_match_id);
  render(last, *out.mutable_status());
  set_time(out.mutable_initial_order_receive_time(), order.create_ns);
  for (const auto& rule : order.commission_rules) render(rule, *out.add_commission_rules());
}

void render(const Execution& execution, lean::Execution& out) {
  set_execution(execution, out);
  out.set_order_id(execution.order->id);
  render(execution, *out.mutable_order_status());
  set_by_rule(*execution.order, execution.commissions,
              *out.mutable_commission_notional_calculated());
}

// The executions, and each of their orders once, as its last execution left it.
template <typename Out>
void set_executions(const std::vector<Execution>& executions, Out& out) {
  std::unordered_map<std::string_view, const Execution*> last;
  for (const Execution& execution : executions) last[execution.order->id] = &execution;
  for (const Execution& execution : executions) {
    render(execution, *out.add_executions());
    if (last[execution.order->id] == &execution) render(execution, *out.add_orders());
  }
}

struct Envelope {
  TransactionEvent& out;
  const Dialect& dialect;

  template <typename Payload>
  [[nodiscard]] Payload& make() const {
    return *Payload::default_instance().New(out.GetArena());
  }
};

void add_payload(const protobuf::Message& payload, const Envelope& envelope,
                 const Relatives& relatives = {}) {
  protobuf::Any& any = *envelope.out.add_payload();
  any.set_type_url("type.googleapis.com/" + envelope.dialect.type_name(payload));
  any.set_value(envelope.dialect.encode(payload, relatives));
}

template <typename Out>
Relatives relatives_in(const Out& out, const Event& event, const Envelope& envelope) {
  Relatives relatives;
  if (!envelope.dialect.translates()) return relatives;
  std::unordered_map<std::string_view, const ep3::Order*> last;
  auto execution = event.executions.begin();
  for (const lean::Execution& each : out.executions()) {
    auto& native = envelope.make<ep3::Execution>();
    render_native(*execution++, native);
    relatives[&each] = {&native};
    relatives[&each.order_status()] = {&native.order()};
    last[each.order_id()] = &native.order();
  }
  for (const lean::Order& order : out.orders()) {
    const ep3::Order* native = last.at(order.id());
    relatives[&order] = {&order.attributes(), native};
    relatives[&order.attributes()] = {&order, native};
    relatives[&order.status()] = {native};
  }
  return relatives;
}

template <typename Out>
void add_event(const Event& event, Damage damage, Out& out, const Envelope& envelope) {
  set_time(out.mutable_transact_time(), event.transact_ns);
  set_executions(event.executions, out);
  if (event.cancel_reject) set_cancel_reject(*event.cancel_reject, *out.mutable_cancel_reject());
  if (!event.executions.empty()) {
    lean::Execution& last = *out.mutable_executions()->rbegin();
    if (damage == Damage::missing_status) last.clear_order_status();
    if (damage == Damage::unresolved_order) out.mutable_orders()->RemoveLast();
    if (damage == Damage::altered) last.set_text("altered on the bus");
  }
  add_payload(out, envelope, relatives_in(out, event, envelope));
  if (damage == Damage::corrupt)
    envelope.out.mutable_payload()->rbegin()->mutable_value()->pop_back();
}

void add_event(const Event& event, const Message& message, const Envelope& envelope) {
  const bool traded = std::any_of(event.executions.begin(), event.executions.end(),
                                  [](const Execution& each) { return each.last_qty > 0; });
  if (message.shape == Shape::by_content ? traded : message.shape == Shape::book_event) {
    auto& out = envelope.make<connamara::ep3::books::v1beta1::BookEvent>();
    out.set_symbol(event.symbol);
    add_event(event, message.damage, out, envelope);
  } else {
    add_event(event, message.damage, envelope.make<lean::OrderEvent>(), envelope);
  }
}

void add_notice(const Notice& notice, const Envelope& envelope) {
  if (notice.kind == Notice::Kind::trade_report) {
    auto& out = envelope.make<connamara::ep3::trades::v1beta1::TradeCaptureReport>();
    out.set_trade_id(notice.trade.front().trade_id);
    set_time(out.mutable_transact_time(), notice.trade.front().transact_ns);
    set_executions(notice.trade, out);
    add_payload(out, envelope);
  } else if (notice.kind == Notice::Kind::mass_cancel_request) {
    auto& out = envelope.make<lean::FindAndCancelOrdersRequest>();
    out.set_account(notice.account);
    out.set_symbol(notice.symbol);
    add_payload(out, envelope);
  } else {
    auto& out = envelope.make<connamara::ep3::firms::v1beta1::FirmsNotification>();
    out.add_accounts(notice.account);
    add_payload(out, envelope);
  }
}

}  // namespace

std::string encode_envelope(const Message& message, const Dialect* dialect) {
  alignas(8) std::array<char, 16'384> block;  // Room for most messages.
  protobuf::Arena arena(block.data(), block.size());
  const Envelope envelope{*TransactionEvent::default_instance().New(&arena),
                          dialect != nullptr ? *dialect : Dialect::stand_in()};
  envelope.out.add_trace_route("matching-engine");
  for (const Event& event : message.events) {
    if (message.damage != Damage::omitted) add_event(event, message, envelope);
  }
  for (const Notice& notice : message.notices) add_notice(notice, envelope);
  return envelope.dialect.encode(envelope.out);
}

std::string BusEncoder::chunk_header(std::int64_t value, std::size_t width) const {
  return options_.decimal_chunk_headers ? std::to_string(value) : big_endian(value, width);
}

std::vector<Record> BusEncoder::encode_new(const Message& message) {
  // Multiplying by an odd number maps 64-bit integers one to one.
  const auto id = static_cast<std::int64_t>(count_++ * 0x9e3779b97f4a7c15U);
  const std::string trace = trace_id(message.events.empty() ? count_ : message.events[0].trace);
  Record record{message.partition};
  record.headers.reserve(3);
  record.headers.emplace_back("id", big_endian(id, 8));
  record.headers.emplace_back("traceparent", "00-" + trace + '-' + trace.substr(16) + "-01");
  record.headers.emplace_back(origin_header, "1");
  std::string bytes = encode_envelope(message, options_.dialect);
  const std::size_t chunk_bytes = message.chunk_bytes ? message.chunk_bytes : options_.chunk_bytes;

  std::vector<Record> records;
  if (bytes.size() > chunk_bytes) {
    for (std::size_t start = 0; start < bytes.size(); start += chunk_bytes) {
      Record& chunk = records.emplace_back(record);
      chunk.headers.emplace_back("chunkedMessageId", chunk_header(id, 8));
      chunk.headers.emplace_back("chunkedMessageIndex",
                                 chunk_header(static_cast<std::int64_t>(start), 4));
      chunk.headers.emplace_back("chunkedMessageTotalSize", chunk_header(std::ssize(bytes), 4));
      chunk.value = bytes.substr(start, chunk_bytes);
    }
    bytes = encode_envelope({}, options_.dialect);
  }
  record.value = std::move(bytes);
  records.push_back(std::move(record));
  return records;
}

const std::vector<Record>& BusEncoder::encode(const Message& message) {
  repeated_.clear();
  if (options_.dialect != nullptr && !options_.dialect->failure().empty()) return repeated_;
  if (message.redeliver == 0) {
    if (latest_.size() == most_redelivered) latest_.pop_front();
    try {
      return latest_.emplace_back(encode_new(message));
    } catch (const std::range_error&) {
      return repeated_;  // The dialect keeps the cause for its owner, who is on another thread.
    }
  }
  for (auto i = latest_.size() - std::min(message.redeliver, latest_.size()); i < latest_.size();
       ++i) {
    repeated_.insert(repeated_.end(), latest_[i].begin(), latest_[i].end());
  }
  return repeated_;
}

}  // namespace ackline::sim
