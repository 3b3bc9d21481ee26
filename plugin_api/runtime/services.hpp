// What every part of a runtime shares: the host's callbacks and clocks, metrics, and slow work.
#pragma once

#include <ackline/runtime.h>

#include <ackline/sdk/host.hpp>
#include <functional>
#include <list>
#include <memory>
#include <thread>

#include "metrics/recorder.hpp"
#include "support/steps.hpp"
#include "support/wakeup.hpp"

namespace ackline::runtime {

class Services;

// Work that may block, on a thread of its own. Its destructor waits for it.
class Job {
 public:
  Job(Services& services, std::function<void()> work);

  [[nodiscard]] bool done() const noexcept { return done_; }
  // Once done, passes on what the work threw.
  void check() const;

 private:
  std::exception_ptr failure_;
  std::atomic<bool> done_ = false;
  std::jthread thread_;
};

class Services {
 public:
  Services(const ackline_runtime_options& options, bool threaded);
  Services(const Services&) = delete;
  Services& operator=(const Services&) = delete;

  // Its strings are not kept.
  [[nodiscard]] const ackline_runtime_options& callbacks() const noexcept { return options_; }
  [[nodiscard]] const ackline_host& for_plugins() const noexcept { return for_plugins_; }
  [[nodiscard]] const sdk::Host& host() const noexcept { return host_; }
  [[nodiscard]] bool threaded() const noexcept { return threaded_; }
  [[nodiscard]] Recorder& recorder() noexcept { return recorder_; }
  [[nodiscard]] Wakeup& wakeup() noexcept { return wakeup_; }
  // Asks the host for another poll.
  void wake() noexcept { wakeup_.signal(); }
  [[nodiscard]] int descriptor() const noexcept { return wakeup_.descriptor(); }

  // The clock that workers go by: the system's, or with no threads the host's.
  [[nodiscard]] ackline_time worker_now() const noexcept {
    return threaded_ ? ackline_time{sdk::monotonic_ns(), sdk::unix_ns()} : now();
  }

  // The rest are for the owner thread.
  [[nodiscard]] ackline_time now() const noexcept;
  // The time of day at the start, plus the monotonic time since. Chains measure waits by it.
  [[nodiscard]] std::int64_t steady_unix_ns(const ackline_time& now) const noexcept {
    return now.monotonic_ns + steady_offset_ns_;
  }
  Steps run_on_worker(std::function<void()> work);
  // Destroys an object whose destructor may block.
  void discard(std::shared_ptr<void> object);
  void reap_discarded();

 private:
  ackline_runtime_options options_;
  std::string base_dir_;
  bool threaded_;
  Recorder recorder_;
  Wakeup wakeup_;
  ackline_host for_plugins_;
  sdk::Host host_;
  std::int64_t steady_offset_ns_ = 0;
  std::list<Job> discarded_;
};

}  // namespace ackline::runtime
