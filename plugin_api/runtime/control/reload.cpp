// A reload: check the whole new config, apply its settings in one turn, then swap what changed.
#include "control/config_check.hpp"
#include "control/config_reading.hpp"
#include "control/plugin_plan.hpp"

namespace ackline::runtime {
namespace {

using boost::json::array;
using boost::json::object;
using sdk::cat;

// What a reload has done, for a reader and for a program.
class ReloadReport {
 public:
  ReloadReport(Operation& operation, const std::vector<std::string>& changes)
      : operation_(operation), lines_(changes) {
    operation.result["changes"] = array(changes.begin(), changes.end());
    operation.result["plugins"] = array();
  }

  void add(const Operation& step, std::string_view outcome, std::string_view detail = {}) {
    object entry{{"op", step.op}, {"kind", step.kind}, {"name", step.name}, {"outcome", outcome}};
    entry.insert(step.result.begin(), step.result.end());
    entry["message"] = detail;
    operation_.result["plugins"].as_array().push_back(std::move(entry));
    lines_.push_back(cat(step.title(), ": ", outcome, detail.empty() ? "" : ": ", detail));
    if (outcome == "undone") faults_.push_back(lines_.back());
  }
  void add_fault(std::string fault) { faults_.push_back(std::move(fault)); }
  void add_line(std::string line) { lines_.push_back(std::move(line)); }

  // Throws if any of it did not take effect.
  void conclude(std::string_view headline) {
    std::string message = cat(faults_.empty() ? headline : "reloaded in part",
                              lines_.empty() ? "; nothing differs" : ":");
    for (const std::string& line : lines_) message += "\n  " + line;
    operation_.conclude(message);
    if (!faults_.empty()) throw sdk::Error(ACKLINE_ABORTED, first_few(faults_));
  }

