// Configs and plugins that cannot be used, and the errors that the host gets.
#include <gmock/gmock.h>

#include <ackline/sdk/config.hpp>
#include <fstream>

#include "test_host.hpp"

namespace ackline::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

const fs::path unloadable = ACKLINE_BUILD_DIR "/tests/runtime/plugins";
const fs::path scripted = ACKLINE_BUILD_DIR "/tests/simulation/plugins";

TEST(Config, EachMistakeIsNamed) {
  const std::pair<const char*, const char*> rows[] = {
      {R"({"fed":"kafka"})", R"(unknown config key "fed")"},
      {R"({"feeds":{"drain":1}})", R"(unknown config key "feeds.drain")"},
      {R"({"feeds":{"drain_ms":"soon"}})", R"("feeds.drain_ms" must be a whole number)"},
      {R"({"feed":["a","b","c"]})", "two feeds at most"},
      {R"({"feed":["kafka","kafka"]})", "names a plugin twice"},
      {R"({"feed":null,"chain":"pipelined"})", R"("chain" needs a "feed")"},
      {R"({"chain":"pipelined"})", R"("orders.accounts" must list)"},
      {R"({"chain":"pipelined","orders":{"accounts":["A"]},"chains":{"depth":1}})",
       R"(chain_pipelined: unknown config key "depth")"},
      {R"({"journal":{}})", R"("journal.path" is missing)"},
      {R"({"journal":{"path":"no/such/folder/journal.db"}})", "No such file or directory"},
      {R"({"feed":"kafkaa"})", "feed_kafkaa.so does not exist"},
      {R"({"feed":"../plugins/feed_kafka"})", "Plugins load only from"},
      {R"({"feed":"chain_pipelined"})", "a chain plugin, not a feed plugin"}};
  for (const auto& [keys, message] : rows)
    EXPECT_THAT(TestHost(keys).start(), HasSubstr(message)) << keys;
}

TEST(Config, AStraySlashAnywhereIsRefusedWithItsLineOrItsCause) {
  const std::string sound = R"( {"a": [1, {"b": null}], "c": true} )";
  for (std::size_t at = 0; at <= sound.size(); ++at) {
    if (std::ranges::count(sound.substr(0, at), '"') % 2 != 0) continue;
    const std::string text = std::string(sound).insert(at, "/6");
    EXPECT_THAT([&text] { sdk::parse_object(text, "it"); },
                ::testing::ThrowsMessage<sdk::Error>(
                    ::testing::AnyOf(HasSubstr("at line 1:"), HasSubstr("a stray /"))))
        << text;
  }
}

TEST(Config, TheEnvironmentOverridesTheFeed) {
  TestHost host;
  setenv("EP3_EXECUTION_FEED", "dropcopy", 1);
  ASSERT_EQ(host.start(), "");
  EXPECT_EQ(host.status("/feeds/0/name"), "dropcopy");
  setenv("EP3_EXECUTION_FEED", "redpanda", 1);
  EXPECT_THAT(host.start(), HasSubstr("EP3_EXECUTION_FEED is \"redpanda\""));
  unsetenv("EP3_EXECUTION_FEED");
}

TEST(Loader, NamesWhatIsWrongWithAPlugin) {
  const std::pair<const char*, const char*> rows[] = {
      {"wrong_major", "ABI major version 2, but this runtime has 1"},
      {"unknown_kind", "unknown kind 99"},
      {"short_table", "shorter than ABI 1.0's"},
      {"null_function", "a null function"},
      {"no_entry", "has no ackline_plugin_entry"},
      {"fails_to_start", "failed to start: the port is taken"}};
  for (const auto& [name, message] : rows) {
    TestHost host(R"({"feed":null})");
    host.config["plugin_dir"] = unloadable.native();
    host.config["telemetry"] = name;
    EXPECT_THAT(host.start(), HasSubstr(message));
  }
}

TEST(Loader, ANewBuildLoadsAndAHalfCopiedOneIsRefusedWhileTheOldServes) {
  TestHost host(TestHost::trading);
  fs::copy(scripted, host.folder / "plugins");
  host.config["plugin_dir"] = "plugins";
  ASSERT_EQ(host.start(), "");
  const auto overwrite = [&host](const std::string& bytes) {
    std::ofstream(host.folder / "plugins/chain_pipelined.so") << bytes;
  };
  const auto swap = [&host] {
    return host.control(R"({"op":"swap","kind":"chain","name":"pipelined"})");
  };
  const auto stack = [&host](const std::string& id) {
    return host.submit(ACKLINE_REQUEST_REPLACE, id,
                       [](ackline_request& request) { request.target_id = sdk::str("O0"); });
  };
  host.submit(ACKLINE_REQUEST_PLACE, "O0");
  host.run_ms(50);
  host.complete();

  const std::string other_build = sdk::read_file(scripted / "chain_depth1.so");
  overwrite(other_build.substr(0, other_build.size() / 2));
  EXPECT_THAT(swap().at("cause").as_string().c_str(), HasSubstr("is cut short"));
  overwrite("#!/bin/sh\n");
  EXPECT_THAT(swap().at("cause").as_string().c_str(), HasSubstr("is not a shared object"));
  EXPECT_EQ(host.result.at("impact"), "none; chain pipelined is still serving every open order");
  EXPECT_EQ(stack("R1"), ACKLINE_OK);

  overwrite(other_build);
  EXPECT_EQ(swap().at("chains"), 1);
  EXPECT_EQ(stack("R2"), ACKLINE_FAILED_PRECONDITION);
}

TEST(Api, ACallbackCannotReenter) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  ackline_status nested = ACKLINE_OK;
  host.during_event = [&] { nested = host.submit(ACKLINE_REQUEST_PLACE, "P0"); };
  host.publish("e1", ACKLINE_EXECUTION_NEW, "O0");
  host.run_ms(50);
  EXPECT_EQ(nested, ACKLINE_FAILED_PRECONDITION);
  EXPECT_THAT(host.error, HasSubstr("from its own callback"));
}

TEST(Api, ShortStructsAndUnknownCommandsAreRefused) {
  TestHost host(TestHost::trading);
  ASSERT_EQ(host.start(), "");
  EXPECT_EQ(host.submit(ACKLINE_REQUEST_PLACE, "O0",
                        [](ackline_request& request) { request.struct_size = 8; }),
            ACKLINE_INVALID_ARGUMENT);
  auto completion = sdk::sized<ackline_completion>();
  completion.command_id = 999;
  EXPECT_EQ(ackline_runtime_complete(host.runtime, &completion, nullptr), ACKLINE_NOT_FOUND);
  EXPECT_EQ(ackline_runtime_poll(nullptr, 1, nullptr), ACKLINE_INVALID_ARGUMENT);
  EXPECT_THROW(host.control(R"({"op":"swap","kind":"feed"})"), sdk::Error);
}

}  // namespace
}  // namespace ackline::test
