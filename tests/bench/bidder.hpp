// Builds a large book through a gateway, and shows that one takes orders.
#pragma once

#include "bench/floor.hpp"

namespace ackline::bench {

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

[[nodiscard]] inline rig::StackOptions at_search_rate(Run& run) {
  rig::StackOptions options = on_real_broker(run);
  options.edit_config = [](boost::json::object& config) {
    config["orders"].as_object()["searches_per_minute"] = 12;
  };
  return options;
}

inline void check_book(const rig::Stack& stack) {
  const boost::json::object status = cli::control_status(stack.control_socket());
  const auto held = rig::number_at(status.at("chain").as_object(), "open_chains");
  if (std::cmp_less(held, stack.open_order_ids().size()) || rig::number_at(status, "gaps") != 0)
    sdk::fail(ACKLINE_DATA_LOSS, "the gateway has lost orders, or counted a gap");
}

}  // namespace ackline::bench
