#include "control/control.hpp"

#include <ackline/sdk/config.hpp>
#include <boost/json/serialize.hpp>

namespace ackline::runtime {
namespace {

using boost::json::object;
using boost::json::serialize;
using sdk::cat;

Operation read_operation(std::string_view json) {
  sdk::Config keys(sdk::parse_object(json, "the request"), "", "");
  Operation operation;
  if (!keys.has("op")) keys.refuse("op", "is missing");
  const std::string& op = operation.op =
      keys.choice("op", {"status", "swap", "add", "promote", "remove", "retry"});
  if (op != "status") {
    if (op == "swap") {
      operation.kind = keys.choice("kind", {"feed", "chain", "entry", "telemetry"});
    } else if (op == "add" || op == "remove") {
      operation.kind = keys.choice("kind", {"feed", "telemetry"});
    } else {
      operation.kind = keys.choice("kind", {"feed"});
    }
    operation.name = op == "retry" ? keys.text("name", "") : keys.text("name");
    operation.dry_run = keys.flag("dry_run", false);
  }
  if (op == "add" && keys.choice("role", {"shadow", "active"}) == "active")
    operation.role = Role::active;
  if (op == "retry") operation.skip = keys.flag("skip", false);
  keys.finish();
  return operation;
}

std::string failure(ackline_status code, std::string_view error, std::string_view cause,
                    std::string_view impact, std::string_view next) {
  return serialize(object{{"done", true},
                          {"ok", false},
                          {"code", sdk::status_name(code)},
                          {"error", error},
                          {"cause", cause},
                          {"impact", impact},
                          {"next", next}});
}

sdk::Metric swaps_of(const sdk::Host& host, std::string_view kind, std::string_view result) {
  return host.metric(ACKLINE_METRIC_COUNTER, "ackline_swaps_total",
                     "Swaps of a plugin, done or undone", {{"kind", kind}, {"result", result}});
}

}  // namespace

Control::Control(Services& services, Target& target) : services_(services), target_(target) {
  // From zero, so that the first swap shows as an increase.
  for (const std::string_view kind : {"feed", "chain", "entry", "telemetry"}) {
    for (const std::string_view result : {"done", "undone"})
      swaps_of(services.host(), kind, result);
  }
}

void Control::begin_at_start(Operation operation, const std::function<Steps(Operation&)>& change) {
  begin(std::move(operation), [](std::string_view, bool) {});
  steps_ = change(operation_);
}

std::string Control::refusal(const sdk::Error& error) {
  return failure(error.code(), "cannot read the request", error.what(), "none",
                 "correct the request");
}

void Control::request(std::string_view json, const Respond& respond) {
  Operation operation = read_operation(json);
  if (operation.op == "status") {
    respond(serialize(
                object{{"done", true}, {"ok", true}, {"message", "status"}, {"status", status()}}),
            true);
    return;
  }
  if (steps_.under_way()) {
    respond(failure(ACKLINE_ABORTED, "cannot " + operation.title(),
                    "another operation is under way: " + operation_.title(), "none",
                    "try again when it has ended"),
            true);
    return;
  }
  begin(std::move(operation), respond);
  steps_ = carry_out();
}

void Control::begin(Operation operation, Respond respond) {
  operation_ = std::move(operation);
  respond_ = std::move(respond);
  operation_.progress = [this](const std::string& text) {
    services_.host().log(ACKLINE_LOG_INFO, operation_.title(), ": ", text);
    respond_(serialize(object{{"progress", text}}), false);
  };
  services_.wake();
}

Steps Control::carry_out() {
  co_await target_.change(operation_);
  if (operation_.dry_run) {
    operation_.conclude(cat("dry run: nothing stands in the way of ", operation_.title(),
                            ", and nothing has changed"));
    co_return;
  }
  co_await target_.save_selection();
}

void Control::poll() {
  if (!steps_.under_way()) return;
  sdk::ErrorSlot error;
  const ackline_status status = sdk::guard(&error, [this] { steps_.advance(); });
  if (!steps_.under_way()) finish(status, error.message);
}

void Control::finish(ackline_status status, std::string_view cause) {
  const sdk::Host& host = services_.host();
  const bool done = status == ACKLINE_OK;
  steps_ = {};
  if (operation_.op == "swap" && !operation_.dry_run) {
    swaps_of(host, operation_.kind, done ? "done" : "undone").record(1);
    swaps_ += done ? 1 : 0;
  }
  const Respond respond = std::exchange(respond_, {});
  if (!done) {
    host.log(ACKLINE_LOG_ERROR, "cannot ", operation_.title(), ": ", cause);
    respond(failure(status, "cannot " + operation_.title(), cause, target_.impact(operation_.kind),
                    operation_.next.empty() ? "correct the cause, and try again" : operation_.next),
            true);
    return;
  }
  host.log(ACKLINE_LOG_INFO, std::string_view(operation_.result["message"].as_string()));
  operation_.result["done"] = true;
  operation_.result["ok"] = true;
  respond(serialize(operation_.result), true);
}

object Control::status() {
  object status = target_.describe();
  status["swaps"] = swaps_;
  status["operation"] = nullptr;
  if (steps_.under_way()) status["operation"] = operation_.title();
  return status;
}

}  // namespace ackline::runtime
