// How the simulation's replica module reaches the model, which lives in the test program. The
// module's config holds the address of one of these, and it passes every call on.
#pragma once

#include <ackline/sdk/replica_plugin.hpp>

namespace ackline::simulation {

// The calls of replica.h. A failure is an sdk::Error.
class ScriptedReplica {
 public:
  virtual ~ScriptedReplica() = default;
  virtual ackline_replica_head read(const ackline_replica_query& query, sdk::GiveBytes give) = 0;
  virtual void write(const ackline_replica_write& write) = 0;
  virtual void meet(std::string_view id, std::string_view report, std::uint32_t within_ms,
                    sdk::GiveBytes give) = 0;
};

}  // namespace ackline::simulation
