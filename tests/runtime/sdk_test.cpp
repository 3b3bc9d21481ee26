// The SDK's helpers that the runtime, the plugins and the programs share.
#include <gtest/gtest.h>

#include <ackline/sdk/backoff.hpp>
#include <ackline/sdk/condition.hpp>
#include <ackline/sdk/ghost.hpp>
#include <ackline/sdk/restart.hpp>
#include <ackline/sdk/visitor.hpp>
#include <thread>

namespace ackline::sdk {
namespace {

TEST(Backoff, DoublesUpToItsLongestAndNeverOverflows) {
  constexpr Backoff backoff{100, 5'000};
  std::string waits;
  for (const std::int64_t failures : {0L, 1L, 2L, 6L, 7L, 64L, INT64_MAX})
    waits += cat(backoff.after_ns(failures), ' ');
  EXPECT_EQ(waits, "0 100 200 3200 5000 5000 5000 ");
}

TEST(Condition, WaitsOutItsSpanUnlessItIsTold) {
  using namespace std::chrono_literals;
  Condition condition;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  const std::int64_t began_ns = monotonic_ns();
  EXPECT_FALSE(condition.wait_for(lock, 5ms, [] { return false; }));
  EXPECT_GE(monotonic_ns() - began_ns, 5 * millisecond_ns);
  EXPECT_FALSE(condition.wait_for(lock, -1s, [] { return false; }));

  bool told = false;
  const std::jthread teller([&] {
    const std::lock_guard held(mutex);
    told = true;
    condition.notify_all();
  });
  EXPECT_TRUE(condition.wait_for(lock, 1h, [&] { return told; }));
}

// Visits orders with the cids 1 to 3, and then returns status.
template <class Visit>
std::string visit_three(ackline_status status, Visit visit) {
  std::string seen;
  ErrorSlot failure;
  const auto call = [status](ackline_record_visitor visitor, void* context, ackline_error* error) {
    auto record = sized<ackline_chain_record>();
    for (record.cid = 1; record.cid <= 3 && visitor(context, &record) == 0;) ++record.cid;
    return report(error, status, "the call failed");
  };
  guard(&failure, [&] {
    visit_each<ackline_chain_record>(call, [&](const ackline_chain_record& record) {
      seen += cat(record.cid, ' ');
      return visit(record.cid);
    });
  });
  return seen + failure.message;
}

TEST(VisitEach, StopsWhenAskedAndPassesFailuresOn) {
  EXPECT_EQ(visit_three(ACKLINE_OK, [](auto) {}), "1 2 3 ");
  EXPECT_EQ(visit_three(ACKLINE_OK, [](auto cid) { return cid != 2; }), "1 2 ");
  EXPECT_EQ(visit_three(ACKLINE_ABORTED, [](auto) {}), "1 2 3 the call failed");
  EXPECT_EQ(visit_three(ACKLINE_ABORTED, [](auto) { throw std::runtime_error("thrown"); }),
            "1 thrown");
}

TEST(RestartedRecord, StartsEveryWaitAgainAndLeavesTheStoredRecordAlone) {
  std::array<ackline_version, 2> stored_versions{sized<ackline_version>(),
                                                 sized<ackline_version>()};
  stored_versions[0].status = ACKLINE_VERSION_LIVE;
  stored_versions[1].status = ACKLINE_VERSION_IN_FLIGHT;
  auto stored = sized<ackline_chain_record>();
  stored.versions = stored_versions.data();
  stored.version_count = 2;
  stored.version_stride = sizeof(ackline_version);
  stored.owner = stored.cancel_wanted = 1;
  stored.cancel_sent_unix_ns = 5;

  const RestartedRecord restarted(stored, 9);
  const ackline_chain_record& record = restarted.get();
  EXPECT_EQ(cat(record.owner, record.cancel_wanted, record.cancel_sent_unix_ns), "009");
  EXPECT_EQ(cat(versions(record)[0].presumed, versions(record)[1].presumed), "01");
  EXPECT_EQ(versions(record)[1].sent_unix_ns, 9);
  EXPECT_EQ(stored_versions[1].presumed, 0);
  stored.version_stride = 8;
  EXPECT_THROW(RestartedRecord(stored, 9), Error);
}

TEST(PresumedRejected, KeepsItsReleasedName) {
  auto place = sized<ackline_version>();
  auto record = sized<ackline_chain_record>();
  record.state = ACKLINE_STATE_REJECTED;
  record.versions = &place;
  record.version_count = 1;
  record.version_stride = sizeof place;
  EXPECT_FALSE(may_be_ghost(record));
  place.presumed = 1;
  EXPECT_TRUE(may_be_ghost(record));
}

}  // namespace
}  // namespace ackline::sdk
