// A procedure that waits without blocking: a coroutine that each poll takes a step further.
//
//   Steps swap(Feed& feed) {
//     co_await load(feed);                          // Other Steps, to their end.
//     while (!feed.healthy()) co_await next_poll;
//   }
#pragma once

#include <coroutine>
#include <exception>
#include <utility>

namespace ackline::runtime {

// co_await next_poll gives the owner thread back.
inline constexpr std::suspend_always next_poll;

class [[nodiscard]] Steps {
 public:
  struct promise_type;
  using Frame = std::coroutine_handle<promise_type>;

  struct promise_type {
    std::exception_ptr failure;
    Frame awaited;  // The Steps that this one is waiting for, if any.
    Steps get_return_object() { return Steps(Frame::from_promise(*this)); }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() noexcept {}
    void unhandled_exception() noexcept { failure = std::current_exception(); }
  };

  // The awaited procedure starts at once, and its caller goes on in the poll in which it ends.
  struct Awaiter {
    Frame frame;
    [[nodiscard]] bool await_ready() const { return step(frame); }
    void await_suspend(Frame caller) const noexcept { caller.promise().awaited = frame; }
    void await_resume() const { check(frame); }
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
    step(frame_);
    check(frame_);
    return under_way();
  }

  Awaiter operator co_await() const noexcept { return {frame_}; }

 private:
  explicit Steps(Frame frame) noexcept : frame_(frame) {}

  // Resumes the innermost procedure, and then each caller whose wait has ended. Returns whether
  // this one has ended.
  static bool step(Frame frame) {
    Frame& awaited = frame.promise().awaited;
    if (awaited && !step(awaited)) return false;
    awaited = {};
    frame.resume();
    return frame.done();
  }

  static void check(Frame frame) {
    if (frame.promise().failure) std::rethrow_exception(frame.promise().failure);
  }

  Frame frame_;
};

}  // namespace ackline::runtime
