#pragma once

#include <pthread.h>

#include <ackline/sdk/clock.hpp>
#include <chrono>
#include <mutex>

namespace ackline::sdk {

// A condition variable whose timed waits ignore the time of day. Built for a glibc before 2.30,
// std::condition_variable would oversleep by as much as the clock is set back.
class Condition {
 public:
  Condition() noexcept {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&condition_, &attributes);
    pthread_condattr_destroy(&attributes);
  }
  ~Condition() { pthread_cond_destroy(&condition_); }
  Condition(const Condition&) = delete;
  Condition& operator=(const Condition&) = delete;

  void notify_all() noexcept { pthread_cond_broadcast(&condition_); }

  // Returns what `done` last said.
  template <class Predicate>
  bool wait_for(std::unique_lock<std::mutex>& lock, std::chrono::nanoseconds span, Predicate done) {
    const std::int64_t until_ns = monotonic_ns() + span.count();
    const timespec until{until_ns / second_ns, until_ns % second_ns};
    while (!done()) {
      if (pthread_cond_timedwait(&condition_, lock.mutex()->native_handle(), &until) != 0) {
        return done();
      }
    }
    return true;
  }

 private:
  pthread_cond_t condition_{};
};

}  // namespace ackline::sdk
