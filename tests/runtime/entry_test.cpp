// Order entry as a plugin, through the C API.
#include <gmock/gmock.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "simulation/scripted_entry.hpp"
#include "test_host.hpp"

namespace ackline::test {
namespace {

using sdk::cat;
using testing::HasSubstr;

constexpr const char* swap_entry = R"({"op":"swap","kind":"entry","name":"scripted"})";

// A host with no on_command. Snapshots are answered at once, with no orders.
class EntryHost : public TestHost, simulation::EntrySource {
 public:
  struct Instance {
    std::shared_ptr<simulation::EntryLink> link = std::make_shared<simulation::EntryLink>();
    std::deque<Command> calls;
    bool destroyed = false;

    void answer(std::uint64_t command_id, const std::string& exchange_order_id = "") const {
      auto completion = sdk::sized<ackline_completion>();
      completion.command_id = command_id;
      completion.exchange_order_id = sdk::str(exchange_order_id);
      link->complete(completion);
    }
    void answer_oldest() {
      answer(calls.at(0)->command_id, cat('E', calls.at(0)->clord_id));
      calls.pop_front();
    }
  };

  EntryHost() : TestHost(trading) {
    options.on_command = nullptr;
    config["entry"] = "scripted";
    const boost::json::object section{
        {"source", reinterpret_cast<std::intptr_t>(static_cast<EntrySource*>(this))}};
    config["plugins"].as_object()["entry_scripted"] = section;
    config["plugins"].as_object()["entry_other"] = section;
  }
  ~EntryHost() override { stop(); }
  EntryHost(const EntryHost&) = delete;
  EntryHost& operator=(const EntryHost&) = delete;

  void place(const std::string& order_id) {
    ASSERT_EQ(submit(ACKLINE_REQUEST_PLACE, order_id), ACKLINE_OK) << error;
    run_ms(50);
  }

  std::deque<Instance> instances;
  std::string given_config;
  bool connects = true;

