// The parts of a runtime that control reads and changes.
#pragma once

#include "control/roster_keeper.hpp"
#include "control/selection_store.hpp"
#include "metrics/exporters.hpp"

namespace ackline::runtime {

// A pointer is null if the config has no such part.
struct Parts {
  Services& services;
  Settings& settings;
  SelectionStore& selection;
  FeedSet& feeds;
  Exporters& exporters;
  Journal* journal;
  // These four come with a chain.
  OrderEntry* entry;
  OrderManager* orders;
  const Recovery* recovery;
  RosterKeeper* roster;

  [[nodiscard]] OrderManager& need_orders() const {
    if (orders == nullptr) sdk::fail(ACKLINE_FAILED_PRECONDITION, "the config names no \"chain\"");
    return *orders;
  }

  // Loads plugins as they would be under that config.
  [[nodiscard]] Loader loader_under(const Settings& config) const {
    const Accounts draining =
        roster != nullptr ? roster->roster().draining_under(config.orders) : Accounts();
    return {plugin_settings(config, draining), services.for_plugins()};
  }
};

}  // namespace ackline::runtime
