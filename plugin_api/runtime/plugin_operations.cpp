// Swapping the chain plugin, and changing the exporters.
#include "operation.hpp"

namespace ackline::runtime {

using sdk::cat;

Steps swap_chain(Runtime& runtime, Operation& operation) {
  Desk& desk = runtime.need_desk();
  operation.progress("loading chain " + operation.name);
  operation.next = "check the plugin with: ackline validate";
  std::unique_ptr<HostedChain> chain;
  Steps loading = runtime.services.elsewhere(
      [&] { chain = std::make_unique<HostedChain>(runtime.loader, operation.name); });
  while (loading.advance()) co_await next_poll;

  const std::int64_t began_ns = system_time().monotonic_ns;
  std::size_t open = 0;
  sdk::ErrorSlot error;
  const ackline_status status =
      sdk::guard(&error, [&] { open = desk.hand_over(chain, operation.dry_run); });
  operation.result["pause_ms"] = to_ms(system_time().monotonic_ns - began_ns);
  operation.result["chains"] = open;
  runtime.services.discard(std::move(chain));
  error.check(status);
  if (!operation.dry_run)
    operation.conclude(cat("chain ", operation.name, " is serving ", open, " open chains"));
}

Steps change_exporters(Runtime& runtime, Operation& operation) {
  Exporters::List staying;
  Exporters::List leaving;
  std::shared_ptr<Exporter> namesake;
  for (std::shared_ptr<Exporter>& exporter : runtime.exporters.list()) {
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
  Steps changing = runtime.services.elsewhere([&] {
    // Held here until it runs, so that one that never does is destroyed on this thread too.
    std::shared_ptr<Exporter> fresh;
    if (!removes) fresh = std::make_shared<Exporter>(runtime.loader.exporter(operation.name));
    if (operation.dry_run) return;
    if (namesake) namesake->stop();  // The two cannot share a port.
    try {
      if (fresh) fresh->start();
    } catch (const sdk::Error&) {
      if (namesake) namesake->start();
      throw;
    }
    if (fresh) staying.push_back(fresh);
    runtime.exporters.set(staying);
    for (const std::shared_ptr<Exporter>& exporter : leaving) exporter->stop();
    namesake.reset();
    leaving.clear();
  });
  while (changing.advance()) co_await next_poll;
  if (!operation.dry_run)
    operation.conclude(cat("exporter ", operation.name, removes ? " is removed" : " is running"));
}

}  // namespace ackline::runtime
