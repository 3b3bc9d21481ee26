// What clients get: events, replies, order ids and WebSocket frames.
#include "gateway/protocol/render.hpp"
#include "fixtures.hpp"
#include "gateway/protocol/answer.hpp"
#include "gateway/protocol/json_writer.hpp"
#include "gateway/protocol/order_id.hpp"
#include "gateway/protocol/outbox.hpp"

#include <boost/json/parse.hpp>

#include <random>
#include <set>

namespace ackline::gateway {
namespace {

using namespace std::string_view_literals;
using sdk::str;
using testing::ElementsAre;

constexpr std::string_view order_id = "O-01JB8Z3K5M7N9P2Q4R6S8T0V1W";

struct Rendering : testing::Test {
  Rendering() {
    order.order_id = str(order_id);
    order.symbol = str("XAG");
    order.state = ACKLINE_STATE_PARTIALLY_FILLED;
    order.side = ACKLINE_SIDE_SELL;
    order.time_in_force = ACKLINE_TIF_FOK;
    order.price_scaled = 31'250;
    order.qty_scaled = 500;
    order.cum_qty_scaled = 450;
    order.leaves_qty_scaled = 50;
    order.received_unix_ns = 1'790'000'000'000'000'120;
    event.id = str("E1");
    event.order = &order;
  }

  std::string text(std::int32_t type) {
    event.type = type;
    std::string out;
    Renderer(settings, settings.accounts.begin()->second).event(out, kind_of(event), event);
    return out;
  }

  Settings settings = test_settings();
  ackline_order order{};
  ackline_event event{};
};

TEST_F(Rendering, AnOrderOmitsWhatIsUnsetAndUsesOnlyValuesThatClientsDecode) {
  EXPECT_EQ(text(ACKLINE_EVENT_ACCEPTED),
            R"({"t":"n","ts":0,"tn":0,"eid":"E1","o":{"oid":"O-01JB8Z3K5M7N9P2Q4R6S8T0V1W",)"
            R"("u":"U1","aid":"U1","s":"XAG","p":"31.25","q":5,"xq":4,"rq":1,)"
            R"("o":"PARTIALLY_FILLED","d":"S","tif":"IOC","po":false,"rb":"rej",)"
            R"("ts":1790000000,"tn":120}})");
}

TEST_F(Rendering, EachEventHasExactlyItsKeys) {
  const std::pair<std::int32_t, std::string_view> cases[] = {
      {ACKLINE_EVENT_FILL, "p: t ts tn eid o xs"},
      {ACKLINE_EVENT_CANCELED, "c: t ts tn eid o xr txt"},
      {ACKLINE_EVENT_REPLACED, "r: t ts tn eid o ro noid no"},
      {ACKLINE_EVENT_REJECTED, "j: t ts tn eid o r txt"},
      {ACKLINE_EVENT_EXPIRED, "x: t ts tn eid o"},
      {ACKLINE_EVENT_DONE_FOR_DAY, "d: t ts tn eid o"},
      {ACKLINE_EVENT_CANCEL_REFUSED, "e: t ts tn o oid r txt"},
      {ACKLINE_EVENT_RESTATED, "restated: t ts tn eid o"},
      {999, "restated: t ts tn eid o"}};
  for (const auto& [type, expected] : cases) {
    const boost::json::object json = boost::json::parse(text(type)).as_object();
    std::string keys = std::string(json.at("t").as_string()) + ':';
    for (const auto& member : json) keys += sdk::cat(' ', std::string_view(member.key()));
    EXPECT_EQ(keys, expected);
  }
}

TEST(Answers, OmitTheKeyThatTheyDoNotUse) {
  EXPECT_EQ(websocket_reply(1, {200, "{}"}), R"({"rid":1,"res":{}})");
  EXPECT_EQ(websocket_reply(std::nullopt, failure(ACKLINE_ABORTED, "a \"b\"")),
            R"({"err":{"code":409,"msg":"a \"b\""}})");
  EXPECT_EQ(rest_body(failure(ACKLINE_NOT_FOUND, "order not found")),
            R"({"error":"order not found"})");
}

