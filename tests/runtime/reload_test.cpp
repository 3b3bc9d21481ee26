// Reloads: what they refuse, the accounts and symbols that come and go, and the swaps that follow.
#include <gmock/gmock.h>

#include <boost/json/serialize.hpp>
#include <fstream>
#include <numeric>
#include <set>

#include "support/sha256.hpp"
#include "test_host.hpp"

namespace ackline::test {
namespace {

using testing::HasSubstr;

class Reload : public testing::Test {
 protected:
  void SetUp() override {
    host.configure(R"({"feeds":{"drain_ms":100,"swap_timeout_ms":1000}})");
    host.configure(only(R"("A","B")"));
    ASSERT_EQ(host.start(), "");
  }

  static std::string only(
      const char* accounts,
      const char* symbols = R"({"symbol":"S","price_scale":100},{"symbol":"T"})") {
    return sdk::cat(R"({"orders":{"accounts":[)", accounts, R"(],"symbols":[)", symbols, "]}}");
  }
  boost::json::object& section(const char* module) {
    return host.config["plugins"].as_object()[module].as_object();
  }
  std::string feeds() {
    const boost::json::value running = host.status("/feeds");
    std::multiset<std::string> each;
    for (const boost::json::value& feed : running.as_array())
      each.insert(said(feed, "name") + (feed.at("role") == "shadow" ? "? " : " "));
    return std::accumulate(each.begin(), each.end(), std::string());
  }

  TestHost host{TestHost::trading};
};

TEST_F(Reload, OneThatFailsItsCheckChangesNothing) {
  const boost::json::object sound = host.config;
  for (const auto& [keys, cause] :
       {std::pair(R"({"misspelt":1})", "unknown config key \"misspelt\""),
        {R"({"chain":"absent"})", "chain_absent.so"},
        {R"({"chains":{"max_depth":0}})", "max_depth"},
        {R"({"policies":["absent"]})", "policy_absent.so"},
        {R"({"metrics":{"disabled":["a b"]}})", "metric name"},
        {R"({"journal":{"path":"other.db"},"threads":true})",
         "needs a restart: journal.path, threads"},
        {R"({"journal":null})", "needs a restart: journal."},
        {R"({"feeds":{"window_ids":9}})", "needs a restart: feeds.window_ids"},
        {R"({"entry":"scripted"})", "needs a restart: entry"}}) {
    host.config = sound;
    host.configure(only(R"("C")"));
    const boost::json::value result = host.reload(keys);
    EXPECT_THAT(said(result, "cause"), HasSubstr(cause));
    EXPECT_EQ(said(result, "impact"), "none; nothing has changed");
    EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "O0", of_account("C")), ACKLINE_INVALID_ARGUMENT);
    EXPECT_EQ(host.status("/draining"), boost::json::array());
  }
  EXPECT_EQ(host.metric("ackline_reload_failed"), 1);
  host.config = sound;
  EXPECT_EQ(host.reload(R"({"journal":{"path":"journal.db","durability":"process"}})").at("ok"),
            true);
  EXPECT_EQ(host.metric("ackline_reload_failed"), 0);
}

TEST_F(Reload, SaysWhatChangesAndADryRunDoesNoneOfIt) {
  host.configure(only(R"("A","C")", R"({"symbol":"S","tick_scaled":3},{"symbol":"U"})"));
  host.configure(R"({"chain":"depth1"})");
  const std::string changes =
      "\n  account C added\n  account B removed\n  symbol S changed\n  symbol U added"
      "\n  symbol T removed\n  chain changed\n  swap chain depth1: ";
  EXPECT_THAT(said(host.control(R"({"op":"reload","dry_run":true})")),
              HasSubstr(changes + "planned"));
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "O0", in_symbol("U")), ACKLINE_INVALID_ARGUMENT);
  EXPECT_THAT(said(host.reload("{}")), HasSubstr(changes + "done"));
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "O1", in_symbol("U")), ACKLINE_OK);
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "O2"), ACKLINE_INVALID_ARGUMENT) << "off the tick";
  EXPECT_EQ(said(host.reload("{}")), "reloaded; nothing differs");
}

