// The part of a subscription request that both feeds take from their config.
#pragma once

#include <ackline/sdk/config.hpp>

namespace ackline::ep3 {

// Empty for all symbols. Refuses the other two filters of EP3's request, which the bus cannot
// honour, so that one feed can always take the other's place.
inline std::vector<std::string> read_symbol_filter(sdk::Config& config) {
  const boost::json::value firms = config.take("firms");
  if (!firms.is_null() && !(firms.is_array() && firms.get_array().empty())) {
    config.refuse("firms",
                  "is not supported: an event does not say which firm an order belongs to");
  }
  if (!config.take("resume_time").is_null()) {
    config.refuse("resume_time", "is not supported: a feed resumes from its token");
  }
  return config.texts("symbols");
}

}  // namespace ackline::ep3
