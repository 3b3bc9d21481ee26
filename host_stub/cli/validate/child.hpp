// Runs untrusted work in a child process.
#pragma once

#include <chrono>
#include <functional>
#include <string>

namespace ackline::validate {

struct Verdict {
  bool passed = false;
  std::string text;  // What the work returned, or why it failed.
};

// The work fails if it throws, crashes, exits, writes to stdout or outlasts the timeout.
// The caller must have no other thread.
Verdict run_in_child(const std::function<std::string()>& work, std::chrono::seconds timeout);

}  // namespace ackline::validate
