// A gateway with a large book, from its start to its first order, at EP3's search rate.
#include "bench/bidder.hpp"

#include <csignal>

namespace ackline::bench {

Figures measure_restart(Run& run) {
  const std::size_t open_orders = run.full_or_quick(100'000U, 5'000U);
  rig::Stack stack(at_search_rate(run));
  Bidder(stack).place(open_orders);

  const auto restart_s = [&] {
    const std::int64_t start_ns = monotonic_ns();
    stack.restart_gateway();
    const double ready_s = to_ms(monotonic_ns() - start_ns) / 1000;
    Bidder(stack).place(1);
    check_book(stack);
    return ready_s;
  };
  std::vector<double> clean_s, killed_s;
  for (int round = 0; round < run.full_or_quick(5, 1); ++round) {
    stack.gateway().stop(SIGTERM);
    clean_s.push_back(restart_s());
    Bidder burst(stack);
    burst.place(2'000, 200);
    stack.gateway().stop(SIGKILL);
    killed_s.push_back(restart_s());
  }
  return {{"restart",
           std::max(quantile(clean_s, 1), quantile(killed_s, 1)),
           std::nullopt,
           {count_of("open_orders", open_orders),
            {"clean_p50_s", median(clean_s)},
            {"killed_p50_s", median(killed_s)}}}};
}

}  // namespace ackline::bench
