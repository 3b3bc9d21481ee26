// The pairing, the tallies and the report of `ackline compare`.
#include "comparison.hpp"

#include <boost/json/array.hpp>

namespace ackline::cli {
namespace {

constexpr std::size_t max_examples = 5;

std::string findings_text(std::string_view title, const boost::json::value& findings) {
  const auto count = findings.at("count").to_number<std::size_t>();
  if (count == 0) return {};
  std::string text = sdk::cat(title, ": ", count, '\n');
  for (const boost::json::value& example : findings.at("examples").as_array()) {
    text += sdk::cat("  ", std::string_view(example.as_string()), '\n');
  }
  return text;
}

}  // namespace

void Comparison::Findings::add(std::string example) {
  if (count++ < max_examples) examples.push_back(std::move(example));
}

boost::json::object Comparison::Findings::json() const {
  return {{"count", count}, {"examples", boost::json::array(examples.begin(), examples.end())}};
}

Comparison::Comparison(const ep3::Schema& schema)
    : binder_(schema),
      reader_(binder_),
      diffs_{runtime::MessageDiff(schema.types(), reader_.execution_type(), ""),
             runtime::MessageDiff(schema.types(), reader_.cancel_reject_type(), "cancel_reject.")} {
  binder_.finish();
}

// A cancel reject has no id, and the same request can be refused twice.
Comparison::Identity Comparison::identify(const Report& report, Occurrences& rejects) {
  if (!report.is_reject) {
    const ackline_execution view = reader_.execution(report.native);
    return {sdk::cat("execution ", view.id), sdk::cat(view.symbol)};
  }
  const ackline_cancel_reject view = reader_.cancel_reject(report.native);
  const std::string key =
      sdk::cat("cancel reject of order ", view.exchange_order_id, ", clord ", view.clord_id);
  const std::size_t occurrence = ++rejects[key];
  return {occurrence == 1 ? key : sdk::cat(key, " (", occurrence, ')'), ""};
}

void Comparison::add_native(const Report& report) {
  const std::string key = identify(report, native_rejects_).key;
  const Native native{std::string(report.native), natives_.size(), report.in_margin};
  if (!natives_.emplace(key, native).second) repeated_.add(key + " on the drop copy");
}

void Comparison::add_synthesized(const Report& report) {
  const auto [key, symbol] = identify(report, synthesized_rejects_);
  const auto found = natives_.find(key);
  if (found == natives_.end()) {
    if (report.in_margin) {
      ++in_margin_;
    } else {
      only_bus_.add(key);
    }
    return;
  }
  Native& native = found->second;
  if (std::exchange(native.paired, true)) return repeated_.add(key + " on the bus");
  if (!report.is_reject &&
      std::exchange(last_place_by_symbol_[symbol], native.place) > native.place) {
    out_of_order_.add(key);
  }
  const std::size_t type = report.is_reject ? 1 : 0;
  runtime::MessageDiff::Paths paths;
  diffs_[type].compare(native.bytes, report.native, paths);
  diffs_[type].note_fields_set(native.bytes);
  ++(paths.empty() ? matched_[type] : differing_);
  for (const std::string& path : paths) differing_paths_[path].add(key);
}

void Comparison::add_gap(std::string cause) { gaps_.add(std::move(cause)); }

boost::json::object Comparison::result() const {
  Findings only_native;
  std::size_t in_margin = in_margin_;
  for (const auto& [key, native] : natives_) {
    if (native.paired) continue;
    if (native.in_margin) {
      ++in_margin;
    } else {
      only_native.add(key);
    }
  }
  boost::json::object paths;
  for (const auto& [path, findings] : differing_paths_) paths[path] = findings.json();
  std::vector<std::string> never_set;
  for (const runtime::MessageDiff& diff : diffs_) diff.add_fields_never_set(never_set);
  const std::size_t wrong = differing_ + only_bus_.count + only_native.count + repeated_.count +
                            out_of_order_.count + gaps_.count;
  return {{"equal", wrong == 0},
          {"executions_matched", matched_[0]},
          {"cancel_rejects_matched", matched_[1]},
          {"differing", differing_},
          {"differing_paths", paths},
          {"only_bus", only_bus_.json()},
          {"only_dropcopy", only_native.json()},
          {"repeated", repeated_.json()},
          {"out_of_order", out_of_order_.json()},
          {"gaps", gaps_.json()},
          {"unpaired_in_margins", in_margin},
          {"fields_never_set", boost::json::array(never_set.begin(), never_set.end())}};
}

std::string comparison_text(const boost::json::object& result) {
  const auto number = [&](std::string_view key) { return result.at(key).to_number<std::size_t>(); };
  std::string text =
      sdk::cat("matched on every field: ", number("executions_matched"), " executions, ",
               number("cancel_rejects_matched"), " cancel rejects\n");
  for (const auto& path : result.at("differing_paths").as_object()) {
    text += findings_text(sdk::cat("differing in ", std::string_view(path.key())), path.value());
  }
  text += findings_text("only on the bus", result.at("only_bus"));
  text += findings_text("only on the drop copy", result.at("only_dropcopy"));
  text += findings_text("repeated", result.at("repeated"));
  text += findings_text("out of their symbol's order", result.at("out_of_order"));
  text += findings_text("gaps on the bus", result.at("gaps"));
  if (const std::size_t count = number("unpaired_in_margins"); count != 0) {
    text += sdk::cat("left out, from while the capture started or stopped: ", count, '\n');
  }
  std::string never_set;
  for (const boost::json::value& path : result.at("fields_never_set").as_array()) {
    never_set += sdk::cat(never_set.empty() ? "" : ", ", std::string_view(path.as_string()));
  }
  if (number("executions_matched") + number("cancel_rejects_matched") + number("differing") == 0) {
    text += "no pair was compared, so this capture proves nothing\n";
  } else if (!never_set.empty()) {
    text += sdk::cat("never set, so not proven: ", never_set, '\n');
  }
  return text + (result.at("equal").as_bool() ? "the feeds are equal\n" : "THE FEEDS DIFFER\n");
}

}  // namespace ackline::cli
