#include "orders/policies.hpp"

#include "support/time_units.hpp"

namespace ackline::runtime {
namespace {

constexpr std::int64_t failure_report_period_ns = 10 * second_ns;

// Any other could tell a client that its order may be live, or that there is no such order.
constexpr bool is_verdict(ackline_status status) noexcept {
  return status == ACKLINE_INVALID_ARGUMENT || status == ACKLINE_FAILED_PRECONDITION ||
         status == ACKLINE_OUT_OF_RANGE || status == ACKLINE_PERMISSION_DENIED ||
         status == ACKLINE_RESOURCE_EXHAUSTED;
}

}  // namespace

HostedPolicy::HostedPolicy(const Loader& loader, const sdk::Host& host, const std::string& name)
    : instance_(loader.policy(name)),
      host_(host),
      refusals_metric_(host.metric(ACKLINE_METRIC_COUNTER, "ackline_policy_refusals_total",
                                   "Places and replaces that a policy refused",
                                   {{"policy", name}})),
      failures_metric_(host.metric(ACKLINE_METRIC_COUNTER, "ackline_policy_failures_total",
                                   "Places and replaces refused because a policy failed",
                                   {{"policy", name}})) {}

sdk::Refusal HostedPolicy::check(const ackline_proposal& proposal, sdk::ErrorSlot& error) {
  std::int32_t reason = 0;
  error.message[0] = '\0';
  const ackline_status status = instance_.api->check(instance_.get(), &proposal, &reason, &error);
  if (status == ACKLINE_OK) return {};
  if (is_verdict(status)) {
    ++refusals_;
    refusals_metric_.record(1);
    return {status, error.message[0] != '\0' ? error.message : "a policy refuses it",
            reason != 0 ? reason : ACKLINE_REJECT_POLICY};
  }
  ++failures_;
  failures_metric_.record(1);
  if (proposal.now_monotonic_ns >= next_report_ns_) {
    next_report_ns_ = proposal.now_monotonic_ns + failure_report_period_ns;
    host_.log(ACKLINE_LOG_ERROR, "policy ", module().name,
              " has failed, so a request is refused: ", sdk::status_name(status), ": ",
              error.message);
  }
  return {ACKLINE_UNAVAILABLE, "a policy could not check the request"};
}

}  // namespace ackline::runtime
