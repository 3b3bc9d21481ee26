// A gateway with a large book, from its start to its first order, at EP3's search rate.
#include "bench/floor.hpp"

#include <csignal>

namespace ackline::bench {
namespace {

// One session on each of two accounts, whose bids rest below the market.
class Bidder {
 public:
  explicit Bidder(const rig::Stack& stack) : market_(stack.market()) {
    const auto on_message = [this](const boost::json::object& message, std::int64_t) {
      if (message.contains("err"))
        sdk::fail(ACKLINE_INTERNAL, rig::text_at(message.at("err").as_object(), "msg"));
      if (rig::text_at(message, "t") == "n") ++acked_;
    };
    for (std::size_t index = 0; index < 2; ++index)
      sessions_.open(stack.url(), market_.accounts.at(index), on_message);
  }

  // Returns with at most `unacked` still to be acknowledged.
  void place(std::size_t orders, std::size_t unacked = 0) {
    constexpr std::size_t window = 200;
    for (const std::size_t end = sent_ + orders; sent_ < end; ++sent_) {
      await(window);
      const rig::Instrument& instrument = market_.instruments[sent_ % market_.instruments.size()];
      sessions_.send(sent_ % 2, sdk::cat(R"({"t":"p","d":"B","q":1,"tif":"GTC","rid":)", sent_ + 1,
                                         R"(,"s":")", instrument.symbol, R"(","p":")",
                                         instrument.price_at(-10), R"("})"));
    }
    await(unacked);
  }

 private:
  void await(std::size_t unacked) {
    const std::int64_t deadline_ns = monotonic_ns() + 30 * second_ns;
    while (sent_ > acked_ + unacked) {
      if (monotonic_ns() > deadline_ns) sdk::fail(ACKLINE_DEADLINE_EXCEEDED, "no ack comes");
      sessions_.run_until(monotonic_ns() + millisecond_ns);
    }
  }

  const rig::Market& market_;
  rig::Sessions sessions_;
  std::size_t sent_ = 0;
  std::size_t acked_ = 0;
};

}  // namespace

Figures measure_restart(Run& run) {
  const std::size_t open_orders = run.full_or_quick(100'000U, 5'000U);
  rig::StackOptions options = on_real_broker(run);
  options.edit_config = [](boost::json::object& config) {
    config["orders"].as_object()["searches_per_minute"] = 12;
  };
  rig::Stack stack(options);
  Bidder(stack).place(open_orders);

  const auto restart_s = [&] {
    const std::int64_t start_ns = monotonic_ns();
    stack.restart_gateway();
    const double ready_s = to_ms(monotonic_ns() - start_ns) / 1000;
    Bidder(stack).place(1);
    const boost::json::object status =
        cli::control(stack.control_socket(), {{"op", "status"}}).at("status").as_object();
    const auto held = rig::number_at(status.at("chain").as_object(), "open_chains");
    if (std::cmp_less(held, stack.open_order_ids().size()) || rig::number_at(status, "gaps") != 0)
      sdk::fail(ACKLINE_DATA_LOSS, "the restart lost orders, or counted a gap");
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
