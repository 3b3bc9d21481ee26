// One thing that an operator asks for, and the functions that carry each kind out.
#pragma once

#include <boost/json/object.hpp>

#include "control/config_reading.hpp"
#include "control/parts.hpp"

namespace ackline::runtime {

struct Operation {
  // The request.
  std::string op;
  std::string kind{};
  std::string name{};
  Role role = Role::shadow;
  bool dry_run = false;
  bool skip = false;
  bool cancel = false;
  std::string replacing{};
  std::int64_t timeout_ns = 0;  // 0 for the default.

  std::function<void(const std::string&)> progress{};
  // Its "message", and whatever else it reports.
  boost::json::object result{};
  // What to advise if it fails from here on, and what that would mean. Each is empty for the usual.
  std::string next{};
  std::string impact{};
  // The kind of each swap that it has made, and whether that was done or undone.
  std::vector<std::pair<std::string, bool>> swaps{};

  [[nodiscard]] std::string title() const {
    return sdk::cat(op, kind.empty() ? "" : " ", kind, name.empty() ? "" : " ", name);
  }
  // The headline of its failure.
  [[nodiscard]] std::string error() const {
    if (op == "handover") return "cannot hand over";
    return sdk::cat("cannot ", result.contains("applied") ? "complete " : "", title());
  }
  void conclude(const std::string& message) { result["message"] = message; }
  [[nodiscard]] std::string message() const {
    const boost::json::value* const text = result.if_contains("message");
    return text != nullptr ? std::string(text->as_string()) : "";
  }
  [[noreturn]] void refuse(const std::string& cause, std::string advice) {
    next = std::move(advice);
    throw sdk::Error(ACKLINE_FAILED_PRECONDITION, cause);
  }
};

// Takes an operation's progress, and last of all its result.
using Respond = std::function<void(std::string_view json, bool done)>;

// The result of one that has ended. cause is for a failure.
[[nodiscard]] std::string result_of(const Operation& operation, ackline_status status,
                                    std::string_view cause);
// The answer to a request that was refused before it began.
[[nodiscard]] std::string refusal_of(const sdk::Error& error);

// Throws INVALID_ARGUMENT for a request that it cannot read.
Operation read_operation(std::string_view json);

// An operator's swap, add, promote, remove or retry, which also outlasts a restart.
Steps choose_plugin(const Parts& parts, Operation& operation);
Steps reload(const Parts& parts, Operation& operation);
// Two parts of that, which a standby's reload has too.
Steps read_for_reload(Services& services, const Settings& running, Operation& operation,
                      std::optional<ConfigReading>& reading);
void apply_disabled_metrics(Services& services, const Settings& running, const Settings& next);
// Ends when a standby is ready and nothing is in flight. Its result names that one as "standby".
Steps hand_over(const Parts& parts, Operation& operation);
// These two take effect in their first step.
Steps halt(const Parts& parts, Operation& operation);
Steps resume(const Parts& parts, Operation& operation);

// What a change of plugins may use, besides the one part that it changes.
struct OperationContext {
  Services& services;
  const Loader& loader;
  std::int64_t swap_timeout_ns;
};

// Each of these undoes what it did before it throws. Besides an operator's ops, they take "try",
// which connects a feed and drops it, and "refresh", which swaps one exporter for itself.
Steps change_plugin(const Parts& parts, const Loader& loader, Operation& operation);
Steps change_feeds(const OperationContext& context, FeedSet& feeds, Operation& operation);

// After a start from another feed's position: swaps that feed for the selected ones.
Steps reach_selection(OperationContext context, FeedSet& feeds, Selection selection,
                      Operation& operation);

}  // namespace ackline::runtime
