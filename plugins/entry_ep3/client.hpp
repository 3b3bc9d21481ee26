// Makes the RPC that each command asks for, on generic gRPC.
#pragma once

#include "entry_ep3/codec.hpp"
#include "entry_ep3/settings.hpp"

#include <ackline/sdk/host.hpp>

#include <functional>
#include <memory>

namespace ackline::entry_ep3 {

// A completion, with all that it points to.
struct CallResult {
  ackline_completion completion = sdk::sized<ackline_completion>();
  std::string message;
  std::string response;
  std::vector<ackline_execution> orders;
};

class Client {
 public:
  // Called once for each command, on the client's thread or on the caller's.
  using OnResult = std::function<void(std::unique_ptr<CallResult>)>;
  // Called on the client's thread when it fails so badly that a command will get no result.
  using OnFailure = std::function<void(const ackline_error&)>;

  // Begins to connect.
  Client(const Settings& settings, Codec& codec, const sdk::Host& host, OnResult on_result,
         OnFailure on_failure);
  // Abandons the calls still under way.
  ~Client();

  // Never blocks.
  void send(const ackline_command& command);

  // Or about to be again. Also reconnects an idle channel, so that no order has to wait for that.
  // Thread: any.
  [[nodiscard]] bool connected();

  // Reads the token's file again, if it has one. Blocks. Thread: any.
  void renew_token();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace ackline::entry_ep3
