// The signals that a serving simulator waits for.
#pragma once

#include <ackline/sdk/clock.hpp>
#include <csignal>
#include <initializer_list>

namespace ackline::sim {

// Make it before any thread, so that all of them leave these signals to it.
class Signals {
 public:
  explicit Signals(std::initializer_list<int> numbers) {
    sigemptyset(&signals_);
    for (const int number : numbers) sigaddset(&signals_, number);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
    std::signal(SIGPIPE, SIG_IGN);
  }

  // The one that arrived, or 0 after 10 ms with none.
  [[nodiscard]] int pause() const {
    const timespec tick{.tv_sec = 0, .tv_nsec = 10 * sdk::millisecond_ns};
    const int number = sigtimedwait(&signals_, nullptr, &tick);
    return number < 0 ? 0 : number;
  }

 private:
  sigset_t signals_{};
};

}  // namespace ackline::sim
