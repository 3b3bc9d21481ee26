// A chain plugin that fails part of the way through an import, so that a swap to it must be undone.
#include <ackline/sdk/chain_plugin.hpp>

#include "chain/core.hpp"

namespace ackline::simulation {
namespace {

class FailingImport : public chain::Core {
 public:
  FailingImport(sdk::Config& config, const sdk::Host& host, const ackline_chain_sink& sink)
      : Core(read_policy(config, chain::Gates::pipelined), host, sink) {}

  void import_record(const ackline_chain_record& record) {
    if (std::exchange(has_one_, true)) sdk::fail(ACKLINE_INTERNAL, "a scripted failure");
    Core::import_record(record);
  }

 private:
  bool has_one_ = false;
};

}  // namespace
}  // namespace ackline::simulation

ACKLINE_DEFINE_PLUGIN(ACKLINE_KIND_CHAIN, "chain_failing", "0", "{}",
                      ackline::sdk::chain_api<ackline::simulation::FailingImport>)
