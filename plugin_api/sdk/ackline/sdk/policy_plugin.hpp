// Puts a C++ class behind ackline_policy_api:
//
//   Policy(Config&, const Host&);               throws Error for a bad config
//   Refusal check(const ackline_proposal&);     {} passes it; the message is copied at once
#pragma once

#include <ackline/policy.h>
#include <ackline/sdk/plugin.hpp>
#include <ackline/sdk/records.hpp>

namespace ackline::sdk {
namespace detail {

// Most rules have no use for the keys that the runtime adds.
template <class Policy>
struct AnyPolicy : Policy {
  AnyPolicy(Config& config, const Host& host) : Policy(config, host) {
    config.take("accounts");
    config.take("symbols");
  }
};

}  // namespace detail

template <class Policy>
inline constexpr ackline_policy_api policy_api{
    .struct_size = sizeof(ackline_policy_api),
    .create =
        [](ackline_str config, const ackline_host* host, ackline_policy** policy,
           ackline_error* error) {
          return guard(error,
                       [&] { detail::create<detail::AnyPolicy<Policy>>(config, host, policy); });
        },
    .destroy = detail::destroy<detail::AnyPolicy<Policy>, ackline_policy>,
    .check =
        [](ackline_policy* policy, const ackline_proposal* proposal, std::int32_t* reject_reason,
           ackline_error* error) {
          return guard(error, [&]() -> ackline_status {
            const Refusal refusal = detail::self<detail::AnyPolicy<Policy>>(policy).check(
                whole(proposal, "ackline_proposal"));
            if (!refusal) return ACKLINE_OK;
            if (reject_reason != nullptr) *reject_reason = refusal.reject_reason;
            return report(error, refusal.status, refusal.message);
          });
        },
};

}  // namespace ackline::sdk
