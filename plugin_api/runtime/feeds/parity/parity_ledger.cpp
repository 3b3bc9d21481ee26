// The encoding of sightings, their pairing, and the verdict on those left alone.
#include "feeds/parity/parity_ledger.hpp"

#include <boost/json/value.hpp>
#include <protozero/pbf_writer.hpp>

namespace ackline::runtime {
namespace {

constexpr std::size_t max_waiting_bytes = 64 << 20;
constexpr std::size_t waiting_overhead_bytes = 384;
constexpr std::size_t max_settled = 1 << 18;
constexpr std::size_t max_symbols = 1 << 16;
constexpr std::size_t max_paths = 512;

constexpr std::int32_t cancel_reject_type = -1;
// By ACKLINE_EXECUTION_*, with cancel rejects in the place that has no type.
constexpr std::array<std::string_view, 9> type_names = {
    "CANCEL_REJECT", "NEW",      "PARTIAL_FILL", "FILL",        "CANCELED",
    "REPLACE",       "REJECTED", "EXPIRED",      "DONE_FOR_DAY"};

enum Tag : std::uint32_t {
  side_tag = 1,
  type_tag,
  arrival_tag,
  transact_tag,
  key_tag,
  symbol_tag,
  flat_tag,
  native_tag
};

// Every field but the partition, which only some feeds know.
template <class Visit>
void each_field(const ackline_execution& e, Visit visit) {
  visit("type", e.type);
  visit("order_state", e.order_state);
  visit("side", e.side);
  visit("time_in_force", e.time_in_force);
  visit("reject_reason", e.reject_reason);
  visit("post_only", e.post_only);
  visit("aggressor", e.aggressor);
  visit("block_trade", e.block_trade);
  visit("unsolicited", e.unsolicited);
  visit("exchange_order_id", e.exchange_order_id);
  visit("clord_id", e.clord_id);
  visit("symbol", e.symbol);
  visit("account", e.account);
  visit("trade_id", e.trade_id);
  visit("text", e.text);
  visit("price_scaled", e.price_scaled);
  visit("order_qty_scaled", e.order_qty_scaled);
  visit("cum_qty_scaled", e.cum_qty_scaled);
  visit("leaves_qty_scaled", e.leaves_qty_scaled);
  visit("avg_price_scaled", e.avg_price_scaled);
  visit("last_price_scaled", e.last_price_scaled);
  visit("last_qty_scaled", e.last_qty_scaled);
  visit("commission_scaled", e.commission_scaled);
  visit("transact_unix_ns", e.transact_unix_ns);
  visit("create_unix_ns", e.create_unix_ns);
}

template <class Visit>
void each_field(const ackline_cancel_reject& reject, Visit visit) {
  visit("reject_reason", reject.reject_reason);
  visit("is_replace", reject.is_replace);
  visit("text", reject.text);
}

// A flat view travels as a protobuf message too, so that one comparison serves both views.
template <class View>
const sdk::MessageDescriptor& flat_type() {
  static const sdk::MessageDescriptor type = [] {
    sdk::MessageDescriptor built;
    each_field(View{}, [&built]<class Value>(const char* name, Value) {
      sdk::FieldDescriptor& field = built.fields.emplace_back();
      field.name = name;
      field.number = static_cast<std::uint32_t>(built.fields.size());
      field.type = std::is_integral_v<Value> ? sdk::FieldType::int64 : sdk::FieldType::bytes;
    });
    return built;
  }();
  return type;
}

void put(protozero::pbf_writer& out, std::uint32_t tag, std::int64_t number) {
  out.add_int64(tag, number);
}
void put(protozero::pbf_writer& out, std::uint32_t tag, ackline_str text) {
  if (text.size > 0) out.add_bytes(tag, text.data, text.size);
}

template <class View>
protozero::pbf_writer encode_shared(std::string& bytes, Side side, std::int64_t arrival_ns,
                                    const View& view) {
  bytes.clear();
  protozero::pbf_writer out(bytes);
  put(out, side_tag, static_cast<int>(side));
  put(out, arrival_tag, arrival_ns);
  put(out, native_tag, view.native);
  {
    protozero::pbf_writer flat(out, flat_tag);
    std::uint32_t tag = 0;
    each_field(view, [&](const char*, auto value) { put(flat, ++tag, value); });
  }
  return out;
}

Side other(Side side) { return side == Side::active ? Side::shadow : Side::active; }

}  // namespace

void encode_sighting(std::string& bytes, Side side, std::int64_t arrival_ns,
                     const ackline_execution& execution) {
  protozero::pbf_writer out = encode_shared(bytes, side, arrival_ns, execution);
  put(out, type_tag, std::max(execution.type, 0));
  put(out, transact_tag, execution.transact_unix_ns);
  put(out, key_tag, execution.id);
  put(out, symbol_tag, execution.symbol);
}

void encode_sighting(std::string& bytes, Side side, std::int64_t arrival_ns,
                     const ackline_cancel_reject& reject) {
  protozero::pbf_writer out = encode_shared(bytes, side, arrival_ns, reject);
  put(out, type_tag, cancel_reject_type);
  put(out, key_tag, sdk::str(sdk::cat('\0', reject.exchange_order_id, '\0', reject.clord_id)));
}

ParityLedger::Sighting ParityLedger::decode(std::string_view encoded) {
  Sighting sighting;
  for (protozero::pbf_reader in(encoded.data(), encoded.size()); in.next();) {
    switch (in.tag()) {
      case side_tag: sighting.side = static_cast<Side>(in.get_int32()); break;
      case type_tag: sighting.type = in.get_int32(); break;
      case arrival_tag: sighting.arrival_ns = in.get_int64(); break;
      case transact_tag: sighting.transact_unix_ns = in.get_int64(); break;
      case key_tag: sighting.key = in.get_string(); break;
      case symbol_tag: sighting.symbol = in.get_string(); break;
      case flat_tag: sighting.flat = in.get_string(); break;
      default: sighting.native = in.get_string();
    }
  }
  return sighting;
}

ParityLedger::ParityLedger(const sdk::Host& host)
    : flat_{MessageDiff(types_, flat_type<ackline_execution>(), "flat."),
            MessageDiff(types_, flat_type<ackline_cancel_reject>(), "cancel_reject.flat.")} {
  const auto counter = [&host](std::string_view result) {
    return host.metric(ACKLINE_METRIC_COUNTER, "ackline_parity_total",
                       "Executions and cancel rejects, by how the shadow and active feeds compare",
                       {{"result", result}});
  };
  matched_.metric = counter("matched");
  differing_.metric = counter("differing");
  skipped_.metric = counter("skipped");
  feed(Side::active).only.metric = counter("only_active");
  feed(Side::shadow).only.metric = counter("only_shadow");
}

void ParityLedger::bind(std::string_view descriptor_set, std::string_view execution_type,
                        std::string_view reject_type) {
  types_ = sdk::DescriptorSet(descriptor_set);
  for (const std::string_view name : {execution_type, reject_type}) {
    if (types_.message(name) == nullptr) {
      sdk::fail(ACKLINE_INVALID_ARGUMENT, "the feed's schema has no message \"", name, '"');
    }
  }
  native_.emplace_back(types_, *types_.message(execution_type), "");
  native_.emplace_back(types_, *types_.message(reject_type), "cancel_reject.");
}

void ParityLedger::add(std::string_view encoded_sighting) {
  Sighting sighting = decode(encoded_sighting);
  sighting.sequence = ++sequence_;
  start_ns_ = start_ns_.value_or(sighting.arrival_ns);
  const bool is_execution = sighting.type != cancel_reject_type;
  if (is_execution) {
    if (settled_.contains(std::hash<std::string>{}(sighting.key))) return;
    auto& earliest = feed(sighting.side).earliest_unix_ns;
    earliest = std::min(earliest.value_or(sighting.transact_unix_ns), sighting.transact_unix_ns);
  }

  // Cancel rejects have no id: those with one key pair off in order.
  const auto found = waiting_by_key_.lower_bound(sighting.key);
  if (found != waiting_by_key_.end() && found->first == sighting.key) {
    if (found->second->side != sighting.side) {
      pair(*found->second, sighting);
      settle(found->second);
      return;
    }
    if (is_execution) return;
  }

  waiting_bytes_ += sighting.flat.size() + sighting.native.size() + waiting_overhead_bytes;
  const auto added = waiting_.insert(waiting_.end(), std::move(sighting));
  waiting_by_key_.emplace(added->key, added);
  while (waiting_bytes_ > max_waiting_bytes) {
    skipped_.add();
    settle(waiting_.begin());
  }
}

// Always the oldest of its key.
void ParityLedger::settle(Waiting::iterator sighting) {
  const std::size_t hash = std::hash<std::string>{}(sighting->key);
  if (sighting->type != cancel_reject_type && settled_.insert(hash).second) {
    settled_order_.push_back(hash);
  }
  if (settled_order_.size() > max_settled) {
    settled_.erase(settled_order_.front());
    settled_order_.pop_front();
  }
  waiting_bytes_ -= sighting->flat.size() + sighting->native.size() + waiting_overhead_bytes;
  waiting_by_key_.erase(waiting_by_key_.lower_bound(sighting->key));
  waiting_.erase(sighting);
}

void ParityLedger::pair(const Sighting& first, const Sighting& second) {
  const double apart_ms = static_cast<double>(second.arrival_ns - first.arrival_ns) / 1e6;
  const double lead_ms = first.side == Side::shadow ? apart_ms : 0 - apart_ms;
  const bool is_first_pair = matched_.count + differing_.count == 0;
  lead_sum_ms_ += lead_ms;
  lead_min_ms_ = is_first_pair ? lead_ms : std::min(lead_min_ms_, lead_ms);
  lead_max_ms_ = is_first_pair ? lead_ms : std::max(lead_max_ms_, lead_ms);
  ++feed(first.side).first;
  for (const Sighting* sighting : {&first, &second}) {
    auto& paired = feed(sighting->side).first_paired_by_symbol;
    if (paired.size() < max_symbols) paired.try_emplace(sighting->symbol, sighting->sequence);
  }
  compare(first, second);
}

void ParityLedger::compare(const Sighting& first, const Sighting& second) {
  const bool is_reject = first.type == cancel_reject_type;
  const std::size_t kind = is_reject ? 1 : 0;
  if (is_reject) types_seen_ |= 1U;
  if (first.type > 0 && first.type < std::ssize(type_names)) types_seen_ |= 1U << first.type;

  MessageDiff::Paths paths;
  flat_[kind].compare(first.flat, second.flat, paths);
  if (!native_.empty()) {
    native_[kind].compare(first.native, second.native, paths);
    native_[kind].note_fields_set(first.native);
    if (!paths.empty()) native_[kind].note_fields_set(second.native);
  }
  (paths.empty() ? matched_ : differing_).add();
  for (const std::string& path : paths) {
    const bool fits = differing_paths_.size() < max_paths || differing_paths_.contains(path);
    ++differing_paths_[fits ? path : "(other)"];
  }
}

void ParityLedger::skip(Side side, std::uint64_t count, std::int64_t last_arrival_ns) {
  skipped_.add(count);
  feed(side).last_skip_ns = last_arrival_ns;
}

void ParityLedger::expire(std::int64_t now_ns) {
  start_ns_ = start_ns_.value_or(now_ns);
  while (!waiting_.empty() && now_ns - waiting_.front().arrival_ns >= grace_ns) {
    count_lone(waiting_.front());
    settle(waiting_.begin());
  }
}

void ParityLedger::count_lone(const Sighting& sighting) {
  const auto& last_skip_ns = feed(other(sighting.side)).last_skip_ns;
  if (last_skip_ns && sighting.arrival_ns - *last_skip_ns < grace_ns) {
    skipped_.add();  // Its twin may be among those that we dropped.
  } else if (may_predate_other_feed(sighting)) {
    ++before_start_;
  } else {
    feed(sighting.side).only.add();
  }
}

// A symbol's executions come in order, so nothing after its first pair can predate either feed.
bool ParityLedger::may_predate_other_feed(const Sighting& sighting) {
  const auto& paired = feed(sighting.side).first_paired_by_symbol;
  const auto first_pair = paired.find(sighting.symbol);
  if (first_pair != paired.end() && first_pair->second < sighting.sequence) return false;
  if (sighting.arrival_ns - *start_ns_ < grace_ns) return true;
  const auto& earliest = feed(other(sighting.side)).earliest_unix_ns;
  return sighting.type != cancel_reject_type && earliest && sighting.transact_unix_ns < *earliest;
}

boost::json::object ParityLedger::report() const {
  const std::uint64_t pairs = matched_.count + differing_.count;
  const auto if_paired = [pairs](double ms) {
    return pairs > 0 ? boost::json::value(ms) : boost::json::value();
  };
  boost::json::object report;
  report["compared"] = native_.empty() ? "flat" : "native";
  report["matched"] = matched_.count;
  report["differing"] = differing_.count;
  auto& paths = report["differing_paths"].emplace_object();
  for (const auto& [path, count] : differing_paths_) paths[path] = count;
  report["only_active"] = feeds_[0].only.count;
  report["only_shadow"] = feeds_[1].only.count;
  report["before_start"] = before_start_;
  report["pending"] = waiting_.size();
  report["skipped"] = skipped_.count;
  report["active_first"] = feeds_[0].first;
  report["shadow_first"] = feeds_[1].first;
  auto& lead = report["shadow_lead_ms"].emplace_object();
  lead["mean"] = if_paired(lead_sum_ms_ / static_cast<double>(std::max<std::uint64_t>(pairs, 1)));
  lead["min"] = if_paired(lead_min_ms_);
  lead["max"] = if_paired(lead_max_ms_);
  auto& types = report["unexercised_types"].emplace_array();
  for (std::size_t type = 0; type < type_names.size(); ++type) {
    if ((types_seen_ >> type & 1U) == 0) types.emplace_back(type_names[type]);
  }
  std::vector<std::string> fields;
  for (const MessageDiff& diff : native_) diff.add_fields_never_set(fields);
  auto& never_set = report["unexercised_fields"].emplace_array();
  for (const std::string& path : fields) never_set.emplace_back(path);
  return report;
}

}  // namespace ackline::runtime