TEST_F(Reload, ChangesAWindowAndARateWithCallsWaiting) {
  const auto dispatch = [this](const char* insert) {
    return host.reload(
        sdk::cat(R"({"orders":{"accounts":["A"],"dispatch":{"insert":)", insert, "}}}"));
  };
  dispatch(R"({"window":1})");
  for (const char* id : {"O0", "O1", "O2", "O3"}) host.submit(ACKLINE_REQUEST_PLACE, id);
  EXPECT_EQ(host.sent(), "O0 ");
  dispatch(R"({"per_second":1})");
  EXPECT_EQ(host.sent(), "O0 O1 ");
  dispatch("{}");
  EXPECT_EQ(host.sent(), "O0 O1 O2 O3 ");
}

TEST_F(Reload, AnAddedAccountAdoptsItsOrdersWhileOthersTradeEvenDuringAnAudit) {
  host.configure(only(R"("B")"));
  host.answers_snapshots = false;
  ASSERT_EQ(host.start(), "");
  ASSERT_EQ(host.commands.size(), 1) << "the audit";
  ASSERT_EQ(host.reload(only(R"("A","B")")).at("ok"), true);
  host.complete();
  host.run_ms(100);
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "O0"), ACKLINE_UNAVAILABLE);
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "B0", of_account("B")), ACKLINE_OK);
  EXPECT_EQ(sdk::view(host.commands.at(0)->account), "A");
  const Execution resting = TestHost::order("F0", ACKLINE_STATE_ACCEPTED, 0);
  host.complete(ACKLINE_OK, {&resting});
  host.run_ms(100);
  EXPECT_EQ(host.exposures["F0"], 100);
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "O1"), ACKLINE_OK);
  EXPECT_TRUE(host.gaps.empty());
}

TEST_F(Reload, ARemovedAccountOrSymbolDrainsThroughACrash) {
  for (const auto& [keys, id, kind] : {std::tuple(only(R"("B")"), "O0", "account"),
                                       {only(R"("A")", R"({"symbol":"T"})"), "O1", "symbol"}}) {
    SCOPED_TRACE(kind);
    ASSERT_EQ(host.reload(only(R"("A","B")")).at("ok"), true);
    host.run_ms(200);
    host.rest(id);
    EXPECT_THAT(said(host.reload(keys)), HasSubstr("is draining, with 1 open"));
    ASSERT_EQ(host.crash(), "");
    host.publish(sdk::cat("fill", id), ACKLINE_EXECUTION_PARTIAL_FILL, id, 5, 5);
    host.answers_snapshots = false;
    host.run_ms(500);
    EXPECT_THAT(host.events, HasSubstr(sdk::cat("fill", id)));
    EXPECT_EQ(host.status("/draining/0/kind"), kind);
    EXPECT_EQ(host.metric("ackline_draining"), 1);
    EXPECT_NE(host.submit(ACKLINE_REQUEST_PLACE, "P0"), ACKLINE_OK);
    EXPECT_NE(host.submit(ACKLINE_REQUEST_REPLACE, "R0", repricing(id, 9)), ACKLINE_OK);
    EXPECT_THAT(host.error, HasSubstr("remove"));
    EXPECT_EQ(host.submit(ACKLINE_REQUEST_CANCEL, id), ACKLINE_OK);
    host.publish(sdk::cat("out", id), ACKLINE_EXECUTION_CANCELED, id, 5);
    host.run_ms(500);
    EXPECT_EQ(host.status("/draining"), boost::json::array());
    host.answers_snapshots = true;
    ASSERT_EQ(host.crash(), "");
  }
  EXPECT_EQ(host.status("/former_symbols/0/price_scale"), 100);
}

