// `ackline check`: checks a config, its plugins and its schema binding, with no network.
#include "commands.hpp"
#include "config_file.hpp"
#include "control_client.hpp"
#include "gateway/config.hpp"

#include <ackline/runtime.h>
#include <boost/json/serialize.hpp>

#include <set>

namespace ackline::cli {
namespace {

void warn(std::string_view line) { std::fputs(sdk::cat("warning: ", line, '\n').c_str(), stderr); }

// The runtime puts the module's name in front of a plugin's error.
std::string_view without_module(std::string_view error) {
  const std::size_t colon = error.find(": ");
  return colon < error.find(' ') ? error.substr(colon) : error;
}

// One a line. A fault of the mapping file is found by every plugin, and is given once.
std::string distinct_lines(const std::vector<std::string>& errors) {
  std::set<std::string_view> seen;
  std::string lines;
  for (const std::string& error : errors) {
    if (seen.insert(without_module(error)).second)
      lines += sdk::cat(lines.empty() ? "" : "\n", error);
  }
  return lines;
}

// The runtime returns the first plugin's fault and logs the others', so one run shows them all.
std::string check_runtime(const ConfigFile& file) {
  const std::string config = boost::json::serialize(file.runtime);
  std::vector<std::string> logged;
  auto options = sdk::sized<ackline_runtime_options>();
  options.context = &logged;
  options.config = sdk::str(config);
  options.base_dir = sdk::str(file.base_dir);
  options.log = [](void* context, std::int32_t level, ackline_str line) {
    if (level == ACKLINE_LOG_WARN) warn(sdk::view(line));
    if (level > ACKLINE_LOG_WARN) {
      static_cast<std::vector<std::string>*>(context)->emplace_back(sdk::view(line));
    }
  };
  std::string result;
  sdk::ErrorSlot error;
  if (const ackline_status status = ackline_runtime_check(&options, sdk::append_to(result), &error);
      status != ACKLINE_OK) {
    logged.insert(logged.begin(), error.message);
    throw sdk::Error(status, distinct_lines(logged));
  }
  for (const std::string& line : logged) warn(line);
  return result;
}

// Order entry is given by its plugin's "target", or by the plugin's name if it has no such key.
boost::json::object gateway_summary(const gateway::GatewayConfig& config) {
  sdk::Config keys(config.runtime_config, "", "");
  const std::string module = "entry_" + keys.text("entry");
  const boost::json::value target = keys.section("plugins").section(module).take("target");
  return {{"accounts", config.settings.accounts.size()},
          {"symbols", config.settings.symbols.size()},
          {"order_entry", target.is_string() ? target : boost::json::value(module)}};
}

// The list has the plugins that the file names. "gateway.order_entry" is reported with the gateway.
void unlist_implied_plugin(boost::json::array& plugins) {
  const auto* implied = std::ranges::find_if(plugins, [](const boost::json::value& plugin) {
    return shown(plugin.as_object(), "name") == gateway::ep3_entry_module;
  });
  if (implied != plugins.end()) plugins.erase(implied);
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
  std::optional<gateway::GatewayConfig> gateway;  // A config for another host has none.
  if (!file.gateway.is_null()) {
    gateway = gateway::read_config(file.gateway, file.runtime, file.base_dir);
    file.runtime = gateway->runtime_config;
  }
  boost::json::object result = sdk::parse_object(check_runtime(file), "the runtime's answer");
  result["gateway"] = nullptr;
  if (gateway) result["gateway"] = gateway_summary(*gateway);
  if (gateway && gateway->settings.order_entry) unlist_implied_plugin(result["plugins"].as_array());
  std::puts((options.json ? boost::json::serialize(result) : check_text(result)).c_str());
  return 0;
}

}  // namespace ackline::cli
