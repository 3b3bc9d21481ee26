// Swapping the chain and entry plugins, and changing the exporters.
#include "control/operation.hpp"
#include "orders/order_manager.hpp"

namespace ackline::runtime {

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
Steps swap_entry(const OperationContext& context, OrderEntry& entry, Operation& operation) {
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

}  // namespace ackline::runtime
