// Swapping the chain and entry plugins, and changing the policies and the exporters.
#include "control/operation.hpp"

namespace ackline::runtime {
namespace {

using sdk::cat;

Steps swap_chain(const OperationContext& context, OrderManager& orders, Operation& operation) {
  operation.progress("loading chain " + operation.name);
  operation.next = "check the plugin with: ackline validate";
  std::unique_ptr<HostedChain> chain;
  co_await context.services.run_on_worker(
      [&] { chain = std::make_unique<HostedChain>(context.loader, operation.name); });

  const std::int64_t began_ns = sdk::monotonic_ns();
  std::size_t open = 0;
  sdk::ErrorSlot error;
  const ackline_status status =
      sdk::guard(&error, [&] { open = orders.hand_over(chain, operation.dry_run); });
  operation.result["pause_ms"] = to_ms(sdk::monotonic_ns() - began_ns);
  operation.result["chains"] = open;
  context.services.discard(std::move(chain));
  error.check(status);
  if (!operation.dry_run)
    operation.conclude(cat("chain ", operation.name, " is serving ", open, " open chains"));
}

// Calls cannot move from one connection to another, so the two instances overlap: new calls go to
// the new one, while the old one waits for the answers to its own.
Steps swap_entry(const OperationContext& context, OrderEntry& entry, RosterKeeper& roster,
                 Operation& operation) {
  if (!entry.has_plugin()) {
    operation.refuse("the config names no \"entry\", so the host makes its own calls",
                     "name one in the config, and restart");
  }
  operation.progress("loading entry " + operation.name);
  operation.next = "check the plugin with: ackline validate";
  Services& services = context.services;
  std::unique_ptr<HostedEntry> fresh;
  co_await services.run_on_worker(
      [&] { fresh = std::make_unique<HostedEntry>(context.loader, operation.name); });

  operation.progress("waiting until it has connected");
  operation.next = "check the exchange's address and the gateway's log, then try again";
  std::int64_t deadline_ns = services.now().monotonic_ns + context.swap_timeout_ns;
  while (!fresh->connected() && services.now().monotonic_ns < deadline_ns) co_await next_poll;
  const bool connected = fresh->connected();
  if (!connected || operation.dry_run) {
    services.discard(std::move(fresh));
    if (connected) co_return;
    sdk::fail(ACKLINE_DEADLINE_EXCEEDED, "after ", context.swap_timeout_ns / millisecond_ns,
              " ms, it had not connected to the exchange");
  }

  entry.switch_to(std::move(fresh));
  roster.follow_new_accounts();
  deadline_ns = services.now().monotonic_ns + context.swap_timeout_ns;
  while (entry.calls_retiring() != 0 && services.now().monotonic_ns < deadline_ns)
    co_await next_poll;
  const std::size_t abandoned = entry.calls_retiring();
  entry.retire();
  operation.result["calls_abandoned"] = abandoned;
  std::string message = cat("entry ", operation.name, " is serving");
  if (abandoned != 0) {
    message += cat(". Calls of the old one that had not returned: ", abandoned,
                   ". The feed or a lookup settles them");
  }
  operation.conclude(message);
}

// Where a policy that is swapped in goes. Dropping one by mistake would lift its limits.
Policies::iterator replaced_policy(Policies& policies, Operation& operation) {
  const auto named = [&](const std::string& name) {
    return std::ranges::find(policies, name, [](const auto& each) { return each->module().name; });
  };
  const auto namesake = named(operation.name);
  const bool runs = namesake != policies.end();
  const std::string advice = "see what runs with: ackline ctl status";
  if (operation.op == "remove" && !runs) operation.refuse("no such policy is running", advice);
  const bool replaces_another =
      !operation.replacing.empty() && operation.replacing != operation.name;
  if (runs && (operation.op == "add" || replaces_another))
    operation.refuse("it is running already", "swap it alone to load it afresh");
  if (runs || operation.op == "add") return namesake;
  if (!operation.replacing.empty()) {
    if (named(operation.replacing) == policies.end())
      operation.refuse(cat("policy ", operation.replacing, " is not running"), advice);
    return named(operation.replacing);
  }
  if (policies.size() > 1) {
    operation.refuse("several policies run, and it is none of them",
                     "name the one that it replaces with --replacing, or add it");
  }
  return policies.begin();
}

Steps change_policies(const OperationContext& context, OrderManager& orders, Operation& operation) {
  Policies policies = orders.policies();
  const auto place = replaced_policy(policies, operation);
  std::string message = cat("policy ", operation.name);
  if (operation.op == "remove") {
    policies.erase(place);
    message += " is removed";
  } else {
    operation.progress("loading policy " + operation.name);
    operation.next = "correct the plugin or its config, and try again with --dry-run";
    std::shared_ptr<HostedPolicy> fresh;
    co_await context.services.run_on_worker([&] {
      fresh =
          std::make_shared<HostedPolicy>(context.loader, context.services.host(), operation.name);
    });
    message += " is running";
    if (place != policies.end() && (*place)->module().name != operation.name)
      message += " in the place of " + (*place)->module().name;
    (place != policies.end() ? *place : policies.emplace_back()) = std::move(fresh);
  }
  if (!operation.dry_run) policies = orders.set_policies(std::move(policies));
  context.services.discard(std::make_shared<Policies>(std::move(policies)));
  operation.conclude(message);
}

Steps change_exporters(const OperationContext& context, Exporters& exporters,
                       Operation& operation) {
  Exporters::List staying;
  Exporters::List leaving;
  std::shared_ptr<Exporter> namesake;
  for (std::shared_ptr<Exporter>& exporter : exporters.list()) {
    if (exporter->module().name == operation.name) namesake = exporter;
    const bool leaves = operation.op == "swap" || exporter == namesake;
    (leaves ? leaving : staying).push_back(std::move(exporter));
  }
  const bool removes = operation.op == "remove";
  if (operation.op == "add" && namesake)
    operation.refuse("it is running already", "swap it to load it afresh");
  if (removes && !namesake)
    operation.refuse("no such exporter is running", "see what runs with: ackline ctl status");

  operation.progress(cat(removes ? "stopping" : "loading", " exporter ", operation.name));
  operation.next = "correct the plugin or its config, and try again with --dry-run";
  co_await context.services.run_on_worker([&] {
    // Held here until it runs, so that one that never does is destroyed on this thread too.
    std::shared_ptr<Exporter> fresh;
    if (!removes) fresh = std::make_shared<Exporter>(context.loader.exporter(operation.name));
    if (operation.dry_run) return;
    if (namesake) namesake->stop();  // The two cannot share a port.
    try {
      if (fresh) fresh->start();
    } catch (const sdk::Error&) {
      if (namesake) namesake->start();
      throw;
    }
    if (fresh) staying.push_back(fresh);
    exporters.set(staying);
    for (const std::shared_ptr<Exporter>& exporter : leaving) exporter->stop();
    namesake.reset();
    leaving.clear();
  });
  if (!operation.dry_run)
    operation.conclude(cat("exporter ", operation.name, removes ? " is removed" : " is running"));
}

}  // namespace

Steps change_plugin(const Parts& parts, const Loader& loader, Operation& operation) {
  const OperationContext context{parts.services, loader, parts.settings.feeds.swap_timeout_ns};
  if (operation.kind == "feed") {
    co_await change_feeds(context, parts.feeds, operation);
  } else if (operation.kind == "telemetry") {
    co_await change_exporters(context, parts.exporters, operation);
  } else if (OrderManager& orders = parts.need_orders(); operation.kind == "chain") {
    co_await swap_chain(context, orders, operation);
  } else if (operation.kind == "policy") {
    co_await change_policies(context, orders, operation);
  } else {
    co_await swap_entry(context, *parts.entry, *parts.roster, operation);
  }
}

}  // namespace ackline::runtime
