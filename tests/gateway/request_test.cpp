// What clients send: frames, bodies, queries and decimals.
#include "fixtures.hpp"
#include "gateway/protocol/query.hpp"
#include "gateway/protocol/routes.hpp"
#include "gateway/protocol/terms.hpp"

#include <random>
#include <set>

namespace ackline::gateway {
namespace {

using testing::HasSubstr;

constexpr std::size_t depth = 16;

TEST(Request, APlaceKeepsEveryDigitAndIgnoresWhatItDoesNotKnow) {
  const Frame frame = parse_frame(R"({"request_id":7,"t":"p","s":"XAG","d":"S","q":5,"p":"31.250",
      "tif":"IOC","po":true,"cid":18446744073709551615,"st":"xr","tag":null,"trigger_price":[1]})",
                                  depth);
  ASSERT_EQ(frame.problem, "");
  EXPECT_EQ(frame.rid, 7);
  EXPECT_EQ(frame.request.cid, UINT64_MAX);
  EXPECT_EQ(frame.request.price, "31.250");
  EXPECT_EQ(frame.request.side, ACKLINE_SIDE_SELL);
  EXPECT_EQ(frame.request.time_in_force, ACKLINE_TIF_IOC);
  EXPECT_EQ(frame.request.self_trade_prevention, ACKLINE_STP_CANCEL_RESTING);
  EXPECT_EQ(frame.request.reprice, ACKLINE_REPRICE_REJECT);
}

TEST(Request, EachBadFrameNamesItsCauseAndKeepsItsRidIfItCan) {
  struct Case {
    const char* text;
    const char* problem;
    bool has_rid = true;
  };
  constexpr Case cases[] = {
      {"", "not valid JSON", false},
      {R"({"rid":1,"t":"o"} x)", "not valid JSON", false},
      {"{\"rid\":1,\"t\":\"\xff\"}", "not valid JSON", false},
      {"7", "not a JSON object", false},
      {"[[[[[[[[[[[[[[[[[", "nested more than 16 deep", false},
      {R"({"t":"o"})", R"("rid" is missing)", false},
      {R"({"rid":2147483648,"t":"o"})", "32-bit", false},
      {R"({"rid":1})", R"("t" is missing)"},
      {R"({"rid":1,"t":"z"})", R"("t" must be one of)"},
      {R"({"rid":1,"t":"x"})", "exactly one"},
      {R"({"rid":1,"t":"x","oid":"O-1","cid":1})", "exactly one"},
      {R"({"rid":1,"t":"x","cid":-1})", R"("cid" must be a whole number)"},
      {R"({"rid":1,"t":"x","cid":1.0})", R"("cid" must be a whole number)"},
      {R"({"rid":1,"t":"x","cid":18446744073709551616})", R"("cid" must be a whole number)"},
      {R"({"rid":1,"t":"r","cid":1,"p":2400.5})", R"("p" must be a decimal in a string)"},
      {R"({"rid":1,"t":"r","cid":1,"p":"2,400"})", R"("p" must be a decimal in a string)"},
      {R"({"rid":1,"t":"r","cid":1,"tif":"FOK"})", "GTC, IOC, DAY"},
      {R"({"rid":1,"t":"r","cid":1,"po":"true"})", "true or false"},
      {R"({"rid":1,"t":"p","s":"X","d":"B","q":1,"p":"1"})", R"("tif" is missing)"},
      {R"({"rid":1,"t":"o","limit":0})", "must be at least 1"},
      {R"({"rid":1,"t":"X","symbol":""})", R"("symbol" is empty)"},
  };
  for (const Case& c : cases) {
    SCOPED_TRACE(c.text);
    const Frame frame = parse_frame(c.text, depth);
    EXPECT_THAT(frame.problem, HasSubstr(c.problem));
    EXPECT_EQ(frame.rid.has_value(), c.has_rid);
  }
}

TEST(Request, AHeartbeatNeedsNoRidAndACancelAllNoBody) {
  EXPECT_EQ(parse_frame(R"({"t":"h"})", depth).problem, "");
  EXPECT_EQ(parse_body(Action::cancel_all, "", depth).symbol, "");
}

TEST(Query, SessionOptionsAreStrict) {
  const SessionOptions options =
      parse_session_options("cancel_on_disconnect=true&client_heartbeat_timeout=9&account_id=U%31");
  EXPECT_TRUE(options.cancel_on_disconnect);
  EXPECT_EQ(options.heartbeat_timeout_seconds, 9);
  EXPECT_EQ(options.account_id, "U1");
  for (const char* query : {"cancel_on_disconnect=True", "client_heartbeat_timeout=-1", "a=%4"}) {
    EXPECT_NE(error_of([&] { parse_session_options(query); }), "") << query;
  }
}

TEST(Query, AHistoryCursorOfRelease010StillPages) {
  const HistoryRequest next =
      parse_history_query(Action::history, "order_states=FILLED,CANCELED&limit=5000&cursor=40_900");
  EXPECT_EQ(next.filter.states, 1U << ACKLINE_STATE_FILLED | 1U << ACKLINE_STATE_CANCELED);
  EXPECT_EQ(next.request.page->limit, max_page_size);
  EXPECT_EQ(next.cursor.skip, 40U);
  EXPECT_EQ(next.filter.until_unix_ns, 900);
}

