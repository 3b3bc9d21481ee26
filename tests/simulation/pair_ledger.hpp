// The promises of an active side and its standby, held against the exchange's truth.
#pragma once

#include <ackline/runtime.h>

#include "order_entry.hpp"
#include "replica_model.hpp"

namespace ackline::simulation {

// One side's time in the active role.
struct Spell {
  std::uint64_t number = 0;  // Also the owner of its cancel-on-disconnect orders.
  std::uint64_t epoch = 0;   // 0 with no replica.
};

// By chain id: price and quantity.
using Margin = std::map<std::string, std::pair<std::int64_t, std::int64_t>>;

class PairLedger {
 public:
  PairLedger(Timeline& timeline, const sim::History& truth, const ReplicaModel& replica)
      : timeline_(timeline), truth_(truth), replica_(replica) {}

  Spell begin_spell(std::uint64_t epoch) { return {++spells_, epoch}; }
  void end_spell(const Spell& spell) { ended_spells_.insert(spell.number); }
  // False once another side has claimed the lease, whether or not this one knows.
  [[nodiscard]] bool is_current(const Spell& spell) const {
    return spell.epoch == replica_.epoch();
  }

  void on_submit(const ackline_request& request);
  void on_admitted(const Spell& spell, const ackline_request& request);
  void on_command(const Spell& spell, const ackline_command& command);
  void on_event(const Spell& spell, const ackline_event& event);
  // As the client gets it, live or in a replay.
  void on_received(const ackline_event& event) { received_.insert(text(event.id)); }

  // What is wrong with that side's chains now, but may yet come right.
  [[nodiscard]] Problems differences(ackline_runtime* runtime, const Margin& margin) const;
  // The same for the exchange's orders, and for what the client has had.
  [[nodiscard]] Problems unkept_promises() const;

  template <class... Parts>
  void violate(const Parts&... parts) {
    violations.push_back(sdk::cat(parts...));
    timeline_.trace("VIOLATION: ", violations.back());
  }

  Problems violations;
  bool is_halted = false;      // For the second account, and the operator was told so.
  bool missed_events = false;  // The client was told that it could not resume.

 private:
  struct Place {
    std::uint64_t cid;
    std::uint64_t owner;
  };

  Timeline& timeline_;
  const sim::History& truth_;
  const ReplicaModel& replica_;
  std::uint64_t spells_ = 0;
  std::set<std::uint64_t> ended_spells_;
  std::map<std::string, Place> places_;
  std::map<std::string, std::uint64_t> sent_in_;     // Each version's spell.
  std::map<std::string, std::uint64_t> refused_in_;  // Of those that a later spell gave up on.
  std::set<std::string> stale_;                      // Chain ids.
  std::map<std::uint64_t, std::string> sequences_;
  std::set<std::string> received_;
};

}  // namespace ackline::simulation
