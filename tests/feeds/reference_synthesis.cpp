// The join, field by field, as one would write it with protoc's classes.
#include "feeds/reference_synthesis.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <stdexcept>
#include <utility>

#include "connamara/ep3/books/v1beta1/books.pb.h"
#include "connamara/ep3/wire/v1beta1/wire.pb.h"

namespace ackline::reference {
namespace {

namespace ep3 = connamara::ep3::v1beta1;
namespace lean = connamara::ep3::orders::v1beta1;
namespace protobuf = google::protobuf;
__extension__ using Wide = __int128;

constexpr std::size_t arena_bytes = std::size_t{32} << 20;
constexpr std::int64_t rate_one = 1'000'000'000'000'000'000;

void require(bool holds, const char* problem) {
  if (!holds) throw std::runtime_error(problem);
}

Wide rate_of(std::string_view text) {
  if (text.empty()) return 0;
  const bool negative = text[0] == '-';
  if (negative || text[0] == '+') text.remove_prefix(1);
  require(!text.empty() && text != ".", "a rate has no digit");
  Wide whole = 0;
  std::int64_t fraction = 0, place = 0;
  for (const char letter : text) {
    if (letter == '.' && place == 0) {
      place = rate_one;
      continue;
    }
    require(letter >= '0' && letter <= '9' && place != 1 && whole < rate_one, "a bad rate");
    if (place == 0) {
      whole = whole * 10 + (letter - '0');
    } else {
      place /= 10;
      fraction += place * (letter - '0');
    }
  }
  return (negative ? -1 : 1) * (whole * rate_one + fraction);
}

void write_rate(Wide rate, std::string& out) {
  if (rate == 0) {
    out.assign(1, '0');
    return;
  }
  const Wide size = rate < 0 ? -rate : rate;
  std::array<char, 48> text{'-'};
  char* end = text.data() + (rate < 0 ? 1 : 0);
  end = std::to_chars(end, text.end(), static_cast<std::uint64_t>(size / rate_one)).ptr;
  if (const auto fraction = static_cast<std::int64_t>(size % rate_one); fraction != 0) {
    char* const point = end;
    end = std::to_chars(end, text.end(), rate_one + fraction).ptr;
    *point = '.';
    while (end[-1] == '0') --end;
  }
  out.assign(text.data(), end);
}

std::int64_t average_of(const protobuf::Map<std::int64_t, std::int64_t>& fills) {
  Wide notional = 0, quantity = 0;
  for (const auto& [price, filled] : fills) {
    require(filled >= 0 && !__builtin_add_overflow(notional, Wide{price} * filled, &notional),
            "an impossible fill");
    quantity += filled;
  }
  if (quantity == 0) return 0;
  const Wide rest = notional % quantity;
  const Wide away = 2 * (rest < 0 ? -rest : rest) >= quantity ? 1 : 0;
  return static_cast<std::int64_t>(notional / quantity + (notional < 0 ? -away : away));
}

std::int64_t sum_of(const protobuf::Map<std::string, std::int64_t>& charges) {
  Wide sum = 0;
  for (const auto& charge : charges) sum += charge.second;
  require(sum >= INT64_MIN && sum <= INT64_MAX, "commissions overflow");
  return static_cast<std::int64_t>(sum);
}

// All messages are on arenas, so a native one can point at a lean one's part with no copy.
template <class Message>
Message* borrowed(bool present, const Message& part) {
  return present ? const_cast<Message*>(&part) : nullptr;
}

void set_order(const lean::Order& order, ep3::Order& out) {
  const lean::OrderAttributes& terms = order.attributes();
  out.set_id(order.id());
  out.set_type(terms.type());
  out.set_side(terms.side());
  out.set_order_qty(terms.order_qty());
  out.set_symbol(terms.symbol());
  out.set_clord_id(terms.clord_id());
  out.set_time_in_force(terms.time_in_force());
  out.set_account(terms.account());
  out.set_price(terms.price());
  out.set_participant(terms.participant());
  out.set_stop_price(terms.stop_price());
  out.unsafe_arena_set_allocated_insert_time(
      borrowed(order.has_insert_time(), order.insert_time()));
  out.unsafe_arena_set_allocated_create_time(
      borrowed(order.has_initial_order_receive_time(), order.initial_order_receive_time()));
  out.unsafe_arena_set_allocated_good_till_time(
      borrowed(terms.has_good_till_time(), terms.good_till_time()));
  out.set_min_qty(terms.min_qty());
  out.set_cash_order_qty(terms.cash_order_qty());
  out.set_price_scale(order.price_scale());
  out.set_fractional_quantity_scale(order.fractional_quantity_scale());
  out.set_all_or_none(terms.all_or_none());
  out.set_participate_dont_initiate(terms.participate_dont_initiate());
  out.set_strict_limit(terms.strict_limit());
  out.set_best_limit(terms.best_limit());
  out.set_immediately_executable_limit(terms.immediately_executable_limit());
  out.set_ignore_price_validity_checks(terms.ignore_price_validity_checks());
  out.set_block_trade_indicator(terms.block_trade_indicator());
  out.set_post_only_instruction(terms.post_only_instruction());
  out.set_self_match_prevention_instruction(terms.self_match_prevention_instruction());
  out.set_order_capacity(terms.order_capacity());
  out.set_manual_order_indicator(terms.manual_order_indicator());
  out.set_submitting_participant(terms.submitting_participant());
  out.set_client_account_id(terms.client_account_id());
  out.set_client_participant_id(terms.client_participant_id());
  out.set_cross_id(terms.cross_id());
  out.set_host_cross_id(order.host_cross_id());
  out.set_parent_order_id(order.parent_order_id());

  Wide rate = 0, maker_rate = 0;
  for (const lean::CommissionRule& rule : order.commission_rules()) {
    require(!rule.apply_as_spread() && rule.expression().empty(), "a spread or expression rule");
    const Wide ordinary = rate_of(rule.basis_points());
    rate += ordinary;
    maker_rate += rule.maker_basis_points().empty() ? ordinary : rate_of(rule.maker_basis_points());
  }
  write_rate(rate, *out.mutable_commissions_basis_points());
  write_rate(maker_rate, *out.mutable_maker_commissions_basis_points());
}

void set_status(const lean::OrderStatus& status, ep3::Order& out) {
  out.set_state(status.state());
  out.set_cum_qty(status.cum_qty());
  out.set_leaves_qty(status.leaves_qty());
  out.set_last_trade_id(status.last_trade_id());
  out.set_avg_px(average_of(status.price_to_quantity_filled()));
  out.set_commission_notional_total_collected(sum_of(status.commission_notional_total_collected()));
  out.unsafe_arena_set_allocated_last_transact_time(
      borrowed(status.has_last_transact_time(), status.last_transact_time()));
}

void set_execution(const lean::Execution& execution, ep3::Execution& out) {
  out.set_id(execution.id());
  out.set_last_shares(execution.last_shares());
  out.set_last_px(execution.last_px());
  out.set_type(execution.type());
  out.set_text(execution.text());
  out.set_order_reject_reason(execution.order_reject_reason());
  out.set_trade_id(execution.trade_id());
  out.set_aggressor(execution.aggressor());
  out.set_block_trade_indicator(execution.block_trade_indicator());
  out.set_unsolicited_cancel_reason(execution.unsolicited_cancel_reason());
  out.set_trace_id(execution.trace_id());
  out.unsafe_arena_set_allocated_transact_trade_date(
      borrowed(execution.has_transact_trade_date(), execution.transact_trade_date()));
  out.set_commission_notional_collected(sum_of(execution.commission_notional_calculated()));
  out.set_commission_spread_px(execution.commission_spread_px());
}

// Ackline's numbers, by the stand-in's.
constexpr std::array states{
    ACKLINE_STATE_ACCEPTED, ACKLINE_STATE_PARTIALLY_FILLED, ACKLINE_STATE_FILLED,
    ACKLINE_STATE_CANCELED, ACKLINE_STATE_REPLACED,         ACKLINE_STATE_REJECTED,
    ACKLINE_STATE_EXPIRED,  ACKLINE_STATE_PENDING,          ACKLINE_STATE_ACCEPTED,
    ACKLINE_STATE_ACCEPTED, ACKLINE_STATE_PENDING};
constexpr std::array<int, 6> times_in_force{
    0, ACKLINE_TIF_DAY, ACKLINE_TIF_GTC, ACKLINE_TIF_IOC, ACKLINE_TIF_GTT, ACKLINE_TIF_FOK};
constexpr std::array<int, 5> cancel_reasons{ACKLINE_REJECT_EXCHANGE_OPTION,
                                            ACKLINE_REJECT_UNKNOWN_ORDER, ACKLINE_REJECT_TOO_LATE,
                                            0, ACKLINE_REJECT_INVALID_PRICE_INCREMENT};

template <class Table>
std::int32_t ours(const Table& table, int theirs) {
  const auto index = static_cast<std::size_t>(theirs);
  return index < table.size() ? table[index] : 0;
}

ackline_str str(const std::string& text) { return {text.data(), text.size()}; }

std::int64_t unix_ns(const protobuf::Timestamp& time) {
  const Wide ns = Wide{time.seconds()} * 1'000'000'000 + time.nanos();
  return static_cast<std::int64_t>(std::clamp<Wide>(ns, INT64_MIN, INT64_MAX));
}

// Its texts point into the lean messages, which last until the arena is reset.
ackline_execution flat_view(const lean::Execution& execution, const lean::Order& order,
                            const ep3::Execution& native) {
  const lean::OrderAttributes& terms = order.attributes();
  ackline_execution view{};
  view.struct_size = sizeof view;
  view.type = ep3::ExecutionType_IsValid(native.type()) ? native.type() + 1 : 0;
  view.order_state = ours(states, native.order().state());
  view.side = ep3::Side_IsValid(terms.side()) ? terms.side() : 0;
  view.time_in_force = ours(times_in_force, terms.time_in_force());
  if ((view.type == ACKLINE_EXECUTION_REJECTED || view.order_state == ACKLINE_STATE_REJECTED) &&
      ep3::OrdRejectReason_IsValid(native.order_reject_reason())) {
    view.reject_reason = native.order_reject_reason() + 1;
  }
  view.post_only = terms.participate_dont_initiate();
  view.aggressor = native.aggressor();
  view.block_trade = native.block_trade_indicator() || terms.block_trade_indicator();
  view.unsolicited = native.unsolicited_cancel_reason() != ep3::UNSOLICITED_CXL_REASON_UNDEFINED;
  view.id = str(execution.id());
  view.exchange_order_id = str(order.id());
  view.clord_id = str(terms.clord_id());
  view.symbol = str(terms.symbol());
  view.account = str(terms.account());
  view.trade_id = str(execution.trade_id());
  view.text = str(execution.text());
  view.price_scaled = terms.price();
  view.order_qty_scaled = terms.order_qty();
  view.cum_qty_scaled = native.order().cum_qty();
  view.leaves_qty_scaled = native.order().leaves_qty();
  view.avg_price_scaled = native.order().avg_px();
  view.last_price_scaled = native.last_px();
  view.last_qty_scaled = native.last_shares();
  view.commission_scaled = native.commission_notional_collected();
  view.transact_unix_ns = unix_ns(native.transact_time());
  view.create_unix_ns = unix_ns(order.initial_order_receive_time());
  return view;
}

// Serialized messages, end to end.
class Buffer {
 public:
  void clear() { size_ = 0; }

