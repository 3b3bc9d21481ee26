// Takes control requests, and runs one operation at a time. docs/control.md has the protocol.
#pragma once

#include "control/operation.hpp"

namespace ackline::runtime {

class Control {
 public:
  // All that control may do with the runtime.
  class Target {
   public:
    virtual Steps change(Operation& operation) = 0;
    // Makes the running plugins outlast a restart.
    virtual Steps save_selection() = 0;
    [[nodiscard]] virtual boost::json::object describe() = 0;
    // What a failed operation on that kind of plugin means for trading.
    [[nodiscard]] virtual std::string impact(std::string_view kind) = 0;

   protected:
    ~Target() = default;
  };
  using Respond = std::function<void(std::string_view json, bool done)>;

  Control(Services& services, Target& target);

  // Throws for a request that it cannot read. Every other outcome goes to respond.
  void request(std::string_view json, const Respond& respond);
  // For an operation that a start needs. Only the log has its outcome.
  void begin_at_start(Operation operation, const std::function<Steps(Operation&)>& change);
  void poll();

  [[nodiscard]] boost::json::object status();
  // The answer to a request that was refused before it began.
  [[nodiscard]] static std::string refusal(const sdk::Error& error);

 private:
  void begin(Operation operation, Respond respond);
  Steps carry_out();
  void finish(ackline_status status, std::string_view cause);

  Services& services_;
  Target& target_;
  std::uint64_t swaps_ = 0;
  Operation operation_;
  Respond respond_;
  Steps steps_;
};

}  // namespace ackline::runtime
