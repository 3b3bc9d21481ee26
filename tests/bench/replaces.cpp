// Eight replaces of one order until the last is live, on the drop copy with its modelled delay.
#include "bench/bench.hpp"

#include "control_client.hpp"
#include "rig/client.hpp"
#include "rig/stack.hpp"

#include <ackline/sdk/error.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

namespace ackline::bench {
namespace {

using boost::json::object;
using sdk::cat;

constexpr int depth = 8;
constexpr std::int64_t replace_period_ns = 40 * millisecond_ns;
constexpr std::size_t quote_count = 64;  // Enough that each is at rest when its turn comes again.

// Each chain gets the quickest client that it allows: all eight at once, or each on the last's ack.
class Requoter {
 public:
  explicit Requoter(const rig::Stack& stack) : instrument_(stack.market().instruments.at(0)) {
    sessions_.open(
        stack.url(), stack.market().accounts.at(0),
        [this](const object& message, std::int64_t read_ns) { receive(message, read_ns); });
    for (std::size_t cid = 0; cid < quote_count; ++cid) {
      send(cid,
           cat(R"("t":"p","s":")", instrument_.symbol,
               R"(","d":"S","q":1,"tif":"GTC","po":false,"p":")", instrument_.price_at(1), '"'));
    }
    await([this] { return resting_ == quote_count; });
  }

  void requote(int stacks, bool pipelined, std::vector<double>& times_ms) {
    pipelined_ = pipelined;
    times_ms_ = &times_ms;
    const std::size_t expected = times_ms.size() + static_cast<std::size_t>(stacks);
    std::int64_t due_ns = monotonic_ns();
    for (int stack = 0; stack < stacks; ++stack, due_ns += replace_period_ns) {
      const std::size_t cid = static_cast<std::size_t>(stack) % quote_count;
      sessions_.run_until(due_ns);
      await([&] { return quotes_[cid].live == quotes_[cid].sent; });
      quotes_[cid] = {due_ns, 0, 0};
      for (int count = pipelined ? depth : 1; count > 0; --count) replace(cid);
    }
    await([&] { return times_ms.size() == expected; });
  }

 private:
  struct Quote {
    std::int64_t due_ns = 0;
    int sent = 0;
    int live = 0;
  };

  void send(std::size_t cid, const std::string& fields) {
    sessions_.send(0, cat(R"({"rid":)", ++last_rid_, R"(,"cid":)", cid + 1, ',', fields, '}'));
  }

  void replace(std::size_t cid) {
    send(cid, cat(R"("t":"r","p":")", instrument_.price_at(1 + ++quotes_[cid].sent), '"'));
  }

  void receive(const object& message, std::int64_t read_ns) {
    const std::string type = rig::text_at(message, "t");
    if (message.contains("res") || type == "h") return;
    if (type == "n") {
      ++resting_;
      return;
    }
    if (type != "r") sdk::fail(ACKLINE_INTERNAL, "unexpected: ", boost::json::serialize(message));
    const auto cid = message.at("o").at("cid").to_number<std::size_t>() - 1;
    Quote& quote = quotes_.at(cid);
    if (++quote.live == depth) {
      times_ms_->push_back(to_ms(read_ns - quote.due_ns));
    } else if (!pipelined_) {
      replace(cid);
    }
  }

  template <class Done>
  void await(Done done) {
    for (const std::int64_t deadline_ns = monotonic_ns() + 60 * second_ns; !done();) {
      if (monotonic_ns() > deadline_ns) sdk::fail(ACKLINE_DEADLINE_EXCEEDED, "an ack never came");
      sessions_.run_until(monotonic_ns() + replace_period_ns);
    }
  }

  const rig::Instrument& instrument_;
  rig::Sessions sessions_;
  std::array<Quote, quote_count> quotes_;
  std::size_t resting_ = 0;
  std::int64_t last_rid_ = 0;
  bool pipelined_ = false;
  std::vector<double>* times_ms_ = nullptr;
};

}  // namespace

// The drop copy waits for the broker's confirmation, and the embedded one is slow to confirm a
// burst.
Figures measure_replace_stack(Run& run) {
  const rig::Stack stack(
      {run.prefix / "bin",
       {"--brokers", run.brokers(), "--idempotence", "off", "--dropcopy-delay", "production"},
       [](object& config) { config["feed"] = "dropcopy"; }});
  Requoter client(stack);
  std::vector<double> pipelined_ms, depth1_ms;
  const auto requote_on = [&](std::string_view chain, std::vector<double>& times_ms) {
    const object result =
        cli::control(stack.control_socket(), {{"op", "swap"}, {"kind", "chain"}, {"name", chain}});
    if (!cli::succeeded(result)) sdk::fail(ACKLINE_INTERNAL, cli::operator_error(result));
    // A full turn lasts one cycle of the model's stalls.
    client.requote(run.full_or_quick(80, 25), chain == "pipelined", times_ms);
  };
  take_turns(
      run.full_or_quick(4, 1), [&] { requote_on("pipelined", pipelined_ms); },
      [&] { requote_on("depth1", depth1_ms); });
  return {{"replace_stack",
           median(pipelined_ms),
           median(depth1_ms),
           {count_of("stacks", pipelined_ms.size()),
            {"mean_ms", mean(pipelined_ms)},
            {"baseline_mean_ms", mean(depth1_ms)}}}};
}

}  // namespace ackline::bench
