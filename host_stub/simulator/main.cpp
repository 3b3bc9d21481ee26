// The command line of ackline-sim.
#include <CLI/CLI.hpp>
#include <iostream>

#include "simulator/capture.hpp"
#include "simulator/scenarios.hpp"
#include "simulator/serve.hpp"
#include "simulator/serve_capture.hpp"

namespace ackline::sim {
namespace {

constexpr int exit_failure = 1;
constexpr int exit_bad_usage = 2;

struct Arguments {
  ServeOptions serve;
  SchemaFiles schema;
  ExchangeOptions exchange;
  BusOptions bus;
  std::string scenario;
  std::string capture_directory;
  std::string chunk_headers = "big_endian";
  std::string below_filled = "reject";
  bool list_scenarios = false;
};

CLI::Option* add_choice(CLI::App& app, const std::string& name, std::string& value,
                        const std::vector<std::string>& choices, const std::string& help) {
  return app.add_option(name, value, help)->check(CLI::IsMember(choices))->capture_default_str();
}

void add_serve_options(CLI::App& app, ServeOptions& serve, CLI::Option* directory) {
  auto* certificate =
      app.add_option("--tls-cert", serve.certificate_path, "Serve TLS with this self-signed PEM");
  auto* key = app.add_option("--tls-key", serve.key_path, "The certificate's key");
  for (CLI::Option* option : {
           app.add_option_function<std::string>(
               "--brokers", [&serve](const std::string& list) { serve.brokers = list; },
               "A Kafka broker on loopback, in place of the embedded one"),
           add_choice(app, "--dropcopy-delay", serve.dropcopy_delay, {"none", "production"},
                      "Delay the drop copy by a model of production"),
           add_choice(app, "--idempotence", serve.idempotence, {"on", "off"},
                      "Off spares CPU under load, but an outage may reorder records"),
           add_choice(app, "--compression", serve.compression,
                      {"none", "gzip", "snappy", "lz4", "zstd"}, "The producer's codec"),
           certificate->check(CLI::ExistingFile)->needs(key),
           key->check(CLI::ExistingFile)->needs(certificate),
           app.add_option("--token", serve.token, "Require this token on every gRPC call"),
           add_choice(app, "--token-scheme", serve.token_scheme, {"bearer", "bare"},
                      "How the token is sent"),
           app.add_option("--searches-per-minute", serve.searches_per_minute,
                          "Limit searches; 0 for no limit")
               ->check(CLI::Range(0, 1'000'000)),
           app.add_flag("--host-config", serve.writes_host_config,
                        "Also write host.json, a config for a host of your own"),
       }) {
    option->needs(directory)->group("Serving");
  }
}

void add_options(CLI::App& app, Arguments& arguments) {
  auto* mode = app.add_option_group("Modes");
  mode->require_option(1);
  auto* directory = mode->add_option("--dir", arguments.serve.directory,
                                     "Serve, and write a gateway config into this folder");
  auto* scenario =
      mode->add_option("--scenario", arguments.scenario, "Write a paired capture of NAME, or all");
  mode->add_option("--serve-capture", arguments.capture_directory,
                   "Serve this paired capture, and publish it at SIGUSR1")
      ->check(CLI::ExistingDirectory);
  mode->add_flag("--list-scenarios", arguments.list_scenarios, "Print the scenarios' names");
  scenario->needs(app.add_option("--write", arguments.capture_directory, "The capture's folder")
                      ->needs(scenario));
  auto* schema = app.add_option("--schema", arguments.schema.descriptor_set,
                                "Speak this descriptor set, and not the stand-in")
                     ->check(CLI::ExistingFile);
  app.add_option("--mapping", arguments.schema.mapping, "Its mapping file")
      ->check(CLI::ExistingFile)
      ->needs(schema);
  app.add_option("--chunk-bytes", arguments.bus.chunk_bytes, "Split messages larger than this")
      ->check(CLI::Range(16, 1'000'000))
      ->capture_default_str();
  add_choice(app, "--chunk-headers", arguments.chunk_headers, {"big_endian", "decimal"},
             "Big-endian integers, or text");
  add_choice(app, "--replace-at-or-below-filled", arguments.below_filled, {"reject", "close"},
             "Refuse such a replace, or end the order as filled");
  app.add_option("--history", arguments.exchange.history_limit,
                 "How many reports, closed orders and drop-copy records to keep")
      ->check(CLI::Range(1, 100'000'000))
      ->capture_default_str();
  add_serve_options(app, arguments.serve, directory);
}

int run(int argc, char** argv) {
  CLI::App app("A stand-in for the EP3 exchange, for tests and demos.", "ackline-sim");
  app.set_version_flag("--version", ACKLINE_VERSION);
  Arguments arguments;
  add_options(app, arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : exit_bad_usage;
  }
  arguments.bus.decimal_chunk_headers = arguments.chunk_headers == "decimal";
  if (arguments.below_filled == "close") {
    arguments.exchange.replace_at_or_below_filled = ReplaceAtOrBelowFilled::close;
  }

  if (arguments.list_scenarios) {
    for (const auto& [name, must_fail] : scenario_names()) {
      std::cout << name << (must_fail ? " (must fail)" : "") << '\n';
    }
  } else if (app.count("--serve-capture") > 0) {
    serve_capture(arguments.capture_directory, arguments.schema);
  } else if (app.count("--write") > 0) {
    write_capture(arguments.scenario, arguments.capture_directory, arguments.schema,
                  arguments.exchange, arguments.bus);
  } else {
    serve(arguments.serve, arguments.schema, arguments.exchange, arguments.bus);
  }
  return 0;
}

}  // namespace
}  // namespace ackline::sim

int main(int argc, char** argv) {
  try {
    return ackline::sim::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "ackline-sim: " << error.what() << '\n';
    const bool refused = dynamic_cast<const std::invalid_argument*>(&error) != nullptr;
    return refused ? ackline::sim::exit_bad_usage : ackline::sim::exit_failure;
  }
}
