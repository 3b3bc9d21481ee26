// The one descriptor that a host waits on: wake-ups, a steady tick and the control socket.
#pragma once

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <array>
#include <atomic>
#include <span>

#include "support/file_descriptor.hpp"
#include "support/time_units.hpp"

namespace ackline::runtime {

inline constexpr std::int64_t tick_ns = 50 * millisecond_ns;

class Wakeup {
 public:
  Wakeup() {
    const itimerspec period{{0, tick_ns}, {0, tick_ns}};
    checked(timerfd_settime(timer_.get(), 0, &period, nullptr), "set a timer");
    watch(wake_.get(), EPOLLIN | EPOLLET);  // Each write is an edge, so it is never read.
    watch(timer_.get(), EPOLLIN);
  }

  [[nodiscard]] int descriptor() const noexcept { return epoll_.get(); }

  // Thread: any.
  void signal() noexcept {
    if (!signaled_.exchange(true)) eventfd_write(wake_.get(), 1);
  }

  // Until the descriptor is closed.
  void watch(int descriptor, std::uint32_t events) {
    epoll_event event{events, {.fd = descriptor}};
    checked(epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, descriptor, &event), "watch a descriptor");
  }

  struct Causes {
    bool timer = false;
    bool watched = false;
  };

  // Called before the work is done, so that whatever comes meanwhile signals again.
  Causes clear() noexcept {
    std::array<epoll_event, 64> events;
    const int count = epoll_wait(epoll_.get(), events.data(), events.size(), 0);
    Causes causes;
    for (const epoll_event& event :
         std::span(events.data(), static_cast<std::size_t>(std::max(count, 0)))) {
      const int descriptor = event.data.fd;
      eventfd_t ignored = 0;
      if (descriptor == wake_.get()) {
        signaled_.exchange(false);
      } else if (descriptor == timer_.get()) {
        eventfd_read(descriptor, &ignored);
        causes.timer = true;
      } else {
        causes.watched = true;
      }
    }
    return causes;
  }

 private:
  FileDescriptor epoll_{epoll_create1(EPOLL_CLOEXEC), "make an epoll descriptor"};
  FileDescriptor wake_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an eventfd"};
  FileDescriptor timer_{timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
                        "make a timer"};
  std::atomic<bool> signaled_ = false;
};

}  // namespace ackline::runtime
