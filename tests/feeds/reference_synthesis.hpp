// Synthesis with generated code and an arena, for the stand-in schema alone.
//
// It is the tests' second opinion on ep3::Synthesizer and the benchmarks' baseline, so it shares no
// code with it and is written to be fast: the arena's block, the native messages and every buffer
// are used again, and an order's own fields are set once for a run of its executions.
#pragma once

#include <ackline/feed.h>

#include <memory>
#include <string_view>
#include <vector>

namespace ackline::reference {

class Synthesizer {
 public:
  Synthesizer();
  ~Synthesizer();
  Synthesizer(const Synthesizer&) = delete;
  Synthesizer& operator=(const Synthesizer&) = delete;

  // As ep3::Synthesizer's, but throws std::runtime_error. Rates have at most 18 decimals.
  bool synthesize(std::string_view envelope, std::int32_t partition);

  [[nodiscard]] const std::vector<ackline_execution>& executions() const noexcept;
  [[nodiscard]] const std::vector<ackline_cancel_reject>& cancel_rejects() const noexcept;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace ackline::reference
