// A policy that refuses odd lots. Its config is {"lot": 10}.
#include <ackline/sdk/policy_plugin.hpp>

namespace sdk = ackline::sdk;

struct LotSize {
  LotSize(sdk::Config& config, const sdk::Host&) : lot(config.integer("lot", 1, 1, 1'000'000)) {}

  [[nodiscard]] sdk::Refusal check(const ackline_proposal& order) const {
    if (order.qty_scaled % (lot * order.quantity_scale) == 0) return {};
    return {ACKLINE_INVALID_ARGUMENT, "the quantity is not a whole number of lots",
            ACKLINE_REJECT_INCORRECT_QUANTITY};
  }

  std::int64_t lot;
};

ACKLINE_DEFINE_PLUGIN(ACKLINE_KIND_POLICY, "lot_size", "1.0", R"({"lot":10})",
                      sdk::policy_api<LotSize>)
