// `ackline ctl`: asks a running gateway for its status, or for an operation.
#include <unistd.h>
#include <boost/json/serialize.hpp>

#include <chrono>
#include <cstdio>
#include <sstream>
#include <thread>

#include "commands.hpp"
#include "config_file.hpp"
#include "control_client.hpp"
#include "status_view.hpp"

namespace ackline::cli {
namespace {

namespace json = boost::json;

std::string socket_of(const CtlOptions& options) {
  if (options.config.empty() == options.socket.empty()) {
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "ctl needs one of --config FILE and --socket PATH");
  }
  if (!options.socket.empty()) return options.socket;
  std::string path;
  try {
    path = load_config_file(options.config).runtime_keys().path("control_socket");
  } catch (const sdk::Error& error) {
    sdk::fail(error.code(), error.what(),
              ". Nothing was asked of the gateway; --socket PATH reaches it without this file");
  }
  if (path.empty()) {
    sdk::fail(ACKLINE_INVALID_ARGUMENT, options.config,
              " has no \"control_socket\"; set one and restart the gateway");
  }
  return path;
}

json::object request_of(const CtlOptions& options) {
  json::object request{{"op", options.op}};
  if (options.op != "reload" && options.op != "handover") request["kind"] = options.kind;
  request["dry_run"] = options.dry_run;
  const bool halts = options.op == "halt" || options.op == "resume";
  if (halts && options.names.empty() != (options.kind == "all")) {
    sdk::fail(ACKLINE_INVALID_ARGUMENT, options.op,
              " takes one of: account ID, symbol SYMBOL, all");
  }
  std::vector<std::string> words = options.names;
  // promote and retry are only for feeds, so the kind may be left out.
  if (words.size() == 2 || (options.op == "retry" && !words.empty() && words[0] == "feed")) {
    if (words[0] != "feed") sdk::fail(ACKLINE_INVALID_ARGUMENT, options.op, " is only for feeds");
    words.erase(words.begin());
  }
  if (!words.empty()) request["name"] = words[0];
  if (!options.role.empty()) request["role"] = options.role;
  if (options.skip) request["skip"] = true;
  if (options.cancel) request["cancel"] = true;
  if (options.timeout_s != 0) request["timeout_ms"] = options.timeout_s * 1'000;
  if (!options.replacing.empty()) request["replacing"] = options.replacing;
  if (!options.reason.empty()) request["reason"] = options.reason;
  return request;
}

bool print(const std::string& text) {
  return std::fputs(text.c_str(), stdout) >= 0 && std::fflush(stdout) == 0;
}

// A reload's has a line for each change.
std::string message_lines(const json::object& result) {
  const json::value* const message = result.if_contains("message");
  if (message == nullptr || !message->is_string()) return "";
  std::string text;
  std::istringstream lines{std::string(message->get_string())};
  for (std::string line; std::getline(lines, line);) text += without_controls(line) + '\n';
  return text;
}

int report_failure(const json::object& result, bool as_json) {
  print(as_json ? json::serialize(result) + '\n' : message_lines(result));
  std::fputs(operator_error(result).c_str(), stderr);
  return shown(result, "code") == "InvalidArgument" ? exit_bad_usage : exit_failure;
}

std::string status_page(const json::object& result, bool as_json) {
  if (!succeeded(result)) return as_json ? json::serialize(result) + '\n' : operator_error(result);
  const json::object& status = result.at("status").as_object();
  return as_json ? json::serialize(status) + '\n' : status_text(status);
}

// A watch outlasts a restart of the gateway, and ends when its reader goes.
int show_status(const std::string& socket, const CtlOptions& options) {
  json::object result = control(socket, {{"op", "status"}});
  if (!succeeded(result)) return report_failure(result, options.json);
  if (!options.watch) return print(status_page(result, options.json)) ? 0 : exit_failure;
  const bool redraws = !options.json && isatty(STDOUT_FILENO) != 0;
  const char* before = redraws ? "\x1b[H\x1b[J" : "";
  const char* after = redraws || options.json ? "" : "\n";
  while (print(before + status_page(result, options.json) + after)) {
    std::this_thread::sleep_for(std::chrono::seconds(1));
    result = control(socket, {{"op", "status"}});
  }
  return 0;
}

}  // namespace

int run_ctl(const CtlOptions& options) {
  const std::string socket = socket_of(options);
  if (options.op == "status") return show_status(socket, options);
  const json::object result = control(socket, request_of(options), [](std::string_view step) {
    std::fputs(sdk::cat(step, '\n').c_str(), stderr);
  });
  if (!succeeded(result)) return report_failure(result, options.json);
  print(options.json ? json::serialize(result) + '\n' : message_lines(result));
  return 0;
}

}  // namespace ackline::cli
