// How the gateway's two ways of naming its order entry reach the runtime's config.
#include "gateway/config.hpp"

#include "fixtures.hpp"

#include <boost/json/parse.hpp>

namespace ackline::gateway {
namespace {

// order_entry and participant_id are JSON; null leaves them out.
boost::json::object runtime_config_for(std::string_view runtime_keys, std::string_view order_entry,
                                       std::string_view participant_id = "null") {
  boost::json::value section = gateway_section();
  section.as_object()["order_entry"] = boost::json::parse(order_entry);
  section.at_pointer("/accounts/1").as_object()["participant_id"] =
      boost::json::parse(participant_id);
  boost::json::object runtime = sdk::parse_object(runtime_keys, "the test's config");
  runtime["feed"] = "kafka";
  runtime["chain"] = "pipelined";
  return read_config(section, runtime, "").runtime_config;
}

TEST(GatewayConfig, OrderEntryBecomesTheEp3PluginsSection) {
  const boost::json::object config = runtime_config_for("{}", R"({"target":"t"})");
  EXPECT_EQ(config.at("entry"), "ep3");
  EXPECT_EQ(config.at("plugins"), boost::json::parse(R"(
      {"entry_ep3": {"target": "t", "key_prefix": "gateway.order_entry."}})"));
}

TEST(GatewayConfig, EveryEntryPluginGetsTheAccountsParticipants) {
  const boost::json::object config = runtime_config_for(
      R"({"entry":"own","plugins":{"entry_ep3":{"target":"t"},"feed_kafka":{}}})", "null",
      R"("p")");
  EXPECT_EQ(config.at("entry"), "own");
  EXPECT_EQ(config.at("plugins"), boost::json::parse(R"(
      {"entry_ep3": {"target": "t", "participant_ids": {"firms/F/accounts/B": "p"}},
       "entry_own": {"participant_ids": {"firms/F/accounts/B": "p"}},
       "feed_kafka": {}})"));
}

TEST(GatewayConfig, AnAmbiguousOrderEntryIsRefused) {
  struct Case {
    const char *runtime_keys, *order_entry, *participant_id, *problem;
  };
  constexpr Case cases[] = {
      {R"({"plugins":{"entry_ep3":{}}})", "{}", "null", R"("gateway.order_entry" are both given)"},
      {R"({"plugins":{"entry_ep3":{}}})", "null", "null", R"("entry" is missing)"},
      {R"({"entry":""})", "{}", "null", R"("entry" is missing or empty)"},
      {R"({"entry":"ep3","plugins":{"entry_ep3":{"participant_ids":{}}}})", "null", R"("p")",
       R"("plugins.entry_ep3.participant_ids" and)"},
      {"{}", R"({"accounts":["A"]})", "null",
       R"(unknown config key "gateway.order_entry.accounts")"},
      {"{}", "[]", "null", R"("gateway.order_entry" must be an object)"},
      {"{}", "{}", R"("p\n")", R"("gateway.accounts[1].participant_id" must be printable)"},
  };
  for (const Case& c : cases) {
    EXPECT_THAT(
        error_of([&] { runtime_config_for(c.runtime_keys, c.order_entry, c.participant_id); }),
        testing::HasSubstr(c.problem));
  }
}

}  // namespace
}  // namespace ackline::gateway
