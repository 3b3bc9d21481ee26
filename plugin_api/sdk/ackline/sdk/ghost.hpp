// An order that was reported rejected, and that the exchange turns out to hold.
#pragma once

#include <ackline/sdk/records.hpp>

namespace ackline::sdk {

// Its place was rejected on an RPC's word or a search's silence, so the exchange may yet show it.
[[nodiscard]] inline bool may_be_ghost(const ackline_chain_record& record) noexcept {
  return record.state == ACKLINE_STATE_REJECTED && record.version_count != 0 &&
         standing_version(record).presumed != 0;
}

}  // namespace ackline::sdk
