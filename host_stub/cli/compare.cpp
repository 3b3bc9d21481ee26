// `ackline compare`: synthesizes a capture's bus, and checks it against the capture's drop copy.
#include <boost/json/serialize.hpp>

#include "comparison.hpp"
#include "live_feed.hpp"

namespace ackline::cli {

int run_compare(const CompareOptions& options) {
  const PairedCapture capture(options.directory);
  sdk::Config keys = bus_file_keys(options.bus, capture.feed_keys());
  BusFile bus = capture.open_bus(keys);
  const ep3::Schema schema = ep3::Schema::load(keys);
  Comparison comparison(schema);
  capture.read_drop_copy(bus.schema(),
                         [&](const CapturedReport& report) { comparison.add_native(report); });
  capture.read_bus(
      bus, [&](const CapturedReport& report) { comparison.add_synthesized(report); },
      [&](const char* cause, bool in_margin) {
        if (!in_margin) comparison.add_gap(cause);
      });
  const boost::json::object result = comparison.result();
  write_text(stdout, options.json ? boost::json::serialize(result) + '\n' : comparison_text(result),
             "to stdout");
  return result.at("equal").as_bool() ? 0 : exit_failure;
}

}  // namespace ackline::cli
