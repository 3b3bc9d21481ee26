// The drop copy is the reference. The bus only says what a live capture's ragged ends may add or
// lack, and each execution's partition.
#include "reference.hpp"

#include "harness.hpp"

namespace ackline::validate {
namespace {

using sdk::cat;

std::string name_of(const ackline_execution& view) { return cat("execution ", view.id); }
std::string name_of(const ackline_cancel_reject& view) {
  return cat("the cancel reject of order ", view.exchange_order_id, ", clord ", view.clord_id);
}

bool covers(const std::vector<std::string>& symbols, std::string_view symbol) {
  return symbols.empty() || std::ranges::find(symbols, symbol) != symbols.end();
}

std::string native_difference(const runtime::MessageDiff& diff, std::string_view wanted,
                              ackline_str given) {
  if (given.size == 0) return "has no native message";
  runtime::MessageDiff::Paths paths;
  diff.compare(wanted, sdk::view(given), paths);
  std::string names;
  for (const std::string& path : paths) names += cat(names.empty() ? "" : ", ", path);
  return paths.empty() ? "" : "differs in the native message's " + names;
}

template <class Value>
std::string printed(const Value& value) {
  return std::is_same_v<Value, ackline_str> ? cat('"', value, '"') : cat(value);
}

template <class View>
struct FlatFields {
  const std::string& name;
  const View &given, &wanted;

