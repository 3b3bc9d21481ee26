// Record bytes to batch: the feeds' synthesis, against generated code on an arena.
#include "bench/bench.hpp"

#include "ep3/synthesis.hpp"
#include "feeds/reference_synthesis.hpp"
#include "feeds/samples.hpp"

namespace ackline::bench {
namespace {

// libprotobuf writes a map's entries in no fixed order. The feeds' tests compare every field.
bool same(const ackline_execution& ours, const ackline_execution& theirs) {
  return std::ranges::is_permutation(sdk::view(ours.native), sdk::view(theirs.native)) &&
         sdk::view(ours.id) == sdk::view(theirs.id) && ours.type == theirs.type &&
         ours.cum_qty_scaled == theirs.cum_qty_scaled;
}

Figure time_both(const Run& run, const std::string& name, const std::string& envelope,
                 std::size_t repeats, double unit_ns) {
  ep3::Synthesizer ours{ep3::Schema(std::string(ep3::stand_in_descriptor_set()))};
  reference::Synthesizer theirs;
  ours.synthesize(envelope, 0);
  theirs.synthesize(envelope, 0);
  if (ours.executions().empty() ||
      !std::ranges::equal(ours.executions(), theirs.executions(), same)) {
    sdk::fail(ACKLINE_INTERNAL, name, ": the baseline's output differs from ours");
  }
  const auto time = [&](auto& synthesizer) {
    const auto work = [&] {
      for (std::size_t turn = 0; turn < repeats; ++turn) synthesizer.synthesize(envelope, 0);
    };
    return cpu_ns_each(repeats, work) / unit_ns;
  };
  Figure figure = compare(
      name, run.full_or_quick(100, 10), [&] { return time(ours); }, [&] { return time(theirs); });
  figure.details = {count_of("record_bytes", envelope.size()),
                    count_of("executions", ours.executions().size())};
  return figure;
}

}  // namespace

Figures measure_synthesis(Run& run) {
  return {time_both(run, "synthesis_small", reference::small_envelope(), 1000, 1),
          time_both(run, "synthesis_sweep", reference::sweep_envelope(), 2, millisecond_ns)};
}

}  // namespace ackline::bench