 private:
  std::shared_ptr<simulation::EntryLink> link_entry(const boost::json::object& given) override {
    given_config = boost::json::serialize(given);
    Instance& instance = instances.emplace_back();
    instance.link->connected = connects;
    instance.link->on_destroy = [&instance] { instance.destroyed = true; };
    instance.link->send = [&instance](const ackline_command& command) {
      if (command.kind == ACKLINE_COMMAND_SNAPSHOT) return instance.answer(command.command_id);
      instance.calls.emplace_back(command);
    };
    return instance.link;
  }
};

TEST(Entry, TheRuntimeMakesItsOwnCallsAndTakesTheirReturns) {
  EntryHost host;
  ASSERT_EQ(host.start(), "");
  EXPECT_EQ(host.given_config, R"({"accounts":["A"]})");
  host.place("O0");
  EXPECT_EQ(host.status("/entry/calls_outstanding"), 1);
  host.instances[0].answer_oldest();
  host.publish("new", ACKLINE_EXECUTION_NEW, "O0");
  host.run_ms(50);
  EXPECT_EQ(host.replies, "O0:Ok ");
  EXPECT_EQ(host.events, "new ");
  EXPECT_EQ(host.status("/entry/calls_outstanding"), 0);
}

TEST(Entry, AHostNeedsThePluginOrItsOwnClient) {
  EntryHost host;
  host.config.erase("entry");
  EXPECT_THAT(host.start(), HasSubstr("needs on_command, or an \"entry\" plugin"));
  host.config["entry"] = "scripted";
  host.config.erase("chain");
  EXPECT_THAT(host.start(), HasSubstr(R"("entry" needs a "chain")"));

  TestHost own_client(TestHost::trading);
  ASSERT_EQ(own_client.start(), "");
  EXPECT_TRUE(own_client.status("/entry").is_null());
  EXPECT_THAT(own_client.control(swap_entry).at("cause").as_string().c_str(),
              HasSubstr("the host makes its own calls"));
}

TEST(Entry, TheHostCannotCompleteThePluginsCalls) {
  EntryHost host;
  ASSERT_EQ(host.start(), "");
  host.place("O0");
  auto completion = sdk::sized<ackline_completion>();
  completion.command_id = host.instances[0].calls.at(0)->command_id;
  EXPECT_EQ(ackline_runtime_complete(host.runtime, &completion, nullptr),
            ACKLINE_FAILED_PRECONDITION);
  EXPECT_EQ(host.replies, "");
}

TEST(Entry, HealthFollowsTheConnection) {
  EntryHost host;
  ASSERT_EQ(host.start(), "");
  EXPECT_EQ(host.health().ready, 1);
  host.instances[0].link->connected = false;
  host.run_ms(50);
  EXPECT_EQ(cat(host.health().summary), "not connected to the exchange's order entry");
  EXPECT_EQ(host.health().latch, ACKLINE_OK);
  EXPECT_EQ(host.metric("ackline_ready"), 0);
  host.instances[0].link->connected = true;
  EXPECT_EQ(host.health().ready, 1);
}

TEST(Entry, CallsDoNotOutrunAFeedThatIsBehind) {
  EntryHost host;
  ASSERT_EQ(host.start(), "");
  for (int order = 0; order < 40; ++order) host.submit(ACKLINE_REQUEST_PLACE, cat('O', order));
  host.run_ms(100);
  for (int order = 0; order < 40; ++order)
    host.publish(cat('n', order), ACKLINE_EXECUTION_NEW, cat('O', order));
  const auto poll = [&host](std::uint32_t max_batches) {
    EXPECT_EQ(ackline_runtime_poll(host.runtime, max_batches, nullptr), ACKLINE_OK);
    return host.status("/entry/calls_outstanding");
  };
  EXPECT_EQ(poll(16), 40);
  while (!host.instances[0].calls.empty()) host.instances[0].answer_oldest();
  EXPECT_EQ(poll(16), 32);
  EXPECT_EQ(poll(16), 24) << "this one reads the last 8";
  EXPECT_EQ(poll(16), 0);
}

TEST(Entry, AnOrderWhoseSendFailsIsUnknownAndKeepsItsMargin) {
  EntryHost host;
  ASSERT_EQ(host.start(), "");
  host.instances[0].link->send = [](const ackline_command&) { throw std::bad_alloc(); };
  host.place("O0");
  EXPECT_EQ(host.replies, "O0:DeadlineExceeded ");
  EXPECT_EQ(host.events, "");
  EXPECT_EQ(host.exposures["O0"], 100);
}

TEST(Entry, AFaultyPluginLatchesUntilItIsSwapped) {
  for (const bool invents_completion : {false, true}) {
    EntryHost host;
    ASSERT_EQ(host.start(), "");
    host.place("O0");
    host.instances[0].answer_oldest();
    host.publish("new", ACKLINE_EXECUTION_NEW, "O0");
    host.place("P0");
    host.instances[0].link->fails = !invents_completion;
    host.instances[0].answer(999);
    host.run_ms(50);
    EXPECT_TRUE(host.instances[0].destroyed);
    EXPECT_EQ(host.replies, "O0:Ok P0:DeadlineExceeded ");
    EXPECT_EQ(host.exposures["P0"], 100);
    EXPECT_EQ(host.health().latch, ACKLINE_INTERNAL);
    EXPECT_EQ(host.status("/entry/latch/code"), "Internal");
    EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "Q0"), ACKLINE_UNAVAILABLE);
    host.replies.clear();
    host.submit(ACKLINE_REQUEST_CANCEL, "O0");
    host.submit(ACKLINE_REQUEST_CANCEL_ALL, "");
    host.run_ms(100);
    EXPECT_THAT(host.replies, HasSubstr(":Unavailable "));

