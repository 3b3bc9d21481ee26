// The metrics that the gateway records itself. The runtime records those that end at the exchange.
#pragma once

#include "protocol/event_kind.hpp"

#include <ackline/runtime.h>

#include <map>

namespace ackline::gateway {

class Series {
 public:
  explicit Series(ackline_runtime* runtime);

  // The socket has taken the event's last byte.
  void event_written(const Timing& timing, std::int64_t now_ns) const noexcept;
  // It never will. The slowest requests are the likeliest to end so, which is why they are counted.
  void event_dropped(const Timing& timing) const noexcept;
  void session_evicted() const noexcept { ackline_metric_record(evictions_, 1); }

  // Opens a series on first use, so it is not for the runtime's callbacks.
  void rest_answered(std::string_view route_label, int code, std::int64_t span_ns);

 private:
  using ByEvent = std::array<ackline_metric*, event_traits.size()>;

  ackline_runtime* runtime_;
  ByEvent from_arrival_{};
  ByEvent from_request_{};  // Null for an event that answers no request.
  ackline_metric* evictions_;
  ackline_metric* unanswered_stamps_;
  std::map<std::pair<std::string_view, int>, ackline_metric*> rest_;
};

}  // namespace ackline::gateway
