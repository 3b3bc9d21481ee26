// One gateway under steady load, through swaps, and overloaded.
// A row fails unless its clients received exactly what the exchange did.
#include "bench/floor.hpp"

#include <future>
#include <map>
#include <sstream>
#include <thread>

namespace ackline::bench {
namespace {

constexpr std::int64_t orders_per_second = 1000;

class Floor {
 public:
  explicit Floor(Run& run) : stack(on_real_broker(run)) {
    trader.reserve(1'000'000);
    trade(run.full_or_quick(2000, 300));
  }

  void trade(int ms, std::vector<double>* ack_ms = nullptr) {
    trader.trade_orders(static_cast<std::size_t>(ms), orders_per_second, ack_ms);
  }

  // Runs something that blocks, while the clients keep trading.
  template <class Work>
  void trade_during(Work work, std::vector<double>* ack_ms = nullptr) {
    std::future<void> done = std::async(std::launch::async, work);
    trader.trade(
        orders_per_second,
        [&] { return done.wait_for(std::chrono::seconds(0)) == std::future_status::ready; },
        ack_ms);
    done.get();
  }

  rig::Stack stack;
  rig::Trader trader{stack, 1};
};

// The gateway's own histogram of batch arrival to socket write, over chosen spans of time.
class GatewayShare {
 public:
  void open(const rig::Stack& stack) { add(stack, -1); }
  void close(const rig::Stack& stack) { add(stack, 1); }

  // The upper bound of the quantile's bucket.
  [[nodiscard]] double quantile_us(double fraction) const {
    const double total = at_most_ms_.empty() ? 0 : at_most_ms_.rbegin()->second;
    for (const auto& [bound_ms, count] : at_most_ms_) {
      if (count > 0 && count >= fraction * total) return bound_ms * 1000;
    }
    sdk::fail(ACKLINE_INTERNAL, "the gateway timed no ack");
  }

 private:
  void add(const rig::Stack& stack, double sign) {
    constexpr std::string_view bucket = R"(og_dropcopy_to_ws_ms_bucket{event="acked",le=")";
    std::istringstream lines(rig::http_get(stack.metrics_url()));
    for (std::string line; std::getline(lines, line);) {
      if (!line.starts_with(bucket)) continue;
      at_most_ms_[std::stod(line.substr(bucket.size()))] +=
          sign * std::stod(line.substr(line.rfind(' ')));
    }
  }

  std::map<double, double> at_most_ms_;
};

}  // namespace

Figures measure_idle(Run& run) {
  rig::Stack stack(on_real_broker(run));
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  const std::int64_t start_cpu_ns = cpu_ns_of(stack.gateway());
  const std::int64_t start_ns = monotonic_ns();
  for (int second = 0; second < run.full_or_quick(5, 1); ++second) {
    rig::throw_if_interrupted();
    std::this_thread::sleep_for(std::chrono::seconds(1));
  }
  return {{"idle_cpu", 100 * to_ms(cpu_ns_of(stack.gateway()) - start_cpu_ns) /
                           to_ms(monotonic_ns() - start_ns)}};
}

// One gateway takes the three in turns, changing feed as an operator would.
Figures measure_acks(Run& run) {
  constexpr int settling_ms = 400;  // Longer than a modelled stall.
  std::vector<double> kafka_ms, undelayed_ms, delayed_ms;
  GatewayShare share;
  Floor floor(run);
  const auto set_delay = [&floor](std::string_view delay) {
    floor.stack.ask_simulator({{"op", "dropcopy"}, {"delay", delay}});
  };
  for (int round = 0; round < run.full_or_quick(3, 1); ++round) {
    if (round != 0) floor.trade_during([&] { swap_feed(floor.stack, "kafka"); });
    share.open(floor.stack);
    floor.trade(settling_ms);
    floor.trade(run.full_or_quick(5000, 1000), &kafka_ms);
    floor.trade(20);
    share.close(floor.stack);

    floor.trade_during([&] { swap_feed(floor.stack, "dropcopy"); });
    floor.trade(settling_ms);
    floor.trade(run.full_or_quick(1000, 300), &undelayed_ms);
    floor.trade(20);
    set_delay("production");
    floor.trade(run.full_or_quick(6400, 3600), &delayed_ms);
    floor.trade(settling_ms);
    set_delay("none");
  }
  audit(floor.trader);
  run.acks = {{"Kafka", kafka_ms},
              {"Drop copy, no added delay", undelayed_ms},
              {"Drop copy, modelled production delay", delayed_ms}};
  return {{"ack_p99",
           quantile(kafka_ms, 0.99),
           quantile(delayed_ms, 0.99),
           {count_of("orders", kafka_ms.size()),
            {"p99.9_ms", quantile(kafka_ms, 0.999)},
            {"longest_ms", quantile(kafka_ms, 1)},
            {"baseline_p50_ms", median(delayed_ms)}}},
          {"gateway_share_p99", share.quantile_us(0.99)}};
}

// Only orders that are due between a swap's request and its result count as placed during it.
Figures measure_swaps(Run& run) {
  constexpr int swaps_per_turn = 20;
  std::vector<double> swapping_ms, steady_ms, storm_ms;
  std::size_t swaps = 0;
  Floor floor(run);
  // First, so that the broker compiles its code for new connections before the turns.
  const auto storm = [&] {
    for (int swap = 0; swap < run.full_or_quick(200, 20); ++swap) swap_feed(floor.stack, "kafka");
  };
  floor.trade_during(storm, &storm_ms);
  floor.trade(run.full_or_quick(2000, 200));
  take_turns(
      run.full_or_quick(16, 1),
      [&] {
        for (int swap = 0; swap < swaps_per_turn; ++swap, ++swaps) {
          floor.trade_during([&] { swap_feed(floor.stack, "kafka"); }, &swapping_ms);
          floor.trade(50);
        }
      },
      [&] {
        floor.trade(1000, &steady_ms);
        floor.trade(20);
      });
  audit(floor.trader);
  return {{"swap_p99",
           quantile(swapping_ms, 0.99),
           quantile(steady_ms, 0.99),
           {count_of("swaps", swaps),
            count_of("orders", swapping_ms.size()),
            {"p50_ms", median(swapping_ms)},
            {"baseline_p50_ms", median(steady_ms)},
            {"back_to_back_p99_ms", quantile(storm_ms, 0.99)}}}};
}

// The overload follows the peak at once, so that both find the stack in the same state.
Figures measure_throughput(Run& run) {
  std::vector<double> paced_ms;
  Floor floor(run);
  floor.trader.trade_orders(run.full_or_quick(15'000U, 2500U), 5000, &paced_ms);
  floor.trader.await_acks();
  const std::int64_t span_ns = run.full_or_quick(6000, 700) * millisecond_ns;
  const double peak = sustained_per_second(floor.trader, span_ns);
  const std::size_t orders_before = floor.trader.tally().orders;
  const double overloaded = acks_per_second(floor.trader, std::lround(2 * peak), SIZE_MAX, span_ns);
  const auto offered = static_cast<double>(floor.trader.tally().orders - orders_before);
  audit(floor.trader);
  return {{"throughput",
           peak,
           std::nullopt,
           {{"p50_ms_at_5000", median(paced_ms)}, {"p99_ms_at_5000", quantile(paced_ms, 0.99)}}},
          {"overload_rate",
           100 * overloaded / peak,
           std::nullopt,
           {{"offered_per_s", offered * 1000 / to_ms(span_ns)}, {"acks_per_s", overloaded}}}};
}

}  // namespace ackline::bench
