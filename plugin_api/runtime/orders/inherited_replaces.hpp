// The replaces that were in flight when this side took over through a replica. The side that sent
// them may only be frozen, so one can land at any time, and the exchange cannot be told to refuse
// it. One is *stale* if its owner has since been told that it failed, or that a later one stands.
// No I/O.
#pragma once

#include <ackline/order.h>

#include <map>
#include <set>
#include <string>

namespace ackline::runtime {

class InheritedReplaces {
 public:
  // stored is what follow last gave for the chain.
  void restore(const ackline_chain_record& record, std::string_view stored, bool inherits);
  // Takes each change of each chain. Returns what to keep with it, which lasts until the next call.
  std::string_view follow(const ackline_chain_record& record);
  void forget(std::string_view chain_id);

  // Call it before the event's change is followed.
  [[nodiscard]] bool shows_stale_replace(const ackline_event& event) const;

 private:
  struct Chain {
    std::string ids;  // Each between two NULs.
    std::set<std::string, std::less<>> awaited;
  };

  std::map<std::string, Chain, std::less<>> chains_;
};

}  // namespace ackline::runtime
