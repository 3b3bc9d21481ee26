#include "control/config_check.hpp"

#include <unistd.h>

#include <boost/json/array.hpp>
#include <filesystem>

#include "feeds/supervised_feed.hpp"
#include "orders/hosted_chain.hpp"

namespace ackline::runtime {
namespace {

// Only a warning, as a service manager may make them at the start.
void check_folders(const Settings& settings, const sdk::Host& host) {
  for (const std::string& path :
       {settings.journal ? settings.journal->path : "",
        settings.journal ? settings.journal->ring_dir + '/' : "", settings.control_socket}) {
    if (path.empty()) continue;
    const std::string folder = std::filesystem::absolute(path).parent_path();
    if (access(folder.c_str(), W_OK) != 0)
      host.log(ACKLINE_LOG_WARN, "a start needs to write ", path,
               ", but its folder is missing or read-only");
  }
}

}  // namespace

boost::json::array check_plugins(const Loader& loader, const Selection& selection,
                                 const Services& services, const std::string& replica) {
  boost::json::array plugins;
  std::set<std::string> checked_stems;
  const auto check_one = [&](std::int32_t kind, const std::string& name) {
    if (name.empty()) return;
    const Module module = loader.load(kind, name);
    if (!checked_stems.insert(module.stem).second) return;
    boost::json::value schema_sha256;
    switch (module.plugin->kind) {
      case ACKLINE_KIND_FEED: schema_sha256 = schema_sha256_of(loader.feed(name)); break;
      case ACKLINE_KIND_CHAIN: std::ignore = HostedChain(loader, name); break;
      case ACKLINE_KIND_ENTRY: std::ignore = loader.entry(name); break;
      case ACKLINE_KIND_POLICY: std::ignore = loader.policy(name); break;
      case ACKLINE_KIND_REPLICA: std::ignore = loader.replica(name); break;
      default: std::ignore = loader.exporter(name);
    }
    plugins.push_back(boost::json::object{{"name", module.stem},
                                          {"version", module.plugin->version},
                                          {"kind", kind_name(module.plugin->kind)},
                                          {"schema_sha256", schema_sha256}});
  };
  std::exception_ptr first_failure;
  const auto check = [&](std::int32_t kind, const std::string& name) {
    try {
      check_one(kind, name);
    } catch (const sdk::Error& error) {
      if (first_failure) return services.host().log(ACKLINE_LOG_ERROR, error.what());
      first_failure = std::current_exception();
    }
  };
  for (const std::string& name : selection.feeds) check(ACKLINE_KIND_FEED, name);
  check(ACKLINE_KIND_FEED, selection.shadow);
  check(ACKLINE_KIND_CHAIN, selection.chain);
  check(ACKLINE_KIND_ENTRY, selection.entry);
  for (const std::string& name : selection.policies) check(ACKLINE_KIND_POLICY, name);
  for (const std::string& name : selection.telemetry) check(ACKLINE_KIND_TELEMETRY, name);
  check(ACKLINE_KIND_REPLICA, replica);
  for (const auto& [stem, config] : loader.settings().by_module) check(Loader::any_kind, stem);
  if (first_failure) std::rethrow_exception(first_failure);
  return plugins;
}

boost::json::object check_config(const Settings& settings, const Services& services) {
  check_folders(settings, services.host());
  const Loader loader(plugin_settings(settings, {}), services.for_plugins());
  return {
      {"plugins", check_plugins(loader, settings.selection, services, settings.replica.plugin)}};
}

}  // namespace ackline::runtime