  template <class Message>
  std::size_t append(const Message& message) {
    const std::size_t size = message.ByteSizeLong();
    if (size_ + size > bytes_.size()) bytes_.resize(2 * (size_ + size));
    std::ignore =
        message.SerializeWithCachedSizesToArray(reinterpret_cast<std::uint8_t*>(&bytes_[size_]));
    size_ += size;
    return size;
  }

  template <class View>
  void point(std::vector<View>& views) const {
    const char* at = bytes_.data();
    for (View& view : views) view.native.data = std::exchange(at, at + view.native.size);
  }

 private:
  std::string bytes_;
  std::size_t size_ = 0;
};

}  // namespace

class Synthesizer::State {
 public:
  std::vector<ackline_execution> executions;
  std::vector<ackline_cancel_reject> rejects;

  bool synthesize(std::string_view bytes, std::int32_t partition) {
    executions.clear();
    rejects.clear();
    execution_bytes_.clear();
    reject_bytes_.clear();
    arena_.Reset();
    // Parsing into the same envelope keeps its strings' memory.
    require(envelope_.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())), "no envelope");
    for (const protobuf::Any& any : envelope_.payload()) {
      require(!any.type_url().empty() || any.value().empty(), "a payload has no type");
      const std::string_view url = any.type_url();
      const std::string_view type = url.substr(url.rfind('/') + 1);
      if (type == "connamara.ep3.books.v1beta1.BookEvent") {
        add_event<connamara::ep3::books::v1beta1::BookEvent>(any.value(), partition);
      } else if (type == "connamara.ep3.orders.v1beta1.OrderEvent") {
        add_event<lean::OrderEvent>(any.value(), partition);
      }
    }
    execution_bytes_.point(executions);
    reject_bytes_.point(rejects);
    return envelope_.payload_size() != 0;
  }

 private:
  struct Native {
    const lean::Order* order;
    ep3::Execution* execution;
  };

  template <class Event>
  void add_event(const std::string& bytes, std::int32_t partition) {
    Event& event = *Event::default_instance().New(&arena_);
    require(event.ParseFromString(bytes), "no event");
    orders_.clear();
    for (const lean::Order& order : event.orders()) orders_[order.id()] = &order;
    for (Native& native : natives_) {
      native.order = nullptr;
      native.execution->unsafe_arena_set_allocated_transact_time(
          borrowed(event.has_transact_time(), event.transact_time()));
    }
    for (lean::Execution& execution : *event.mutable_executions()) add(execution, partition);
    if (event.has_cancel_reject()) add(event.cancel_reject());
  }

  // A taker's executions alternate with its makers', so two native messages take turns.
  const Native& native_for(const std::string& order_id) {
    for (int turn = 0; turn < 2; ++turn) {
      if (natives_[0].order != nullptr && natives_[0].order->id() == order_id) return natives_[0];
      if (turn == 0) std::swap(natives_[0], natives_[1]);
    }
    const auto found = orders_.find(order_id);
    require(found != orders_.end(), "an unresolved order");
    natives_[0].order = found->second;
    set_order(*found->second, *natives_[0].execution->mutable_order());
    return natives_[0];
  }

  void add(lean::Execution& execution, std::int32_t partition) {
    require(execution.has_order_status(), "no status");
    const auto [order, native] = native_for(execution.order_id());
    set_status(execution.order_status(), *native->mutable_order());
    set_execution(execution, *native);

    // The map and the list are borrowed too, by swapping them in and back.
    const auto swap_parts = [&, to = native] {
      to->mutable_order()->mutable_price_to_quantity_filled()->swap(
          *execution.mutable_order_status()->mutable_price_to_quantity_filled());
      to->mutable_leg_prices()->Swap(execution.mutable_leg_prices());
    };
    swap_parts();
    const std::size_t size = execution_bytes_.append(*native);
    swap_parts();
    ackline_execution& view = executions.emplace_back(flat_view(execution, *order, *native));
    view.partition = partition;
    view.native.size = size;
  }

  void add(const lean::CancelReject& reject) {
    reject_->set_order_id(reject.order_id());
    reject_->set_clord_id(reject.clord_id());
    reject_->set_text(reject.text());
    reject_->set_reject_reason(reject.reject_reason());
    reject_->set_is_replace(reject.is_replace());
    reject_->unsafe_arena_set_allocated_transact_time(
        borrowed(reject.has_transact_time(), reject.transact_time()));
    rejects.push_back({sizeof(ackline_cancel_reject),
                       ours(cancel_reasons, reject.reject_reason()),
                       reject.is_replace(),
                       str(reject.order_id()),
                       str(reject.clord_id()),
                       str(reject.text()),
                       {nullptr, reject_bytes_.append(*reject_)}});
  }

  template <class Message>
  Message* lasting() {
    return Message::default_instance().New(&lasting_arena_);
  }

  std::unique_ptr<char[]> block_ = std::make_unique_for_overwrite<char[]>(arena_bytes);
  protobuf::Arena arena_{block_.get(), arena_bytes};
  protobuf::Arena lasting_arena_;
  connamara::ep3::wire::v1beta1::TransactionEvent envelope_;
  std::array<Native, 2> natives_{Native{nullptr, lasting<ep3::Execution>()},
                                 Native{nullptr, lasting<ep3::Execution>()}};
  ep3::CancelReject* reject_ = lasting<ep3::CancelReject>();
  boost::unordered_flat_map<std::string_view, const lean::Order*, std::hash<std::string_view>>
      orders_;
  Buffer execution_bytes_, reject_bytes_;
};

Synthesizer::Synthesizer() : state_(std::make_unique<State>()) {}
Synthesizer::~Synthesizer() = default;

bool Synthesizer::synthesize(std::string_view envelope, std::int32_t partition) {
  return state_->synthesize(envelope, partition);
}

const std::vector<ackline_execution>& Synthesizer::executions() const noexcept {
  return state_->executions;
}

const std::vector<ackline_cancel_reject>& Synthesizer::cancel_rejects() const noexcept {
  return state_->rejects;
}

}  // namespace ackline::reference
