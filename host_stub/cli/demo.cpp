// `ackline demo`: trades through a whole rollout against the simulator, and checks every event.
#include "commands.hpp"
#include "control_client.hpp"
#include "demo_report.hpp"
#include "installed_tree.hpp"

#include <ackline/sdk/clock.hpp>
#include <ackline/sdk/error.hpp>
#include <boost/json/serialize.hpp>

#include <cmath>
#include <csignal>
#include <future>
#include <sstream>

namespace ackline::cli {
namespace {

using boost::json::object;
using rig::Requotes;
using sdk::cat;

// Low enough that the exchange, the gateway and the clients do not fill two slow cores.
constexpr std::int64_t orders_per_second = 500;

void say(const std::string& line) { std::fputs((line + '\n').c_str(), stderr); }

rig::StackOptions as_it_runs_today(const DemoOptions& options) {
  std::vector<std::string> arguments{"--dropcopy-delay", "production"};
  if (!options.schema.empty()) arguments.push_back("--schema=" + options.schema);
  if (!options.mapping.empty()) arguments.push_back("--mapping=" + options.mapping);
  return {own_program().parent_path(), arguments, [](object& config) {
            config["feed"] = "dropcopy";
            config["chain"] = "depth1";
          }};
}

// The sum over a Prometheus scrape's series of that name.
double scraped_total(const std::string& url, const std::string& name) {
  std::istringstream lines(rig::http_get(url));
  double total = 0;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(name + '{')) total += std::stod(line.substr(line.rfind(' ')));
  }
  return total;
}

class Rollout {
 public:
  explicit Rollout(const DemoOptions& options) : stack_(as_it_runs_today(options)) {}

  DemoFindings run() {
    try {
      return trade_through();
    } catch (const std::exception& error) {
      sdk::fail(ACKLINE_INTERNAL, error.what(), "\nThe gateway's log ends:\n",
                stack_.gateway().log_tail(), "The simulator's log ends:\n",
                stack_.simulator().log_tail());
    }
  }

 private:
  DemoFindings trade_through() {
    const std::int64_t start_ns = sdk::monotonic_ns();
    say("1/8 As today: acks come from the drop copy, and a replace waits for its order's ack");
    trader_.requotes = Requotes::after_ack;
    trader_.trade_orders(1600, orders_per_second, &findings_.dropcopy_ack_ms);

    say("2/8 Kafka runs in shadow, and each execution is compared with the drop copy's");
    operate({{"op", "add"}, {"kind", "feed"}, {"name", "kafka"}, {"role", "shadow"}});
    trader_.trade_orders(1600, orders_per_second, &findings_.dropcopy_ack_ms);
    findings_.parity = control_status(stack_.control_socket()).at("parity").as_object();

    say("3/8 The feed is swapped: acks now come from Kafka");
    swap_plugin("feed", "kafka");
    trader_.trade_orders(1600, orders_per_second, &findings_.kafka_ack_ms);

    say("4/8 The chain is swapped: replaces can now be stacked");
    swap_plugin("chain", "pipelined");
    trader_.requotes = Requotes::stacked;
    trader_.trade_orders(1000, orders_per_second, &findings_.kafka_ack_ms);

    say("5/8 The exporter is swapped for a freshly loaded one");
    swap_exporter();

    say("6/8 Rollback: first to the drop copy, then to one replace at a time");
    swap_plugin("feed", "dropcopy");
    trader_.trade_orders(500, orders_per_second);
    trader_.requotes = Requotes::after_ack;
    swap_plugin("chain", "depth1");
    trader_.trade_orders(250, orders_per_second);

    say("7/8 Forward again, with a standby. Then the gateway is killed while orders flow");
    swap_plugin("feed", "kafka");
    swap_plugin("chain", "pipelined");
    trader_.requotes = Requotes::stacked;
    fail_over();
    findings_.seconds = sdk::to_ms(sdk::monotonic_ns() - start_ns) / 1000;

    say("8/8 Checking what the clients received against the exchange's book");
    audit();
    return findings_;
  }

