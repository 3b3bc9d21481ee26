// The metrics that the gateway records itself. The runtime records those of orders and events.
#pragma once

#include "protocol/event_kind.hpp"

#include <ackline/runtime.h>

#include <map>

namespace ackline::gateway {

class Series {
 public:
  explicit Series(ackline_runtime* runtime);

  // The socket has taken the event's last byte.
  void event_written(const Timing& timing, std::int64_t now_ns) const noexcept {
    ackline_runtime_written(runtime_, &timing.trace, timing.session, now_ns);
  }
  // It never will.
  void event_dropped(const Timing& timing) const noexcept { event_written(timing, 0); }
  void session_evicted() const noexcept { ackline_metric_record(evictions_, 1); }
  void session_resumed(bool served) const noexcept {
    ackline_metric_record(served ? resumes_served_ : resumes_refused_, 1);
  }
  void events_replayed(std::size_t count) const noexcept {
    ackline_metric_record(replayed_, static_cast<double>(count));
  }

  // Opens a series on first use, so it is not for the runtime's callbacks.
  void rest_answered(std::string_view route_label, int code, std::int64_t span_ns);

 private:
  ackline_runtime* runtime_;
  ackline_metric* evictions_;
  ackline_metric* resumes_served_;
  ackline_metric* resumes_refused_;
  ackline_metric* replayed_;
  std::map<std::pair<std::string_view, int>, ackline_metric*> rest_;
};

}  // namespace ackline::gateway