  template <class Value>
  void operator()(std::string_view field, Value View::*member) const {
    const std::string value = printed(given.*member), reference = printed(wanted.*member);
    require(value == reference, name, " has ", field, ' ', value,
            " in its flat view, where the capture has ", reference);
  }
};

void require_flat_view(const std::string& name, const ackline_execution& given,
                       const ackline_execution& wanted) {
  using View = ackline_execution;
  const FlatFields<View> same{name, given, wanted};
  same("type", &View::type);
  same("order_state", &View::order_state);
  same("side", &View::side);
  same("time_in_force", &View::time_in_force);
  same("reject_reason", &View::reject_reason);
  if (given.partition != -1 && wanted.partition != -1) same("partition", &View::partition);
  same("post_only", &View::post_only);
  same("aggressor", &View::aggressor);
  same("block_trade", &View::block_trade);
  same("unsolicited", &View::unsolicited);
  same("exchange_order_id", &View::exchange_order_id);
  same("clord_id", &View::clord_id);
  same("symbol", &View::symbol);
  same("account", &View::account);
  same("trade_id", &View::trade_id);
  same("text", &View::text);
  same("price_scaled", &View::price_scaled);
  same("order_qty_scaled", &View::order_qty_scaled);
  same("cum_qty_scaled", &View::cum_qty_scaled);
  same("leaves_qty_scaled", &View::leaves_qty_scaled);
  same("avg_price_scaled", &View::avg_price_scaled);
  same("last_price_scaled", &View::last_price_scaled);
  same("last_qty_scaled", &View::last_qty_scaled);
  same("commission_scaled", &View::commission_scaled);
  same("transact_unix_ns", &View::transact_unix_ns);
  same("create_unix_ns", &View::create_unix_ns);
}

void require_flat_view(const std::string& name, const ackline_cancel_reject& given,
                       const ackline_cancel_reject& wanted) {
  using View = ackline_cancel_reject;
  const FlatFields<View> same{name, given, wanted};
  same("reject_reason", &View::reject_reason);
  same("is_replace", &View::is_replace);
  same("text", &View::text);
}

ep3::Schema load_schema(sdk::Config keys) { return ep3::Schema::load(keys); }

}  // namespace

Reference::Reference(const cli::PairedCapture& capture, sdk::Config keys, const Scope& scope)
    : schema_(load_schema(keys)),
      binder_(schema_),
      reader_(binder_),
      recorded_symbols_(sdk::Config(keys).texts("symbols")) {
  binder_.finish();
  cli::BusFile bus = capture.open_bus(std::move(keys));
  capture.read_drop_copy(bus.schema(), [&](const cli::CapturedReport& captured) {
    Report report = identify(captured);
    if (!captured.is_reject && !covers(scope.symbols, report.symbol)) return;
    require(captured.is_reject || !by_name_.contains(report.name), report.name, " is there twice");
    report.native = captured.native;
    report.required = !scope.reads_bus || !captured.in_margin;
    add(std::move(report));
  });
  try {
    capture.read_bus(
        bus,
        [&](const cli::CapturedReport& captured) {
          if (captured.is_reject || covers(scope.symbols, identify(captured).symbol)) {
            pair_with_bus(captured);
          }
        },
        [&](const char*, bool in_margin) { gaps_in_margins_ += in_margin && scope.reads_bus; });
  } catch (const sdk::Error& error) {
    // A record that stops our pipeline need not stop the feed under test, and a line that is no
    // record is refused by the simulator.
    if (error.code() != ACKLINE_DATA_LOSS) throw;
  }

  std::unordered_map<std::string, std::size_t> last_required;
  for (std::size_t place = 0; place < reports_.size(); ++place) {
    Report& report = reports_[place];
    if (report.native.empty()) continue;
    std::size_t& last = last_required.try_emplace(report.symbol, none).first->second;
    report.previous = last;
    if (report.required) last = place;
  }
  require(std::ranges::any_of(reports_, &Report::required),
          "it holds no execution or cancel reject",
          scope.symbols.empty() ? "" : " of those symbols", ", so it would prove nothing");
}

Reference::Report Reference::identify(const cli::CapturedReport& captured) {
  if (captured.is_reject) return {name_of(reader_.cancel_reject(captured.native)), "", ""};
  const ackline_execution view = reader_.execution(captured.native);
  return {name_of(view), cat(view.symbol), ""};
}

void Reference::add(Report report) {
  by_name_[report.name].push_back(reports_.size());
  reports_.push_back(std::move(report));
}

void Reference::pair_with_bus(const cli::CapturedReport& captured) {
  Report report = identify(captured);
  const auto found = by_name_.find(report.name);
  if (found != by_name_.end()) {
    for (const std::size_t place : found->second) {
      Report& known = reports_[place];
      if (std::exchange(known.on_bus, true)) continue;
      known.required = true;
      known.partition = captured.partition;
      return;
    }
    if (!captured.is_reject) return;
  }
  report.on_bus = true;
  if (captured.in_margin) add(std::move(report));
}

Tally::Tally(Reference& reference) : Tally(reference, {}, 0) {}

Tally::Tally(Reference& reference, const Places& earlier, std::size_t count)
    : reference_(reference),
      execution_diff_(reference.schema_.types(), reference.reader_.execution_type(), ""),
      reject_diff_(reference.schema_.types(), reference.reader_.cancel_reject_type(), "") {
  for (const Reference::Report& report : reference.reports_) {
    states_.push_back(report.required ? State::due : State::optional);
  }
  for (std::size_t i = 0; i < earlier.size(); ++i) {
    states_.at(earlier[i]) = i < count ? State::before_token : State::due;
  }
  due_ = static_cast<std::size_t>(std::ranges::count(states_, State::due));
}

// Those of that name that have yet to come, of which there must be one.
Tally::Places Tally::candidates(const std::string& name) const {
  const auto found = reference_.by_name_.find(name);
  require(found != reference_.by_name_.end(), name, " is not in the capture's drop copy");
  Places places;
  bool before_token = false;
  for (const std::size_t place : found->second) {
    const State state = states_[place];
    if (state == State::due || state == State::optional) places.push_back(place);
    before_token = state == State::before_token;
  }
  require(!places.empty(), name,
          before_token ? " was repeated: it had come before the token" : " was delivered twice");
  return places;
}

void Tally::take(std::size_t place) {
  if (std::exchange(states_[place], State::delivered) == State::due) --due_;
  delivered_.push_back(place);
}

void Tally::add(const ackline_execution& execution) {
  const std::string name = name_of(execution);
  const bool recorded = covers(reference_.recorded_symbols_, sdk::view(execution.symbol));
  if (!recorded && !reference_.by_name_.contains(name)) return;
  const std::size_t place = candidates(name).front();
  take(place);
  const Reference::Report& report = reference_.reports_[place];
  if (report.native.empty()) return;

  const auto require_order = [&](bool holds, std::size_t first, std::size_t second) {
    if (holds) return;
    require(false, reference_.reports_[first].name,
            " was skipped or is out of order: ", reference_.reports_[second].name,
            " follows it in ", report.symbol, ", but came first");
  };
  require_order(report.previous == Reference::none || states_[report.previous] != State::due,
                report.previous, place);
  const std::size_t last = std::exchange(last_by_symbol_[report.symbol], place);
  require_order(last <= place, place, last);

  const std::string difference =
      native_difference(execution_diff_, report.native, execution.native);
  require(difference.empty(), name, ' ', difference);
  ackline_execution wanted = reference_.reader_.execution(report.native);
  wanted.partition = report.partition;
  require_flat_view(name, execution, wanted);
}

void Tally::add(const ackline_cancel_reject& reject) {
  const std::string name = name_of(reject);
  std::string difference;
  for (const std::size_t place : candidates(name)) {
    const std::string& native = reference_.reports_[place].native;
    if (native.empty()) return take(place);
    difference = native_difference(reject_diff_, native, reject.native);
    if (!difference.empty()) continue;
    require_flat_view(name, reject, reference_.reader_.cancel_reject(native));
    return take(place);
  }
  require(false, name, ' ', difference);
}

void Tally::require_complete(std::string_view when) const {
  if (is_complete()) return;
  const auto first = std::ranges::find(states_, State::due) - states_.begin();
  require(false, reference_.reports_[static_cast<std::size_t>(first)].name, " was not delivered ",
          when, due_ == 1 ? "" : cat(", nor were ", due_ - 1, " more"));
}

}  // namespace ackline::validate
