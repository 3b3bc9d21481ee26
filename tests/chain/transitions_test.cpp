// The table of a version's transitions. table_test.cpp plays the races that lead to them.
#include "chain/transitions.hpp"

#include <gtest/gtest.h>

#include <string>

namespace ackline::chain {
namespace {

// What each trigger makes of that status, in the order of the enum, or "-" if it has no row.
std::string outcomes_from(Status from) {
  constexpr const char* names[] = {"", "in_flight", "live", "superseded", "rejected", "terminal"};
  std::string text;
  for (int trigger = 0; trigger <= static_cast<int>(Trigger::fill_busted); ++trigger) {
    const std::optional<Status> next = next_status(from, static_cast<Trigger>(trigger));
    text += trigger == 0 ? "" : " ";
    text += next ? names[static_cast<int>(*next)] : "-";
  }
  return text;
}

TEST(VersionTransitions, EveryStatusAndTriggerHasTheExpectedOutcome) {
  // accepted, successor_accepted, replace_refused, overtaken_by_cancel, order_rejected,
  // order_ended, fill_busted
  EXPECT_EQ(outcomes_from(Status::in_flight), "live - rejected rejected rejected rejected -");
  EXPECT_EQ(outcomes_from(Status::live), "- superseded - - rejected terminal -");
  EXPECT_EQ(outcomes_from(Status::superseded), "- - - - - - live");
  EXPECT_EQ(outcomes_from(Status::rejected), "live - - - - - live");
  EXPECT_EQ(outcomes_from(Status::terminal), "- - - - - - live");
}

TEST(VersionTransitions, NoRowIsHiddenByAnEarlierOne) {
  for (const Transition& row : transitions) {
    EXPECT_EQ(next_status(row.from, row.trigger), row.to) << "row " << &row - transitions;
  }
}

}  // namespace
}  // namespace ackline::chain
