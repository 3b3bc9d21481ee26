// What the demo found, as text and as JSON. No I/O.
#pragma once

#include "rig/trader.hpp"

namespace ackline::cli {

struct DemoFindings {
  rig::Tally tally;
  rig::Verdict verdict;
  std::size_t executions = 0;
  std::size_t events = 0;
  std::size_t swaps = 0;
  std::int64_t gaps = 0;
  std::int64_t orders_per_second = 0;
  double seconds = 0;
  double takeover_ms = 0;
  boost::json::object parity;
  std::vector<double> dropcopy_ack_ms;
  std::vector<double> kafka_ack_ms;
};

[[nodiscard]] std::string demo_text(const DemoFindings& findings);
[[nodiscard]] boost::json::object demo_json(const DemoFindings& findings);

}  // namespace ackline::cli
