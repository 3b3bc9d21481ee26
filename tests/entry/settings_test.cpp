// The entry plugin's config keys.
#include "entry_ep3/settings.hpp"

#include "support/error_of.hpp"

#include <gmock/gmock.h>

namespace ackline::entry_ep3 {
namespace {

Settings settings_with(std::string_view changes) {
  boost::json::object keys = sdk::parse_object(changes, "the test's config");
  keys.emplace("target", "127.0.0.1:1");
  keys.emplace("accounts", boost::json::array{"A", "B", "C"});
  sdk::Config config(keys, "", "");
  return read_settings(config, "");
}

TEST(EntrySettings, EachFaultNamesItsKey) {
  constexpr std::pair<const char*, const char*> cases[] = {
      {R"({"token":"two\nlines"})", "one line of printable ASCII"},
      {R"({"target":""})", R"("target" is empty)"},
      {R"({"accounts":[]})", R"("accounts" must list at least one)"},
      {R"({"participant_ids":{"D":"p"}})", R"("participant_ids.D" is not one of the host's)"},
      {R"({"participant_ids":{"A":"p\r"}})", R"("participant_ids.A" must be one line)"},
      {R"({"key_prefix":"mine.","ping_ms":1})", R"("mine.ping_ms" must be)"},
      {R"({"key_prefix":"mine.","tls":{"ca":""}})", R"(unknown config key "mine.tls.ca")"},
      {R"({"key_prefix":"mine.","tokn":""})", R"(unknown config key "mine.tokn")"},
  };
  for (const auto& each : cases) {
    EXPECT_THAT(error_of([&] { settings_with(each.first); }), testing::HasSubstr(each.second));
  }
}

TEST(EntrySettings, AnAccountsOwnParticipantWinsEvenWhenEmpty) {
  const Settings settings =
      settings_with(R"({"participant_id":"all","participant_ids":{"A":"own","B":"","C":null}})");
  EXPECT_EQ(settings.participant_id("A"), "own");
  EXPECT_EQ(settings.participant_id("B"), "");
  EXPECT_EQ(settings.participant_id("C"), "all");
  EXPECT_EQ(settings.participant_id(""), "all");
}

}  // namespace
}  // namespace ackline::entry_ep3
