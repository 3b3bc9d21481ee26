// Native executions, from the exchange's own book.
#include "simulator/native.hpp"

#include <numeric>

#include "simulator/pricing.hpp"
#include "simulator/proto_fields.hpp"

namespace ackline::sim {
namespace {

std::int64_t sum(const std::vector<std::int64_t>& charges) {
  return std::accumulate(charges.begin(), charges.end(), std::int64_t{0});
}

}  // namespace

void render_native(const Execution& execution, ep3::Order& out) {
  const Order& order = *execution.order;
  set_attributes(order, out);
  set_metadata(order, out);
  set_status(execution, out);
  set_time(out.mutable_create_time(), order.create_ns);
  out.set_avg_px(average_price(execution.status));
  out.set_commissions_basis_points(total_basis_points(order.commission_rules, false));
  out.set_maker_commissions_basis_points(total_basis_points(order.commission_rules, true));
  out.set_commission_notional_total_collected(sum(execution.status.commissions));
}

void render_native(const Execution& execution, ep3::Execution& out) {
  set_execution(execution, out);
  render_native(execution, *out.mutable_order());
  set_time(out.mutable_transact_time(), execution.transact_ns);
  out.set_commission_notional_collected(sum(execution.commissions));
}

void render_native(const CancelReject& reject, ep3::CancelReject& out) {
  set_cancel_reject(reject, out);
}

}  // namespace ackline::sim
