// Replays of an account's events and notes.
#include <gmock/gmock.h>

#include <ackline/sdk/clock.hpp>
#include <ackline/sdk/visitor.hpp>

#include "test_host.hpp"

namespace ackline::test {
namespace {

using testing::HasSubstr;

class Replay : public testing::Test {
 protected:
  // Each event's id or note's text, or the failure.
  std::string after(std::uint64_t sequence, std::uint64_t limit = 0,
                    const char* account = "A") const try {
    const ackline_replay_query query{sizeof query, sdk::str(account), sequence, limit};
    std::string ids;
    sdk::visit_each<ackline_event>(
        [&](auto visitor, void* context, ackline_error* error) {
          return ackline_runtime_replay(host.runtime, &query, visitor, context, error);
        },
        [&](const ackline_event& event) {
          ids += sdk::cat(event.type == ACKLINE_EVENT_NOTE ? event.text : event.id, ' ');
        });
    return ids;
  } catch (const sdk::Error& error) {
    return sdk::cat(sdk::status_name(error.code()), ": ", error.what());
  }

  // 0 if it is refused.
  std::uint64_t note(std::string_view text, const char* account = "A") const {
    std::uint64_t sequence = 0;
    ackline_runtime_note(host.runtime, sdk::str(account), sdk::str(text), &sequence, nullptr);
    return sequence;
  }

  TestHost host{TestHost::trading};
};

TEST_F(Replay, GivesOneAccountsEventsAndNotesInOrderAcrossACrash) {
  ASSERT_EQ(host.start(), "");
  host.rest("O0");
  const std::uint64_t first = host.sequence;
  note("mine");
  note("theirs", "B");
  host.rest("O1");
  const std::uint64_t last = note("last");
  ASSERT_EQ(host.crash(), "");
  host.rest("O2");
  EXPECT_EQ(after(0), "newO0 mine newO1 last newO2 ");
  EXPECT_EQ(after(first, 2), "mine newO1 ");
  EXPECT_EQ(after(last), "newO2 ");
  EXPECT_EQ(after(host.health().sequence), "");
  EXPECT_THAT(after(host.health().sequence + 1), HasSubstr("OutOfRange"));
  EXPECT_EQ(note(std::string(8'193, 'x')), 0);
}

TEST_F(Replay, SaysWhenRetentionHasDroppedSomeOfThatAccounts) {
  ASSERT_EQ(host.start(), "");
  host.rest("O0");
  const std::uint64_t event = host.sequence;
  const std::uint64_t other = note("old", "B");
  std::ignore = after(0);
  host.now.unix_ns += 31 * sdk::day_ns;
  host.rest("O1");
  host.run_ms(1'500);
  EXPECT_THAT(after(event - 1), HasSubstr(sdk::cat("can be resumed is ", event)));
  EXPECT_EQ(after(event), "newO1 ");
  EXPECT_THAT(after(other - 1, 0, "B"), HasSubstr("OutOfRange"));
  EXPECT_EQ(after(0, 0, "quiet"), "");
}

TEST_F(Replay, APositionFromBeforeAnUpgradeIsNotTrustedPastWhatIsKept) {
  std::filesystem::copy_file(ACKLINE_SOURCE_DIR "/tests/released/0.1.0/journal.db",
                             host.journal_path());
  std::ignore = host.sql("DELETE FROM order_log WHERE type != 2");
  const std::uint64_t oldest = std::stoull(host.sql("SELECT min(sequence) FROM order_log"));
  ASSERT_EQ(host.start(), "");
  EXPECT_THAT(after(oldest - 2), HasSubstr("OutOfRange"));
  EXPECT_EQ(after(oldest - 1), "fillP0 fillO0 ");
}

TEST_F(Replay, NeedsAJournal) {
  host.configure(R"({"journal":null})");
  ASSERT_EQ(host.start(), "");
  EXPECT_THAT(after(0), HasSubstr("FailedPrecondition"));
}

}  // namespace
}  // namespace ackline::test
