#include "journal/worker.hpp"

#include "support/signals.hpp"

namespace ackline::runtime {
namespace {

constexpr std::int64_t worker_retry_ns = 200 * millisecond_ns;

}  // namespace

Worker::Worker(Services& services, const char* name, Turn turn)
    : services_(services), name_(name), turn_(std::move(turn)) {
  sem_init(&bell_, 0, 0);
}

Worker::~Worker() {
  stop();
  sem_destroy(&bell_);
}

void Worker::start() {
  if (!services_.threaded()) return;
  const SignalsBlocked blocked;
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void Worker::stop() {
  if (!thread_.request_stop()) return;
  sem_post(&bell_);
  thread_.join();
}

void Worker::call() noexcept {
  if (called_.exchange(true)) return;
  if (services_.threaded()) {
    sem_post(&bell_);
  } else {
    services_.wake();
  }
}

void Worker::poll(const ackline_time& now) {
  if (called_ || now.monotonic_ns >= due_ns_) due_ns_ = now.monotonic_ns + take_turn(now).span_ns;
}

Worker::Rest Worker::take_turn(const ackline_time& now) {
  called_.exchange(false);
  Rest rest{worker_retry_ns, false};
  sdk::ErrorSlot error;
  const bool failed = sdk::guard(&error, [&] { rest = turn_(now); }) != ACKLINE_OK;
  if (!failed && !failed_) return rest;
  const std::scoped_lock lock(mutex_);
  failure_ = error.message;
  if (failed_.exchange(failed) != failed) services_.wake();
  return rest;
}

void Worker::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), name_);
  for (;;) {
    while (sem_trywait(&bell_) == 0) {
    }
    if (stop.stop_requested()) return;
    const Rest rest = take_turn({sdk::monotonic_ns(), sdk::unix_ns()});
    const std::int64_t until_ns = sdk::monotonic_ns() + rest.span_ns;
    const timespec until{until_ns / second_ns, until_ns % second_ns};
    if (rest.answers_calls) {
      sem_clockwait(&bell_, CLOCK_MONOTONIC, &until);
    } else {
      called_ = true;  // So that callers make no system call meanwhile.
      clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, nullptr);
    }
  }
}

std::string Worker::failure() const {
  const std::scoped_lock lock(mutex_);
  return failure_;
}

}  // namespace ackline::runtime
