// Timing an order allocates nothing and takes no lock. This program counts both.
#include "orders/stopwatch.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <thread>

#include "test_host.hpp"

namespace {
thread_local std::size_t allocations = 0;
thread_local std::size_t locks = 0;
}  // namespace

void* operator new(std::size_t size) {
  ++allocations;
  return std::malloc(size == 0 ? 1 : size);
}
void* operator new[](std::size_t size) { return operator new(size); }
void* operator new(std::size_t size, const std::nothrow_t&) noexcept { return operator new(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete[](void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
void operator delete[](void* memory, std::size_t) noexcept { std::free(memory); }

extern "C" ACKLINE_EXPORT int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  ++locks;
  return reinterpret_cast<int (*)(pthread_mutex_t*)>(dlsym(RTLD_NEXT, "pthread_mutex_lock"))(mutex);
}

namespace ackline::test {
namespace {

using runtime::MergedTimings;
using runtime::Stopwatch;
using sdk::str;
using Costs = std::pair<std::size_t, std::size_t>;

Costs allocations_and_locks_in(auto work) {
  const Costs before{allocations, locks};
  work();
  return {allocations - before.first, locks - before.second};
}

TEST(Stopwatch, MarksEveryStepOfABurstWithNoAllocationOrLock) {
  std::string logged;
  logged.reserve(4 << 20);
  Stopwatch stopwatch([&logged](std::string_view marks) { logged += marks; });
  constexpr std::uint64_t count = 2'000;
  std::vector<std::string> ids;
  ids.reserve(count);
  while (ids.size() < count)
    ids.emplace_back(std::to_string(ids.size())).resize(ACKLINE_MAX_NAME_SIZE, '.');
  const std::string longest(ACKLINE_MAX_NAME_SIZE, 'x');

  const Costs costs = allocations_and_locks_in([&] {
    stopwatch.follow_clock({1, 1'001}, {1, 1'001});
    for (std::uint64_t index = 0; index < count; ++index) {
      auto command = sdk::sized<ackline_command>();
      auto order = sdk::sized<ackline_order>();
      auto execution = sdk::sized<ackline_execution>();
      auto event = sdk::sized<ackline_event>();
      command.kind = ACKLINE_COMMAND_REPLACE;
      order.order_id = command.clord_id = str(ids[index]);
      order.chain_id = command.chain_id = execution.id = str(longest);
      order.received_unix_ns = 1'001;
      execution.transact_unix_ns = 1'004;
      event.type = ACKLINE_EVENT_REPLACED;
      event.order = &order;
      event.arrival_monotonic_ns = 5;
      event.sequence = UINT64_MAX - index;
      stopwatch.sent(command, 1, 2);
      stopwatch.returned(command, 3);
      stopwatch.arriving(longest, 5);
      stopwatch.answered(event, &execution, 6);
      stopwatch.written({event.type, 0, {}, 5, event.sequence}, 0, 7);
    }
    stopwatch.flush();
  });
  EXPECT_EQ(costs, Costs(0, 0));

  const std::vector stored{logged};
  MergedTimings merged;
  merged.add_all(stored);
  EXPECT_TRUE(merged.join_writes().empty());
  ASSERT_EQ(merged.versions().size(), count);
  const ackline_timing& x = merged.versions().back();
  EXPECT_EQ((std::array{x.read_unix_ns, x.sent_unix_ns, x.returned_unix_ns, x.transact_unix_ns,
                        x.arrived_unix_ns, x.answered_unix_ns, x.written_unix_ns}),
            (std::array<std::int64_t, 7>{1'001, 1'002, 1'003, 1'004, 1'005, 1'006, 1'007}));
}

TEST(Stopwatch, NorDoesAWriteCostEitherOnItsWayIntoTheLog) {
  TestHost host(TestHost::trading);
  const Costs of_start = allocations_and_locks_in([&] { host.start(); });
  EXPECT_GT(of_start.first, 0U);  // So the library's are counted.
  EXPECT_GT(of_start.second, 0U);
  host.rest("O0");
  const Costs costs = allocations_and_locks_in([&] {
    ackline_runtime_written(host.runtime, &host.traces.back(), 0, host.now.monotonic_ns);
    ackline_runtime_confirm(host.runtime, 0, nullptr);
  });
  EXPECT_EQ(costs, Costs(0, 0));
  EXPECT_EQ(host.sql("SELECT max(written_unix_ns) > 0 FROM (SELECT written_unix_ns FROM timings "
                     "UNION SELECT written_unix_ns FROM late_writes)"),
            "1 ");
}

class StopwatchWrites : public testing::Test {
 protected:
  void write(std::uint64_t sequence) {
    stopwatch.written({ACKLINE_EVENT_ACCEPTED, 0, {}, 0, sequence}, 0,
                      static_cast<std::int64_t>(sequence));
  }
  MergedTimings::Writes logged_writes() {
    stopwatch.flush();
    MergedTimings merged;
    merged.add_all(stored);
    return merged.join_writes();
  }

  std::vector<std::string> stored;
  Stopwatch stopwatch{[this](std::string_view marks) { stored.emplace_back(marks); }};
};

TEST_F(StopwatchWrites, ComeWholeFromSeveralThreadsAtOnce) {
  constexpr std::uint64_t each = Stopwatch::most_writes / 4;
  for (std::uint64_t round = 0; round < 3; ++round) {
    std::vector<std::jthread> writers;
    for (std::uint64_t first = 4 * round * each + 1; writers.size() < 4; first += each) {
      writers.emplace_back([this, first] {
        for (std::uint64_t sequence = first; sequence < first + each; ++sequence) write(sequence);
      });
    }
    for (int flushes = 0; flushes < 1'000; ++flushes) stopwatch.flush();
    writers.clear();
    stopwatch.flush();
  }
  const MergedTimings::Writes writes = logged_writes();
  EXPECT_EQ(writes.size(), 12 * each);
  for (const auto& [sequence, unix_ns] : writes) ASSERT_EQ(sequence, unix_ns);
}

TEST_F(StopwatchWrites, AreDroppedWhileTheOwnerTakesNone) {
  for (std::uint64_t sequence = 1; sequence <= Stopwatch::most_writes + 5; ++sequence)
    write(sequence);
  EXPECT_EQ(logged_writes().size(), Stopwatch::most_writes);
  write(1'000'000);
  EXPECT_TRUE(logged_writes().contains(1'000'000));
}

TEST_F(StopwatchWrites, CutAnywhereGiveOnlyWholeMarks) {
  write(300);
  write(301);
  stopwatch.flush();
  const std::string whole = stored.at(0);
  for (std::size_t size = 0; size < whole.size(); ++size) {
    stored = {whole.substr(0, size)};
    EXPECT_EQ(logged_writes().size(), size < whole.size() / 2 ? 0 : 1) << size;
  }
}

}  // namespace
}  // namespace ackline::test
