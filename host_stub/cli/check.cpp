// `ackline check`: checks a config, its plugins and its schema binding, with no network.
#include "commands.hpp"
#include "config_file.hpp"
#include "control_client.hpp"
#include "gateway/plan.hpp"

#include <ackline/runtime.h>
#include <boost/json/serialize.hpp>

namespace ackline::cli {
namespace {

void warn(std::string_view line) { std::fputs(sdk::cat("warning: ", line, '\n').c_str(), stderr); }

boost::json::object check_runtime(const ConfigFile& file) {
  const std::string config = boost::json::serialize(file.runtime);
  auto options = sdk::sized<ackline_runtime_options>();
  options.config = sdk::str(config);
  options.base_dir = sdk::str(file.base_dir);
  options.log = [](void*, std::int32_t level, ackline_str line) {
    if (level >= ACKLINE_LOG_WARN) warn(sdk::view(line));
  };
  std::string result;
  sdk::ErrorSlot error;
  error.check(ackline_runtime_check(&options, sdk::append_to(result), &error));
  return sdk::parse_object(result, "the runtime's answer");
}

std::string check_text(const boost::json::object& result) {
  std::string text;
  for (const boost::json::value& entry : result.at("plugins").as_array()) {
    const boost::json::object& plugin = entry.as_object();
    const std::string schema = shown(plugin, "schema_sha256");
    text += sdk::cat(shown(plugin, "name"), ' ', shown(plugin, "version"),
                     schema.empty() ? "" : ", schema ", schema, '\n');
  }
  if (const boost::json::object* gateway = result.at("gateway").if_object()) {
    text += sdk::cat("gateway: ", shown(*gateway, "accounts"), " accounts, ",
                     shown(*gateway, "symbols"), " symbols, order entry at ",
                     shown(*gateway, "order_entry"), '\n');
  }
  return text + "ok";
}

}  // namespace

int run_check(const CheckOptions& options) {
  ConfigFile file = load_config_file(options.config);
  boost::json::value summary;  // A config for a feed alone has no gateway.
  if (!file.gateway.is_null()) {
    const gateway::Plan plan = gateway::make_plan(file.gateway, file.runtime, file.base_dir);
    file.runtime = plan.runtime_config;
    if (const std::string& why = plan.codec->why_no_repair(); !why.empty()) warn(why);
    summary = {{"accounts", plan.settings.accounts.size()},
               {"symbols", plan.settings.symbols.size()},
               {"order_entry", plan.settings.order_entry.target}};
  }
  boost::json::object result = check_runtime(file);
  result["gateway"] = summary;
  std::puts((options.json ? boost::json::serialize(result) : check_text(result)).c_str());
  return 0;
}

}  // namespace ackline::cli
