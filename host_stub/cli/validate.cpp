// `ackline validate`: the conformance suite. The plugin is only ever loaded in child processes.
#include <dlfcn.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <ackline/sdk/config.hpp>
#include <boost/json/serialize.hpp>
#include <optional>

#include "commands.hpp"
#include "control_client.hpp"
#include "installed_tree.hpp"
#include "validate/capture_checks.hpp"
#include "validate/child.hpp"
#include "validate/harness.hpp"

namespace ackline::cli {
namespace {

namespace json = boost::json;
using namespace validate;
using sdk::cat;

const ackline_plugin* load(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) sdk::fail(ACKLINE_FAILED_PRECONDITION, "it does not load: ", dlerror());
  void* entry = dlsym(library, "ackline_plugin_entry");
  require(entry != nullptr, "it does not export ackline_plugin_entry");
  return reinterpret_cast<decltype(&ackline_plugin_entry)>(entry)();
}

std::string describe(const std::string& path) {
  const ackline_plugin* plugin = load(path);
  check_description(plugin);
  const char* example = plugin->example_config != nullptr ? plugin->example_config : "{}";
  const std::array kinds{"feed", "chain", "telemetry", "entry", "policy", "replica"};
  return json::serialize(json::object{{"name", plugin->name},
                                      {"version", plugin->version},
                                      {"kind", kinds[static_cast<std::size_t>(plugin->kind - 1)]},
                                      {"example", sdk::parse_object(example, "example_config")}});
}

// Bound for the life of the process and never listened on, so it refuses every connection.
std::uint16_t closed_port() {
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  const int holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (bind(holder, generic, size) != 0 || getsockname(holder, generic, &size) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot bind a loopback port");
  }
  return ntohs(address.sin_port);
}

// An example names its servers as 127.0.0.1:0, and so reaches nobody's.
json::object with_closed_ports(json::object example) {
  for (auto& entry : example) {
    json::string* text = entry.value().if_string();
    if (text == nullptr || entry.key() == "listen" || !text->ends_with("127.0.0.1:0")) continue;
    text->pop_back();
    text->append(cat(closed_port()));
  }
  return example;
}

std::vector<Check> checks_for(std::string_view kind) {
  std::vector<Check> checks = creation_checks();
  const auto more = kind == "feed"      ? feed_checks()
                    : kind == "chain"   ? chain_checks()
                    : kind == "entry"   ? entry_checks()
                    : kind == "policy"  ? policy_checks()
                    : kind == "replica" ? replica_checks()
                                        : telemetry_checks();
  checks.insert(checks.end(), more.begin(), more.end());
  return checks;
}

class Report {
 public:
  explicit Report(const ValidateOptions& options) : options_(options) {}

  void add(std::string_view name, const Verdict& verdict) {
    const json::object check{{"name", name},
                             {"passed", verdict.passed},
                             {"problem", verdict.passed ? "" : verdict.text}};
    checks_.push_back(check);
    failures_ += verdict.passed ? 0 : 1;
    if (options_.json) return;
    const std::string line =
        verdict.passed ? cat("ok    ", name) : cat("FAIL  ", name, ": ", shown(check, "problem"));
    std::puts(line.c_str());
  }

  int finish(json::object plugin) {
    plugin["passed"] = failures_ == 0;
    plugin["checks"] = checks_;
    std::string outcome = failures_ == 0
                              ? cat("passes all ", checks_.size(), " checks")
                              : cat("fails ", failures_, " of ", checks_.size(), " checks");
    if (const json::value* counts = plugin.if_contains("capture"); counts && failures_ == 0) {
      const auto count = [&](const char* key) { return counts->at(key).to_number<std::size_t>(); };
      outcome +=
          cat(", with ", count("reports"), " executions and cancel rejects, and resumes from ",
              count("resumes"), " of its ", count("tokens"), " tokens");
    }
    std::puts(
        (options_.json ? json::serialize(plugin) : cat(options_.plugin, ' ', outcome)).c_str());
    return failures_ == 0 ? 0 : exit_failure;
  }

 private:
  const ValidateOptions& options_;
  json::array checks_;
  int failures_ = 0;
};

}  // namespace

int run_validate(const ValidateOptions& options) {
  const std::string path = std::filesystem::absolute(options.plugin);
  const std::chrono::seconds timeout(options.timeout_s);
  const bool has_config = !options.config.empty();
  json::object config;
  if (has_config) config = sdk::parse_object(sdk::read_file(options.config), options.config);
  const std::string base_dir =
      std::filesystem::absolute(has_config ? options.config : options.plugin).parent_path();

  Report report(options);
  const Verdict description = run_in_child([&] { return describe(path); }, timeout);
  if (!description.passed) {
    report.add("description", description);
    return report.finish({});
  }
  json::object plugin = sdk::parse_object(description.text, "the plugin's description");
  const json::object example = plugin["example"].as_object();
  plugin.erase("example");
  const std::string kind = shown(plugin, "kind");
  if (!has_config) config = options.capture.empty() ? with_closed_ports(example) : example;
  const bool has_closed_port = !has_config && config != example;
  std::optional<CaptureChecks> capture;
  if (!options.capture.empty()) {
    if (kind != "feed") {
      sdk::fail(ACKLINE_INVALID_ARGUMENT, "--capture is for a feed, and the kind of ",
                options.plugin, " is ", kind);
    }
    capture.emplace(options, shown(plugin, "name"), config, base_dir);
  }
  report.add("description", description);
  // The keys that the runtime would add.
  if (kind == "entry") config.emplace("accounts", json::array(1, "validate"));
  if (kind == "policy") {
    config.emplace("accounts",
                   json::array(1, json::object{{"account", "validate"}, {"id", "validate"}}));
    config.emplace("symbols", json::array());
  }
  if (kind == "feed" || kind == "entry") {
    config.emplace("schema", json::object{{"descriptor_set", stand_in_schema().string()}});
  }
  const CaptureChecks::Runner in_child = [&](const auto& work) {
    return run_in_child(
        [&] {
          return work({*load(path), json::serialize(config), base_dir, has_closed_port});
        },
        timeout);
  };
  for (const Check& check : checks_for(kind)) {
    report.add(check.name, in_child([&](const Subject& subject) {
                 check.run(subject);
                 return std::string();
               }));
  }
  if (capture) {
    plugin["capture"] = capture->run(in_child, [&](std::string_view name, const Verdict& verdict) {
      report.add(name, verdict);
    });
  }
  return report.finish(std::move(plugin));
}

}  // namespace ackline::cli
