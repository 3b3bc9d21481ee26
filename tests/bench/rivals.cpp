// The gateway on Kafka, against the bare relay and against itself on the undelayed drop copy.
// They share one simulator and one broker, and only the one that is being measured is running.
#include "bench/floor.hpp"
#include "bench/rates.hpp"

#include <ackline/sdk/config.hpp>
#include <boost/json/serialize.hpp>

#include <csignal>

namespace ackline::bench {
namespace {

// The gateway has the accounts before this one, and so ignores what the relay did in its absence.
constexpr std::size_t first_relay_account = 2;

class Contest {
 public:
  explicit Contest(Run& run) : run_(run), stack_(options(run)) {
    trader_.emplace(stack_, 1);
    sustained_per_second(*trader_, run.full_or_quick(1000, 200) * millisecond_ns);
    const double most =
        sustained_per_second(*trader_, run.full_or_quick(3000, 500) * millisecond_ns);
    rates = {low_rate_per_second, std::lround(most / 2)};
    leave();
    enter(stack_.url(), 0);
  }

  void on_feed(std::string_view feed, AtRates& samples) {
    if (relay_) {
      leave();
      relay_.reset();
      stack_.restart_gateway();
      enter(stack_.url(), 0);
    }
    if (std::exchange(feed_, feed) != feed) swap_feed(stack_, feed);
    measure(feed == "kafka" ? &stack_.gateway() : nullptr, samples);
  }

  void on_relay(AtRates& samples) {
    if (!relay_) {
      leave();
      stack_.gateway().stop(SIGTERM);
      relay_.emplace(std::vector<std::string>{run_.prefix / "bin/ackline-relay",
                                              boost::json::serialize(stack_.ready())},
                     stack_.directory() / "relay.log");
      enter(rig::text_at(sdk::parse_object(relay_->read_line(), "the relay's line"), "url"),
            first_relay_account);
    }
    measure(&*relay_, samples);
  }

  // The next rival finds the books empty.
  void leave() {
    trader_->withdraw();
    audit(*trader_);
    trader_.reset();
  }

  Rates rates{};

 private:
  static rig::StackOptions options(Run& run) {
    rig::StackOptions options = on_real_broker(run);
    options.edit_config = [](boost::json::object& config) {
      config["gateway"].as_object()["accounts"].as_array().resize(first_relay_account);
    };
    return options;
  }

  // It warms the process up, and fills the books.
  void enter(const std::string& url, std::size_t first_account) {
    trader_.emplace(stack_, 1, url, first_account);
    trader_->reserve(500'000);
    trader_->max_unacked = 400;
    trader_->trade_orders(1500, rates[1]);
    trader_->max_unacked = 20'000;
  }

  void trade(std::int64_t per_second, int ms, std::vector<double>* ack_ms = nullptr) {
    trader_->trade_orders(static_cast<std::size_t>(per_second * ms / 1000), per_second, ack_ms);
  }

  void measure(const rig::ChildProcess* process, AtRates& samples) {
    constexpr int settling_ms = 150;
    // The journal leaves work for up to a second. So CPU is counted only after a second at the same
    // rate, and then a span inherits as much work as it leaves.
    const int steady_ms = run_.full_or_quick(1000, 100);
    for (const std::size_t at : {1U, 0U}) {
      Samples& taken = samples[at];
      trade(rates[at], settling_ms);
      taken.idle.open();
      trade(rates[at], steady_ms, &taken.latencies);
      const std::size_t orders_before = trader_->tally().orders;
      const std::int64_t cpu_before_ns = process != nullptr ? cpu_ns_of(*process) : 0;
      const int counted_ms = run_.full_or_quick(at == 0 && process != nullptr ? 4000 : 1000, 400);
      trade(rates[at], counted_ms, &taken.latencies);
      if (process != nullptr) taken.cpu_us += to_ms(cpu_ns_of(*process) - cpu_before_ns) * 1000;
      taken.orders += static_cast<double>(trader_->tally().orders - orders_before);
      taken.idle.close();
      trader_->await_acks();
    }
  }

  Run& run_;
  rig::Stack stack_;
  std::string_view feed_ = "kafka";
  std::optional<rig::ChildProcess> relay_;
  std::optional<rig::Trader> trader_;
};

}  // namespace

Figures measure_rivals(Run& run) {
  AtRates kafka, dropcopy, relay;
  Contest contest(run);
  // Forwards and then backwards, so that drift favours none.
  for (int round = 0; round < run.full_or_quick(4, 1); ++round) {
    round % 2 == 0 ? contest.on_feed("dropcopy", dropcopy) : contest.on_relay(relay);
    contest.on_feed("kafka", kafka);
    round % 2 == 0 ? contest.on_relay(relay) : contest.on_feed("dropcopy", dropcopy);
  }
  contest.leave();
  const auto cpu_us_each = [](const Samples& samples) { return samples.cpu_us / samples.orders; };
  return {
      at_worse_rate("ack_p50", "ms", contest.rates, kafka, relay, at_quantile(0.5)),
      at_worse_rate("ack_p99_relay", "ms", contest.rates, kafka, relay, at_quantile(0.99)),
      at_worse_rate("gateway_cpu", "us", contest.rates, kafka, relay, cpu_us_each),
      at_worse_rate("ack_p50_undelayed", "ms", contest.rates, kafka, dropcopy, at_quantile(0.5))};
}

}  // namespace ackline::bench
