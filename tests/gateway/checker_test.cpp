// The demo's check must fail on every way that an event can go wrong.
#include "rig/checker.hpp"

#include <gtest/gtest.h>

#include <functional>

namespace ackline::rig {
namespace {

// O0 rests, is replaced by R1, fills in part and is canceled, under a refused R2 and an orphan R3.
Evidence faithful() {
  Evidence evidence;
  evidence.executions = {{"E1", "n", "U1", "XAU", "O0", "", 100, 5},
                         {"E2", "r", "U1", "XAU", "R1", "", 101, 5},
                         {"E3", "p", "U1", "XAU", "R1", "T1", 101, 5, 2, 101, 2},
                         {"E4", "c", "U1", "XAU", "O0-X1", "", 101, 5, 2},
                         {"E5", "n", "U1", "WTI", "O9", "", 70, 1}};
  evidence.events = evidence.executions;
  evidence.events[3].order_id = "R1";
  evidence.events.push_back({"", "e", "U1", "XAU", "R2"});
  evidence.events.push_back({"R3:rejected", "j", "U1", "XAU", "R3"});
  evidence.versions = {"O0", "R1", "R2", "R3", "O9"};
  evidence.exchange_open = evidence.gateway_open = {"O9"};
  return evidence;
}

// Lost, duplicated, misordered, mismatched.
using Counts = std::array<std::size_t, 4>;

Counts counts(const Evidence& evidence) {
  const Verdict verdict = check(evidence);
  const Counts found{verdict.lost, verdict.duplicated, verdict.misordered, verdict.mismatched};
  EXPECT_EQ(verdict.passed(), found == Counts{});
  EXPECT_EQ(verdict.problems.empty(), verdict.passed());
  return found;
}

TEST(Checker, PassesWhenClientsHeardWhatHappened) {
  Evidence evidence = faithful();
  EXPECT_EQ(counts(evidence), Counts{});
  std::swap(evidence.events[3], evidence.events[4]);  // Symbols have no order between them.
  EXPECT_EQ(counts(evidence), Counts{});
}

TEST(Checker, FailsWhenAnyOneEventIsDroppedOrRepeated) {
  for (std::size_t at = 0; at < faithful().events.size(); ++at) {
    Evidence dropped = faithful();
    dropped.events.erase(dropped.events.begin() + static_cast<std::ptrdiff_t>(at));
    EXPECT_EQ(counts(dropped), (Counts{1, 0, 0, 0})) << at;
    Evidence repeated = faithful();
    repeated.events.push_back(repeated.events[at]);
    EXPECT_EQ(counts(repeated), (Counts{0, 1, 0, 0})) << at;
  }
}

TEST(Checker, FailsOnEveryOtherFault) {
  struct Case {
    const char* name;
    std::function<void(Evidence&)> damage;
    Counts expected;
  };
  const Case cases[] = {
      {"out of order", [](auto& e) { std::swap(e.events[1], e.events[2]); }, {0, 0, 1, 0}},
      {"another fill size", [](auto& e) { e.events[2].last_qty_scaled = 3; }, {0, 0, 0, 1}},
      {"another account", [](auto& e) { e.events[4].account = "U2"; }, {0, 0, 0, 1}},
      {"another version", [](auto& e) { e.events[2].order_id = "O0"; }, {0, 0, 0, 1}},
      {"an invented fill", [](auto& e) { e.events[2].id = "E9"; }, {1, 0, 0, 1}},
      {"refused yet accepted", [](auto& e) { e.events[5].order_id = "R1"; }, {1, 1, 0, 0}},
      {"open on one side", [](auto& e) { e.gateway_open.clear(); }, {0, 0, 0, 1}},
  };
  for (const Case& c : cases) {
    Evidence evidence = faithful();
    c.damage(evidence);
    EXPECT_EQ(counts(evidence), c.expected) << c.name;
  }
}

}  // namespace
}  // namespace ackline::rig
