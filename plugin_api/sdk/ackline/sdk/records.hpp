// Views of batches and chain records.
#pragma once

#include <ackline/order.h>
#include <ackline/sdk/abi.hpp>

#include <algorithm>
#include <cstdint>
#include <span>

namespace ackline::sdk {

// A cancel's clord id is its chain's id, this, and a count from 1.
inline constexpr std::string_view cancel_infix = "-X";

// Why a request is refused. A value, not an exception, because refusals are everyday traffic.
struct Refusal {
  ackline_status status = ACKLINE_OK;
  std::string_view message{};  // Borrowed, and usually in static storage.
  std::int32_t reject_reason = 0;
  explicit operator bool() const noexcept { return status != ACKLINE_OK; }
};

[[nodiscard]] inline Strided<ackline_execution> executions(const ackline_batch& batch) noexcept {
  return {batch.executions, batch.execution_count, batch.execution_stride};
}

[[nodiscard]] inline Strided<ackline_cancel_reject> cancel_rejects(
    const ackline_batch& batch) noexcept {
  return {batch.cancel_rejects, batch.cancel_reject_count, batch.cancel_reject_stride};
}

[[nodiscard]] inline Strided<ackline_version> versions(
    const ackline_chain_record& record) noexcept {
  return {record.versions, record.version_count, record.version_stride};
}

[[nodiscard]] inline ackline_batch batch_of(
    std::span<const ackline_execution> executions,
    std::span<const ackline_cancel_reject> rejects) noexcept {
  return {sizeof(ackline_batch),
          1,
          executions.data(),
          executions.size(),
          sizeof(ackline_execution),
          rejects.data(),
          rejects.size(),
          sizeof(ackline_cancel_reject)};
}

// Of a chain or an exchange order. A state we do not know is open, which keeps its margin.
[[nodiscard]] constexpr bool has_ended(std::int32_t state) noexcept {
  return state == ACKLINE_STATE_FILLED || state == ACKLINE_STATE_CANCELED ||
         state == ACKLINE_STATE_REJECTED || state == ACKLINE_STATE_EXPIRED ||
         state == ACKLINE_STATE_DONE_FOR_DAY;
}

// Whether the exchange may have acted on an RPC that failed.
[[nodiscard]] constexpr bool effect_unknown(const ackline_completion& completion) noexcept {
  const ackline_status status = completion.status;
  return completion.not_sent == 0 &&
         (status == ACKLINE_CANCELLED || status == ACKLINE_UNKNOWN ||
          status == ACKLINE_DEADLINE_EXCEEDED || status == ACKLINE_INTERNAL ||
          status == ACKLINE_UNAVAILABLE || status == ACKLINE_DATA_LOSS || status < 0 ||
          status > ACKLINE_UNAUTHENTICATED);
}

// What to tell the client, if the feed has said nothing yet.
[[nodiscard]] constexpr ackline_status reply_status(const ackline_completion& completion) noexcept {
  if (effect_unknown(completion)) return ACKLINE_DEADLINE_EXCEEDED;
  return completion.status == ACKLINE_DEADLINE_EXCEEDED ? ACKLINE_UNAVAILABLE : completion.status;
}

// The version that the exchange holds or ended on; before its first report, the place.
[[nodiscard]] inline const ackline_version& standing_version(
    const ackline_chain_record& record) noexcept {
  for (const ackline_version& version : versions(record)) {
    if (version.status == ACKLINE_VERSION_LIVE || version.status == ACKLINE_VERSION_TERMINAL) {
      return version;
    }
  }
  return *record.versions;
}

// The newest version that can still trade, whose terms a replace inherits.
[[nodiscard]] inline const ackline_version& head_version(
    const ackline_chain_record& record) noexcept {
  const ackline_version* head = &standing_version(record);
  for (const ackline_version& version : versions(record)) {
    if (version.status == ACKLINE_VERSION_LIVE || version.status == ACKLINE_VERSION_IN_FLIGHT)
      head = &version;
  }
  return *head;
}

// Whether its place was reported rejected only because an RPC failed or a search did not find it.
// The exchange may yet turn out to hold such an order.
[[nodiscard]] inline bool is_presumed_rejected(const ackline_chain_record& record) noexcept {
  return record.state == ACKLINE_STATE_REJECTED && record.version_count != 0 &&
         standing_version(record).presumed != 0;
}

[[nodiscard]] inline ackline_order order_of(const ackline_chain_record& record,
                                            const ackline_version& version) noexcept {
  auto order = sized<ackline_order>();
  switch (version.status) {
    case ACKLINE_VERSION_IN_FLIGHT: order.state = ACKLINE_STATE_PENDING; break;
    case ACKLINE_VERSION_SUPERSEDED: order.state = ACKLINE_STATE_REPLACED; break;
    case ACKLINE_VERSION_REJECTED: order.state = ACKLINE_STATE_REJECTED; break;
    default: order.state = record.state;
  }
  const bool ended = has_ended(order.state) || order.state == ACKLINE_STATE_REPLACED;
  order.order_id = version.order_id;
  order.chain_id = record.chain_id;
  order.exchange_order_id = record.exchange_order_id;
  order.account = record.account;
  order.user = record.user;
  order.symbol = record.symbol;
  order.tag = record.tag;
  if (view(version.order_id) == view(record.chain_id)) order.text = record.text;
  order.cid = record.cid;
  order.price_scaled = version.price_scaled;
  order.qty_scaled = version.qty_scaled;
  order.cum_qty_scaled = order.state == ACKLINE_STATE_REJECTED ? 0 : record.cum_qty_scaled;
  order.leaves_qty_scaled =
      ended ? 0 : version.qty_scaled - std::min(version.qty_scaled, record.cum_qty_scaled);
  order.received_unix_ns = version.received_unix_ns;
  order.side = record.side;
  order.time_in_force = version.time_in_force;
  order.reprice = version.reprice;
  order.reject_reason = version.reject_reason;
  order.has_cid = record.has_cid;
  order.post_only = version.post_only;
  return order;
}

}  // namespace ackline::sdk
