// What the simulator puts on the bus and the drop copy, and where it refuses to put it.
#include <gmock/gmock.h>

#include <numeric>

#include "connamara/ep3/books/v1beta1/books.pb.h"
#include "connamara/ep3/wire/v1beta1/wire.pb.h"
#include "simulator/bus_records.hpp"
#include "simulator/dropcopy_log.hpp"
#include "simulator/loopback.hpp"
#include "simulator/market.hpp"
#include "simulator/scenarios.hpp"

namespace ackline::sim {
namespace {

using connamara::ep3::wire::v1beta1::TransactionEvent;
using testing::ElementsAre;

std::string header(const Record& record, std::string_view name) {
  for (const auto& [key, value] : record.headers) {
    if (key == name) return value;
  }
  return "absent";
}

TEST(Bus, TheSweepIsOneEventInChunksWithASentinel) {
  Exchange exchange({.instruments = scenario_instruments()});
  const std::vector<Record> records = BusEncoder({}).encode(run_sweep({}, exchange, 1).back());
  ASSERT_EQ(records.size(), 3U);
  const std::string whole = records[0].value + records[1].value;
  EXPECT_EQ(header(records[0], "chunkedMessageIndex"), big_endian(0, 4));
  EXPECT_EQ(header(records[1], "chunkedMessageIndex"), big_endian(1'000'000, 4));
  EXPECT_EQ(header(records[1], "chunkedMessageTotalSize"), big_endian(std::ssize(whole), 4));

  TransactionEvent envelope;
  ASSERT_TRUE(envelope.ParseFromString(records[2].value));
  EXPECT_EQ(envelope.payload_size(), 0);
  EXPECT_EQ(header(records[2], "id"), header(records[0], "id"));
  EXPECT_EQ(header(records[2], "chunkedMessageId"), "absent");

  connamara::ep3::books::v1beta1::BookEvent event;
  ASSERT_TRUE(envelope.ParseFromString(whole) && envelope.payload(0).UnpackTo(&event));
  EXPECT_EQ(event.orders_size(), 3'016);
  EXPECT_EQ(event.executions_size(), 6'031);
  EXPECT_EQ(event.executions(6'029).order_status().cum_qty(), 301'500);
}

TEST(Bus, ChunkHeadersCanBeDecimalText) {
  BusEncoder encoder({.chunk_bytes = 16, .decimal_chunk_headers = true});
  EXPECT_EQ(header(encoder.encode({.notices = {Notice{}}}).at(2), "chunkedMessageIndex"), "32");
}

class DropCopy : public testing::Test {
 protected:
  void confirm(int partition, std::int64_t offset, const char* name) {
    log.append(partition, offset, std::make_shared<Events>(1, Event{.symbol = name}));
  }

  std::vector<std::string> read(DropCopyLog::Reader reader) {
    return read_on(reader, log.from_live_edge().offsets);
  }

  std::vector<std::string> read_on(DropCopyLog::Reader& reader, const Offsets& fetched) {
    std::vector<std::string> names;
    for (const SharedEvents& events : log.read(reader, fetched, {})) {
      names.push_back(events->at(0).symbol);
    }
    return names;
  }

  DropCopyLog log{Offsets(partition_count), 3};
};

TEST_F(DropCopy, ATokenResumesExactlyUntilItIsOlderThanRetention) {
  confirm(0, 0, "a");
  const std::string bytes = encode_token(log.from_live_edge().offsets);
  EXPECT_EQ(bytes.size(), 12U * 12U);
  const Offsets token = decode_token(bytes).value();
  confirm(4, 0, "b");
  confirm(0, 1, "c");
  EXPECT_THAT(read(log.from_token(token)), ElementsAre("b", "c"));
  confirm(0, 2, "d");
  confirm(4, 1, "e");
  EXPECT_THAT(read(log.from_token(token)), ElementsAre("c", "d", "e"));
  EXPECT_FALSE(decode_token(bytes.substr(1)));
}

TEST_F(DropCopy, ARecordIsServedOnceItIsBothFetchedAndConfirmed) {
  confirm(0, 0, "read already");
  DropCopyLog::Reader reader = log.from_token(log.from_live_edge().offsets);
  confirm(0, 1, "a");
  confirm(4, 0, "b");
  Offsets fetched = log.first_unread(reader);
  EXPECT_EQ(std::pair(fetched[0], fetched[4]), std::pair(1L, 0L));
  EXPECT_TRUE(read_on(reader, fetched).empty());
  EXPECT_TRUE(log.awaits_fetch(reader, fetched));
  fetched[0] = 2;
  EXPECT_THAT(read_on(reader, fetched), ElementsAre("a"));
  fetched[4] = 2;
  EXPECT_THAT(read_on(reader, fetched), ElementsAre("b"));
  EXPECT_FALSE(log.awaits_fetch(reader, fetched));
  confirm(4, 1, "c");
  EXPECT_THAT(read_on(reader, fetched), ElementsAre("c"));
  EXPECT_TRUE(log.awaits_fetch(reader, fetched));
}

TEST_F(DropCopy, ARecreatedTopicIsFollowedFromItsStart) {
  confirm(0, 0, "a");
  confirm(0, 1, "b");
  const DropCopyLog::Reader reader = log.from_live_edge();
  confirm(0, 0, "c");
  EXPECT_THAT(read(reader), ElementsAre("c"));
}

TEST(ModelledDelay, IsWithinAFifthOfProductionAtAThousandASecond) {
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    SCOPED_TRACE(seed);
    ProductionDelay model(seed);
    std::vector<double> delays_ms;
    std::int64_t last_due_ns = 0;
    for (std::int64_t ms = 10'000; ms < 70'000; ++ms) {
      const std::int64_t due_ns = model.due_ns(ms * 1'000'000);
      ASSERT_GE(due_ns, last_due_ns);
      last_due_ns = due_ns;
      delays_ms.push_back(static_cast<double>(due_ns - ms * 1'000'000) / 1e6);
    }
    std::sort(delays_ms.begin(), delays_ms.end());
    EXPECT_NEAR(delays_ms[30'000], 2.3, 0.2 * 2.3);
    EXPECT_NEAR(delays_ms[57'000], 158, 0.2 * 158);
    EXPECT_NEAR(std::accumulate(delays_ms.begin(), delays_ms.end(), 0.0) / 60'000, 17, 0.2 * 17);
  }
}

// The guard is a function of the text, so nothing here is looked up or contacted.
TEST(Loopback, OnlyLoopbackBrokersPass) {
  for (const char* brokers : {"127.0.0.1:1", "127.8.9.1:1,localhost:2", "[::1]:3"}) {
    EXPECT_NO_THROW(require_loopback_brokers(brokers)) << brokers;
  }
  for (const char* brokers :
       {"", "127.0.0.1", "127.0.0.1:", "127.0.0.1:1,", "192.0.2.1:1", "0.0.0.0:1",
        "127.0.0.1:1,broker.invalid:1", "127.0.0.1.invalid:1", "localhost.invalid:1",
        "broker.invalid:1 127.0.0.1:1", "[2001:db8::1]:1"}) {
    EXPECT_THROW(require_loopback_brokers(brokers), std::invalid_argument) << brokers;
  }
}

}  // namespace
}  // namespace ackline::sim
