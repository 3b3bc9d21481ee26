// `ackline explain`: where an order's time went, from the journal.
#include <ackline/sdk/visitor.hpp>
#include <boost/json/serialize.hpp>

#include <cstdio>

#include "commands.hpp"
#include "config_file.hpp"
#include "explain_view.hpp"

namespace ackline::cli {
namespace {

std::vector<VersionTiming> read_timings(const ExplainOptions& options) {
  const ConfigFile file = load_config_file(options.config);
  // Only this section, so that a fault in another does not stand in the way.
  const std::string config =
      boost::json::serialize(boost::json::object{{"journal", file.runtime_keys().take("journal")}});
  auto journal = sdk::sized<ackline_runtime_options>();
  journal.config = sdk::str(config);
  journal.base_dir = sdk::str(file.base_dir);
  const ackline_explain_query query{sizeof query, options.slowest, sdk::str(options.order_id)};
  std::vector<VersionTiming> versions;
  sdk::visit_each<ackline_timing>(
      [&](auto visitor, void* context, ackline_error* error) {
        return ackline_journal_explain(&journal, &query, visitor, context, error);
      },
      [&versions](const ackline_timing& timing) {
        versions.push_back({sdk::cat(timing.order_id), sdk::cat(timing.feed),
                            sdk::view(timing.order_id) == sdk::view(timing.chain_id), timing});
      });
  return versions;
}

}  // namespace

int run_explain(const ExplainOptions& options) {
  if (options.order_id.empty() == (options.slowest == 0))
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "explain needs one of ORDER_ID and --slowest N");
  const std::vector<VersionTiming> versions = read_timings(options);
  const auto view = options.slowest != 0 ? (options.json ? slowest_json : slowest_text)
                                         : (options.json ? order_json : order_text);
  if (std::fputs(view(versions).c_str(), stdout) < 0 || std::fflush(stdout) != 0)
    sdk::fail(ACKLINE_UNAVAILABLE, "cannot write the result");
  return 0;
}

}  // namespace ackline::cli