 private:
  Operation& operation_;
  std::vector<std::string> lines_;
  std::vector<std::string> faults_;
};

// Policies need no start, so they change with the settings: no new account trades without its
// limits. One whose config is the same keeps its instance, and so its state. Blocks.
Policies load_policies(const Loader& loader, const sdk::Host& host, const PluginPlan& plan,
                       const std::vector<std::string>& names, const Policies& running) {
  Policies policies;
  for (const std::string& name : names) {
    const auto kept = std::ranges::find_if(running, [&](const auto& each) {
      return each->module().name == name && plan.is_fresh(each->module());
    });
    policies.push_back(kept != running.end() ? *kept
                                             : std::make_shared<HostedPolicy>(loader, host, name));
  }
  return policies;
}

std::vector<Operation> policy_changes(const Policies& before, const Policies& after) {
  const auto has_namesake = [](const Policies& policies, const HostedPolicy& policy) {
    return std::ranges::any_of(
        policies, [&](const auto& each) { return each->module().name == policy.module().name; });
  };
  std::vector<Operation> changes;
  for (const std::shared_ptr<HostedPolicy>& policy : before) {
    if (!has_namesake(after, *policy))
      changes.push_back({"remove", "policy", policy->module().name});
  }
  for (const std::shared_ptr<HostedPolicy>& policy : after) {
    if (std::ranges::count(before, policy) != 0) continue;
    changes.push_back(
        {has_namesake(before, *policy) ? "swap" : "add", "policy", policy->module().name});
  }
  return changes;
}

// What needs a restart is the same in both, and other threads read it, so it is not written.
// Returns whether the journal has something new to keep.
bool apply_settings(const Parts& parts, Settings next) {
  Settings& settings = parts.settings;
  apply_disabled_metrics(parts.services, settings, next);
  settings.disabled_metrics = std::move(next.disabled_metrics);
  settings.feeds.drain_ns = next.feeds.drain_ns;
  settings.feeds.swap_timeout_ns = next.feeds.swap_timeout_ns;
  settings.feeds.takeover_ns = next.feeds.takeover_ns;
  settings.plugins = std::move(next.plugins);
  settings.keys = std::move(next.keys);
  settings.selection = std::move(next.selection);
  const bool chose = parts.selection.configure(settings.selection);
  if (parts.roster != nullptr) return parts.roster->configure(std::move(next.orders)) || chose;
  settings.orders = std::move(next.orders);
  return chose;
}

Steps swap_what_changed(const Parts& parts, Operation& operation, ReloadReport& report) {
  // Made afresh, since an account that had no order open is gone already.
  const Loader loader = parts.loader_under(parts.settings);
  std::optional<PluginPlan> plan;
  co_await parts.services.run_on_worker([&] { plan.emplace(loader, parts.selection.chosen()); });
  bool feeds_failed = false;
  for (Operation& step : plan->operations(parts)) {
    if (step.kind == "feed" && feeds_failed) {
      if (step.op != "try") report.add(step, "skipped");
      continue;
    }
    step.progress = operation.progress;
    std::optional<std::string> failure;
    try {
      co_await change_plugin(parts, loader, step);
    } catch (const sdk::Error& error) {
      failure = error.what();
    }
    if (step.op == "refresh") step.op = "swap";
    if (step.op == "swap") operation.swaps.emplace_back(step.kind, !failure);
    if (failure || step.op != "try")
      report.add(step, failure ? "undone" : "done", failure.value_or(step.message()));
    feeds_failed = feeds_failed || (failure && step.kind == "feed");
  }
}

void report_accounts(const Parts& parts, ReloadReport& report) {
  if (parts.roster == nullptr) return;
  object status;
  parts.roster->describe(status);
  for (const boost::json::value& each : status["draining"].as_array()) {
    report.add_line(cat(std::string_view(each.at("kind").as_string()), ' ',
                        std::string_view(each.at("name").as_string()), " is draining, with ",
                        each.at("open_orders").to_number<std::size_t>(), " open"));
  }
  for (const auto& [name, account] : parts.settings.orders.listed) {
    if (!parts.settings.orders.accounts.contains(name))
      report.add_line(cat("account ", name, " cannot trade until order entry is swapped"));
  }
}

}  // namespace

Steps read_for_reload(Services& services, const Settings& running, Operation& operation,
                      std::optional<ConfigReading>& reading) {
  operation.impact = "none; nothing has changed";
  if (services.callbacks().read_config == nullptr)
    operation.refuse("this host gives no read_config", "restart it with the new config");
  operation.next = "correct the config, and try again with --dry-run";
  co_await services.run_on_worker([&] { reading = read_config_again(services, running); });
  if (const auto& keys = reading->needs_restart; !keys.empty()) {
    operation.result["needs_restart"] = array(keys.begin(), keys.end());
    operation.refuse("a change of these needs a restart: " + first_few(keys),
                     "put them back and reload again, or restart");
  }
}

void apply_disabled_metrics(Services& services, const Settings& running, const Settings& next) {
  for (const std::string& name : running.disabled_metrics) {
    if (std::ranges::count(next.disabled_metrics, name) == 0)
      services.recorder().enable(name, true);
  }
  for (const std::string& name : next.disabled_metrics) services.recorder().enable(name, false);
}

Steps reload(const Parts& parts, Operation& operation) {
  Services& services = parts.services;
  const ackline_runtime_options& host = services.callbacks();
  std::optional<ConfigReading> reading;
  co_await read_for_reload(services, parts.settings, operation, reading);

  const Loader loader = parts.loader_under(reading->settings);
  const Selection goal = parts.selection.chosen_under(reading->settings.selection);
  Policies policies = parts.orders != nullptr ? parts.orders->policies() : Policies();
  std::vector<Operation> changed_policies;
  std::optional<PluginPlan> plan;
  co_await services.run_on_worker([&] {
    for (const std::string& name : reading->settings.disabled_metrics)
      Recorder().enable(name, false);
    check_plugins(loader, goal, services);
    // A swap may stand in for a plugin that the config names, but only until the journal is lost.
    if (reading->settings.selection != goal)
      check_plugins(loader, reading->settings.selection, services);
    plan.emplace(loader, goal);
    Policies loaded = load_policies(loader, services.host(), *plan, goal.policies, policies);
    changed_policies = policy_changes(policies, loaded);
    policies = std::move(loaded);
  });
  if (parts.roster != nullptr) parts.roster->check(reading->settings.orders);

  ReloadReport report(operation, reading->changes);
  if (operation.dry_run) {
    services.discard(std::make_shared<Policies>(std::move(policies)));
    for (const Operation& step : changed_policies) report.add(step, "planned");
    for (Operation& step : plan->operations(parts)) {
      if (step.op == "refresh") step.op = "swap";
      if (step.op != "try") report.add(step, "planned");
    }
    report.conclude("dry run: the config passes its check, and nothing has changed");
    co_return;
  }

  const bool must_sync = apply_settings(parts, std::move(reading->settings));
  // So that a standby reads its config again too.
  if (parts.journal != nullptr) parts.journal->put_setting("reloaded", cat(services.now().unix_ns));
  if (parts.orders != nullptr) policies = parts.orders->set_policies(std::move(policies));
  if (host.on_reload != nullptr) host.on_reload(host.context);
  services.discard(std::make_shared<Policies>(std::move(policies)));
  operation.result["applied"] = true;
  operation.impact = "the new settings are in force; a plugin whose swap was undone is as it was";
  operation.next = "correct the cause, and reload again";
  for (const Operation& step : changed_policies) {
    if (step.op == "swap") operation.swaps.emplace_back(step.kind, true);
    report.add(step, "done");
  }
  bool is_synced = true;
  if (must_sync && parts.journal != nullptr) co_await parts.journal->sync(is_synced);
  if (!is_synced)
    report.add_fault("the journal cannot write, so it lacks the new accounts, symbols or plugins");
  co_await swap_what_changed(parts, operation, report);
  report_accounts(parts, report);
  report.conclude("reloaded");
}

}  // namespace ackline::runtime
