// What the journal writes for a place and its cancel, by the kernel's count for the gateway.
#include "bench/floor.hpp"
#include "bench/rates.hpp"

#include <csignal>
#include <map>

namespace ackline::bench {
namespace {

struct Written {
  double in_calls = 0;  // It misses a mapped file, and has the few bytes of each wake-up.
  double dirtied = 0;   // Whole pages. It misses a page that is rewritten before it is synced.
};

Written written_by(const std::string& process) {
  std::ifstream counts("/proc/" + process + "/io");
  std::map<std::string, double> bytes;
  for (std::string name; counts >> name;) counts >> bytes[name];
  if (!bytes.contains("wchar:")) sdk::fail(ACKLINE_UNAVAILABLE, "the kernel counts no writes");
  return {bytes["wchar:"], bytes["write_bytes:"]};
}

}  // namespace

// The count runs from a start to the end of a clean stop, so it has every checkpoint that is owed.
Figures measure_journal_writes(Run& run) {
  rig::Stack stack(on_real_broker(run));
  {
    rig::Trader earlier(stack, 1);  // An empty file's indexes would be too cheap to update.
    earlier.crosses = false;
    earlier.max_unacked = 400;
    earlier.trade_orders(run.full_or_quick(10'000U, 500U), 1'000'000);
    earlier.withdraw();
  }
  stack.gateway().stop(SIGTERM);
  stack.restart_gateway();

  const std::size_t orders = run.full_or_quick(1200U, 100U);
  const Written at_start = written_by(std::to_string(stack.gateway().pid()));
  rig::Trader trader(stack, 2);
  trader.crosses = false;
  trader.kept_quotes = 50;
  trader.trade_orders(orders, low_rate_per_second);
  trader.withdraw();
  // A child's counts are added to ours when it is reaped.
  const Written before = written_by("self");
  if (stack.gateway().stop(SIGTERM) != 0) sdk::fail(ACKLINE_INTERNAL, stack.gateway().log_tail());
  const Written after = written_by("self");
  const auto kb_each = [&](double Written::*count) {
    return (after.*count - before.*count - at_start.*count) / static_cast<double>(orders) / 1000;
  };
  const double in_calls_kb = kb_each(&Written::in_calls);
  const double dirtied_kb = kb_each(&Written::dirtied);
  return {{"journal_bytes",
           std::max(in_calls_kb, dirtied_kb),
           std::nullopt,
           {{"in_write_calls_kb", in_calls_kb}, {"in_dirtied_pages_kb", dirtied_kb}}}};
}

}  // namespace ackline::bench
