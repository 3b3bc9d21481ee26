// What holds for a policy, whatever its rule: it answers any proposal, and says why it refuses.
#include <ackline/sdk/clock.hpp>
#include <ackline/sdk/records.hpp>

#include "harness.hpp"

namespace ackline::validate {
namespace {

struct RunningPolicy {
  explicit RunningPolicy(const Subject& subject)
      : api(*static_cast<const ackline_policy_api*>(subject.plugin.api)), host(host_for(subject)) {
    require_ok("create", [&](ackline_error* error) {
      return api.create(page_guarded(subject.config), &host, &handle, error);
    });
  }
  ~RunningPolicy() { api.destroy(handle); }
  RunningPolicy(const RunningPolicy&) = delete;
  RunningPolicy& operator=(const RunningPolicy&) = delete;

  [[nodiscard]] Call check(const ackline_proposal* proposal) const {
    return [this, proposal](ackline_error* error) {
      std::int32_t reject_reason = 0;
      return api.check(handle, proposal, &reject_reason, error);
    };
  }

  void require_verdict(const ackline_proposal& proposal) const {
    const std::string what = sdk::cat(proposal.head != nullptr ? "a replace" : "a place", " of ",
                                      proposal.qty_scaled, " at ", proposal.price_scaled);
    sdk::ErrorSlot error;
    const ackline_status status = check(&proposal)(&error);
    if (status == ACKLINE_OK) return;
    const bool refuses = status == ACKLINE_INVALID_ARGUMENT || status == ACKLINE_OUT_OF_RANGE ||
                         status == ACKLINE_FAILED_PRECONDITION ||
                         status == ACKLINE_PERMISSION_DENIED ||
                         status == ACKLINE_RESOURCE_EXHAUSTED;
    require(refuses, what, " gave ", sdk::status_name(status),
            ", which is a failure and not a refusal: ", error.message);
    require(error.code == status && error.message[0] != '\0', what,
            " was refused, but the error lacks the code or a message");
  }

  const ackline_policy_api& api;
  const ackline_host host;
  ackline_policy* handle = nullptr;
};

// A place, or a replace of an order that rests. No string of it has a terminator.
struct SampleProposal {
  SampleProposal(bool replaces, std::int64_t price_scaled, std::int64_t qty_scaled) {
    request.kind = replaces ? ACKLINE_REQUEST_REPLACE : ACKLINE_REQUEST_PLACE;
    request.request_id = 1;
    record.account = request.account = request.user = name;
    proposal.symbol = record.symbol = request.order_id = name;
    proposal.side = record.side = request.side = ACKLINE_SIDE_BUY;
    proposal.price_scaled = request.price_scaled = price_scaled;
    proposal.qty_scaled = request.qty_scaled = qty_scaled;
    proposal.price_scale = proposal.quantity_scale = 1;
    proposal.request = &request;
    proposal.now_monotonic_ns = sdk::monotonic_ns();
    if (!replaces) {
      request.symbol = name;
      return;
    }
    request.set = ACKLINE_SET_PRICE | ACKLINE_SET_QTY;
    request.target_id = record.chain_id = version.order_id = name;
    version.status = ACKLINE_VERSION_LIVE;
    version.price_scaled = version.qty_scaled = 100;
    record.state = ACKLINE_STATE_ACCEPTED;
    record.versions = &version;
    record.version_count = 1;
    record.version_stride = sizeof version;
    head = sdk::order_of(record, version);
    proposal.record = &record;
    proposal.head = &head;
  }
  SampleProposal(const SampleProposal&) = delete;
  SampleProposal& operator=(const SampleProposal&) = delete;
  ~SampleProposal() = default;

  ackline_str name = page_guarded("validate");
  ackline_request request = sdk::sized<ackline_request>();
  ackline_version version = sdk::sized<ackline_version>();
  ackline_chain_record record = sdk::sized<ackline_chain_record>();
  ackline_order head{};
  ackline_proposal proposal = sdk::sized<ackline_proposal>();
};

// The chain has not yet checked the terms, so a policy meets any that a client can send.
void policy_verdicts(const Subject& subject) {
  const RunningPolicy policy(subject);
  constexpr std::array<std::int64_t, 6> values{100, 1, 0, -1, INT64_MAX, INT64_MIN};
  for (const bool replaces : {false, true}) {
    for (const std::int64_t price_scaled : values) {
      for (const std::int64_t qty_scaled : values) {
        SampleProposal sample(replaces, price_scaled, qty_scaled);
        policy.require_verdict(sample.proposal);
        sample.proposal.has_last_trade = 1;
        for (const std::int64_t last_scaled : values) {
          sample.proposal.last_trade_price_scaled = last_scaled;
          policy.require_verdict(sample.proposal);
        }
        policy.check (&sample.proposal)(nullptr);
      }
    }
  }
}

void policy_struct_sizes(const Subject& subject) {
  const RunningPolicy policy(subject);
  const SampleProposal sample(false, 100, 1);
  require_refused("a short ackline_proposal", policy.check(shortened(sample.proposal)));
  const Longer longer(sample.proposal);
  const bool passes = RunningPolicy(subject).check(&sample.proposal)(nullptr) == ACKLINE_OK;
  require((policy.check(&longer.value)(nullptr) == ACKLINE_OK) == passes,
          "a long ackline_proposal got another answer");
}

}  // namespace

std::vector<Check> policy_checks() {
  return {{"verdicts", policy_verdicts}, {"struct sizes", policy_struct_sizes}};
}

}  // namespace ackline::validate
