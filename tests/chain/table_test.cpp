// One race per row. Each is also played with a swap after every word, and then replayed.
#include <gtest/gtest.h>

#include <regex>

#include "script.hpp"

namespace ackline::test {
namespace {

struct Row {
  std::string name;
  std::string words;
  std::string events;
  std::string standing;
  std::string refusals{};
};

// Every row leaves each version answered, so margin is the standing version's leaves at price 10.
void check(const std::string& opening, const std::vector<Row>& rows,
           const char* plugin = "pipelined") {
  for (const Row& row : rows) {
    for (const bool swaps : {false, true}) {
      SCOPED_TRACE(row.name + (swaps ? ", with swaps" : ""));
      Script script(plugin);
      script.play(opening).events.clear();
      script.play(swaps ? std::regex_replace(row.words, std::regex(" "), " swap ") : row.words);
      EXPECT_EQ(script.events, row.events);
      EXPECT_EQ(script.refusals, row.refusals);
      script.play("replay");
      EXPECT_EQ(script.events, row.events) << "a replay must say nothing";
      ASSERT_EQ(script.standing(), row.standing);
      EXPECT_EQ(script.margin(), 10 * std::stoll(row.standing.substr(row.standing.rfind('/') + 1)));
    }
  }
}

TEST(Chain, StackedReplacesSettleOnTheLastAccepted) {
  check("place:O0:100 return:O0 replace:R1:80 replace:R2:70 return:R1 return:R2",
        {{"all accepted", "new ok:R1 ok:R2", "accepted:O0 replaced:R1<O0 replaced:R2<R1",
          "R2 70/0/70 open"},
         {"first refused", "new no:R1 ok:R2", "accepted:O0 refused:R1 replaced:R2<O0",
          "R2 70/0/70 open"},
         {"last refused", "new ok:R1 no:R2", "accepted:O0 replaced:R1<O0 refused:R2",
          "R1 80/0/80 open"},
         {"both refused", "new no:R1 no:R2", "accepted:O0 refused:R1 refused:R2",
          "O0 100/0/100 open"},
         {"reordered by the exchange", "new ok:R2 ok:R1",
          "accepted:O0 replaced:R2<O0 replaced:R1<R2", "R1 80/0/80 open"},
         {"the place is rejected", "reject no:R1 no:R2", "rejected:O0 rejected:R1 rejected:R2",
          "O0 100/0/0 rejected"},
         {"it expires", "new ok:R1 expire no:R2",
          "accepted:O0 replaced:R1<O0 expired:R1 rejected:R2", "R1 80/0/0 expired"},
         {"an IOC's remainder is canceled", "new fill:30 out no:R1 no:R2",
          "accepted:O0 fill:O0:30 canceled:O0 rejected:R1 rejected:R2", "O0 100/30/0 canceled"}});
}

TEST(Chain, FollowsTheFixMatrices) {
  check("place:X:10000 return:X",
        {{"D4", "new fill:2000 cancel fill:3000 fill:1000 out",
          "accepted:X fill:X:2000 fill:X:3000 fill:X:1000 canceled:X", "X 10000/6000/0 canceled"},
         {"B.1.e", "cancel new out", "accepted:X canceled:X", "X 10000/0/0 canceled"}});
  check(
      "place:X:10000 return:X new",
      {{"C.1.b", "fill:1000 replace:Y:12000 fill:100 ok:Y", "fill:X:1000 fill:X:100 replaced:Y<X",
        "Y 12000/1100/10900 open"},
       {"D9", "fill:1000 reprice:Y:11 fill:9000 no:Y", "fill:X:1000 fill:X:9000 rejected:Y",
        "X 10000/10000/0 filled"},
       {"D10", "fill:1000 replace:Y:8000 fill:500 fill:100 ok:Y",
        "fill:X:1000 fill:X:500 fill:X:100 replaced:Y<X", "Y 8000/1600/6400 open"},
       {"D11", "replace:Y:7000 fill:7000 ok:Y", "fill:X:7000 replaced:Y<X", "Y 7000/7000/0 filled"},
       {"D11, refused", "replace:Y:7000 fill:7000 no:Y", "fill:X:7000 refused:Y",
        "X 10000/7000/3000 open"},
       {"D12", "replace:Y:7000 fill:8000 ok:Y", "fill:X:8000 replaced:Y<X", "Y 8000/8000/0 filled"},
       {"D12, refused", "replace:Y:7000 fill:8000 no:Y", "fill:X:8000 refused:Y",
        "X 10000/8000/2000 open"}});
  check("place:X:10000 return:X new fill:1000 replace:Y:8000 return:Y",
        {{"D13", "fill:500 ok:Y fill:2000 replace:Z:6000 ok:Z",
          "fill:X:500 replaced:Y<X fill:Y:2000 replaced:Z<Y", "Z 6000/3500/2500 open"},
         {"D14, D15", "no:Y fill:500 fill:2000 replace:Z:6000 ok:Z",
          "refused:Y fill:X:500 fill:X:2000 replaced:Z<X", "Z 6000/3500/2500 open"},
         {"D.2.b, D16", "replace:Z:7000 ok:Y ok:Z fill:6000",
          "replaced:Y<X replaced:Z<Y fill:Z:6000", "Z 7000/7000/0 filled"},
         {"D17", "replace:Z:7000 no:Z ok:Y fill:2000", "refused:Z replaced:Y<X fill:Y:2000",
          "Y 8000/3000/5000 open"},
         {"a cancel behind a replace that succeeds", "cancel ok:Y out", "replaced:Y<X canceled:Y",
          "Y 8000/1000/0 canceled"},
         {"a cancel that overtakes a replace", "cancel out no:Y", "canceled:X rejected:Y",
          "X 10000/1000/0 canceled"}});
}

TEST(Chain, SurvivesRacesThatOthersHaveHit) {
  check(
      "place:O0:100",
      {{"a fill before the place returns", "new fill:40 return:O0", "accepted:O0 fill:O0:40",
        "O0 100/40/60 open"},
       {"a late error undoes nothing", "new refuse:O0", "accepted:O0", "O0 100/0/100 open"},
       {"a late timeout is no failure", "new fill:100 timeout:O0", "accepted:O0 fill:O0:100",
        "O0 100/100/0 filled"},
       {"a fill with no New before it", "fill:100 return:O0", "accepted:O0 fill:O0:100",
        "O0 100/100/0 filled"},
       {"a refused place", "refuse:O0", "rejected:O0", "O0 100/0/0 rejected", "O0:InvalidArgument"},
       {"a timed-out place rests", "timeout:O0 wait new", "accepted:O0", "O0 100/0/100 open",
        "O0:DeadlineExceeded"},
       {"a timed-out place is found", "timeout:O0 ~new wait found late", "accepted:O0",
        "O0 100/0/100 open", "O0:DeadlineExceeded"},
       {"a search is too early to tell", "timeout:O0 absent", "", "O0 100/0/100 pending",
        "O0:DeadlineExceeded"},
       {"a timed-out place never arrived", "timeout:O0 wait absent", "rejected:O0",
        "O0 100/0/0 rejected", "O0:DeadlineExceeded"},
       {"a place presumed rejected comes back", "timeout:O0 wait absent new fill:10",
        "rejected:O0 accepted:O0 fill:O0:10", "O0 100/10/90 open", "O0:DeadlineExceeded"},
       {"a stale search does not undo the exchange's rejection", "timeout:O0 ~found reject late",
        "rejected:O0", "O0 100/0/0 rejected", "O0:DeadlineExceeded"},
       {"too early to replace or cancel", "replace:R1:50 cancel new", "accepted:O0",
        "O0 100/0/100 open", "R1:Aborted cancel:Aborted"}});
  check("place:O0:100 return:O0 new",
        {{"a fill in mid-replace carries over", "replace:R1:80 fill:30 ok:R1",
          "fill:O0:30 replaced:R1<O0", "R1 80/30/50 open"},
         {"a refused replace call", "replace:R1:80 refuse:R1", "refused:R1", "O0 100/0/100 open",
          "R1:InvalidArgument"},
         {"a timed-out replace lands", "replace:R1:80 timeout:R1 wait ok:R1", "replaced:R1<O0",
          "R1 80/0/80 open", "R1:DeadlineExceeded"},
         {"a timed-out replace was lost", "replace:R1:80 timeout:R1 wait found", "refused:R1",
          "O0 100/0/100 open", "R1:DeadlineExceeded"},
         {"a replace that we never sent", "ok:Q1", "replaced:Q1<O0", "Q1 100/0/100 open"},
         {"a cancel hides a missed fill", "~fill:30 out late",
          "restated:O0:30 canceled:O0 fill:O0:30", "O0 100/30/0 canceled"},
         {"a snapshot's fill is delivered, not added", "~fill:30 found late",
          "restated:O0:30 fill:O0:30", "O0 100/30/70 open"},
         {"a snapshot is ahead of two replaces",
          "replace:R1:80 return:R1 replace:R2:70 ~ok:R1 ~ok:R2 found late",
          "replaced:R2<O0 refused:R1", "R2 70/0/70 open"},
         {"a refused cancel", "cancel no:X1 replace:R1:80 ok:R1",
          "cancel_refused:O0 replaced:R1<O0", "R1 80/0/80 open"},
         {"a cancel too late", "cancel fill:100 no:X1", "fill:O0:100", "O0 100/100/0 filled"},
         {"an order that no search finds stays open", "wait absent", "", "O0 100/0/100 open"},
         {"a replace of an ended order", "out replace:R1:80 cancel", "canceled:O0",
          "O0 100/0/0 canceled", "R1:NotFound cancel:NotFound"},
         {"a replace behind a cancel", "cancel replace:R1:80 out", "canceled:O0",
          "O0 100/0/0 canceled", "R1:FailedPrecondition"},
         {"a replace to what has filled", "fill:30 replace:R1:30", "fill:O0:30",
          "O0 100/30/70 open", "R1:InvalidArgument"},
         {"a reused order id", "replace:O0:80", "", "O0 100/0/100 open", "O0:AlreadyExists"},
         {"a cid in use", "place:P0:5", "", "O0 100/0/100 open", "P0:AlreadyExists"},
         {"a cancel rejects each unsent replace once",
          "replace:R1:80 replace:R2:70 replace:R3:60 cancel return:R1 out no:R1",
          "rejected:R2 rejected:R3 canceled:O0 rejected:R1", "O0 100/0/0 canceled",
          "R2:FailedPrecondition R3:FailedPrecondition"}});
}

TEST(Chain, FindsItsWayAfterAGap) {
  check("place:O0:100", {{"only a cancel's id names the order", "~new out:X1",
                          "accepted:O0 canceled:O0", "O0 100/0/0 canceled"}});
  check("place:O0:100 return:O0 new",
        {{"a fill reveals a missed one", "~fill:30 fill:20", "restated:O0:30 fill:O0:20",
          "O0 100/50/50 open"},
         {"a canceled order's terms name its version",
          "replace:R1:80 return:R1 cancel ~ok:R1 ~out:X1 found", "replaced:R1<O0 canceled:R1",
          "R1 80/0/0 canceled"},
         {"a stale search puts no replace back",
          "replace:R1:80 return:R1 replace:R2:70 return:R2 ~ok:R1 ~found ok:R2 late wait found",
          "replaced:R2<O0 refused:R1", "R2 70/0/70 open"},
         {"a search finds a replace from after the clock stepped back",
          "replace:R1:80 return:R1 step ~ok:R1 wait found", "replaced:R1<O0", "R1 80/0/80 open"},
         {"a search that may be stale refuses no replace that it shows",
          "replace:R1:80 return:R1 wait fill:5 step ~ok:R1 found wait found",
          "fill:O0:5 replaced:R1<O0", "R1 80/5/75 open"},
         {"a timed-out replace may still land",
          "replace:R1:80 timeout:R1 replace:R2:70 ~ok:R2 found ok:R1",
          "replaced:R2<O0 replaced:R1<R2", "R1 80/0/80 open", "R1:DeadlineExceeded"},
         {"a search is ahead of reordered replaces",
          "replace:R1:80 timeout:R1 replace:R2:70 return:R2 ~ok:R2 ~ok:R1 found late wait found",
          "replaced:R1<O0 refused:R2", "R1 80/0/80 open", "R1:DeadlineExceeded"}});
}

TEST(Chain, DeliversEveryFillAfterABustOnce) {
  const Row rows[] = {{"the bust is on the feed", "bust:4 fill:3 fill:2",
                       "restated:O0:0 fill:O0:3 fill:O0:2", "O0 10/5/5 open"},
                      {"only the next fill shows it", "~bust:4 fill:3", "restated:O0:0 fill:O0:3",
                       "O0 10/3/7 open"},
                      {"a part is taken back", "fill:2 bust:2 fill:1",
                       "fill:O0:2 restated:O0:4 fill:O0:1", "O0 10/5/5 open"},
                      {"a filled order is open again", "fill:6 bust:6 fill:1 cancel out",
                       "fill:O0:6 restated:O0:4 fill:O0:1 canceled:O0", "O0 10/5/0 canceled"}};
  for (const Row& row : rows) {
    Script script;
    script.play("place:O0:10 return:O0 new fill:4 swap").events.clear();
    EXPECT_EQ(script.play(row.words).play("replay").events, row.events) << row.name;
    EXPECT_EQ(script.standing(), row.standing) << row.name;
  }
}

TEST(Chain, ARepeatOfTheLastFillDoesNotCloseAnOrderThatABustReopened) {
  Script script;
  script.play("place:O0:10 return:O0 new fill:10 bust:6 replace:R1:8").events.clear();
  EXPECT_EQ(script.play("replay swap ok:R1").events, "replaced:R1<O0");
  EXPECT_EQ(script.standing(), "R1 8/4/4 open");
}

TEST(Chain, TheHostMayRefuseAnyReplaceThatRaisesATerm) {
  for (const char* config : {"{}", R"({"margin":"worst_case"})"}) {
    Script script("pipelined", config);
    script.play("place:O0:10:100 return:O0 new broke");
    script.play("replace:R1:500:1 replace:R2:1:500 replace:R3:9:99");
    EXPECT_EQ(script.refusals, "R1:FailedPrecondition R2:FailedPrecondition") << config;
    EXPECT_EQ(script.commands, "O0 R3");
  }
}

TEST(Chain, ACancelAllOutlastsARefusal) {
  for (const char* refusal : {"refuse:X1", "return:X1 no:X1"}) {
    Script script;
    script.play("place:O0:100 return:O0 new cancel_all").play(refusal).play("wait");
    EXPECT_EQ(script.commands, "O0 X1 X2") << refusal;
  }
}

TEST(Chain, ACancelAllReachesAnOrderPresumedRejected) {
  for (const char* words : {"cancel_all wait absent swap", "wait absent cancel_all swap"}) {
    Script script;
    script.play("place:O0:100 timeout:O0").play(words).play("wait");
    EXPECT_EQ(script.commands, "O0") << words;
    EXPECT_EQ(script.play("new").commands, "O0 X1") << words;
  }
}

TEST(Chain, AReplaceIsNotRefusedWhileItMayYetBeSent) {
  Script script;
  script.play("place:O0:100 return:O0 new replace:R1:80 return:R1 ~ok:R1 no:R1");
  script.play("replace:R2:70 replace:R3:60 ~ok:Q1").events.clear();
  script.play("found return:R2 ok:R2 return:R3 ok:R3");
  EXPECT_EQ(script.events, "replaced:Q1<O0 replaced:R2<Q1 replaced:R3<R2");
}

TEST(Chain, Depth1KeepsTheOldGates) {
  check("place:O0:100 return:O0",
        {{"no replace while pending", "replace:R1:80 new", "accepted:O0", "O0 100/0/100 open",
          "R1:FailedPrecondition"},
         {"no replace behind a replace", "new replace:R1:80 replace:R2:70 ok:R1",
          "accepted:O0 replaced:R1<O0", "R1 80/0/80 open", "R2:Aborted"},
         {"no cancel behind a replace", "new replace:R1:80 cancel ok:R1",
          "accepted:O0 replaced:R1<O0", "R1 80/0/80 open", "cancel:Aborted"},
         {"one at a time", "new replace:R1:80 return:R1 ok:R1 replace:R2:70 ok:R2",
          "accepted:O0 replaced:R1<O0 replaced:R2<R1", "R2 70/0/70 open"}},
        "depth1");
}

}  // namespace
}  // namespace ackline::test
