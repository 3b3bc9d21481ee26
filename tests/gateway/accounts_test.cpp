// Settings, tokens, the rate limit and the margin ledger.
#include "fixtures.hpp"
#include "gateway/protocol/auth.hpp"
#include "gateway/protocol/ledger.hpp"

#include <ackline/sdk/rate_limit.hpp>
#include "gateway/protocol/wrong_secrets.hpp"

#include <boost/json/parse.hpp>

namespace ackline::gateway {
namespace {

TEST(Settings, EachFaultNamesItsKey) {
  struct Case {
    const char* pointer;  // To an object.
    const char* key;
    const char* json;
    const char* problem;
  };
  constexpr Case cases[] = {
      {"", "listen", R"("example.com:80")", R"("gateway.listen" is "example.com:80")"},
      {"", "listen", R"("127.0.0.1:65536")", "must be like 127.0.0.1:8080"},
      {"", "accounts", "[]", "needs at least one account"},
      {"", "limits", R"({"json_depth":0})", R"("gateway.limits.json_depth" must be)"},
      {"/accounts/1", "id", R"("U1")", R"("gateway.accounts[1].id" repeats U1)"},
      {"/accounts/1", "exchange_account", R"("firms/F/accounts/A")", "repeats"},
      {"/accounts/1", "keys", R"([{"api_key":"k","api_secret":"x"}])", "is used twice"},
      {"/accounts/0/keys/0", "api_secret", R"("")", "is missing or empty"},
      {"/accounts/0/keys/0", "readonly", "true", "gateway.accounts[0].keys[0].readonly"},
      {"/accounts/0", "margin_limit", R"("1,000")", "must be a decimal"},
      {"/symbols/0", "price_scale", "3", "must divide 1000000000"},
      {"/symbols/0", "tick", R"("0.0005")", "multiple of 1/1000"},
  };
  for (const Case& c : cases) {
    boost::json::value section = gateway_section();
    section.at_pointer(c.pointer).as_object()[c.key] = boost::json::parse(c.json);
    EXPECT_THAT(error_of([&] { test_settings(section.as_object()); }),
                testing::HasSubstr(c.problem));
  }
}

TEST(Authenticator, ATokenCarriesItsKeysRightsUntilItExpires) {
  const Settings settings = test_settings();
  Authenticator tokens(settings);
  EXPECT_FALSE(tokens.issue({false, "k", "wrong"}, 0));
  EXPECT_FALSE(tokens.issue({false, "ann", "p"}, 0));
  const std::string token = tokens.issue({true, "ann", "p", 10}, 0).value().token;
  for (const std::string& header : {token, "Bearer " + token, "bearer " + token}) {
    const Grant grant = tokens.verify(header, 10 * billion - 1).value();
    EXPECT_EQ(grant.account->id, "U1");
    EXPECT_TRUE(grant.read_only);
  }
  EXPECT_FALSE(tokens.verify(token, 10 * billion));
  EXPECT_FALSE(tokens.verify("", 0));
}

TEST(Authenticator, AKeyAtItsLimitLosesAnExpiredTokenBeforeItsOldest) {
  Settings settings = test_settings();
  settings.limits.tokens_per_key = 2;
  Authenticator tokens(settings);
  const std::string oldest = tokens.issue({false, "k", "s", 100}, 0).value().token;
  tokens.issue({false, "k", "s", 1}, 0);
  tokens.issue({false, "k", "s", 100}, 2 * billion);
  EXPECT_TRUE(tokens.verify(oldest, 2 * billion));
  tokens.issue({false, "k", "s", 100}, 2 * billion);
  EXPECT_FALSE(tokens.verify(oldest, 2 * billion));
}

TEST(Authenticator, ATokenOutlivesItsProcessAndEndsWithItsKey) {
  const Settings settings = test_settings();
  const std::string token = Authenticator(settings).issue({false, "k", "s", 10}, 0).value().token;
  EXPECT_TRUE(Authenticator(settings).verify(token, billion));
  for (std::size_t at = 0; at < token.size(); ++at) {
    std::string forged = token;
    forged[at] = forged[at] == '9' ? '8' : '9';
    EXPECT_FALSE(Authenticator(settings).verify(forged, billion)) << forged;
    EXPECT_FALSE(Authenticator(settings).verify(token.substr(0, at), billion));
  }
  using Edit = void (*)(Account&, Account&);
  for (const Edit edit : {+[](Account& own, Account&) { own.keys[0].secret = "rotated"; },
                          +[](Account& own, Account&) { own.keys.clear(); },
                          +[](Account& own, Account& other) { own.keys.swap(other.keys); }}) {
    Settings changed = test_settings();
    edit(changed.accounts.begin()->second, changed.accounts.rbegin()->second);
    EXPECT_FALSE(Authenticator(changed).verify(token, billion));
  }
}

TEST(WrongSecrets, SlowAKeysFailuresUntilItIsQuietAndAreReportedSparingly) {
  WrongSecrets wrong;
  std::vector<std::int64_t> delays_ms;
  std::uint64_t reported = 0;
  for (int tries = 0; tries < 9; ++tries) {
    const WrongSecrets::Penalty penalty = wrong.count("k", billion);
    delays_ms.push_back(penalty.delay_ns / 1'000'000);
    reported += penalty.unreported;
  }
  EXPECT_THAT(delays_ms, testing::ElementsAre(0, 0, 0, 125, 250, 500, 1000, 1000, 1000));
  EXPECT_EQ(reported, 1);
  EXPECT_EQ(wrong.count("other", billion).delay_ns, 0);
  const WrongSecrets::Penalty later = wrong.count("k", 61 * billion);
  EXPECT_EQ(later.delay_ns, 0);
  EXPECT_EQ(later.unreported, 9);
}

TEST(RateLimit, AllowsOneSecondsBurstAndThenItsRate) {
  sdk::RateLimit limit;
  const auto admitted_at = [&](std::int64_t now_ns) {
    int count = 0;
    while (limit.admit(10, now_ns)) ++count;
    return count;
  };
  EXPECT_EQ(admitted_at(100 * billion), 10);
  EXPECT_EQ(admitted_at(100 * billion + billion / 2), 5);
  limit.charge(10, 7);
  EXPECT_EQ(admitted_at(101 * billion + billion / 2), 3);
}

struct Margin : testing::Test {
  // The limit is 1000. A price of 1000 is 1, and a quantity of 100 is one contract.
  bool hold(const char* chain, std::int64_t price, std::int64_t qty, bool may_refuse = true,
            const char* account = "firms/F/accounts/A") {
    return ledger.apply({sizeof(ackline_exposure), ACKLINE_SIDE_BUY, may_refuse, sdk::str(chain),
                         sdk::str(account), sdk::str("XAG"), price, qty});
  }
  bool reserved_is(std::int64_t billionths) const {
    return ledger.reserved_billionths(settings.accounts.begin()->second) == billionths;
  }

