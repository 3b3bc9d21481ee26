// What `ackline explain` prints.
#pragma once

#include <ackline/explain.h>

#include <string>
#include <vector>

namespace ackline::cli {

struct VersionTiming {
  std::string order_id;
  std::string feed;
  bool is_place;
  ackline_timing steps;  // Its strings are no longer valid.
};

// Of one order's versions, of which there is at least one.
std::string order_text(const std::vector<VersionTiming>& versions);
std::string order_json(const std::vector<VersionTiming>& versions);

std::string slowest_text(const std::vector<VersionTiming>& versions);
std::string slowest_json(const std::vector<VersionTiming>& versions);

}  // namespace ackline::cli
