// What an execution, or a search result read as one, means for a chain.
#pragma once

#include "chain.hpp"

namespace ackline::chain {

inline bool from_search(const ackline_execution& report) { return report.id.size == 0; }

inline bool is_older(const Chain& chain, const ackline_execution& report) {
  return report.transact_unix_ns != 0 && report.transact_unix_ns < chain.transact_unix_ns;
}

inline bool is_newer(const Chain& chain, const ackline_execution& report) {
  return report.transact_unix_ns > chain.transact_unix_ns;
}

inline bool carries_new_fill(const Chain& chain, const ackline_execution& report) {
  return report.last_qty_scaled > 0 && report.cum_qty_scaled > chain.announced_qty_scaled;
}

// Whether the exchange has lowered the filled total, as a busted trade may. A repeated execution
// shows a lower total too, but is never newer than every report so far. A search may be stale, so
// it does not count.
inline bool shows_bust(const Chain& chain, const ackline_execution& report) {
  return !from_search(report) && is_newer(chain, report) &&
         report.type != ACKLINE_EXECUTION_REJECTED &&
         report.cum_qty_scaled - report.last_qty_scaled < chain.announced_qty_scaled;
}

// The state in which the report leaves the order, or 0 if that is an open one.
inline std::int32_t ending_of(const ackline_execution& report) {
  // EP3 has no such order state, so only the type tells this ending from an expiry.
  if (report.type == ACKLINE_EXECUTION_DONE_FOR_DAY) return ACKLINE_STATE_DONE_FOR_DAY;
  if (sdk::has_ended(report.order_state)) return report.order_state;
  switch (report.type) {
    case ACKLINE_EXECUTION_CANCELED: return ACKLINE_STATE_CANCELED;
    case ACKLINE_EXECUTION_REJECTED: return ACKLINE_STATE_REJECTED;
    case ACKLINE_EXECUTION_EXPIRED: return ACKLINE_STATE_EXPIRED;
    default: return 0;
  }
}

}  // namespace ackline::chain
