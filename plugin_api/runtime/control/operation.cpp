// Reads a control request, and writes its result. docs/control.md has their keys.
#include "control/operation.hpp"

#include <ackline/sdk/config.hpp>
#include <boost/json/serialize.hpp>

namespace ackline::runtime {
namespace {

void read_plugin_keys(sdk::Config& keys, Operation& operation) {
  const std::string& op = operation.op;
  if (op == "swap") {
    operation.kind = keys.choice("kind", {"feed", "chain", "entry", "policy", "telemetry"});
  } else if (op == "add" || op == "remove") {
    operation.kind = keys.choice("kind", {"feed", "policy", "telemetry"});
  } else {
    operation.kind = keys.choice("kind", {"feed"});
  }
  operation.name = op == "retry" ? keys.text("name", "") : keys.text("name");
  if (op == "add" && keys.choice("role", {"shadow", "active"}) == "active")
    operation.role = Role::active;
  if (op == "retry") operation.skip = keys.flag("skip", false);
  if (op == "swap" && operation.kind == "policy") operation.replacing = keys.text("replacing", "");
}

void read_halt_keys(sdk::Config& keys, Operation& operation) {
  // It has no default, so that no slip halts or resumes everything.
  if (!keys.has("kind")) keys.refuse("kind", "is missing");
  operation.kind = keys.choice("kind", {"account", "symbol", "all"});
  if (operation.kind != "all") {
    operation.name = keys.text("name");
    if (operation.name.empty() || operation.name.size() > ACKLINE_MAX_NAME_SIZE)
      keys.refuse("name", sdk::cat("must have 1 to ", ACKLINE_MAX_NAME_SIZE, " bytes"));
  }
  if (operation.op != "halt") return;
  operation.cancel = keys.flag("cancel", false);
  operation.timeout_ns = keys.integer("timeout_ms", 0, 1, 3'600'000) * millisecond_ns;
}

boost::json::object failure(ackline_status code, std::string_view error, std::string_view cause,
                            std::string_view impact, std::string_view next) {
  return {{"done", true},   {"ok", false},    {"code", sdk::status_name(code)},
          {"error", error}, {"cause", cause}, {"impact", impact},
          {"next", next}};
}

}  // namespace

std::string result_of(const Operation& operation, ackline_status status, std::string_view cause) {
  boost::json::object result{{"done", true}, {"ok", true}};
  if (status != ACKLINE_OK) {
    result = failure(status, operation.error(), cause, operation.impact,
                     operation.next.empty() ? "correct the cause, and try again" : operation.next);
  }
  result.insert(operation.result.begin(), operation.result.end());
  return boost::json::serialize(result);
}

std::string refusal_of(const sdk::Error& error) {
  return boost::json::serialize(failure(error.code(), "cannot read the request", error.what(),
                                        "none", "correct the request"));
}

Operation read_operation(std::string_view json) {
  sdk::Config keys(sdk::parse_object(json, "the request"), "", "");
  if (!keys.has("op")) keys.refuse("op", "is missing");
  Operation operation{keys.choice("op", {"status", "swap", "add", "promote", "remove", "retry",
                                         "reload", "halt", "resume", "handover"})};
  const std::string& op = operation.op;
  if (op == "halt" || op == "resume") {
    read_halt_keys(keys, operation);
  } else if (op != "status" && op != "reload" && op != "handover") {
    read_plugin_keys(keys, operation);
  }
  if (op != "status") {
    operation.dry_run = keys.flag("dry_run", false);
    keys.text("reason", "");  // It is only recorded.
  }
  keys.finish();
  return operation;
}

}  // namespace ackline::runtime
