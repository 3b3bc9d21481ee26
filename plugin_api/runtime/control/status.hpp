// A runtime's state as JSON. docs/control.md describes each key.
#pragma once

#include <boost/json/object.hpp>

#include "control/selection_store.hpp"
#include "metrics/exporters.hpp"
#include "orders/order_manager.hpp"
#include "orders/recovery/recovery.hpp"

namespace ackline::runtime {

// A pointer is null if the config has no such part.
struct StatusSources {
  ackline_health health;
  const sdk::Host& host;
  const SelectionStore& selection;
  const FeedSet& feeds;
  const Exporters& exporters;
  const Journal* journal;
  const OrderEntry* entry;
  const OrderManager* orders;
  const Recovery* recovery;
};

boost::json::object describe_status(const StatusSources& sources);

}  // namespace ackline::runtime
