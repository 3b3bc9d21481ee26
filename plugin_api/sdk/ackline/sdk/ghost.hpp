// The name that 0.1.0 gave to is_presumed_rejected.
#pragma once

#include <ackline/sdk/records.hpp>

namespace ackline::sdk {

[[nodiscard]] inline bool may_be_ghost(const ackline_chain_record& record) noexcept {
  return is_presumed_rejected(record);
}

}  // namespace ackline::sdk
