// Flat JSON with scaled integers, which a test can compare without a schema.
#include "simulator/truth.hpp"

#include <array>
#include <boost/json/value.hpp>

namespace ackline::sim {
namespace {

constexpr std::array state_names = {"new",      "partially_filled", "filled", "canceled",
                                    "replaced", "rejected",         "expired"};
constexpr std::array type_names = {"new",     "partial_fill", "fill",    "canceled",
                                   "replace", "rejected",     "expired", "done_for_day"};

}  // namespace

boost::json::object order_json(const Execution& last) {
  const Order& order = *last.order;
  return {{"order_id", order.id},
          {"clord_id", order.terms.clord_id},
          {"account", order.account},
          {"symbol", order.symbol},
          {"side", order.side == Side::buy ? "buy" : "sell"},
          {"price_scaled", order.terms.price},
          {"qty_scaled", order.terms.order_qty},
          {"cum_qty_scaled", last.status.cum_qty},
          {"leaves_qty_scaled", last.status.leaves_qty},
          {"state", state_names.at(static_cast<std::size_t>(last.status.state))},
          {"open", last.status.is_open()}};
}

boost::json::object report_json(const Report& report) {
  if (const auto* reject = std::get_if<CancelReject>(&report)) {
    return {{"type", "cancel_reject"},           {"order_id", reject->order_id},
            {"clord_id", reject->clord_id},      {"account", reject->account},
            {"is_replace", reject->is_replace},  {"text", reject->text},
            {"transact_ns", reject->transact_ns}};
  }
  const auto& execution = std::get<Execution>(report);
  boost::json::object json = order_json(execution);
  json.insert({{"type", type_names.at(static_cast<std::size_t>(execution.type))},
               {"execution_id", execution.id},
               {"last_price_scaled", execution.last_px},
               {"last_qty_scaled", execution.last_qty},
               {"trade_id", execution.trade_id},
               {"aggressor", execution.aggressor},
               {"block_trade", execution.order->block_trade},
               {"text", execution.text},
               {"transact_ns", execution.transact_ns}});
  return json;
}

}  // namespace ackline::sim
