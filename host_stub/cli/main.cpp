// The `ackline` command line: parses arguments, and turns errors into messages and exit codes.
#include "commands.hpp"

#include <CLI/CLI.hpp>
#include <ackline/sdk/error.hpp>

#include <csignal>
#include <cstdio>
#include <memory>

namespace ackline::cli {
namespace {

// Runs the subcommand once it is parsed. The options live as long as the app does.
template <class Options>
Options& on_run(CLI::App& command, int (*run)(const Options&), int& exit_code) {
  const auto options = std::make_shared<Options>();
  command.callback([options, run, &exit_code] { exit_code = run(*options); });
  return *options;
}

void add_config(CLI::App& command, std::string& path) {
  command.add_option("--config", path, "The JSON config file")->type_name("FILE")->required();
}

void add_check(CLI::App& app, int& exit_code) {
  CLI::App& command =
      *app.add_subcommand("check", "Check config, plugins and schema binding, with no network");
  add_config(command, on_run(command, run_check, exit_code).config);
}

int run(int argc, char** argv) {
  CLI::App app("Order-gateway plugins that acknowledge EP3 orders from the Kafka bus", "ackline");
  app.set_version_flag("--version", "ackline " ACKLINE_VERSION);
  app.require_subcommand(0, 1);
  int exit_code = 0;
  add_check(app, exit_code);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : exit_bad_usage;
  }
  if (!app.get_subcommands().empty()) return exit_code;
  std::fputs(app.help().c_str(), stderr);
  return exit_bad_usage;
}

}  // namespace
}  // namespace ackline::cli

int main(int argc, char** argv) {
  using namespace ackline;
  // A closed pipe or a file at its size limit is a failed write, not the end of the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return cli::run(argc, argv);
  } catch (const sdk::Error& error) {
    std::fprintf(stderr, "error[%s]: %s\n", sdk::status_name(error.code()).data(), error.what());
    return error.code() == ACKLINE_INVALID_ARGUMENT ? cli::exit_bad_usage : cli::exit_failure;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return cli::exit_failure;
  }
}
