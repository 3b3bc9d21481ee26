// What the benchmark's own exchange has published, and its feed plugin has yet to deliver.
#pragma once

#include "bench/orders.hpp"

#include <ackline/sdk/host.hpp>

#include <deque>

namespace ackline::bench {

// Only the owner thread touches it.
struct LocalBus {
  struct Report {
    std::uint64_t serial;  // The order's.
    bool canceled;         // Otherwise it is new.
    std::string clord_id;
    std::int64_t transact_unix_ns;
  };

  sdk::Host host;  // The feed's.
  std::deque<Report> unread;
  std::uint64_t delivered = 0;
};

}  // namespace ackline::bench
