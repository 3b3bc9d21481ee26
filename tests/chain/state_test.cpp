// What a chain sends, reserves, times and remembers.
#include <gtest/gtest.h>

#include <ackline/sdk/error.hpp>
#include <ackline/sdk/records.hpp>

#include "script.hpp"
#include "support/heap_use.hpp"

namespace ackline::test {
namespace {

using sdk::cat;

constexpr const char* resting = "place:O0:100 return:O0 new";

TEST(ChainCommands, TheNextLeavesOnTheReturnNotTheAck) {
  Script script;
  EXPECT_EQ(script.play("place:O0:100 new replace:R1:90 replace:R2:80").commands, "O0");
  EXPECT_EQ(script.play("return:O0").commands, "O0 R1");
  EXPECT_EQ(script.play("ok:R1").commands, "O0 R1");
  EXPECT_EQ(script.play("timeout:R1 wait wait").commands, "O0 R1 R2");
}

TEST(ChainCommands, CancelAllWaitsForTheExchangeIdAndIsRetried) {
  Script script;
  EXPECT_EQ(script.play("place:O0:100 cancel_all wait").commands, "O0");
  EXPECT_EQ(script.play("swap return:O0").commands, "O0 X1");
  EXPECT_EQ(script.play("timeout:X1 wait").commands, "O0 X1 X2");
  EXPECT_EQ(script.play("new out wait").commands, "O0 X1 X2");
}

TEST(ChainCommands, OmittedTermsComeFromTheHeadEvenIfItIsRefused) {
  Script script;
  script.play(resting).play("replace:R1:80 return:R1 reprice:R2:12 no:R1 ok:R2");
  EXPECT_EQ(script.standing(), "R2 80/0/80 open");
  EXPECT_EQ(script.margin(), 80 * 12);
}

TEST(ChainIndexes, AnyVersionsIdNamesTheChainButOnlyForItsAccount) {
  Script script;
  script.play(resting).play("replace:R1:90 return:R1 ok:R1 replace:R2:80 return:R2");
  for (const char* id : {"O0", "R1", "R2"}) {
    script.target = id;
    script.account = "B";
    script.play("replace:B1:5 cancel cancel_all");
    EXPECT_EQ(std::exchange(script.refusals, ""), "B1:NotFound cancel:NotFound");
    script.account = "A";
    script.play(cat("replace:via", id, ":50 return:via", id));
  }
  EXPECT_EQ(script.commands, "O0 R1 R2 viaO0 viaR1 viaR2");
}

TEST(ChainIndexes, LateReportsOnACidsOldOwnerLeaveTheNewOneAlone) {
  Script script;
  script.play(resting).play(
      "~fill:5 out place:P0:50 return:P0 new late replay replace:P1:40 ok:P1");
  EXPECT_EQ(script.refusals, "");
  EXPECT_EQ(script.standing(), "P1 40/0/40 open");
}

TEST(ChainIndexes, AnOldSnapshotDoesNotReopenAFilledOrder) {
  Script script;
  script.play(resting).play("fill:100 ~fill:-100 found");
  EXPECT_EQ(script.standing(), "O0 100/100/0 filled");
  EXPECT_EQ(script.margin(), 0);
}

TEST(ChainMargin, HeadFollowsTheLatestIntentAndWorstCaseTheLargest) {
  struct Step {
    const char* words;
    std::int64_t head, worst_case;
  };
  Script head;
  Script worst("pipelined", R"({"margin":"worst_case"})");
  for (const Step step : {Step{resting, 1000, 1000},
                          {"replace:R1:200 return:R1", 2000, 2000},
                          {"replace:R2:11", 110, 2000},
                          {"fill:10", 10, 1900},
                          {"no:R1", 10, 900},
                          {"ok:R2", 10, 10},
                          {"out", 0, 0}}) {
    SCOPED_TRACE(step.words);
    EXPECT_EQ(head.play(step.words).margin(), step.head);
    EXPECT_EQ(worst.play(step.words).margin(), step.worst_case);
  }
}

TEST(ChainMargin, AnAccountShortOfItMayStillReduce) {
  Script script;
  script.play(resting).play("broke replace:R1:101 replace:R2:50");
  script.cid = 8;
  EXPECT_EQ(script.play("place:P0:1").refusals, "R1:FailedPrecondition P0:FailedPrecondition");
  EXPECT_EQ(script.commands, "O0 R2");
  EXPECT_EQ(script.margin(), 500);
}

TEST(ChainStamps, OnlyAnExecutionsOwnAnswerCarriesOne) {
  const std::pair<const char*, const char*> rows[] = {
      {"new replace:R1:90 return:R1 replace:R2:80 swap ok:R1 ok:R2 replay",
       "accepted:O0 replaced:R1 replaced:R2"},
      {"new cancel swap out", "accepted:O0 canceled:O0"},
      {"reject", "rejected:O0"},
      {"new replace:R1:90 no:R1", "accepted:O0"},
      {"new replace:R1:90 fill:100", "accepted:O0"},
      {"new cancel no:X1 out", "accepted:O0"},
      {"new cancel expire", "accepted:O0"},
      {"new cancel_all out", "accepted:O0"},
      {"~new found late", ""}};
  for (const auto& [words, stamped] : rows) {
    EXPECT_EQ(Script().play("place:O0:100 return:O0").play(words).stamped, stamped) << words;
  }
}

TEST(ChainLimits, DepthAndOpenOrdersAreRefusedPastTheirLimits) {
  Script script("pipelined", R"({"max_depth":2,"max_open_orders":1})");
  script.play(resting).play("replace:R1:90 replace:R2:80 replace:R3:70 ok:R1 replace:R4:60");
  script.cid = 8;
  EXPECT_EQ(script.play("place:P0:1").refusals, "R3:ResourceExhausted P0:FailedPrecondition");
}

TEST(ChainLimits, AnOrderReplacedAMillionTimesStaysSmall) {
  Script script;
  script.keeps_history = false;
  script.play(resting);
  const auto replace = [&script](int from, int to) {
    for (int n = from; n < to; ++n) {
      const std::string id = cat('R', n);
      script.play(cat("replace:", id, ":90 return:", id, " ok:", id));
    }
    return heap_use().arena_bytes + heap_use().mapped_bytes;
  };
  const std::size_t early_bytes = replace(0, 1000);
  EXPECT_LE(replace(1000, 1'000'000), early_bytes + 4096);
  EXPECT_EQ(script.refusals, "");
  EXPECT_EQ(script.standing(), "R999999 90/0/90 open");
}

TEST(ChainImport, RefusesARecordThatContradictsItselfOrAnother) {
  Script source;
  source.play(resting).play("replace:R1:90");
  using Spoil = void (*)(ackline_chain_record&, ackline_version*);
  const Spoil spoils[] = {
      [](ackline_chain_record& record, ackline_version*) { record.state = 99; },
      [](ackline_chain_record& record, ackline_version*) { record.state = ACKLINE_STATE_FILLED; },
      [](ackline_chain_record& record, ackline_version*) { record.version_count = 0; },
      [](ackline_chain_record& record, ackline_version*) { record.version_stride = 8; },
      [](ackline_chain_record& record, ackline_version*) { record.exchange_order_id = {}; },
      [](ackline_chain_record& record, ackline_version*) { record.announced_qty_scaled = 1; },
      [](ackline_chain_record&, ackline_version* versions) {
        versions[1].status = ACKLINE_VERSION_LIVE;
      },
      [](ackline_chain_record&, ackline_version* versions) {
        versions[1].order_id = versions[0].order_id;
      }};
  Script target;
  source.visit(ACKLINE_SELECT_OPEN, [&](const ackline_chain_record& good) {
    for (const Spoil spoil : spoils) {
      std::array versions{sdk::versions(good)[0], sdk::versions(good)[1]};
      ackline_chain_record record = good;
      record.versions = versions.data();
      record.version_stride = sizeof(ackline_version);
      spoil(record, versions.data());
      EXPECT_EQ(target.import_record(record), ACKLINE_INVALID_ARGUMENT);
    }
    EXPECT_EQ(target.import_record(good), ACKLINE_OK);
    EXPECT_EQ(target.import_record(good), ACKLINE_ALREADY_EXISTS);
  });
  int held = 0;
  target.visit(ACKLINE_SELECT_ALL, [&held](const ackline_chain_record&) { ++held; });
  EXPECT_EQ(held, 1);
}

}  // namespace
}  // namespace ackline::test
