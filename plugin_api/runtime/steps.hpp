// A procedure that waits without blocking: a coroutine that each poll takes a step further.
#pragma once

#include <coroutine>
#include <exception>
#include <utility>

namespace ackline::runtime {

// co_await next_poll gives the owner thread back.
inline constexpr std::suspend_always next_poll;

class [[nodiscard]] Steps {
 public:
  struct promise_type {
    std::exception_ptr failure;
    Steps get_return_object() {
      return Steps(std::coroutine_handle<promise_type>::from_promise(*this));
    }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() noexcept {}
    void unhandled_exception() noexcept { failure = std::current_exception(); }
  };

  Steps() = default;
  Steps(Steps&& other) noexcept : frame_(std::exchange(other.frame_, {})) {}
  Steps& operator=(Steps&& other) noexcept {
    std::swap(frame_, other.frame_);
    return *this;
  }
  ~Steps() {
    if (frame_) frame_.destroy();
  }

  [[nodiscard]] bool under_way() const noexcept { return frame_ && !frame_.done(); }

  // Returns whether there is more to do, and passes on what the procedure throws.
  bool advance() {
    if (!under_way()) return false;
    frame_.resume();
    if (frame_.promise().failure) std::rethrow_exception(frame_.promise().failure);
    return under_way();
  }

 private:
  explicit Steps(std::coroutine_handle<promise_type> frame) noexcept : frame_(frame) {}

  std::coroutine_handle<promise_type> frame_;
};

}  // namespace ackline::runtime
