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
  CheckOptions& options = on_run(command, run_check, exit_code);
  add_config(command, options.config);
  command.add_flag("--json", options.json, "Print the result as JSON");
}

void add_demo(CLI::App& app, int& exit_code) {
  CLI::App& command =
      *app.add_subcommand("demo", "Trade through a whole rollout against a simulated exchange");
  DemoOptions& options = on_run(command, run_demo, exit_code);
  CLI::Option* schema =
      command.add_option("--schema", options.schema, "Rehearse on your descriptor set")
          ->type_name("SET")
          ->check(CLI::ExistingFile);
  command.add_option("--mapping", options.mapping, "Its mapping file")
      ->type_name("FILE")
      ->check(CLI::ExistingFile)
      ->needs(schema);
  command.add_flag("--json", options.json, "Print the report as JSON");
}

void add_serve(CLI::App& app, int& exit_code) {
  CLI::App& command = *app.add_subcommand("serve", "Run the order gateway");
  ServeOptions& options = on_run(command, run_serve, exit_code);
  add_config(command, options.config);
  command.add_flag("--standby", options.standby,
                   "While another side is active, follow it and take over when it goes");
}

// Gives the option that only a file can take.
CLI::Option* add_bus_file(CLI::App& command, BusFileOptions& options) {
  command.add_option("--schema", options.schema, "Your descriptor set")->type_name("SET");
  command.add_option("--mapping", options.mapping, "Its mapping file")->type_name("FILE");
  return command.add_option("--chunk-headers", options.chunk_headers, "Their encoding")
      ->check(CLI::IsMember({"big_endian", "decimal"}));
}

void add_validate(CLI::App& app, int& exit_code) {
  CLI::App& command = *app.add_subcommand("validate", "Run the conformance suite on a plugin");
  ValidateOptions& options = on_run(command, run_validate, exit_code);
  command.add_option("plugin", options.plugin, "PLUGIN.so")->required()->check(CLI::ExistingFile);
  command.add_option("--plugin-config", options.config, "JSON to use in place of its example")
      ->type_name("FILE");
  CLI::Option* capture =
      command
          .add_option("--capture", options.capture, "Check what a feed delivers of this capture")
          ->type_name("DIR")
          ->check(CLI::ExistingDirectory);
  command.add_option("--resumes", options.resumes, "The most tokens to resume it from")
      ->type_name("N")
      ->check(CLI::Range(1, 1'000'000))
      ->capture_default_str()
      ->needs(capture);
  add_bus_file(command, options.bus)->needs(capture);
  for (const char* name : {"--schema", "--mapping"}) command.get_option(name)->needs(capture);
  command.add_option("--timeout", options.timeout_s, "Seconds that each check may take")
      ->check(CLI::Range(1, 3600));
  command.add_flag("--json", options.json, "Print the result as JSON");
}

void add_ctl(CLI::App& app, int& exit_code) {
  CLI::App& ctl =
      *app.add_subcommand("ctl", "Inspect, reload or halt a running gateway, or swap its plugins");
  CtlOptions& options = on_run(ctl, run_ctl, exit_code);
  ctl.require_subcommand(1);
  ctl.add_option("--config", options.config, "The gateway's config file")->type_name("FILE");
  ctl.add_option("--socket", options.socket, "Or its control socket")->type_name("PATH");
  ctl.add_flag("--json", options.json, "Print the result as JSON");
  const auto operation = [&](const std::string& op, const char* help) -> CLI::App& {
    CLI::App& command = *ctl.add_subcommand(op, help)->fallthrough();
    command.callback([&options, op] { options.op = op; });
    command.add_flag("--json", options.json, "Print the result as JSON");
    if (op == "status") return command;
    command.add_flag("--dry-run", options.dry_run, "Check, and change nothing");
    command.add_option("--reason", options.reason, "Why, for the journal's record");
    return command;
  };
  const auto plugin = [&](CLI::App& command, const std::vector<std::string>& kinds) -> CLI::App& {
    command.add_option("kind", options.kind)->required()->check(CLI::IsMember(kinds));
    command.add_option("name", options.names, "Such as kafka")->required()->expected(1);
    return command;
  };
  operation("status", "Plugins, roles, lag, latches, parity, open chains and latency")
      .add_flag("--watch", options.watch, "Refresh every second");
  plugin(operation("swap", "Replace a plugin while orders flow"),
         {"feed", "chain", "entry", "policy", "telemetry"})
      .add_option("--replacing", options.replacing,
                  "Of several policies, the one that it replaces");
  plugin(operation("add", "Start a second feed, a policy or an exporter"),
         {"feed", "policy", "telemetry"})
      .add_option("--role", options.role, "A feed's role; shadow unless given")
      ->check(CLI::IsMember({"shadow", "active"}));
  operation("promote", "Make a shadow feed active, so that the two race")
      .add_option("name", options.names, "[feed] NAME")
      ->required()
      ->expected(1, 2);
  plugin(operation("remove", "Stop a feed, a policy or an exporter"),
         {"feed", "policy", "telemetry"});
  CLI::App& retry = operation("retry", "Clear a feed's latch");
  retry.add_option("name", options.names, "[feed] [NAME]")->expected(0, 2);
  retry.add_flag("--skip", options.skip, "Restart at the live edge, as a counted gap");
  operation("reload", "Have it read its config file again");
  operation("handover", "Have it finish what is in flight, pass to its standby, and exit");
  const auto target = [&](CLI::App& command) -> CLI::App& {
    command.add_option("kind", options.kind)
        ->required()
        ->check(CLI::IsMember({"account", "symbol", "all"}));
    command.add_option("name", options.names, "The account's id, or the symbol")->expected(0, 1);
    return command;
  };
  CLI::App& halt = target(operation("halt", "Refuse places and replaces, until resume"));
  halt.add_flag("--cancel", options.cancel, "Also cancel every order that is open there");
  halt.add_option("--timeout", options.timeout_s, "Seconds to wait with no progress")
      ->check(CLI::Range(1, 3600));
  target(operation("resume", "Lift a halt"));
}

