// The drop copy comes from its JSON, and the bus through the Kafka feed's own pipeline.
#include "paired_capture.hpp"

#include <ackline/sdk/records.hpp>
#include <boost/json/serialize.hpp>

#include "native_json.hpp"

namespace ackline::cli {

PairedCapture::PairedCapture(std::filesystem::path directory) : directory_(std::move(directory)) {
  const std::filesystem::path path = directory_ / "capture.json";
  if (!std::filesystem::exists(path)) return;
  sdk::Config keys(sdk::parse_object(sdk::read_file(path), path.string()), "", "");
  sdk::Config after = keys.section("after_line");
  sdk::Config through = keys.section("through_line");
  const auto window = [&](std::string_view file) {
    return Window{after.integer(file, 0, 0, INT64_MAX),
                  through.integer(file, INT64_MAX, 0, INT64_MAX)};
  };
  feed_keys_ = keys.section("feed").rest();
  bus_window_ = window("bus");
  native_window_ = window("dropcopy");
  keys.finish();
}

BusFile PairedCapture::open_bus(sdk::Config keys) const {
  return {directory_ / "bus.jsonl", std::move(keys), ""};
}

void PairedCapture::read_drop_copy(const ackline_feed_schema& schema,
                                   const ReportVisitor& visit) const {
  JsonLines lines(directory_ / "dropcopy.jsonl");
  const NativeJson json(schema);
  const auto add = [&](std::string_view key, NativeJson::Type type) {
    const boost::json::value* list = lines.line().if_contains(key);
    if (list == nullptr) return;
    if (!list->is_array()) sdk::fail(ACKLINE_DATA_LOSS, '"', key, "\" must be a list");
    for (const boost::json::value& message : list->get_array()) {
      visit({type == NativeJson::Type::cancel_reject,
             json.from_json(type, boost::json::serialize(message)),
             native_window_.excludes(lines.number())});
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

void PairedCapture::read_bus(BusFile& file, const ReportVisitor& visit,
                             const GapVisitor& visit_gap) const {
  for (;;) {
    try {
      if (!file.next()) return;
    } catch (const sdk::Error& error) {
      if (error.code() != ACKLINE_OUT_OF_RANGE) throw;
      visit_gap(error.what(), bus_window_.excludes(file.line_number()));
      continue;
    }
    const bool in_margin = bus_window_.excludes(file.line_number());
    const ackline_batch batch = file.batch();
    for (const ackline_execution& execution : sdk::executions(batch)) {
      visit({false, sdk::view(execution.native), in_margin, execution.partition});
    }
    for (const ackline_cancel_reject& reject : sdk::cancel_rejects(batch)) {
      visit({true, sdk::view(reject.native), in_margin});
    }
  }
}

}  // namespace ackline::cli
