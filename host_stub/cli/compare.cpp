// `ackline compare`: synthesizes a capture's bus, and checks it against the capture's drop copy.
#include <ackline/sdk/records.hpp>
#include <boost/json/serialize.hpp>
#include <filesystem>

#include "bus_file.hpp"
#include "comparison.hpp"
#include "live_feed.hpp"

namespace ackline::cli {
namespace {

// The lines of one file that came while a live capture was on. A written capture has no margins.
struct Window {
  std::int64_t after_line = 0, through_line = INT64_MAX;
  [[nodiscard]] bool excludes(std::int64_t line) const {
    return line <= after_line || line > through_line;
  }
};

struct Summary {
  boost::json::object feed;
  Window bus, native;
};

Summary read_summary(const std::filesystem::path& path) {
  if (!std::filesystem::exists(path)) return {};
  sdk::Config keys(sdk::parse_object(sdk::read_file(path), path.string()), "", "");
  sdk::Config after = keys.section("after_line");
  sdk::Config through = keys.section("through_line");
  const auto window = [&](std::string_view file) {
    return Window{after.integer(file, 0, 0, INT64_MAX),
                  through.integer(file, INT64_MAX, 0, INT64_MAX)};
  };
  Summary summary{keys.section("feed").rest(), window("bus"), window("dropcopy")};
  keys.finish();
  return summary;
}

void read_drop_copy(JsonLines lines, const NativeJson& json, Window window,
                    Comparison& comparison) {
  const auto add = [&](std::string_view key, NativeJson::Type type) {
    const boost::json::value* list = lines.line().if_contains(key);
    if (list == nullptr) return;
    if (!list->is_array()) sdk::fail(ACKLINE_DATA_LOSS, '"', key, "\" must be a list");
    for (const boost::json::value& message : list->get_array()) {
      comparison.add_native({type == NativeJson::Type::cancel_reject,
                             json.from_json(type, boost::json::serialize(message)),
                             window.excludes(lines.number())});
    }
  };
  while (lines.next()) {
    try {
      for (const auto& member : lines.line()) {
        const std::string_view key = member.key();
        if (key == "executions" || key == "cancel_rejects" || key == "token") continue;
        sdk::fail(ACKLINE_DATA_LOSS, "unknown key \"", key, '"');
      }
      add("executions", NativeJson::Type::execution);
      add("cancel_rejects", NativeJson::Type::cancel_reject);
    } catch (const sdk::Error& error) {
      lines.refuse(error.what());
    }
  }
}

void read_bus(BusFile& file, Window window, Comparison& comparison) {
  for (;;) {
    try {
      if (!file.next()) return;
    } catch (const sdk::Error& error) {
      if (error.code() != ACKLINE_OUT_OF_RANGE) throw;
      if (!window.excludes(file.line_number())) comparison.add_gap(error.what());
      continue;
    }
    const bool in_margin = window.excludes(file.line_number());
    const ackline_batch batch = file.batch();
    for (const ackline_execution& execution : sdk::executions(batch)) {
      comparison.add_synthesized({false, sdk::view(execution.native), in_margin});
    }
    for (const ackline_cancel_reject& reject : sdk::cancel_rejects(batch)) {
      comparison.add_synthesized({true, sdk::view(reject.native), in_margin});
    }
  }
}

}  // namespace

int run_compare(const CompareOptions& options) {
  const std::filesystem::path directory = options.directory;
  const Summary summary = read_summary(directory / "capture.json");
  sdk::Config keys = bus_file_keys(options.bus, summary.feed);
  BusFile bus(directory / "bus.jsonl", keys, "");
  const ep3::Schema schema = ep3::Schema::load(keys);
  Comparison comparison(schema);
  read_drop_copy(JsonLines(directory / "dropcopy.jsonl"), NativeJson(bus.schema()), summary.native,
                 comparison);
  read_bus(bus, summary.bus, comparison);
  const boost::json::object result = comparison.result();
  write_text(stdout, options.json ? boost::json::serialize(result) + '\n' : comparison_text(result),
             "to stdout");
  return result.at("equal").as_bool() ? 0 : exit_failure;
}

}  // namespace ackline::cli
