#include "journal/worker.hpp"

#include <poll.h>

#include "support/signals.hpp"

namespace ackline::runtime {
namespace {

constexpr std::int64_t worker_retry_ns = 200 * millisecond_ns;

}  // namespace

Worker::Worker(Services& services, const char* name, Turn turn)
    : services_(services), name_(name), turn_(std::move(turn)) {}

Worker::~Worker() { stop(); }

void Worker::start() {
  if (!services_.threaded()) return;
  const SignalsBlocked blocked;
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void Worker::stop() {
  if (!thread_.request_stop()) return;
  eventfd_write(bell_.get(), 1);
  thread_.join();
}

void Worker::call() noexcept {
  if (called_.exchange(true)) return;
  if (services_.threaded()) {
    eventfd_write(bell_.get(), 1);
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
    eventfd_t rings = 0;
    eventfd_read(bell_.get(), &rings);
    if (stop.stop_requested()) return;
    const Rest rest = take_turn({sdk::monotonic_ns(), sdk::unix_ns()});
    const std::int64_t span_ns = std::max<std::int64_t>(rest.span_ns, 0);
    const timespec span{span_ns / second_ns, span_ns % second_ns};
    if (rest.answers_calls) {
      pollfd bell{bell_.get(), POLLIN, 0};
      ppoll(&bell, 1, &span, nullptr);
    } else {
      called_ = true;  // So that callers make no system call meanwhile.
      clock_nanosleep(CLOCK_MONOTONIC, 0, &span, nullptr);
    }
  }
}

std::string Worker::failure() const {
  const std::scoped_lock lock(mutex_);
  return failure_;
}

}  // namespace ackline::runtime
