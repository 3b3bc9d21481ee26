// `ackline ctl`: asks a running gateway for its status, or to change its plugins.
#include <unistd.h>
#include <boost/json/serialize.hpp>

#include <chrono>
#include <cstdio>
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
  std::string path = load_config_file(options.config).runtime_keys().path("control_socket");
  if (path.empty()) {
    sdk::fail(ACKLINE_INVALID_ARGUMENT, options.config,
              " has no \"control_socket\"; set one and restart the gateway");
  }
  return path;
}

json::object request_of(const CtlOptions& options) {
  json::object request{{"op", options.op}, {"kind", options.kind}, {"dry_run", options.dry_run}};
  std::vector<std::string> words = options.names;
  // promote and retry are only for feeds, so the kind may be left out.
  if (words.size() == 2 || (options.op == "retry" && !words.empty() && words[0] == "feed")) {
    if (words[0] != "feed") sdk::fail(ACKLINE_INVALID_ARGUMENT, options.op, " is only for feeds");
    words.erase(words.begin());
  }
  if (!words.empty()) request["name"] = words[0];
  if (!options.role.empty()) request["role"] = options.role;
  if (options.skip) request["skip"] = true;
  return request;
}

bool print(const std::string& text) {
  return std::fputs(text.c_str(), stdout) >= 0 && std::fflush(stdout) == 0;
}

int report_failure(const json::object& result, bool as_json) {
  if (as_json) print(json::serialize(result) + '\n');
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
  print((options.json ? json::serialize(result) : shown(result, "message")) + '\n');
  return 0;
}

}  // namespace ackline::cli