TEST_F(Reload, AScaleCannotChangeUnderOpenOrders) {
  host.rest("O0");
  EXPECT_THAT(said(host.reload(only(R"("A")", R"({"symbol":"S","price_scale":10})")), "cause"),
              HasSubstr("quantity_scale of S has changed"));
}

TEST_F(Reload, ReachesEveryChoiceOfFeedsFromEveryOtherWithNothingLost) {
  const std::pair<const char*, const char*> choices[] = {
      {R"({"feed":"kafka","shadow":""})", "kafka "},
      {R"({"feed":"dropcopy","shadow":""})", "dropcopy "},
      {R"({"feed":"kafka","shadow":"dropcopy"})", "dropcopy? kafka "},
      {R"({"feed":"dropcopy","shadow":"kafka"})", "dropcopy kafka? "},
      {R"({"feed":["kafka","dropcopy"],"shadow":""})", "dropcopy kafka "}};
  std::string published;
  int count = 0;
  for (const char* edited : {"feed_foreign", "feed_kafka", "feed_dropcopy"}) {
    for (const auto& from : choices) {
      for (const auto& to : choices) {
        for (const auto& [keys, running] : {from, to}) {
          section(edited)["edition"] = ++count;
          host.publish(sdk::cat('e', count), 0, "other", 0, 0, "S");
          published += sdk::cat('e', count, ' ');
          const boost::json::value result = host.reload(keys, 2'000);
          ASSERT_EQ(result.at("ok"), true) << result;
          ASSERT_EQ(feeds(), running) << result;
        }
      }
    }
  }
  EXPECT_EQ(host.delivered, published);
  EXPECT_TRUE(host.gaps.empty());
}

TEST_F(Reload, SwapsAPluginWhoseSectionOrFileHasChangedAndNoOther) {
  const auto swaps = [this] {
    const int starts = host.kafka.starts;
    EXPECT_EQ(host.reload("{}").at("ok"), true);
    return host.kafka.starts - starts;
  };
  section("feed_dropcopy")["edition"] = 1;
  EXPECT_EQ(swaps(), 0);
  std::ofstream(host.folder / "secret") << "one";
  section("feed_kafka")["edition"] = {{"file", "secret"}};
  EXPECT_EQ(swaps(), 1);
  std::ofstream(host.folder / "secret") << "one";
  EXPECT_EQ(swaps(), 0);
  std::ofstream(host.folder / "secret") << "two";
  EXPECT_EQ(swaps(), 1);
}

TEST_F(Reload, ASwapThatFailsIsUndoneAloneAndTriedAgainByTheNext) {
  host.dropcopy.start_status = ACKLINE_UNAVAILABLE;
  host.configure(only(R"("A")", R"({"symbol":"U"})"));
  const boost::json::value result = host.reload(R"({"feed":"dropcopy","chain":"depth1"})");
  EXPECT_EQ(result.at("ok"), false);
  EXPECT_EQ(result.at_pointer("/plugins/0/outcome"), "done");
  EXPECT_THAT(said(result, "cause"), HasSubstr("swap feed dropcopy: undone"));
  EXPECT_EQ(feeds(), "kafka ");
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "O0", in_symbol("U")), ACKLINE_OK);
  host.dropcopy.start_status = ACKLINE_OK;
  EXPECT_EQ(host.reload("{}").at("ok"), true);
  EXPECT_EQ(feeds(), "dropcopy ");
}

TEST_F(Reload, ALatchedFeedWithANewSectionResumesWhereItStopped) {
  host.kafka.poisoned = 0;
  host.publish("e0");
  host.run_ms(100);
  ASSERT_EQ(host.health().latch, ACKLINE_DATA_LOSS);
  host.kafka.poisoned = SIZE_MAX;
  section("feed_kafka")["edition"] = 1;
  EXPECT_EQ(host.reload("{}").at("ok"), true);
  EXPECT_EQ(host.delivered, "e0 ");
  EXPECT_TRUE(host.gaps.empty());
}

