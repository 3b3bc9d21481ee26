// One change to the running plugins: a swap, add, promote, remove or retry.
#pragma once

#include <boost/json/object.hpp>

#include "feeds/feed_set.hpp"
#include "metrics/exporters.hpp"

namespace ackline::runtime {

class OrderEntry;
class OrderManager;

struct Operation {
  // The request.
  std::string op;
  std::string kind;
  std::string name;
  Role role = Role::shadow;
  bool dry_run = false;
  bool skip = false;

  std::function<void(const std::string&)> progress;
  // Its "message", and whatever else a success reports.
  boost::json::object result;
  // What to advise if it fails from here on.
  std::string next;

  [[nodiscard]] std::string title() const {
    return sdk::cat(op, ' ', kind, name.empty() ? "" : " ", name);
  }
  void conclude(const std::string& message) { result["message"] = message; }
  [[noreturn]] void refuse(const std::string& cause, std::string advice) {
    next = std::move(advice);
    throw sdk::Error(ACKLINE_FAILED_PRECONDITION, cause);
  }
};

// What any operation may use, besides the one part that it changes.
struct OperationContext {
  Services& services;
  const Loader& loader;
  std::int64_t swap_timeout_ns;
};

// Each of these undoes what it did before it throws.
Steps change_feeds(const OperationContext& context, FeedSet& feeds, Operation& operation);
Steps swap_chain(const OperationContext& context, OrderManager& orders, Operation& operation);
Steps swap_entry(const OperationContext& context, OrderEntry& entry, Operation& operation);
Steps change_exporters(const OperationContext& context, Exporters& exporters, Operation& operation);

// After a start from another feed's position: swaps that feed for the selected ones.
Steps reach_selection(const OperationContext& context, FeedSet& feeds, Selection selection,
                      Operation& operation);

}  // namespace ackline::runtime