  Settings settings = test_settings();
  Ledger ledger{settings};
};

TEST_F(Margin, AnExposureTakesThePlaceOfTheLast) {
  EXPECT_TRUE(hold("a", 100'000, 600));
  EXPECT_FALSE(hold("b", -100'000, 401));
  EXPECT_TRUE(hold("b", -100'000, 400));
  EXPECT_FALSE(hold("a", 100'005, 600));
  EXPECT_TRUE(reserved_is(1000 * billion));
  EXPECT_TRUE(hold("a", 0, 0) && hold("b", 0, 0) && hold("b", 0, 0));
  EXPECT_TRUE(reserved_is(0));
}

TEST_F(Margin, AFactOrAReductionIsNeverRefused) {
  EXPECT_TRUE(hold("a", 100'000, 5000, false));
  EXPECT_TRUE(hold("a", 100'000, 4000));
  EXPECT_FALSE(hold("b", 1, 1));
  EXPECT_TRUE(hold("c", INT64_MAX, INT64_MAX, true, "firms/F/accounts/B"));
}

TEST_F(Margin, AHugeOrderCannotWrapRound) {
  EXPECT_FALSE(hold("a", INT64_MIN, INT64_MAX));
  EXPECT_TRUE(hold("a", INT64_MAX, INT64_MAX, false) && hold("a", 0, 0));
  EXPECT_TRUE(reserved_is(0));
}

}  // namespace
}  // namespace ackline::gateway
