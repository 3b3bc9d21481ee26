// policy_limits: an order's most quantity and notional, a price band, and a message rate.
#include <ackline/sdk/policy_plugin.hpp>
#include <ackline/sdk/rate_limit.hpp>

#include "rules.hpp"

namespace ackline::limits {
namespace {

using sdk::billionths_of;
using sdk::Int128;
using sdk::view;

enum Breach : std::uint8_t { quantity, notional, price_band, message_rate, none };

constexpr std::array breach_names{"quantity", "notional", "price_band", "message_rate"};
constexpr std::array<sdk::Refusal, none> refusals{
    {{ACKLINE_FAILED_PRECONDITION, "the quantity is over the limit for one order",
      ACKLINE_REJECT_INCORRECT_QUANTITY},
     {ACKLINE_FAILED_PRECONDITION, "the notional is over the limit for one order",
      ACKLINE_REJECT_INCORRECT_QUANTITY},
     {ACKLINE_FAILED_PRECONDITION, "the price is outside the band around the last trade",
      ACKLINE_REJECT_PRICE_OUT_OF_BOUNDS},
     {ACKLINE_RESOURCE_EXHAUSTED, "over the limit on places and replaces a second"}}};

Int128 signed_billionths(std::int64_t price_scaled, std::int64_t scale) {
  return billionths_of(price_scaled, scale) * (price_scaled < 0 ? -1 : 1);
}

// A limit that is lowered must not stop an order's owner from reducing it. So a replace is refused
// only if it is past a limit and makes that worse.
Breach check_terms(const ackline_proposal& order, const Limits& limits) {
  const auto breaks = [&order](const std::optional<Int128>& limit, auto measure) {
    if (!limit) return false;
    const Int128 asked = measure(order.price_scaled, order.qty_scaled);
    return asked > *limit && (order.head == nullptr ||
                              asked > measure(order.head->price_scaled, order.head->qty_scaled));
  };
  if (breaks(limits.quantity_billionths, [&](std::int64_t, std::int64_t qty_scaled) {
        return billionths_of(qty_scaled, order.quantity_scale);
      })) {
    return quantity;
  }
  if (breaks(limits.notional_billionths, [&](std::int64_t price_scaled, std::int64_t qty_scaled) {
        return billionths_of(Int128{price_scaled} * qty_scaled,
                             Int128{order.price_scale} * order.quantity_scale);
      })) {
    return notional;
  }
  const std::optional<Int128> centre =
      order.has_last_trade != 0
          ? signed_billionths(order.last_trade_price_scaled, order.price_scale)
          : limits.reference_price_billionths;
  if (!centre || !limits.band_percent_billionths) return none;
  // In two parts, so that no product overflows.
  constexpr Int128 whole = Int128{100} * sdk::billion;
  const Int128 size = *centre < 0 ? -*centre : *centre;
  const Int128 percent = *limits.band_percent_billionths;
  const Int128 band = size / whole * percent + size % whole * percent / whole;
  const auto distance = [&](std::int64_t price_scaled, std::int64_t) {
    const Int128 offset = signed_billionths(price_scaled, order.price_scale) - *centre;
    return offset < 0 ? -offset : offset;
  };
  return breaks(band, distance) ? price_band : none;
}

class LimitsPolicy {
 public:
  LimitsPolicy(sdk::Config& config, const sdk::Host& host) : rules_(config) {
    const std::string mode = config.choice("mode", {"enforce", "watch"});
    watches_ = mode == "watch";
    for (std::size_t breach = 0; breach < none; ++breach) {
      breaches_[breach] =
          host.metric(ACKLINE_METRIC_COUNTER, "ackline_limit_breaches_total",
                      "Requests past a limit: refused, or in watch mode only counted",
                      {{"limit", breach_names[breach]}, {"mode", mode}});
    }
  }

  sdk::Refusal check(const ackline_proposal& order) {
    const std::string_view account = view(order.request->account);
    const Limits limits = rules_.of(account, view(order.symbol));
    Breach breach = check_terms(order, limits);
    if (breach == none && limits.messages_per_second) {
      key_.assign(account).append(1, '\0').append(limits.rate_is_of_symbol ? view(order.symbol)
                                                                           : "");
      if (!rates_[key_].admit(*limits.messages_per_second, order.now_monotonic_ns))
        breach = message_rate;
    }
    if (breach == none) return {};
    breaches_[breach].record(1);
    return watches_ ? sdk::Refusal{} : refusals[breach];
  }

 private:
  Rules rules_;
  bool watches_ = false;
  std::array<sdk::Metric, none> breaches_;
  // One for each account, and for each symbol that a rule names.
  std::map<std::string, sdk::RateLimit> rates_;
  std::string key_;  // Reused, so that a look-up allocates nothing.
};

}  // namespace
}  // namespace ackline::limits

ACKLINE_DEFINE_PLUGIN(ACKLINE_KIND_POLICY, "limits", ACKLINE_VERSION,
                      R"({"rules":[{"max_quantity":"1000","price_band_percent":"5"}]})",
                      ackline::sdk::policy_api<ackline::limits::LimitsPolicy>)
