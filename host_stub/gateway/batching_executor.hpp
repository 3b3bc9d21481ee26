// An executor for one session's reads. Beast posts each frame that it has already buffered to the
// back of the event loop, where under load it waits behind every RPC and poll: a backlog would age
// in the socket, and not be refused. Here a run of frames takes one turn. Only server.cpp includes
// this.
#pragma once

#include <boost/asio/execution.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>

#include <algorithm>
#include <deque>
#include <functional>
#include <memory>

namespace ackline::gateway {

// Start the first read through it too: only a call from inside its own work is sure to be deferred.
class BatchingExecutor {
 public:
  explicit BatchingExecutor(const boost::asio::io_context::executor_type& loop)
      : state_(std::make_shared<State>(loop)) {}

  template <class Function>
  void execute(Function function) const {
    state_->queue.emplace_back(
        [held = std::make_shared<Function>(std::move(function))] { std::move (*held)(); });
    if (!std::exchange(state_->running, true)) run(state_);
  }

  [[nodiscard]] boost::asio::io_context& query(boost::asio::execution::context_t) const noexcept {
    return state_->loop.context();
  }
  static constexpr auto query(boost::asio::execution::blocking_t) noexcept {
    return boost::asio::execution::blocking.never;
  }
  bool operator==(const BatchingExecutor&) const noexcept = default;

 private:
  static constexpr int steps_per_turn = 256;  // Several times a window of calls.

  struct State {
    explicit State(boost::asio::io_context::executor_type executor) : loop(std::move(executor)) {}
    boost::asio::io_context::executor_type loop;
    std::deque<std::function<void()>> queue;
    bool running = false;
  };

  // By value, as a step can end the connection that owns the state.
  static void run(std::shared_ptr<State> state) {  // NOLINT(performance-unnecessary-value-param)
    for (int step = 0; step < steps_per_turn && !state->queue.empty(); ++step) {
      const std::function<void()> next = std::move(state->queue.front());
      state->queue.pop_front();
      next();
    }
    state->running = !state->queue.empty();
    if (!state->running) return;
    // The loop holds the rest, which holds the connection, so that a stop frees both.
    boost::asio::post(state->loop, [state, rest = std::exchange(state->queue, {})]() mutable {
      std::ranges::move(state->queue, std::back_inserter(rest));
      state->queue = std::move(rest);
      run(state);
    });
  }

  std::shared_ptr<State> state_;
};

}  // namespace ackline::gateway
