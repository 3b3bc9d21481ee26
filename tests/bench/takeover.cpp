// A standby's takeover of a large book, and what a replica adds to an ack.
#include "bench/bidder.hpp"

#include <ackline/sdk/config.hpp>

#include <csignal>
#include <future>

namespace ackline::bench {
namespace {

using boost::json::object;

class Postgres {
 public:
  explicit Postgres(const Run& run)
      : process_({ACKLINE_START_POSTGRES}, run.scratch / "start-postgres.log"),
        url_(rig::text_at(sdk::parse_object(process_.read_line(), "start-postgres's line"),
                          "url")) {}
  Postgres(const Postgres&) = delete;
  Postgres& operator=(const Postgres&) = delete;
  ~Postgres() { process_.stop(SIGTERM); }  // So that it removes its data.

  [[nodiscard]] rig::StackOptions added_to(rig::StackOptions options) const {
    options.edit_config = [this, edit = options.edit_config](object& config) {
      if (edit) edit(config);
      config["replica"] = "postgres";
      config["plugins"].as_object()["replica_postgres"] = object{{"url", url_}, {"name", "bench"}};
    };
    return options;
  }

 private:
  rig::ChildProcess process_;
  std::string url_;
};

// It starts with an empty disk, and shares no file or port with the active side.
void start_remote_standby(rig::Stack& stack, const std::string& name) {
  stack.start_standby([&name](object& config) {
    config["journal"].as_object()["path"] = name + ".db";
    config["control_socket"] = name + ".sock";
    config["gateway"].as_object()["listen"] = "127.0.0.1:0";
    config["plugins"].as_object()["telemetry_prometheus"] = object{{"listen", "127.0.0.1:0"}};
  });
}

struct Spans {
  std::vector<double> whole_ms;  // From the request or the signal to the other side's first ack.
  std::vector<double> pause_ms;  // The part of that in which no order was taken.
};

void take_over_in_a_burst(rig::Stack& stack, bool kills, Spans& spans) {
  Bidder burst(stack);
  burst.place(2'000, 200);
  const std::int64_t start_ns = monotonic_ns();
  std::int64_t paused_ns = start_ns;
  // Clients do not wait for the operator's answer, which follows the old side's last commit.
  std::future<object> handover;
  if (kills) {
    stack.gateway().stop(SIGKILL);
  } else {
    handover = std::async(std::launch::async, [&paused_ns, socket = stack.control_socket()] {
      return cli::control(socket, {{"op", "handover"}},
                          [&](std::string_view) { paused_ns = monotonic_ns(); });
    });
  }
  stack.await_takeover();
  Bidder(stack).place(1);
  const std::int64_t acked_ns = monotonic_ns();
  if (handover.valid()) {
    const object result = handover.get();
    if (!cli::succeeded(result)) sdk::fail(ACKLINE_INTERNAL, cli::operator_error(result));
  }
  spans.whole_ms.push_back(to_ms(acked_ns - start_ns));
  spans.pause_ms.push_back(to_ms(acked_ns - paused_ns));
  check_book(stack);
}

template <class StartStandby>
Figures measure_both(Run& run, const rig::StackOptions& options, const std::string& suffix,
                     StartStandby start_standby) {
  const std::size_t open_orders = run.full_or_quick(100'000U, 2'000U);
  rig::Stack stack(options);
  Bidder(stack).place(open_orders);
  Spans handovers, failovers;
  for (int round = 0; round < run.full_or_quick(10, 2); ++round) {
    start_standby(stack, sdk::cat("side", round));
    const bool kills = round % 2 != 0;
    take_over_in_a_burst(stack, kills, kills ? failovers : handovers);
  }
  const auto slowest = [&](const std::string& name, const Spans& spans) {
    return Figure{name + suffix,
                  quantile(spans.whole_ms, 1),
                  std::nullopt,
                  {count_of("open_orders", open_orders),
                   {"p50_ms", median(spans.whole_ms)},
                   {"longest_pause_ms", quantile(spans.pause_ms, 1)}}};
  };
  return {slowest("handover", handovers), slowest("failover", failovers)};
}

}  // namespace

Figures measure_takeovers(Run& run) {
  return measure_both(run, at_search_rate(run), "",
                      [](rig::Stack& stack, const std::string&) { stack.start_standby(); });
}

Figures measure_replica_takeovers(Run& run) {
  const rig::StackOptions options = at_search_rate(run);
  const Postgres postgres(run);
  return measure_both(run, postgres.added_to(options), "_replica", start_remote_standby);
}

// A simulator needs the topic to itself, so the two gateways run one after the other.
Figures measure_replica_acks(Run& run) {
  struct Acks {
    std::vector<double> at_100_ms, at_1000_ms;
  };
  const rig::StackOptions plain = on_real_broker(run);
  const Postgres postgres(run);
  const auto trade = [&run](rig::Stack& stack) {
    Acks acks;
    rig::Trader trader(stack, 1);
    trader.reserve(100'000);
    trader.trade_orders(run.full_or_quick(2'000U, 200U), 1'000);
    trader.trade_orders(run.full_or_quick(1'000U, 30U), 100, &acks.at_100_ms);
    trader.trade_orders(run.full_or_quick(10'000U, 500U), 1'000, &acks.at_1000_ms);
    audit(trader);
    return acks;
  };
  const Acks baseline = [&] {
    rig::Stack stack(plain);
    return trade(stack);
  }();
  rig::Stack stack(postgres.added_to(plain));
  start_remote_standby(stack, "standby");
  const Acks ours = trade(stack);
  return {{"ack_p50_replica",
           median(ours.at_1000_ms),
           median(baseline.at_1000_ms),
           {count_of("orders", ours.at_1000_ms.size()),
            {"p99_ms", quantile(ours.at_1000_ms, 0.99)},
            {"baseline_p99_ms", quantile(baseline.at_1000_ms, 0.99)},
            {"p50_at_100_ms", median(ours.at_100_ms)},
            {"baseline_p50_at_100_ms", median(baseline.at_100_ms)}}}};
}

}  // namespace ackline::bench
