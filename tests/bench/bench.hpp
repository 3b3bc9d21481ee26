// What the benchmarks share: the run's settings, its broker, and a way to time two rivals fairly.
#pragma once

#include "bench/figure.hpp"
#include "rig/child_process.hpp"

#include <ackline/sdk/clock.hpp>

#include <ctime>
#include <filesystem>

namespace ackline::bench {

using sdk::millisecond_ns;
using sdk::monotonic_ns;
using sdk::second_ns;
using sdk::to_ms;
using Figures = std::vector<Figure>;

// There is no real broker to be had. The rows that need one are left out.
struct NoBroker : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Run {
 public:
  // With no brokers given, one is started when it is first needed.
  Run(bool quick, std::string brokers);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run();

  template <class Amount>
  [[nodiscard]] Amount full_or_quick(Amount full, Amount quick) const {
    return quick_ ? quick : full;
  }

  // A real Kafka on loopback, warmed up, whose topic holds simulated records only.
  const std::string& brokers();

  // Holds bin/, lib/ and share/.
  const std::filesystem::path prefix;
  std::filesystem::path scratch;
  std::vector<Distribution> acks;

 private:
  void start_broker();

  bool quick_;
  bool warm_ = false;
  std::string brokers_;
  std::string why_no_broker_;
  std::optional<rig::ChildProcess> broker_;
};

// Progress, on stderr.
void say(const std::string& line);

[[nodiscard]] inline std::int64_t cpu_ns(clockid_t clock = CLOCK_THREAD_CPUTIME_ID) noexcept {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * second_ns + time.tv_nsec;
}

// The CPU time of work(), divided among the items that it handles.
template <class Work>
[[nodiscard]] double cpu_ns_each(std::size_t items, Work work) {
  const std::int64_t start_ns = cpu_ns();
  work();
  return static_cast<double>(cpu_ns() - start_ns) / static_cast<double>(items);
}

// Runs the two in the order AB BA AB..., so that neither drift nor going first favours one.
template <class Ours, class Baseline>
void take_turns(int rounds, Ours ours, Baseline baseline) {
  for (int turn = 0; turn < 2 * rounds; ++turn) {
    rig::throw_if_interrupted();
    turn % 4 == 0 || turn % 4 == 3 ? ours() : baseline();
  }
}

// Each rival returns one timing a turn. The figure holds their medians.
template <class Ours, class Baseline>
[[nodiscard]] Figure compare(std::string name, int rounds, Ours ours, Baseline baseline) {
  std::vector<double> our_times, baseline_times;
  take_turns(
      rounds, [&] { our_times.push_back(ours()); }, [&] { baseline_times.push_back(baseline()); });
  return {std::move(name), median(our_times), median(baseline_times)};
}

// Each gives the figures that rows.hpp lists for it.
Figures measure_synthesis(Run& run);
Figures measure_record(Run& run);
Figures measure_chain(Run& run);
Figures measure_chain_swap(Run& run);
Figures measure_journal_load(Run& run);
Figures measure_submits(Run& run);
Figures measure_longest_turn(Run& run);
Figures measure_replace_stack(Run& run);
Figures measure_bus(Run& run);
Figures measure_idle(Run& run);
Figures measure_acks(Run& run);
Figures measure_rivals(Run& run);
Figures measure_journal_writes(Run& run);
Figures measure_swaps(Run& run);
Figures measure_throughput(Run& run);
Figures measure_restart(Run& run);
Figures measure_takeovers(Run& run);
Figures measure_replica_takeovers(Run& run);
Figures measure_replica_acks(Run& run);

// Gives the broker's compiler work to learn from, so that it does not compile during a row.
void warm_up(const Run& run, const std::string& brokers);

}  // namespace ackline::bench
