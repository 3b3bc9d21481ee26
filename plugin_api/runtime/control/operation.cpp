// Reads a control request. docs/control.md has its keys.
#include "control/operation.hpp"

#include <ackline/sdk/config.hpp>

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

}  // namespace

Operation read_operation(std::string_view json) {
  sdk::Config keys(sdk::parse_object(json, "the request"), "", "");
  if (!keys.has("op")) keys.refuse("op", "is missing");
  Operation operation{keys.choice(
      "op", {"status", "swap", "add", "promote", "remove", "retry", "reload", "halt", "resume"})};
  const std::string& op = operation.op;
  if (op == "halt" || op == "resume") {
    read_halt_keys(keys, operation);
  } else if (op != "status" && op != "reload") {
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