TEST_F(Reload, WaitsForASwapAndDoesNotUndoIt) {
  host.dropcopy.healthy = false;
  ASSERT_TRUE(host.control(R"({"op":"swap","kind":"feed","name":"dropcopy"})", 100).is_null());
  ASSERT_TRUE(host.reload(R"({"chain":"depth1"})", 100).is_null());
  host.dropcopy.healthy = true;
  host.run_ms(500);
  EXPECT_THAT(said(host.result), HasSubstr("swap chain depth1: done"));
  EXPECT_EQ(feeds(), "dropcopy ");
  EXPECT_THAT(std::string(host.status("/selection_detail").as_string()),
              HasSubstr("a swap chose the feed,"));
}

TEST_F(Reload, ASwapTakesItsSectionAsItStandsAndNamesWhatElseDiffers) {
  constexpr const char* swap = R"({"op":"swap","kind":"feed","name":"kafka"})";
  section("feed_kafka")["misspelt"] = 1;
  EXPECT_THAT(said(host.control(swap), "cause"), HasSubstr("misspelt"));
  section("feed_kafka").erase("misspelt");
  section("feed_kafka")["edition"] = 1;
  host.configure(only(R"("A","B","C")"));
  EXPECT_EQ(host.control(swap).at("config_differs"), boost::json::array(1, "account C added"));
  EXPECT_EQ(said(host.reload("{}")), "reloaded:\n  account C added");
}

TEST_F(Reload, AHostOfTheFirstAbiIsToldThatItCannot) {
  host.options.struct_size = offsetof(ackline_runtime_options, read_config);
  ASSERT_EQ(host.start(), "");
  EXPECT_THAT(said(host.reload("{}"), "cause"), HasSubstr("read_config"));
  EXPECT_EQ(host.control(R"({"op":"swap","kind":"chain","name":"depth1"})").at("ok"), true);
}

TEST_F(Reload, KeysInAnotherOrderAreNoChange) {
  host.config["chains"] = {{"max_depth", 4}, {"kept_versions", 4}};
  EXPECT_EQ(host.reload("{}").at("plugins").as_array().size(), 1);
  host.config["chains"] = {{"kept_versions", 4}, {"max_depth", 4}};
  EXPECT_EQ(said(host.reload("{}")), "reloaded; nothing differs");
}

TEST_F(Reload, APluginThatASwapOverridesIsCheckedAllTheSame) {
  host.configure(R"({"chain":"absent"})");
  ASSERT_EQ(host.control(R"({"op":"swap","kind":"chain","name":"depth1"})").at("ok"), true);
  EXPECT_THAT(said(host.reload("{}"), "cause"), HasSubstr("chain_absent.so"));
}

TEST_F(Reload, ASwapThatRelease010StoredOutlastsTheUpgradeAndLaterEdits) {
  host.stop();
  host.configure(only(R"("A")", R"({"symbol":"S"})"));
  const std::string fingerprint =
      runtime::sha256_hex(sdk::cat('[', host.config_text(), R"(,"",""])"));
  std::ignore = host.sql(
      sdk::cat(R"(REPLACE INTO settings VALUES ('selection', '{"fingerprint":")", fingerprint,
               R"(","feed":["kafka"],"shadow":"","chain":"depth1","telemetry":[]}'))"));
  host.configure(only(R"("A")", R"({"symbol":"S","price_scale":100})"));
  host.configure(R"({"policies":["limits"]})");
  for (const char* edit : {"{}", R"({"feeds":{"drain_ms":7}})"}) {
    host.configure(edit);
    ASSERT_EQ(host.start(), "");
    EXPECT_EQ(host.status("/chain/name"), "depth1");
    EXPECT_EQ(host.status("/policies/0/name"), "limits");
  }
}

}  // namespace
}  // namespace ackline::test
