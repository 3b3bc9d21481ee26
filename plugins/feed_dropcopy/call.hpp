// One server-streaming gRPC call on a channel of its own, as bytes.
#pragma once

#include "feed_dropcopy/settings.hpp"

namespace ackline::dropcopy {

class Call {
 public:
  Call(const Settings& settings, const std::string& method_path, std::string request);
  ~Call();
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  // Blocks for the next response. Throws the call's status when it ends, which is never OK, or
  // DeadlineExceeded after timeout. Do not call it again after a throw.
  std::string read(std::chrono::milliseconds timeout);
  // Ends a read. Thread: any.
  void cancel();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ackline::dropcopy
