// A shadow feed's live parity report: its executions against the active feed's, off the order path.
#pragma once

#include <ackline/feed.h>
#include <ackline/sdk/host.hpp>
#include <boost/json/object.hpp>

#include <memory>

namespace ackline::runtime {

enum class Side { active, shadow };

// Called from the owner thread. Make it once the shadow has started.
class Parity {
 public:
  using Side = runtime::Side;

  // Copies the schema. With no descriptor set only the flat views are compared. Unthreaded, the
  // work is done inside observe and advance.
  Parity(const ackline_feed_schema& schema, sdk::Host host, bool threaded);
  ~Parity();
  Parity(const Parity&) = delete;
  Parity& operator=(const Parity&) = delete;

  // Never blocks: what does not fit the queue is counted as skipped.
  void observe(Side side, const ackline_batch& batch, std::int64_t arrival_monotonic_ns);
  void advance(std::int64_t now_monotonic_ns);
  [[nodiscard]] boost::json::object report() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace ackline::runtime