    EXPECT_EQ(host.control(swap_entry).at("ok"), true);
    EXPECT_EQ(host.health().latch, ACKLINE_OK);
    host.run_ms(2'000);
    ASSERT_FALSE(host.instances[1].calls.empty());
    EXPECT_EQ(cat(host.instances[1].calls[0]->chain_id), "O0") << "the cancel-all still stands";
  }
}

TEST(EntrySwap, TheOldInstanceFinishesItsCallsWhileTheNewOneTakesTheRest) {
  EntryHost host;
  ASSERT_EQ(host.start(), "");
  host.place("O0");
  EXPECT_TRUE(host.control(swap_entry).is_null());
  host.place("P0");
  ASSERT_EQ(host.instances.size(), 2);
  host.instances[1].answer_oldest();
  host.run_ms(50);
  EXPECT_FALSE(host.instances[0].destroyed);
  host.instances[0].answer_oldest();
  host.run_ms(100);
  EXPECT_EQ(host.replies, "P0:Ok O0:Ok ");
  EXPECT_EQ(host.result.at("calls_abandoned"), 0);
  EXPECT_TRUE(host.instances[0].destroyed);
}

TEST(EntrySwap, CallsThatNeverReturnEndAsUnknown) {
  EntryHost host;
  host.configure(R"({"feeds":{"swap_timeout_ms":1000}})");
  ASSERT_EQ(host.start(), "");
  host.place("O0");
  EXPECT_EQ(host.control(swap_entry, 2'000).at("calls_abandoned"), 1);
  EXPECT_EQ(host.replies, "O0:DeadlineExceeded ");
  EXPECT_EQ(host.exposures["O0"], 100);
}

TEST(EntrySwap, OneThatCannotConnectOrIsADryRunChangesNothing) {
  EntryHost host;
  ASSERT_EQ(host.start(), "");
  EXPECT_EQ(
      host.control(R"({"op":"swap","kind":"entry","name":"scripted","dry_run":true})").at("ok"),
      true);
  host.connects = false;
  const boost::json::value result = host.control(swap_entry, 61'000);
  EXPECT_EQ(result.at("code"), "DeadlineExceeded");
  EXPECT_EQ(result.at("impact"), "none; entry scripted is still serving");
  EXPECT_TRUE(host.instances[1].destroyed && host.instances[2].destroyed);
  host.place("O0");
  EXPECT_EQ(host.instances[0].calls.size(), 1);
}

TEST(EntrySwap, OutlastsARestartUntilTheConfigChoosesAnother) {
  EntryHost host;
  ASSERT_EQ(host.start(), "");
  ASSERT_EQ(host.control(R"({"op":"swap","kind":"entry","name":"other"})").at("ok"), true);
  ASSERT_EQ(host.crash(), "");
  EXPECT_EQ(host.status("/entry/name"), "other");
  for (const char* name : {"other", "scripted"}) {
    host.config["entry"] = name;
    ASSERT_EQ(host.start(), "");
    EXPECT_EQ(host.status("/entry/name"), name);
  }
}

TEST(EntrySwap, ANewAccountWaitsForItAndADrainingOneKeepsItsParticipant) {
  EntryHost host;
  host.config["plugins"].at("entry_scripted").as_object()["participant_ids"] = {{"A", "pA"}};
  host.configure(R"({"feeds":{"swap_timeout_ms":200}})");
  ASSERT_EQ(host.start(), "");
  host.place("O0");

  host.connects = false;
  host.config["plugins"].at("entry_scripted").as_object().erase("participant_ids");
  host.configure(R"({"orders":{"accounts":["B"]}})");
  EXPECT_THAT(said(host.control(swap_entry), "cause"), HasSubstr("accounts differ"));
  EXPECT_THAT(said(host.reload("{}")), HasSubstr("account B cannot trade until"));
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "B0", of_account("B")), ACKLINE_UNAVAILABLE);

  host.connects = true;
  host.instances[0].answer_oldest();
  ASSERT_EQ(host.control(swap_entry).at("ok"), true);
  host.run_ms(100);
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "B1", of_account("B")), ACKLINE_OK);
  ASSERT_EQ(host.crash(), "");
  EXPECT_EQ(boost::json::parse(host.given_config),
            boost::json::parse(R"({"accounts":["A","B"],"participant_ids":{"A":"pA"}})"));
}

TEST(EntrySwap, MovingToThePluginUndoesNoOtherSwap) {
  EntryHost host;
  const boost::json::object with_plugin = host.config;
  host.config = TestHost(TestHost::trading).config;
  host.config["plugins"] = with_plugin.at("plugins");
  // From the end, so that the rest keep their order.
  host.config["plugins"].as_object().erase("entry_other");
  host.config["plugins"].as_object().erase("entry_scripted");
  host.options.on_command = TestHost().options.on_command;
  ASSERT_EQ(host.start(), "");
  ASSERT_EQ(host.control(R"({"op":"swap","kind":"chain","name":"depth1"})").at("ok"), true);
  host.config = with_plugin;
  ASSERT_EQ(host.start(), "");
  EXPECT_EQ(host.status("/chain/name"), "depth1");
  EXPECT_EQ(host.status("/entry/name"), "scripted");
  host.place("O0");
  EXPECT_TRUE(host.commands.empty()) << "the plugin takes on_command's place";
}

}  // namespace
}  // namespace ackline::test
