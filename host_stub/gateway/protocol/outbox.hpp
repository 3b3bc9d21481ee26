// The bytes that one connection has yet to write. Whatever gathers in a turn leaves in one write.
#pragma once

#include "event_kind.hpp"

#include <deque>

namespace ackline::gateway {

enum class Opcode : std::uint8_t { text = 1, close = 8, ping = 9 };

class Outbox {
 public:
  void append(std::string_view bytes);
  // A whole WebSocket message, as a server frames it.
  void append_frame(Opcode opcode, std::string_view payload, const Timing& timing = {});

  [[nodiscard]] std::string_view unsent() const noexcept {
    return std::string_view(bytes_).substr(start_);
  }

  // Leaves out the largest message, so that one long list of orders evicts nobody.
  [[nodiscard]] std::size_t backlog_bytes() const noexcept {
    return unsent().size() - std::min(unsent().size(), largest_);
  }

  // Drops bytes from the front, and calls done with the timing of each event that ends in them.
  template <class Done>
  void consume(std::size_t size, Done done) {
    drop(size);
    for (; !marks_.empty() && marks_.front().end <= consumed_; marks_.pop_front()) {
      done(marks_.front().timing);
    }
  }

 private:
  struct Mark {
    std::uint64_t end;  // In the stream of all bytes ever appended.
    Timing timing;
  };

  void drop(std::size_t size);

  std::string bytes_;
  std::size_t start_ = 0;
  std::size_t largest_ = 0;  // Since the outbox was last empty.
  std::uint64_t consumed_ = 0;
  std::deque<Mark> marks_;
};

}  // namespace ackline::gateway
