// Makes the RPC that each command asks for, on generic gRPC.
#pragma once

#include "codec.hpp"
#include "gateway/protocol/settings.hpp"

#include <functional>
#include <memory>

namespace ackline::gateway {

// A completion, with all that it borrows from.
struct Returned {
  ackline_completion completion = sdk::sized<ackline_completion>();
  std::string message;
  std::string response;
  std::vector<ackline_execution> orders;
};

class OrderEntryClient {
 public:
  // Called once for each command, on the client's thread or on the caller's.
  using Done = std::function<void(std::unique_ptr<Returned>)>;

  OrderEntryClient(const Settings& settings, Codec& codec, Done done);
  // Abandons the calls still under way.
  ~OrderEntryClient();

  // Never blocks.
  void start(const ackline_command& command);

  // Or about to be again. Also reconnects an idle channel, so that no order has to wait for that.
  [[nodiscard]] bool connected();

  // Reads the token's file again, if it has one. Blocks. Thread: any.
  void renew_token();

 private:
  class Channel;
  std::unique_ptr<Channel> channel_;
};

}  // namespace ackline::gateway
