#include "control/plugin_plan.hpp"

namespace ackline::runtime {

PluginPlan::PluginPlan(const Loader& loader, Selection goal) : goal_(std::move(goal)) {
  const auto note = [&](std::int32_t kind, const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      if (!name.empty()) fingerprints_[{kind, name}] = loader.fingerprint(kind, name);
    }
  };
  note(ACKLINE_KIND_FEED, goal_.feeds);
  note(ACKLINE_KIND_FEED, {goal_.shadow});
  note(ACKLINE_KIND_CHAIN, {goal_.chain});
  note(ACKLINE_KIND_ENTRY, {goal_.entry});
  note(ACKLINE_KIND_POLICY, goal_.policies);
  note(ACKLINE_KIND_TELEMETRY, goal_.telemetry);
}

bool PluginPlan::is_fresh(const Module& module) const {
  const auto wanted = fingerprints_.find({module.plugin->kind, module.name});
  return wanted != fingerprints_.end() && wanted->second == module.fingerprint;
}

std::vector<Operation> PluginPlan::operations(const Parts& parts) const {
  std::vector<Operation> plan;
  if (parts.orders != nullptr) {
    if (parts.entry->has_plugin() && !is_fresh(parts.entry->module()))
      plan.push_back({"swap", "entry", goal_.entry});
    if (!is_fresh(parts.orders->chain_module())) plan.push_back({"swap", "chain", goal_.chain});
  }
  plan_exporters(parts.exporters, plan);
  plan_feeds(parts.feeds, plan);
  return plan;
}

// Those that leave go first, as a newcomer may want their port.
void PluginPlan::plan_exporters(const Exporters& exporters, std::vector<Operation>& plan) const {
  std::vector<std::string> missing = goal_.telemetry;
  for (const std::shared_ptr<Exporter>& exporter : exporters.list()) {
    const Module& module = exporter->module();
    const bool stays = std::erase(missing, module.name) != 0;
    if (!is_fresh(module)) plan.push_back({stays ? "refresh" : "remove", "telemetry", module.name});
  }
  for (const std::string& name : missing) plan.push_back({"add", "telemetry", name});
}

// The active feed that the others are arranged around: if possible, one that can stay as it is.
std::string PluginPlan::first_feed(const FeedSet& feeds) const {
  for (const bool must_be_fresh : {true, false}) {
    for (const Slot slot : feeds.slots()) {
      const Module& module = feeds[slot].feed->module();
      if (std::ranges::count(goal_.feeds, module.name) != 0 && (!must_be_fresh || is_fresh(module)))
        return module.name;
    }
  }
  return goal_.feeds.front();
}

void PluginPlan::plan_feeds(const FeedSet& feeds, std::vector<Operation>& plan) const {
  const auto push = [&plan](const char* op, const std::string& name, Role role = Role::active) {
    plan.push_back({op, "feed", name, role});
  };
  const std::vector<Slot> slots = feeds.slots();
  if (goal_.feeds.empty()) {
    if (!slots.empty()) push("remove", feeds.leader()->name());
    return;
  }
  const std::string first = first_feed(feeds);
  const bool races = goal_.feeds.size() > 1;
  const std::string second =
      !races ? goal_.shadow : goal_.feeds[goal_.feeds.front() == first ? 1 : 0];
  const Role second_role = races ? Role::active : Role::shadow;
  const auto runs_as = [&](std::size_t rank, const std::string& name) {
    return rank < slots.size() && feeds[slots[rank]].feed->name() == name &&
           is_fresh(feeds[slots[rank]].feed->module());
  };

  const bool leader_stays = runs_as(0, first);
  if (slots.size() == 2 && leader_stays && runs_as(1, second)) {
    if (feeds[slots[1]].role == second_role) return;
    if (races) return push("promote", second);
  }
  if (slots.size() == 2 && (leader_stays || !runs_as(1, first))) {
    // Only two can run, so one must go first. That cannot be undone, so what follows is tried.
    if (!leader_stays) push("try", first);
    if (!second.empty()) push("try", second);
    push("remove", feeds[slots[1]].feed->name());
  }
  if (!leader_stays) {
    // A retry resumes where a latched feed stopped, and a swap would leave a gap.
    const bool retries =
        !slots.empty() && feeds.leader()->name() == first && feeds.leader()->latch();
    push(slots.empty() ? "add" : retries && !runs_as(1, first) ? "retry" : "swap", first);
  }
  if (!second.empty()) push("add", second, second_role);
}

}  // namespace ackline::runtime
