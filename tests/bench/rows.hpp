// Every row: what measures it, and what it is held to.
#pragma once

#include "bench/bench.hpp"

#include <array>

namespace ackline::bench {

enum class Goal : std::uint8_t {
  ratio,  // Ours over the baseline is at most the limit.
  under,  // The limit is an aim for ours alone.
  at_least,
  none  // It is only shown beside its baseline.
};

struct Row {
  std::string_view name;
  Figures (*measure)(Run&);
  std::string_view unit;
  Goal goal;
  double limit;
  bool modelled = false;  // It rests on the simulator's model of the drop copy's delay.
};

// In the order of running: first those that a broker in the background would disturb. Those
// that need the cores most come last, when the broker's compiler has met every kind of load.
inline constexpr std::array rows{
    Row{"synthesis_small", measure_synthesis, "ns", Goal::ratio, 0.4},
    Row{"synthesis_sweep", measure_synthesis, "ms", Goal::ratio, 0.25},
    Row{"record", measure_record, "ns", Goal::ratio, 0.4},
    Row{"chain_scale", measure_chain, "ns", Goal::ratio, 2},
    Row{"chain_rate", measure_chain, "M/s", Goal::at_least, 2},
    Row{"chain_memory", measure_chain, "bytes", Goal::under, 1000},
    Row{"chain_swap_pause", measure_chain_swap, "ms", Goal::under, 5},
    Row{"journal_load", measure_journal_load, "s", Goal::under, 5},
    Row{"submit_p50", measure_submits, "us", Goal::ratio, 2},
    Row{"submit_p99", measure_submits, "us", Goal::ratio, 3},
    Row{"api_throughput", measure_submits, "orders/s", Goal::at_least, 25'000},
    Row{"longest_turn", measure_longest_turn, "ms", Goal::ratio, 2},
    Row{"replace_stack", measure_replace_stack, "ms", Goal::ratio, 0.3, true},
    Row{"bus_p50", measure_bus, "ms", Goal::ratio, 1.1},
    Row{"bus_p99", measure_bus, "ms", Goal::ratio, 1.25},
    Row{"idle_cpu", measure_idle, "%", Goal::under, 2},
    Row{"ack_p99", measure_acks, "ms", Goal::ratio, 0.05, true},
    Row{"gateway_share_p99", measure_acks, "us", Goal::under, 250},
    Row{"restart", measure_restart, "s", Goal::under, 2},
    Row{"handover", measure_takeovers, "ms", Goal::under, 250},
    Row{"failover", measure_takeovers, "ms", Goal::under, 1000},
    Row{"handover_replica", measure_replica_takeovers, "ms", Goal::under, 250},
    Row{"failover_replica", measure_replica_takeovers, "ms", Goal::under, 5000},
    Row{"ack_p50_replica", measure_replica_acks, "ms", Goal::none, 0},
    Row{"journal_bytes", measure_journal_writes, "KB", Goal::under, 8},
    Row{"ack_p50", measure_rivals, "ms", Goal::ratio, 1.15},
    Row{"ack_p99_relay", measure_rivals, "ms", Goal::ratio, 1.5},
    Row{"gateway_cpu", measure_rivals, "us", Goal::ratio, 1.25},
    Row{"ack_p50_undelayed", measure_rivals, "ms", Goal::ratio, 0.9},
    Row{"throughput", measure_throughput, "orders/s", Goal::at_least, 5000},
    Row{"overload_rate", measure_throughput, "%", Goal::at_least, 90},
    Row{"swap_p99", measure_swaps, "ms", Goal::ratio, 1.2},
};

struct Result {
  const Row* row;
  Figure figure;
};

[[nodiscard]] std::string as_table(const std::vector<Result>& results);
[[nodiscard]] std::string as_json(const std::vector<Result>& results);
// The share of acks slower than each latency, on logarithmic axes.
[[nodiscard]] std::string as_svg(const std::vector<Distribution>& acks);

}  // namespace ackline::bench
