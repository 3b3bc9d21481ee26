// The entry point of chain_pipelined and chain_depth1, which differ only in their gates.
#include <ackline/sdk/chain_plugin.hpp>

#include "core.hpp"

namespace ackline::chain {
namespace {

struct Plugin : Core {
  Plugin(sdk::Config& config, const sdk::Host& host, const ackline_chain_sink& sink)
      : Core(read_policy(config, Gates::CHAIN_GATES), host, sink) {}
};

}  // namespace
}  // namespace ackline::chain

ACKLINE_DEFINE_PLUGIN(ACKLINE_KIND_CHAIN, CHAIN_NAME, ACKLINE_VERSION, "{}",
                      ackline::sdk::chain_api<ackline::chain::Plugin>)
