// The metrics of a runtime and all its plugins. Recording takes no lock and allocates nothing.
#pragma once

#include <ackline/telemetry.h>

#include <memory>
#include <string_view>

namespace ackline::runtime {

// Every method may be called from any thread.
class Recorder {
 public:
  Recorder();
  ~Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  // Throws sdk::Error for a bad name or label, a name reused with another kind, or too many series.
  ackline_metric* open(const ackline_metric_desc& desc);
  static void record(ackline_metric* metric, double value) noexcept;
  void enable(std::string_view name, bool enabled);
  void snapshot(ackline_snapshot_visitor visit, void* context);

  // Moves the 60-second windows on. Called several times a second, so that record reads no clock.
  void advance(std::int64_t now_monotonic_ns);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ackline::runtime
