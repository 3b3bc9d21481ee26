// Where to resume: one caught-up feed's token, and what that feed will show that was delivered
// already.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ackline::runtime {

// A symbol's last delivered executions, which share one time. All its earlier ones are delivered.
struct SymbolMark {
  std::string symbol;
  std::int64_t transact_unix_ns = 0;
  std::vector<std::string> ids;

  bool operator==(const SymbolMark&) const = default;
};

struct Cursor {
  std::string feed;  // Empty: the first that the config names.
  std::string token;
  std::vector<SymbolMark> marks;

  bool operator==(const Cursor&) const = default;
};

}  // namespace ackline::runtime
