// The whole stack on a real broker: clients, the gateway with its journal, and the simulator.
#pragma once

#include "bench/bench.hpp"

#include "control_client.hpp"
#include "rig/trader.hpp"

#include <ackline/sdk/error.hpp>
#include <boost/json/value.hpp>

namespace ackline::bench {

[[nodiscard]] inline rig::StackOptions on_real_broker(Run& run) {
  return {run.prefix / "bin",
          {"--brokers", run.brokers(), "--idempotence", "off", "--history", "2000000"}};
}

inline void swap_feed(const rig::Stack& stack, std::string_view name) {
  const boost::json::object result =
      cli::control(stack.control_socket(), {{"op", "swap"}, {"kind", "feed"}, {"name", name}});
  if (!cli::succeeded(result)) sdk::fail(ACKLINE_INTERNAL, cli::operator_error(result));
}

// Fails unless the clients received exactly what the exchange did.
inline void audit(rig::Trader& trader) {
  const rig::Verdict verdict = rig::check(trader.audit());
  if (!verdict.passed()) sdk::fail(ACKLINE_DATA_LOSS, verdict.problems.at(0));
}

// Acks a second, of clients that offer this rate.
inline double acks_per_second(rig::Trader& trader, std::int64_t offered_per_second,
                              std::size_t max_unacked, std::int64_t span_ns) {
  const std::size_t usual = std::exchange(trader.max_unacked, max_unacked);
  const std::size_t acks_before = trader.tally().acks;
  const std::int64_t start_ns = monotonic_ns();
  trader.trade(offered_per_second, [&] {
    return monotonic_ns() > start_ns + span_ns && trader.tally().acks != acks_before;
  });
  trader.max_unacked = usual;
  return static_cast<double>(trader.tally().acks - acks_before) * 1000 /
         to_ms(monotonic_ns() - start_ns);
}

// The clients place as fast as acks come back, with a bounded number unacknowledged.
inline double sustained_per_second(rig::Trader& trader, std::int64_t span_ns) {
  return acks_per_second(trader, 1'000'000, 400, span_ns);
}

// Of all its threads.
[[nodiscard]] inline std::int64_t cpu_ns_of(const rig::ChildProcess& process) {
  clockid_t clock = 0;
  if (clock_getcpuclockid(process.pid(), &clock) != 0)
    sdk::fail(ACKLINE_INTERNAL, "cannot read a process's CPU time");
  return cpu_ns(clock);
}

}  // namespace ackline::bench
