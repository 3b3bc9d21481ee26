// The checks run after every transition, so they read only what it has just read.
#include "invariants.hpp"

#include <ackline/sdk/error.hpp>

#include "chain.hpp"

namespace ackline::chain {

void fail_invariant(std::string_view order_id, std::string_view invariant) {
  sdk::fail(ACKLINE_INTERNAL, "order ", order_id, " breaks an invariant of the chain: ", invariant);
}

void fail_transition(const ackline_version& version, Trigger trigger) {
  fail_invariant(sdk::view(version.order_id),
                 sdk::cat("a version has no transition from status ", version.status,
                          " on trigger ", static_cast<int>(trigger)));
}

std::string_view contradiction_in(const ackline_chain_record& record) noexcept {
  if (record.announced_qty_scaled < 0 || record.cum_qty_scaled < record.announced_qty_scaled)
    return "its filled quantities contradict each other";
  std::size_t in_flight = 0, live = 0, terminal = 0;
  for (const ackline_version& version : sdk::versions(record)) {
    in_flight += version.status == ACKLINE_VERSION_IN_FLIGHT ? 1 : 0;
    live += version.status == ACKLINE_VERSION_LIVE ? 1 : 0;
    terminal += version.status == ACKLINE_VERSION_TERMINAL ? 1 : 0;
  }
  if (sdk::has_ended(record.state)) {
    if (live + in_flight != 0 || terminal > 1) return "it has ended, but its versions have not";
  } else if (record.state == ACKLINE_STATE_PENDING) {
    const ackline_version& first = *record.versions;
    const bool place_first = first.status == ACKLINE_VERSION_IN_FLIGHT &&
                             sdk::view(first.order_id) == sdk::view(record.chain_id);
    if (!place_first || live + terminal != 0)
      return "it is pending, but its place is not in flight";
  } else if (live != 1 || terminal != 0 || record.exchange_order_id.size == 0) {
    return "it is accepted, so it needs an exchange order id and exactly one live version";
  }
  return {};
}

void check_invariants(const Chain& chain) {
  chain.require(!chain.lineage.empty(), "it must have a version");
  chain.require(
      chain.versions == chain.lineage.data() && chain.version_count == chain.lineage.size(),
      "its record must list exactly its versions");
  const std::string_view contradiction = contradiction_in(chain);
  chain.require(contradiction.empty(), contradiction);
  chain.require(chain.rpcs_outstanding() <= chain.max_rpcs_outstanding,
                "only one place or replace may be outstanding");
}

}  // namespace ackline::chain
