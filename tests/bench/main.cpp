// ackline-bench: runs the chosen rows, each beside its baseline. See docs/performance.md.
#include "bench/rows.hpp"

#include <CLI/CLI.hpp>

#include <csignal>
#include <fstream>
#include <iostream>
#include <map>

namespace ackline::bench {
namespace {

struct Options {
  bool quick = false;
  bool json = false;
  std::string brokers;
  std::string plot_path;
  std::vector<std::string> names;
};

int run_rows(const Options& options) {
  Run run(options.quick, options.brokers);
  std::map<std::string, Figure, std::less<>> figures;
  std::vector<Result> results;
  bool left_out = false;
  for (const Row& row : rows) {
    const std::string name(row.name);
    if (!options.names.empty() && std::ranges::count(options.names, name) == 0) continue;
    try {
      if (!figures.contains(name)) {
        say("measuring " + name);
        for (const Figure& figure : row.measure(run)) figures.emplace(figure.name, figure);
      }
      results.push_back({&row, figures.at(name)});
    } catch (const NoBroker& cause) {
      say(name + " is left out: it needs a real Kafka broker" +
          (std::exchange(left_out, true) ? "" : std::string(", and ") + cause.what()));
    }
  }
  std::cout << (options.json ? as_json(results) : as_table(results)) << std::flush;
  if (!options.plot_path.empty()) {
    if (run.acks.empty()) throw std::runtime_error("no plot: it needs the row ack_p99");
    if (!(std::ofstream(options.plot_path) << as_svg(run.acks) << std::flush)) {
      throw std::runtime_error("cannot write " + options.plot_path);
    }
  }
  return left_out && !options.names.empty() ? 1 : 0;
}

int parse_and_run(int argc, char** argv) {
  std::vector<std::string> names;
  names.reserve(rows.size());
  for (const Row& row : rows) names.emplace_back(row.name);

  Options options;
  CLI::App app("Measures Ackline beside its baselines. A missed target is not a failure.",
               "ackline-bench");
  app.add_option("rows", options.names, "Only these rows")->check(CLI::IsMember(names));
  app.add_flag("--quick", options.quick, "Take few samples: the tails are only rough");
  app.add_flag("--json", options.json, "Print the results as JSON");
  app.add_option("--brokers", options.brokers, "Use this Kafka on loopback, and start none")
      ->type_name("HOST:PORT");
  app.add_option("--plot", options.plot_path, "Draw the ack distributions")->type_name("FILE.svg");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return run_rows(options);
}

}  // namespace
}  // namespace ackline::bench

int main(int argc, char** argv) {
  using namespace ackline;
  std::signal(SIGPIPE, SIG_IGN);
  rig::catch_interrupts();
  try {
    return bench::parse_and_run(argc, argv);
  } catch (const rig::Interrupted& interrupted) {
    return 128 + interrupted.signal;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return dynamic_cast<const std::invalid_argument*>(&error) != nullptr ? 2 : 1;
  }
}
