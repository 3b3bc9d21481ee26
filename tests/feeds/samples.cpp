// Plays a sweep on the simulator's exchange, and keeps its largest message.
#include "feeds/samples.hpp"

#include "simulator/bus_records.hpp"
#include "simulator/market.hpp"
#include "simulator/scenarios.hpp"

namespace ackline::reference {
namespace {

std::string sweep_of(std::int64_t makers) {
  constexpr std::int64_t now_ns = 1'790'000'000'123'456'789;
  sim::ExchangeOptions options;
  options.instruments = sim::scenario_instruments();
  options.first_id = now_ns / 1'000;
  sim::Exchange exchange(options);
  for (const sim::Message& message : sim::run_sweep({.makers = makers}, exchange, now_ns)) {
    for (const sim::Event& event : message.events) {
      if (std::ssize(event.executions) == 2 * makers + 1) return sim::encode_envelope(message);
    }
  }
  throw std::logic_error("the sweep did not take every maker in one event");
}

}  // namespace

std::string small_envelope() { return sweep_of(1); }
std::string sweep_envelope() { return sweep_of(3'015); }

}  // namespace ackline::reference
