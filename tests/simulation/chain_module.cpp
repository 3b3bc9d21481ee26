// A chain plugin that fails part of the way through an import, so that a swap to it must be undone.
// It also knows only the requests of ABI 1.0, and garbles the event of an execution named so.
#include <ackline/sdk/chain_plugin.hpp>

#include "chain/core.hpp"

namespace ackline::simulation {
namespace {

class Failing : public chain::Core {
 public:
  Failing(sdk::Config& config, const sdk::Host& host, const ackline_chain_sink& sink)
      : Core(read_policy(config, chain::Gates::pipelined), host, sink), sink_(sink) {}

  sdk::Refusal submit(const ackline_request& request, std::int64_t now_unix_ns) {
    if (request.kind > ACKLINE_REQUEST_CANCEL_ALL) return {ACKLINE_UNIMPLEMENTED, "unknown kind"};
    return Core::submit(request, now_unix_ns);
  }

  using Core::apply;
  void apply(const ackline_execution& execution, std::int64_t now_unix_ns) {
    const ackline_event garbled{};
    if (sdk::view(execution.id) == "garbled") sink_.event(sink_.context, &garbled);
    Core::apply(execution, now_unix_ns);
  }

  void import_record(const ackline_chain_record& record) {
    if (std::exchange(has_one_, true)) sdk::fail(ACKLINE_INTERNAL, "a scripted failure");
    Core::import_record(record);
  }

 private:
  ackline_chain_sink sink_;
  bool has_one_ = false;
};

}  // namespace
}  // namespace ackline::simulation

ACKLINE_DEFINE_PLUGIN(ACKLINE_KIND_CHAIN, "chain_failing", "0", "{}",
                      ackline::sdk::chain_api<ackline::simulation::Failing>)
