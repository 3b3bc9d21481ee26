// An operator's change of plugins: it takes the plugin's config as that now stands, and is kept.
#include <ranges>

#include "control/config_reading.hpp"
#include "control/operation.hpp"

namespace ackline::runtime {
namespace {

using sdk::cat;

Selection running_selection(const Parts& parts) {
  Selection running;
  for (const Slot slot : parts.feeds.slots()) {
    const FeedSet::Member& member = parts.feeds[slot];
    (member.role == Role::shadow ? running.shadow : running.feeds.emplace_back()) =
        member.feed->name();
  }
  for (const std::shared_ptr<Exporter>& exporter : parts.exporters.list())
    running.telemetry.push_back(exporter->module().name);
  if (parts.orders == nullptr) return running;
  running.chain = parts.orders->chain_module().name;
  running.entry = parts.entry->module().name;
  for (const std::shared_ptr<HostedPolicy>& policy : parts.orders->policies())
    running.policies.push_back(policy->module().name);
  return running;
}

// These plugins are told of the accounts, and an entry section that is written for others would
// have an account trade as the wrong participant.
void check_accounts(const Settings& running, const Settings& read, Operation& operation) {
  const auto names = [](const Settings& settings) {
    return std::views::keys(settings.orders.listed);
  };
  if ((operation.kind != "entry" && operation.kind != "policy") ||
      std::ranges::equal(names(running), names(read))) {
    return;
  }
  operation.refuse("the config's accounts differ from those that are running",
                   "ackline ctl reload");
}

// Notes that the plugin's section is in use, and returns the changes that are not.
std::vector<std::string> take_section(Settings& running, ConfigReading& reading,
                                      const Operation& operation) {
  std::vector<std::string> rest = std::move(reading.changes);
  for (const std::string& stem : {cat(operation.kind, '_', operation.name), operation.name}) {
    const std::string prefix = cat("plugins.", stem, '.');
    if (std::erase_if(rest, [&](const auto& change) { return change.starts_with(prefix); }) == 0)
      continue;
    const auto sections = [](Settings& settings) -> boost::json::object& {
      boost::json::value& plugins = settings.keys["plugins"];
      return plugins.is_object() ? plugins.get_object() : plugins.emplace_object();
    };
    sections(running)[stem] = sections(reading.settings)[stem];
  }
  for (const std::string& key : reading.needs_restart) rest.push_back(key + " changed");
  return rest;
}

}  // namespace

Steps choose_plugin(const Parts& parts, Operation& operation) {
  const bool loads = operation.op != "remove" && operation.op != "promote";
  std::optional<ConfigReading> reading;
  if (parts.services.callbacks().read_config != nullptr) {
    sdk::ErrorSlot error;
    co_await parts.services.run_on_worker([&] {
      sdk::guard(&error, [&] { reading = read_config_again(parts.services, parts.settings); });
    });
    operation.next = "correct the config, and try again";
    if (loads) error.check(error.code);
    operation.next.clear();
  }
  Settings& config = reading ? reading->settings : parts.settings;
  if (loads) check_accounts(parts.settings, config, operation);
  config.plugins.directory = parts.settings.plugins.directory;
  const Loader loader = parts.loader_under(loads ? config : parts.settings);
  co_await change_plugin(parts, loader, operation);
  if (operation.dry_run) {
    operation.conclude(cat("dry run: nothing stands in the way of ", operation.title(),
                           ", and nothing has changed"));
    co_return;
  }

  parts.selection.choose(operation.kind, running_selection(parts), config.selection);
  if (reading && loads) {
    const std::vector<std::string> rest = take_section(parts.settings, *reading, operation);
    operation.result["config_differs"] = boost::json::array(rest.begin(), rest.end());
    if (!rest.empty()) {
      operation.conclude(
          cat(operation.message(), ". It has its config as that now stands. The ",
              "rest differs from what is running, until a reload: ", first_few(rest)));
    }
  }
  if (parts.journal == nullptr) co_return;
  bool is_synced = false;
  co_await parts.journal->sync(is_synced);
  if (!is_synced)
    operation.conclude(operation.message() +
                       ". The journal cannot write, so a crash would undo it");
}

}  // namespace ackline::runtime
