// A replica plugin whose store is the simulation's model.
#include <bit>

#include "scripted_replica.hpp"

namespace ackline::simulation {
namespace {

class Replica {
 public:
  Replica(sdk::Config& config, const sdk::Host&)
      : link_(*std::bit_cast<ScriptedReplica*>(config.integer("source", 0, 1, INT64_MAX))) {}

  auto read(auto... arguments) { return link_.read(arguments...); }
  void write(const ackline_replica_write& write) { link_.write(write); }
  void meet(auto... arguments) { link_.meet(arguments...); }

 private:
  ScriptedReplica& link_;
};

}  // namespace
}  // namespace ackline::simulation

ACKLINE_DEFINE_PLUGIN(ACKLINE_KIND_REPLICA, "replica_scripted", "0", nullptr,
                      ackline::sdk::replica_api<ackline::simulation::Replica>)