TEST(JsonWriter, AnyBytesGiveValidJsonAndValidTextIsKept) {
  const auto round_trip = [](std::string_view text) {
    std::string json;
    append_json_string(json, text);
    return std::string(boost::json::parse(json).as_string());
  };
  EXPECT_EQ(round_trip("\"\\\n\0é€😀"sv), "\"\\\n\0é€😀"sv);
  EXPECT_EQ(round_trip("a\xC3"), "a\uFFFD");
  std::mt19937 random(1);
  for (int round = 0; round < 20'000; ++round) {
    std::string bytes(random() % 6, ' ');
    for (char& byte : bytes) byte = static_cast<char>(random());
    ASSERT_NO_THROW(round_trip(bytes));
  }
}

TEST(OrderIds, RiseEvenWhenTheClockStepsBack) {
  OrderIdGenerator mint;
  std::string last;
  for (const std::int64_t now_ms : {1'469'918'176'385, 1'469'918'176'385, 1'000'000'000'000}) {
    const std::string id = mint.next(now_ms * 1'000'000);
    EXPECT_TRUE(is_order_id(id) && !is_alias(id)) << id;
    EXPECT_EQ(id.substr(0, 12), "O-01ARYZ6S41");
    EXPECT_GT(id, std::exchange(last, id));
  }
}

TEST(OrderIds, EachMillisecondHasFreshEntropy) {
  OrderIdGenerator mint;
  std::set<std::string> endings;
  for (std::int64_t now_ms = 1; now_ms <= 1000; ++now_ms)
    endings.insert(mint.next(now_ms * 1'000'000).substr(12));
  EXPECT_EQ(endings.size(), 1000);
}

TEST(OrderIds, AForeignIdHasOneAlias) {
  EXPECT_EQ(public_order_id(order_id), order_id);
  EXPECT_TRUE(is_alias(public_order_id("fix-17")));
  EXPECT_NE(public_order_id("fix-17"), public_order_id("fix-18"));
}

TEST(Outbox, FramesTakeTheShortestLength) {
  const std::pair<std::size_t, std::string_view> cases[] = {{125, "\x81\x7D"sv},
                                                            {126, "\x81\x7E\x00\x7E"sv},
                                                            {65'535, "\x81\x7E\xFF\xFF"sv},
                                                            {65'536, "\x81\x7F\0\0\0\0\0\1\0\0"sv}};
  for (const auto& [size, header] : cases) {
    Outbox outbox;
    const std::string payload(size, 'x');
    outbox.append_frame(Opcode::text, payload);
    EXPECT_TRUE(outbox.unsent() == std::string(header) + payload) << size;
    EXPECT_EQ(outbox.backlog_bytes(), header.size());
  }
}

TEST(Outbox, AnEventIsWrittenOnlyWithItsLastByte) {
  Outbox outbox;
  std::vector<std::uint64_t> written;
  const auto note = [&](const Timing& timing) { written.push_back(timing.session); };
  const ackline_trace ack{ACKLINE_EVENT_ACCEPTED, 0, {}, 0, 0};
  outbox.append_frame(Opcode::text, "one", {ack, 1});
  outbox.append_frame(Opcode::text, "untimed");
  outbox.consume(4, note);
  EXPECT_THAT(written, ElementsAre());
  outbox.consume(6, note);
  outbox.append_frame(Opcode::text, "two", {ack, 2});
  outbox.consume(8, note);
  EXPECT_THAT(written, ElementsAre(1));
  EXPECT_EQ(outbox.unsent(), "o");
  outbox.consume(1, note);
  EXPECT_THAT(written, ElementsAre(1, 2));
}

}  // namespace
}  // namespace ackline::gateway
