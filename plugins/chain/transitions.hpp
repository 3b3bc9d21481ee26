// Every way in which a version's status can change. Apart from an import, nothing else sets one.
//
// A report that fits no row is a repeat, is stale or contradicts what we hold. reports.cpp filters
// those out first, so asking for a missing row is a bug of ours and never the exchange's doing.
#pragma once

#include <ackline/order.h>
#include <ackline/sdk/abi.hpp>

#include <cstdint>
#include <optional>

namespace ackline::chain {

enum class Status : std::int32_t {
  in_flight = ACKLINE_VERSION_IN_FLIGHT,
  live = ACKLINE_VERSION_LIVE,
  superseded = ACKLINE_VERSION_SUPERSEDED,
  rejected = ACKLINE_VERSION_REJECTED,
  terminal = ACKLINE_VERSION_TERMINAL,
};

enum class Trigger : std::uint8_t {
  accepted,             // The exchange shows this version in effect.
  successor_accepted,   // It shows another version in effect.
  replace_refused,      // This replace failed, and the order stands.
  overtaken_by_cancel,  // A cancel left while this replace was still queued.
  order_rejected,
  order_ended,  // For any reason, a rejection included.
  fill_busted,  // The exchange reversed a fill of a filled order, and quantity is open again.
};

struct Transition {
  Status from;
  Trigger trigger;
  Status to;
};

inline constexpr Transition transitions[] = {
    // A New or Replace execution. A fill, a cancel or a search result also proves it, because the
    // ack may have been lost in a gap. Any of them can arrive before the RPC returns.
    {Status::in_flight, Trigger::accepted, Status::live},
    // A cancel reject, an RPC's error, a search that does not show it after the timeout, or a later
    // replace found in effect after a gap.
    {Status::in_flight, Trigger::replace_refused, Status::rejected},
    // A cancel does not wait for queued replaces, so they are never sent.
    {Status::in_flight, Trigger::overtaken_by_cancel, Status::rejected},
    // The place was refused, by an execution or its RPC, or no search finds it after the timeout.
    // If the exchange has the order after all, it is adopted as a new record with the same id.
    {Status::in_flight, Trigger::order_rejected, Status::rejected},
    // A fill, cancel or expiry beat this replace. The exchange's cancel reject follows, if the
    // replace was sent at all, and is then ignored.
    {Status::in_flight, Trigger::order_ended, Status::rejected},

    // The successor need not be the next version: replaces in between may have been refused, and
    // one whose RPC timed out can reach the exchange after a later one.
    {Status::live, Trigger::successor_accepted, Status::superseded},
    // A Rejected execution for the live version. The exchange has the last say, even after an ack.
    {Status::live, Trigger::order_rejected, Status::rejected},
    {Status::live, Trigger::order_ended, Status::terminal},

    // We gave the replace up, but a newer report shows it in effect. Answering it a second time is
    // better than hiding the terms on which the order now trades.
    {Status::rejected, Trigger::accepted, Status::live},

    {Status::terminal, Trigger::fill_busted, Status::live},
    // An imported filled order may have no terminal version. Its first version then stands in.
    {Status::superseded, Trigger::fill_busted, Status::live},
    {Status::rejected, Trigger::fill_busted, Status::live},
};

// Empty if the table has no such row.
[[nodiscard]] constexpr std::optional<Status> next_status(Status from, Trigger trigger) noexcept {
  for (const Transition& row : transitions) {
    if (row.from == from && row.trigger == trigger) return row.to;
  }
  return std::nullopt;
}

// Every version starts in flight, even one that we first learn of from the exchange.
[[nodiscard]] inline ackline_version new_version() noexcept {
  auto version = sdk::sized<ackline_version>();
  version.status = ACKLINE_VERSION_IN_FLIGHT;
  return version;
}

}  // namespace ackline::chain
