// A broken chain fails with INTERNAL and can still be canceled. No input can break one.
#include <gmock/gmock.h>

#include <ackline/sdk/error.hpp>
#include <ackline/sdk/records.hpp>

#include <random>

#include "script.hpp"

namespace ackline::test {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

using Damage = void (*)(ackline_chain_record&);

// A visitor sees the plugin's own record, so a test can damage it as a stray write would.
void damage(const Script& script, Damage how) {
  script.visit(ACKLINE_SELECT_ONE, [how](const ackline_chain_record& record) {
    how(const_cast<ackline_chain_record&>(record));
  });
}

ackline_version& version_at(const ackline_chain_record& record, std::size_t index) {
  return const_cast<ackline_version&>(sdk::versions(record)[index]);
}

void make_two_live(ackline_chain_record& record) {
  version_at(record, 1).status = ACKLINE_VERSION_LIVE;
}

// Such as "Internal: order O0 breaks...", or empty.
std::string failure_of(Script& script, const std::string& words) {
  sdk::ErrorSlot error;
  const ackline_status status = sdk::guard(&error, [&] { script.play(words); });
  return status == ACKLINE_OK ? "" : sdk::cat(sdk::status_name(status), ": ", error.message);
}

constexpr const char* replacing = "place:O0:100 return:O0 new replace:R1:90 replace:R2:80";

TEST(ChainInvariants, ABrokenOneIsAnInternalErrorThatNamesTheOrder) {
  struct Case {
    Damage how;
    const char* words;
    const char* invariant;
  };
  const Case cases[] = {
      {make_two_live, "fill:1", "exactly one live version"},
      {[](ackline_chain_record& record) { record.state = ACKLINE_STATE_EXPIRED; }, "fill:1",
       "it has ended, but its versions have not"},
      {[](ackline_chain_record& record) { record.state = ACKLINE_STATE_PENDING; }, "return:R1",
       "it is pending, but its place is not in flight"},
      {[](ackline_chain_record& record) { record.announced_qty_scaled = 5; }, "return:R1",
       "filled quantities contradict"},
      {[](ackline_chain_record& record) { record.version_count = 0; }, "fill:1",
       "must list exactly its versions"},
      {[](ackline_chain_record& record) {
         version_at(record, 2).send_state = ACKLINE_SEND_OUTSTANDING;
       },
       "fill:1", "only one place or replace may be outstanding"},
      {[](ackline_chain_record& record) { ++record.cid; }, "out", "must be in its index"},
      {[](ackline_chain_record& record) {
         version_at(record, 0).status = ACKLINE_VERSION_SUPERSEDED;
       },
       "ok:R1", "no transition from status 3"}};
  for (const Case& each : cases) {
    Script script;
    damage(script.play(replacing), each.how);
    EXPECT_THAT(failure_of(script, each.words),
                AllOf(StartsWith("Internal: order O0 "), HasSubstr(each.invariant)));
  }
}

TEST(ChainInvariants, ABrokenOrderIsNotReplacedAndKeepsItsMargin) {
  Script script;
  damage(script.play(replacing).play("return:R1 return:R2"), make_two_live);
  EXPECT_EQ(script.play("replace:R3:10").refusals, "R3:Internal");
  EXPECT_EQ(script.commands, "O0 R1 R2");
  EXPECT_EQ(script.margin(), 800);
}

TEST(ChainInvariants, ABrokenOrderIsStillCanceledAndTheNextTickFails) {
  Script script;
  damage(script.play(replacing).play("return:R1"), make_two_live);
  EXPECT_EQ(script.play("cancel return:X1").refusals, "");
  EXPECT_EQ(script.commands, "O0 R1 R2 X1");
  EXPECT_THAT(failure_of(script, "wait"), StartsWith("Internal: order O0 "));
  EXPECT_THAT(failure_of(script, "out"), StartsWith("Internal: order O0 "));
  EXPECT_THAT(script.events, HasSubstr("canceled:O0"));
}

TEST(ChainInvariants, ABrokenOrderDoesNotStopACancelAll) {
  Script script;
  damage(script.play(replacing).play("return:R1"), make_two_live);
  script.cid = 8;
  EXPECT_EQ(script.play("place:P0:5 return:P0 new cancel_all").refusals, "");
  EXPECT_THAT(script.commands, EndsWith("P0 X1 X1"));
}

TEST(ChainInvariants, ACancelLeavesAloneALiveVersionThatWasNeverSent) {
  Script script;
  script.play(replacing).play("ok:R2 cancel swap out");
  EXPECT_EQ(script.events, "accepted:O0 replaced:R2<O0 canceled:R2 rejected:R1");
  EXPECT_EQ(script.refusals, "R2:FailedPrecondition");
}

TEST(ChainInvariants, AnotherPluginMayHandOverSeveralOutstandingRpcs) {
  Script script;
  damage(script.play(replacing), [](ackline_chain_record& record) {
    version_at(record, 2).send_state = ACKLINE_SEND_OUTSTANDING;
  });
  EXPECT_EQ(failure_of(script, "swap replace:R3:70 return:R1 ok:R1 ok:R2"), "");
  EXPECT_EQ(script.commands, "O0 R1");
}

// In any order, so most of these scripts are ones that no exchange should play.
std::string random_word(std::minstd_rand& random, int& replaces) {
  const auto one_of = [&random](std::initializer_list<std::string> choices) {
    return choices.begin()[random() % choices.size()];
  };
  const auto count = static_cast<unsigned>(replaces);
  const std::string id =
      one_of({"O0", "X1", sdk::cat('R', replaces), sdk::cat('R', random() % (count + 2))});
  const std::string amount = sdk::cat(':', 10 * (1 + random() % 10));
  switch (random() % 6) {
    case 0: return sdk::cat("replace:R", ++replaces, amount);
    case 1: return one_of({"return:", "return:", "refuse:", "timeout:"}) + id;
    case 2: return one_of({"wait", "wait", "step", "swap", "late", "replay"});
    case 3: return one_of({"", "~"}) + one_of({"ok:" + id, "no:" + id, "new", "fill" + amount});
    case 4: return one_of({"", "~"}) + one_of({"ok:" + id, "found", "absent", "bust" + amount});
    default: return one_of({"cancel", "cancel_all", "out", "~out:X1", "expire", "reject", "found"});
  }
}

TEST(ChainInvariants, NoSequenceOfRequestsAndReportsBreaksOne) {
  for (unsigned seed = 1; seed <= 1000; ++seed) {
    std::minstd_rand random(seed);
    Script script("pipelined", R"({"kept_versions":1,"kept_closed":1})");
    std::string played = "place:O0:100";
    script.play(played);
    for (int words = 0, replaces = 0; words < 30; ++words) {
      const std::string word = random_word(random, replaces);
      played += " " + word;
      try {
        script.play(word);
      } catch (const std::out_of_range&) {
        continue;  // It names an RPC that has not left.
      } catch (const sdk::Error& error) {
        ASSERT_EQ(error.code(), ACKLINE_DATA_LOSS) << error.what() << ": " << played;
      }
    }
    ASSERT_THAT(script.refusals, Not(HasSubstr("Internal"))) << played;
  }
}

}  // namespace
}  // namespace ackline::test
