// How the gateway's logic hands work to its two threads.
#pragma once

#include "protocol/answer.hpp"

#include <functional>

namespace ackline::gateway {

using Task = std::function<void()>;

struct Executors {
  std::function<void(Task)> owner;   // Runs it after the present turn. Callable from any thread.
  std::function<void(Task)> worker;  // For what blocks.
};

// Called once, on the owner thread. That may be inside a runtime callback, so it must not call the
// runtime.
using Respond = std::function<void(const Answer&)>;

}  // namespace ackline::gateway