TEST(Query, CursorsGiveEachRowOnceWhateverTheTies) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    const bool descending = random() % 2 == 0;
    std::vector<std::pair<std::int64_t, int>> rows(30);
    for (int id = 0; auto& row : rows) row = {1 + random() % 8, id++};
    std::ranges::sort(rows);
    if (descending) std::ranges::reverse(rows);
    const std::size_t offset = random() % 3 == 0 ? random() % 10 : 0;
    const std::string query =
        sdk::cat("limit=", 1 + random() % 6, "&offset=", offset, descending ? "" : "&sort_ts=asc");

    std::vector<std::pair<std::int64_t, int>> paged;
    for (std::string cursor; paged.size() <= rows.size();) {
      const HistoryRequest page =
          parse_history_query(Action::history, sdk::cat(query, "&cursor=", cursor));
      EXPECT_EQ(page.cursor.offset, offset + paged.size());
      std::vector<std::int64_t> times;
      for (std::size_t matched = 0; const auto& row : rows) {
        const bool within =
            row.first >= page.filter.since_unix_ns &&
            (page.filter.until_unix_ns == 0 || row.first < page.filter.until_unix_ns);
        if (!within || matched++ < page.cursor.skip || times.size() == page.request.page->limit)
          continue;
        times.push_back(paged.emplace_back(row).first);
      }
      if (times.empty()) break;
      cursor = page.cursor.after(times).text();
    }
    rows.erase(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(offset));
    ASSERT_EQ(paged, rows) << query;
  }
}

TEST(Request, TermsThatClientsLeaveOutTakeTheirDefaults) {
  const Request place =
      parse_body(Action::place, R"({"s":"X","d":"B","q":1,"p":"1","tif":"GTC"})", depth);
  EXPECT_NE(place.post_only, true);
  EXPECT_EQ(parse_body(Action::replace, R"({"cid":1,"po":true})", depth).reprice,
            ACKLINE_REPRICE_REJECT);
  EXPECT_EQ(parse_body(Action::replace, R"({"cid":1,"q":2})", depth).reprice, 0);
}

TEST(Routes, EveryWriteRouteHasALabelOfItsOwn) {
  std::set<std::string_view> labels;
  for (const Route& route : routes) {
    EXPECT_EQ(route.label.empty(), route.endpoint != Endpoint::write) << route.path;
    EXPECT_TRUE(route.label.empty() || labels.insert(route.label).second) << route.path;
  }
  EXPECT_THAT(labels, testing::UnorderedElementsAre(
                          "/place-order", "/cancel-order", "/replace-order", "/cancel-all-orders",
                          "/place_order", "/cancel_order", "/cancel_all_orders", "other"));
  EXPECT_EQ(status_label(429), "429");
  EXPECT_EQ(status_label(413), "4xx");
  EXPECT_EQ(status_label(504), "5xx");
}

TEST(Decimal, IsExactOrRefused) {
  EXPECT_EQ(parse_scaled("0.29", 100), 29);  // A double makes this 28.999...
  EXPECT_EQ(parse_scaled("-2400.500000000000", 10), -24005);
  EXPECT_EQ(parse_scaled("0.00390625", 256), 1);
  EXPECT_EQ(parse_scaled("92233720368547758.07", 100), INT64_MAX);
  for (const char* text : {"92233720368547758.08", "0.001", "0.0100000000001", "", "-", ".5", "5.",
                           "1e3", "+1", " 1", "1.2.3"}) {
    EXPECT_EQ(parse_scaled(text, 100), std::nullopt) << text;
  }
}

TEST(Decimal, EveryScaledIntegerSurvivesItsText) {
  std::mt19937_64 random(1);
  for (const std::int64_t scale : {1, 8, 100, 256, 100'000, 1'000'000'000}) {
    for (int round = 0; round < 2000; ++round) {
      const std::int64_t value =
          round == 0 ? INT64_MIN : static_cast<std::int64_t>(random()) >> random() % 64;
      std::string text;
      append_decimal(text, value, scale);
      ASSERT_EQ(parse_scaled(text, scale), value) << text;
      ASSERT_FALSE(text.find('.') != std::string::npos && text.back() == '0') << text;
    }
  }
}

TEST(Terms, AReplaceSetsOnlyWhatItNames) {
  const Settings settings = test_settings();
  ackline_request order{};
  const Request request = parse_body(Action::replace, R"({"cid":1,"q":3,"po":false})", depth);
  ASSERT_FALSE(scale_terms(request, settings.find_symbol("XAG"), order));
  EXPECT_EQ(order.set, ACKLINE_SET_QTY | ACKLINE_SET_POST_ONLY);
  EXPECT_EQ(order.qty_scaled, 300);
}

}  // namespace
}  // namespace ackline::gateway
