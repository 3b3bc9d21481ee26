// Through the C API, with no network: what the journal adds, and the owner thread's longest turn.
#include "bench/local_host.hpp"
#include "bench/rates.hpp"

#include "rig/market.hpp"

#include <sys/prctl.h>

namespace ackline::bench {
namespace {

constexpr std::size_t kept_resting = 600;
constexpr std::size_t most_unacked = 400;

void requote(LocalHost& host) {
  host.place();
  if (host.resting() > kept_resting) host.cancel_oldest();
}

void await_room(LocalHost& host) {
  host.run_until([&] { return host.unacked() < most_unacked; });
}

// Each order is placed, acknowledged and canceled. The time ends when SQLite has them all.
double flat_out_per_second(LocalHost& host, std::int64_t span_ns) {
  const std::size_t placed_before = host.placed();
  const std::int64_t start_ns = monotonic_ns();
  while (monotonic_ns() < start_ns + span_ns) {
    await_room(host);
    host.place();
    // Acks come in runs, and each order must have its cancel within the time.
    while (host.resting() > kept_resting) host.cancel_oldest();
  }
  host.settle();
  return static_cast<double>(host.placed() - placed_before) * 1000 /
         to_ms(monotonic_ns() - start_ns);
}

void time_submits(LocalHost& host, std::int64_t per_second, std::int64_t span_ns,
                  Samples& samples) {
  samples.latencies.reserve(samples.latencies.size() +
                            static_cast<std::size_t>(per_second * span_ns / second_ns) + 1);
  host.submit_us = &samples.latencies;
  samples.idle.open();
  const std::int64_t start_ns = monotonic_ns();
  for (std::int64_t after_ns = 0; after_ns < span_ns; after_ns += second_ns / per_second) {
    host.run_until(start_ns + after_ns);
    await_room(host);
    requote(host);
  }
  samples.idle.close();
  host.settle();  // So that nothing of this turn runs in the rival's.
  host.submit_us = nullptr;
}

struct Turns {
  std::vector<double> cpu_ms, wall_ms, audit_ms, cancel_all_ms;
};

// A restart on a journal is followed by an audit.
void time_turns(const Run& run, std::size_t open_orders, Turns& turns) {
  LocalHost host(run, true);
  while (host.placed() < open_orders) {
    await_room(host);
    host.place();
  }
  host.settle();
  LongestCall audit, cancel_all;
  host.longest = &audit;
  host.restart();
  host.run_until([&] {
    return host.orders_listed() == open_orders && rig::number_at(host.status(), "resyncs") != 0;
  });
  host.longest = &cancel_all;
  host.cancel_all();
  host.settle();
  turns.cpu_ms.push_back(std::max(audit.cpu_ms, cancel_all.cpu_ms));
  turns.wall_ms.push_back(std::max(audit.wall_ms, cancel_all.wall_ms));
  turns.audit_ms.push_back(audit.cpu_ms);
  turns.cancel_all_ms.push_back(cancel_all.cpu_ms);
}

}  // namespace

Figures measure_submits(Run& run) {
  prctl(PR_SET_TIMERSLACK, 1);
  LocalHost journaled(run, true), plain(run, false);
  flat_out_per_second(plain, 200 * millisecond_ns);
  const double most_per_second =
      flat_out_per_second(journaled, run.full_or_quick(5000, 500) * millisecond_ns);
  const Rates rates{low_rate_per_second, std::lround(most_per_second / 2)};
  const std::array spans_ms{run.full_or_quick(2500, 500), run.full_or_quick(1000, 300)};
  AtRates ours, baseline;
  for (const std::size_t at : {0U, 1U}) {
    const std::int64_t span_ns = spans_ms[at] * millisecond_ns;
    take_turns(
        run.full_or_quick(at == 0 ? 4 : 2, 1),
        [&] { time_submits(journaled, rates[at], span_ns, ours[at]); },
        [&] { time_submits(plain, rates[at], span_ns, baseline[at]); });
  }
  prctl(PR_SET_TIMERSLACK, 0);
  return {at_worse_rate("submit_p50", "us", rates, ours, baseline, at_quantile(0.5)),
          at_worse_rate("submit_p99", "us", rates, ours, baseline, at_quantile(0.99)),
          {"api_throughput", most_per_second}};
}

// A maximum of wall time would be the scheduler's. So it is of the thread's CPU time, and the
// figure is the median of the rounds' maxima: a turn that the code makes long is so in each round.
Figures measure_longest_turn(Run& run) {
  const std::size_t many = run.full_or_quick(100'000U, 20'000U);
  Turns ours, baseline;
  take_turns(
      run.full_or_quick(3, 1), [&] { time_turns(run, many, ours); },
      [&] { time_turns(run, many / 10, baseline); });
  return {{"longest_turn",
           median(ours.cpu_ms),
           median(baseline.cpu_ms),
           {count_of("open_orders", many),
            {"audit_ms", median(ours.audit_ms)},
            {"baseline_audit_ms", median(baseline.audit_ms)},
            {"cancel_all_ms", median(ours.cancel_all_ms)},
            {"baseline_cancel_all_ms", median(baseline.cancel_all_ms)},
            {"worst_round_ms", quantile(ours.cpu_ms, 1)},
            {"wall_ms", median(ours.wall_ms)},
            {"baseline_wall_ms", median(baseline.wall_ms)}}}};
}

}  // namespace ackline::bench
