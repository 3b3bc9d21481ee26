// A chain plugin that fails part of the way through an import, so that a swap to it must be undone.
// It also knows only the requests of ABI 1.0, and has the faults that an order's or an execution's
// id asks for.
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
    if (sdk::view(request.order_id) == "breaks") break_invariant();
    if (sdk::view(request.order_id) != "breaks later") return Core::submit(request, now_unix_ns);
    broken_ = true;
    return {ACKLINE_ABORTED, "try again"};
  }

  void tick(std::int64_t now_unix_ns) {
    if (broken_) break_invariant();
    Core::tick(now_unix_ns);
  }

  using Core::apply;
  void apply(const ackline_execution& execution, std::int64_t now_unix_ns) {
    const ackline_event garbled{};
    if (sdk::view(execution.id) == "garbled") sink_.event(sink_.context, &garbled);
    const auto versionless = sdk::sized<ackline_chain_record>();
    if (sdk::view(execution.id) == "no versions") return sink_.changed(sink_.context, &versionless);
    if (sdk::view(execution.id) == "breaks") break_invariant();
    Core::apply(execution, now_unix_ns);
  }

  void import_record(const ackline_chain_record& record) {
    if (std::exchange(has_one_, true)) sdk::fail(ACKLINE_INTERNAL, "a scripted failure");
    Core::import_record(record);
  }

 private:
  static void break_invariant() { sdk::fail(ACKLINE_INTERNAL, "a scripted invariant is broken"); }

  ackline_chain_sink sink_;
  bool broken_ = false;
  bool has_one_ = false;
};

}  // namespace
}  // namespace ackline::simulation

extern "C" const ackline_plugin* ackline_plugin_entry(void) {
  static const ackline_chain_api api = [] {
    ackline_chain_api table = ackline::sdk::chain_api<ackline::simulation::Failing>;
    // As in a 1.0 plugin that wraps a newer one, the size runs past what it may be asked for.
    if (CHAIN_ABI_MINOR == 0) {
      table.restore_record = [](auto...) -> ackline_status { return ACKLINE_UNIMPLEMENTED; };
    }
    return table;
  }();
  static const ackline_plugin plugin{sizeof plugin,
                                     ACKLINE_ABI_MAJOR,
                                     CHAIN_ABI_MINOR,
                                     ACKLINE_KIND_CHAIN,
                                     "chain_failing",
                                     "0",
                                     "{}",
                                     &api};
  return &plugin;
}
