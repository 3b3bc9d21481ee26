// Takes control requests, and runs one operation at a time. docs/control.md has the protocol.
#pragma once

#include "operation.hpp"

namespace ackline::runtime {

class Control {
 public:
  using Respond = std::function<void(std::string_view json, bool done)>;

  explicit Control(Runtime& runtime);

  // Throws for a request that it cannot read. Every other outcome goes to respond.
  void request(std::string_view json, const Respond& respond);
  void poll();

  [[nodiscard]] boost::json::object status();
  // The answer to a request that was refused before it began.
  [[nodiscard]] static std::string refusal(const sdk::Error& error);

 private:
  void begin(Operation operation, Respond respond);
  Steps carry_out(Steps change);
  void finish(ackline_status status, std::string_view cause);
  [[nodiscard]] std::string impact();

  Runtime& runtime_;
  std::uint64_t swaps_ = 0;
  Operation operation_;
  Respond respond_;
  Steps steps_;
};

// All of the status but what Control itself knows.
boost::json::object describe(Runtime& runtime);

}  // namespace ackline::runtime
