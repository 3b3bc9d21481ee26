// A thread of the journal's. It takes turns at one job, and rests between them until it is called.
#pragma once

#include <sys/eventfd.h>

#include <mutex>

#include "services.hpp"
#include "support/file_descriptor.hpp"

namespace ackline::runtime {

class Worker {
 public:
  struct Rest {
    std::int64_t span_ns;
    bool answers_calls = true;
  };
  // If it throws, the worker has failed until a later turn does not.
  using Turn = std::function<Rest(const ackline_time& now)>;

  Worker(Services& services, const char* name, Turn turn);
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  void start();
  void stop();
  // With no threads, this is where turns are taken.
  void poll(const ackline_time& now);
  // For when it has no thread.
  Rest take_turn(const ackline_time& now);

  // Thread: any. Never blocks.
  void call() noexcept;
  [[nodiscard]] bool failed() const noexcept { return failed_; }
  [[nodiscard]] std::string failure() const;

 private:
  void run(const std::stop_token& stop);

  Services& services_;
  const char* name_;
  Turn turn_;
  // A condition variable would have the owner thread take a lock.
  FileDescriptor bell_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an eventfd"};
  std::atomic<bool> called_ = false;
  std::atomic<bool> failed_ = false;
  mutable std::mutex mutex_;
  std::string failure_;
  std::int64_t due_ns_ = 0;
  std::jthread thread_;
};

}  // namespace ackline::runtime
