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

// Each part is checked whatever the others' faults, so that one run shows them all.
class Failures {
 public:
  void add(std::string_view text, ackline_status code = ACKLINE_INVALID_ARGUMENT) {
    if (texts_.empty()) code_ = code;
    // A fault of the mapping file itself is found by every part, which puts its name in front.
    const auto repeats = [text](const std::string& old) { return text.ends_with(old); };
    if (std::ranges::none_of(texts_, repeats)) texts_.emplace_back(text);
  }

  void finish() const {
    if (texts_.empty()) return;
    std::string all;
    for (const std::string& text : texts_) all += sdk::cat(all.empty() ? "" : "\n", text);
    throw sdk::Error(code_, all);
  }

 private:
  ackline_status code_ = ACKLINE_OK;
  std::vector<std::string> texts_;
};

std::string check_runtime(const ConfigFile& file, Failures& failures) {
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
    failures.add(error.message, status);
    for (const std::string& line : logged) failures.add(line);
  } else {
    for (const std::string& line : logged) warn(line);
  }
  return result;
}

void check_order_entry(gateway::Plan& plan, Failures& failures) {
  try {
    gateway::bind_order_entry(plan);
    if (const std::string& why = plan.codec->why_no_repair(); !why.empty()) warn(why);
  } catch (const sdk::Error& error) {
    failures.add(error.what(), error.code());
  }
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
  Failures failures;
  if (!file.gateway.is_null()) {
    gateway::Plan plan = gateway::read_plan(file.gateway, file.runtime, file.base_dir);
    file.runtime = plan.runtime_config;
    check_order_entry(plan, failures);
    summary = {{"accounts", plan.settings.accounts.size()},
               {"symbols", plan.settings.symbols.size()},
               {"order_entry", plan.settings.order_entry.target}};
  }
  const std::string answer = check_runtime(file, failures);
  failures.finish();
  boost::json::object result = sdk::parse_object(answer, "the runtime's answer");
  result["gateway"] = summary;
  std::puts((options.json ? boost::json::serialize(result) : check_text(result)).c_str());
  return 0;
}

}  // namespace ackline::cli
