// Joins each lean execution with its order, and works out the fields that the bus does not carry.
#include "ep3/synthesis.hpp"

#include <bit>

namespace ackline::ep3 {
namespace {

constexpr std::size_t max_executions = std::size_t{1} << 21;

// Text from the bus, cut to a length and an alphabet that suit a log line.
std::string quoted(std::string_view text) {
  std::string shown(text.substr(0, 64));
  std::ranges::replace_if(
      shown, [](char byte) { return byte < ' ' || byte > '~'; }, '?');
  return sdk::cat('"', shown, text.size() > shown.size() ? "...\"" : "\"");
}

template <class View>
void point_at_native(std::vector<View>& views, const char* at) noexcept {
  for (View& view : views) {
    view.native.data = at;
    at += view.native.size;
  }
}

void add_rate(DecimalSum& sum, std::string_view rate, std::string_view field) {
  if (rate.empty() || sum.add(rate)) return;  // A flat-fee rule has no rate.
  sdk::fail(ACKLINE_DATA_LOSS, "commission_rules.", field, " is ", quoted(rate),
            ", which is not a decimal that sums exactly");
}

}  // namespace

Synthesizer::Synthesizer(Schema schema)
    : schema_(std::move(schema)), plan_(schema_), writer_(plan_), reject_writer_(plan_) {}

ackline_feed_schema Synthesizer::schema() const noexcept {
  return schema_.describe(plan_.execution_type, plan_.cancel_reject_type);
}

bool Synthesizer::has_payload(std::string_view envelope) {
  plan_.envelope.read(envelope, envelope_);
  return envelope_[plan_.payloads].data != nullptr;
}

bool Synthesizer::synthesize(std::string_view envelope, std::int32_t partition) {
  executions_.clear();
  rejects_.clear();
  writer_.clear();
  reject_writer_.clear();
  if (!has_payload(envelope)) return false;
  try {
    for (const Piece& any : envelope_.list(plan_.payloads)) add_payload(any.bytes, partition);
    point_at_native(executions_, writer_.data());
    point_at_native(rejects_, reject_writer_.data());
    if (plan_.reader != nullptr) read_views(partition);
  } catch (...) {
    executions_.clear();
    rejects_.clear();
    throw;
  }
  return true;
}

void Synthesizer::read_views(std::int32_t partition) {
  for (ackline_execution& view : executions_) {
    view = plan_.reader->execution(sdk::view(view.native));
    view.partition = partition;
  }
  for (ackline_cancel_reject& view : rejects_) {
    view = plan_.reader->cancel_reject(sdk::view(view.native));
  }
}

void Synthesizer::add_payload(std::string_view any, std::int32_t partition) {
  plan_.any.read(any, small_);
  const std::string_view url = small_[plan_.type_url].text();
  const std::string_view value = small_[plan_.value].text();
  if (url.empty() && !value.empty()) sdk::fail(ACKLINE_DATA_LOSS, "a payload has no type_url");
  for (const EventPlan& event : plan_.events) {
    if (!url.ends_with(event.type_name)) continue;
    const std::size_t prefix = url.size() - event.type_name.size();
    if (prefix == 0 || url[prefix - 1] == '/') return add_event(event, value, partition);
  }
}

void Synthesizer::add_event(const EventPlan& plan, std::string_view event, std::int32_t partition) {
  plan.event.read(event, event_);
  sources_.set(From::event, event_);
  index_orders(plan);
  for (const Piece& lean : event_.list(plan.executions)) add_execution(plan, lean.bytes, partition);
  // Nothing is taken from the other orders, but damage to one means a damaged record.
  for (const OrderKey& order : orders_) {
    if (!order.read) plan.order.read(order.bytes, own_);
  }

  if (event_[plan.rejects].data == nullptr) return;
  plan.reject.clear(own_);
  for (const Piece& piece : event_.list(plan.rejects)) {
    plan.reject.merge(piece.bytes, own_);
    if (plan.many_rejects || piece.next == 0) add_cancel_reject(plan);
  }
}

void Synthesizer::add_execution(const EventPlan& plan, std::string_view lean,
                                std::int32_t partition) {
  if (executions_.size() == max_executions) {
    sdk::fail(ACKLINE_DATA_LOSS, "one message holds more than ", max_executions, " executions");
  }
  plan.execution.read(lean, own_);
  sources_.set(From::own, own_);
  ackline_execution& view = executions_.emplace_back();
  try {
    if (own_[plan.order_status].data == nullptr) {
      sdk::fail(ACKLINE_DATA_LOSS, "order_status is missing");
    }
    sources_.set(From::order, order_of(plan, own_[plan.order_id].text()));
    derive(plan.derivations);
    if (plan_.reader == nullptr) {
      plan.order_view.fill(sources_, view);
      plan.execution_view.fill(sources_, view);
    }
  } catch (const sdk::Error& error) {
    sdk::fail(error.code(), "execution ", quoted(own_[plan.execution_id].text()), " of order ",
              quoted(own_[plan.order_id].text()), ": ", error.what());
  }
  view.partition = partition;
  view.native = {nullptr, writer_.write(plan.execution_steps, plan.order_steps, sources_)};
}

void Synthesizer::add_cancel_reject(const EventPlan& plan) {
  sources_.set(From::own, own_);
  derive(plan.reject_derivations);
  ackline_cancel_reject& view = rejects_.emplace_back();
  if (plan_.reader == nullptr) plan.reject_view.fill(sources_, view);
  view.native.size = reject_writer_.write(plan.reject_steps, {}, sources_);
  plan.reject.clear(own_);
}

void Synthesizer::index_orders(const EventPlan& plan) {
  orders_.clear();
  for (ReadOrder& order : read_orders_) order.key = nullptr;
  for (const Piece& order : event_.list(plan.orders)) {
    plan.order_key.read(order.bytes, small_);
    orders_.push_back({small_[plan.order_key_id].text(), order.bytes});
  }
  if (plan.order_entries != absent_slot) {
    std::size_t entries = 0;
    for ([[maybe_unused]] const Piece& entry : event_.list(plan.order_entries)) ++entries;
    if (entries != orders_.size())
      sdk::fail(ACKLINE_DATA_LOSS, "an entry of orders is not one order");
  }
  buckets_.assign(std::bit_ceil(orders_.size() * 2 + 1), 0);
  std::uint32_t link = 0;
  for (const OrderKey& order : orders_) {
    std::uint32_t& bucket = bucket_of(order.id);
    if (bucket != 0 && orders_[bucket - 1].bytes != order.bytes) {
      sdk::fail(ACKLINE_DATA_LOSS, "orders holds two versions of ", quoted(order.id));
    }
    bucket = ++link;
  }
}

std::uint32_t& Synthesizer::bucket_of(std::string_view order_id) {
  const std::size_t mask = buckets_.size() - 1;
  // Among a few orders, comparing ids is quicker than hashing one.
  std::size_t index = mask < 8 ? 0 : std::hash<std::string_view>()(order_id) & mask;
  while (buckets_[index] != 0 && orders_[buckets_[index] - 1].id != order_id) {
    index = (index + 1) & mask;
  }
  return buckets_[index];
}

const Fields& Synthesizer::order_of(const EventPlan& plan, std::string_view order_id) {
  const auto holds = [order_id](const ReadOrder& order) {
    return order.key != nullptr && order.key->id == order_id;
  };
  if (holds(read_orders_[latest_order_])) return read_orders_[latest_order_].fields;
  latest_order_ ^= 1;
  ReadOrder& order = read_orders_[latest_order_];
  if (holds(order)) return order.fields;

  const std::uint32_t link = bucket_of(order_id);
  if (link == 0) sdk::fail(ACKLINE_DATA_LOSS, "order_id is not among the event's orders");
  OrderKey& key = orders_[link - 1];
  key.read = true;
  order.key = &key;
  plan.order.read(key.bytes, order.fields);
  if (plan.commissions.rules != absent_slot) sum_rates(plan.commissions, order);
  return order.fields;
}

void Synthesizer::sum_rates(const CommissionRules& plan, ReadOrder& order) {
  DecimalSum sum, maker_sum;
  for (const Piece& rule : order.fields.list(plan.rules)) {
    plan.rule.read(rule.bytes, small_);
    if (small_[plan.spread].value != 0 || small_[plan.expression].value != 0) {
      sdk::fail(ACKLINE_DATA_LOSS, "commission_rules.",
                small_[plan.spread].value != 0 ? "apply_as_spread" : "expression",
                " is set, and the drop copy's rendering of such a rule is not known");
    }
    const std::string_view rate = small_[plan.rate].text();
    const std::string_view maker_rate = small_[plan.maker_rate].text();
    add_rate(sum, rate, "basis_points");
    add_rate(maker_sum, maker_rate.empty() ? rate : maker_rate, "maker_basis_points");
  }
  const std::string_view text = sum.write(order.sum);
  const std::string_view maker_text = maker_sum.write(order.maker_sum);
  order.fields.slots[plan.sum] = {text.data(), text.size()};
  order.fields.slots[plan.maker_sum] = {maker_text.data(), maker_text.size()};
}

void Synthesizer::derive(const std::vector<Derivation>& derivations) {
  for (const Derivation& derivation : derivations) {
    if (derivation.kind >= Derivation::Kind::bits) {
      convert(derivation);
    } else if (sources_[derivation.input].value != 0) {
      own_.slots[derivation.output].value = static_cast<std::uint64_t>(total(derivation));
    }
  }
}

void Synthesizer::convert(const Derivation& derivation) {
  Slot& output = own_.slots[derivation.output];
  if (derivation.kind == Derivation::Kind::bytes) {
    derivation.encoded.clear();
    derivation.append(sources_, derivation.encoded);
    output = {derivation.encoded.data(), derivation.encoded.size()};
    return;
  }
  const Slot& input = sources_[derivation.input];
  if (derivation.only_if_set && input.data == nullptr) return;
  output = {input.data, derivation.convert(input.value)};
}

std::int64_t Synthesizer::total(const Derivation& derivation) {
  derivation.pairs.read(sources_.list(derivation.input), small_, pairs_);
  if (derivation.kind == Derivation::Kind::average_price) {
    if (pairs_.size() == 1 && pairs_[0].value > 0) return pairs_[0].key;
    AveragePrice average;
    for (const Pair& fill : pairs_) {
      if (average.add(fill.key, fill.value)) continue;
      sdk::fail(ACKLINE_DATA_LOSS, derivation.input_name, " holds the impossible quantity ",
                fill.value);
    }
    return average.value();
  }
  Int128 sum = 0;
  for (const Pair& entry : pairs_) sum += entry.value;
  if (sum != static_cast<std::int64_t>(sum)) {
    sdk::fail(ACKLINE_DATA_LOSS, derivation.input_name, " sums to more than an int64 holds");
  }
  return static_cast<std::int64_t>(sum);
}

}  // namespace ackline::ep3
