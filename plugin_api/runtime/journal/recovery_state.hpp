// What a start must do before it trusts the journal's chains. The journal keeps it.
#pragma once

#include <cstdint>
#include <set>
#include <string>

namespace ackline::runtime {

struct RecoveryState {
  // Any other account needs a snapshot first.
  std::set<std::string, std::less<>> reconciled_accounts;
  // By the exchange's clock: the chains have had every execution up to about then.
  std::int64_t complete_unix_ns = 0;
  bool repair = false;  // There is a gap after that.
  // The end of an earlier run's log may be lost, and no feed has yet made up for it.
  bool lost_tail = false;
};

}  // namespace ackline::runtime
