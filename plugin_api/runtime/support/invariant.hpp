// Checks of what the runtime's own code relies on.
#pragma once

#include <ackline/sdk/error.hpp>

namespace ackline::runtime {

// assert would abort the host, with its orders live. This throws instead, and the runtime latches.
inline void require(bool holds, std::string_view invariant) {
  if (!holds) sdk::fail(ACKLINE_INTERNAL, "an invariant of the runtime is broken: ", invariant);
}

}  // namespace ackline::runtime
