// Takes control requests and records them. Changes to the plugins or the config run one at a time,
// and a halt runs beside them. docs/control.md has the protocol.
#pragma once

#include <list>

#include "control/operation.hpp"

namespace ackline::runtime {

class Control {
 public:
  // A handover that has nothing left to do but to give the journal up. Its result is still owed.
  struct Handover {
    Operation operation;
    Respond respond;
  };

  Control(const Parts& parts, std::function<ackline_health()> health, std::uint64_t last_id);

  // For any operation but status. json is what it was read from.
  void request(Operation operation, std::string_view json, std::uint32_t uid, Respond respond);
  // For an operation that a start needs. Only the log has its outcome.
  void begin_at_start(Operation operation, const std::function<Steps(Operation&)>& change);
  // Returns whether a change of plugins was under way.
  bool poll();

  std::optional<Handover> take_handover() { return std::exchange(handover_, std::nullopt); }
  // Fails every operation, as this side is no longer active.
  void abandon();

  // Adds its own keys.
  void describe(boost::json::object& status) const;

 private:
  struct Running {
    Operation operation;
    Respond respond;
    std::optional<ControlRecord> record{};
    Steps steps{};
  };
  using Queue = std::list<Running>;

  Running& begin(Queue& queue, Operation operation, Respond respond);
  void queue_change(Running& change);
  void advance(Queue& queue, Queue::iterator running);
  void finish(Queue& queue, Queue::iterator running, ackline_status status, std::string_view cause);
  void count(const Operation& operation, bool done);
  // What a failed operation on that kind of plugin means for trading.
  [[nodiscard]] std::string usual_impact(std::string_view kind);

  const Parts parts_;
  std::function<ackline_health()> health_;
  std::uint64_t last_id_;
  std::uint64_t swaps_ = 0;
  sdk::Metric reload_failed_;
  Queue changes_;  // The first is under way. The others are reloads that wait for it.
  Queue halts_;
  std::optional<Handover> handover_;
};

}  // namespace ackline::runtime