  // Runs something that blocks, while the clients keep trading.
  template <class Work>
  auto while_trading(Work work) {
    auto result = std::async(std::launch::async, work);
    try {
      trader_.trade(orders_per_second, [&] {
        return result.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
      });
    } catch (const rig::Interrupted&) {
      stack_.gateway().stop(SIGKILL);  // Or the future would wait for the swap to end.
      throw;
    }
    return result.get();
  }

  void operate(const object& request) {
    const object result = while_trading([&] { return control(stack_.control_socket(), request); });
    if (!succeeded(result)) sdk::fail(ACKLINE_INTERNAL, operator_error(result));
    say("    " + shown(result, "message"));
  }

  void swap_plugin(std::string_view kind, std::string_view name) {
    operate({{"op", "swap"}, {"kind", kind}, {"name", name}});
    ++findings_.swaps;
  }

  void swap_exporter() {
    const auto acks = [this] {
      return static_cast<std::int64_t>(
          scraped_total(stack_.metrics_url(), "og_ws_order_to_ack_ms_count"));
    };
    const std::int64_t before = while_trading(acks);
    swap_plugin("telemetry", "prometheus");
    const std::int64_t after = while_trading(acks);
    if (before == 0 || after < before) sdk::fail(ACKLINE_INTERNAL, "the swap reset the metrics");
    say(cat("    its count of acks went on from ", before, " to ", after));
  }

  void fail_over() {
    stack_.start_standby();
    trader_.trade_orders(500, orders_per_second);
    findings_.gaps = gaps();
    const std::int64_t killed_ns = sdk::monotonic_ns();
    stack_.gateway().stop(SIGKILL);
    stack_.await_takeover();
    findings_.takeover_ms = sdk::to_ms(sdk::monotonic_ns() - killed_ns);
    say(cat("    the standby takes orders ", std::lround(findings_.takeover_ms),
            " ms later, and the clients resume their sessions"));
    trader_.resume();
    trader_.trade_orders(500, orders_per_second);
  }

  std::int64_t gaps() const {
    return rig::number_at(control_status(stack_.control_socket()), "gaps");
  }

  void audit() {
    const rig::Evidence& evidence = trader_.audit();
    findings_.verdict = rig::check(evidence);
    if (!findings_.verdict.passed()) say("The gateway's log ends:\n" + stack_.gateway().log_tail());
    findings_.tally = trader_.tally();
    findings_.executions = evidence.executions.size();
    findings_.events = evidence.events.size();
    findings_.gaps += gaps();
    findings_.orders_per_second = orders_per_second;
    if (findings_.dropcopy_ack_ms.empty() || findings_.kafka_ack_ms.empty()) {
      sdk::fail(ACKLINE_INTERNAL, "one of the feeds acknowledged no order");
    }
    if (const int code = stack_.gateway().stop(SIGTERM); code != 0) {
      sdk::fail(ACKLINE_INTERNAL, "the gateway exited with ", code, " when asked to stop");
    }
  }

  DemoFindings findings_;
  rig::Stack stack_;
  rig::Trader trader_{stack_, 1, true};
};

}  // namespace

int run_demo(const DemoOptions& options) {
  rig::catch_interrupts();
  try {
    say("Starting a simulated EP3 exchange, with a modelled drop-copy delay, and a gateway");
    const DemoFindings findings = Rollout(options).run();
    const std::string report =
        options.json ? boost::json::serialize(demo_json(findings)) + '\n' : demo_text(findings);
    std::fputs(report.c_str(), stdout);
    const bool feeds_agree = rig::number_at(findings.parity, "differing") == 0;
    return findings.verdict.passed() && feeds_agree ? 0 : exit_failure;
  } catch (const rig::Interrupted& interrupted) {
    // The children and their folder are gone by now. A shell should see how we ended.
    std::signal(interrupted.signal, SIG_DFL);
    std::raise(interrupted.signal);
    return exit_failure;
  }
}

}  // namespace ackline::cli