void add_explain(CLI::App& app, int& exit_code) {
  CLI::App& command = *app.add_subcommand("explain", "Show where an order's time went");
  ExplainOptions& options = on_run(command, run_explain, exit_code);
  add_config(command, options.config);
  command.add_option("order_id", options.order_id, "The id of its place, or of any replace");
  command.add_option("--slowest", options.slowest, "Or list this many of the worst recent orders")
      ->type_name("N")
      ->check(CLI::Range(1, 100'000));
  command.add_flag("--json", options.json, "Print the result as JSON");
}

void add_tail(CLI::App& app, int& exit_code) {
  CLI::App& command = *app.add_subcommand("tail", "Print a feed's batches, or a capture's");
  TailOptions& options = on_run(command, run_tail, exit_code);
  CLI::Option* config =
      command.add_option("--config", options.config, "Follow its feed")->type_name("FILE");
  CLI::Option* file =
      command.add_option("--file", options.file, "Or read a bus.jsonl")->type_name("FILE");
  command.add_option("--feed", options.feed, "Another feed of the config")->needs(config);
  add_bus_file(command, options.bus)->needs(file);
  command.add_option("--symbol", options.bus.symbols, "Only these executions")->needs(file);
  command.add_option("--token", options.token, "Resume after the line that has it");
  command.add_option("--count", options.count, "Stop after this many executions and rejects")
      ->check(CLI::PositiveNumber);
}

void add_capture(CLI::App& app, int& exit_code) {
  CLI::App& command = *app.add_subcommand("capture", "Record the bus and the drop copy, live");
  CaptureOptions& options = on_run(command, run_capture, exit_code);
  add_config(command, options.config);
  command.add_option("--write", options.directory, "The capture's folder")
      ->type_name("DIR")
      ->required();
  command.add_option("--seconds", options.seconds, "Stop then, and not at an interrupt")
      ->check(CLI::Range(1, 604'800));
  command
      .add_option("--margin-ms", options.margin_ms, "The longest that one feed trails the other")
      ->check(CLI::Range(0, 600'000))
      ->capture_default_str();
}

void add_compare(CLI::App& app, int& exit_code) {
  CLI::App& command = *app.add_subcommand("compare", "Compare a paired capture field by field");
  CompareOptions& options = on_run(command, run_compare, exit_code);
  command.add_option("directory", options.directory, "With bus.jsonl and dropcopy.jsonl")
      ->required();
  add_bus_file(command, options.bus);
  command.add_flag("--json", options.json, "Print the result as JSON");
}

int run(int argc, char** argv) {
  CLI::App app("Order-gateway plugins that acknowledge EP3 orders from the Kafka bus", "ackline");
  app.set_version_flag("--version", "ackline " ACKLINE_VERSION);
  app.require_subcommand(0, 1);
  int exit_code = 0;
  add_demo(app, exit_code);
  add_serve(app, exit_code);
  add_check(app, exit_code);
  add_ctl(app, exit_code);
  add_explain(app, exit_code);
  add_tail(app, exit_code);
  add_capture(app, exit_code);
  add_compare(app, exit_code);
  add_validate(app, exit_code);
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
