// The policy plugins, which are asked in turn about each place and replace.
#pragma once

#include <ackline/sdk/host.hpp>
#include <ackline/sdk/records.hpp>

#include "support/loader.hpp"

namespace ackline::runtime {

class HostedPolicy {
 public:
  // Blocks.
  HostedPolicy(const Loader& loader, const sdk::Host& host, const std::string& name);

  // The refusal's message is held by error.
  sdk::Refusal check(const ackline_proposal& proposal, sdk::ErrorSlot& error);

  [[nodiscard]] const Module& module() const noexcept { return instance_.module; }
  // Of this instance.
  [[nodiscard]] std::uint64_t refusals() const noexcept { return refusals_; }
  [[nodiscard]] std::uint64_t failures() const noexcept { return failures_; }

 private:
  PolicyInstance instance_;
  sdk::Host host_;
  sdk::Metric refusals_metric_;
  sdk::Metric failures_metric_;
  std::uint64_t refusals_ = 0;
  std::uint64_t failures_ = 0;
  std::int64_t next_report_ns_ = INT64_MIN;
};

// In the order in which they are asked.
using Policies = std::vector<std::shared_ptr<HostedPolicy>>;

}  // namespace ackline::runtime
