// Connections to EP3's gRPC servers, on the module's own copy of gRPC.
#pragma once

#include "grpc_client/credentials.hpp"

#include <ackline/sdk/host.hpp>

#include <memory>

namespace grpc {
class Channel;
class ChannelArguments;
class ClientContext;
}  // namespace grpc

namespace ackline::grpc_client {

// Call it before making any gRPC object. gRPC is never shut down, so that a reconnect does not
// restart its threads.
void initialize();

// Each channel gets a connection of its own, with none of an older one's backoff. It connects on
// first use. The arguments that all channels share are added to the caller's.
[[nodiscard]] std::shared_ptr<grpc::Channel> open_channel(const std::string& target,
                                                          const std::optional<Tls>& tls,
                                                          int ping_ms,
                                                          grpc::ChannelArguments& arguments);

// An empty token or participant id is left out.
void add_metadata(grpc::ClientContext& context, const std::string& token, bool bearer,
                  const std::string& participant_id);

// While it lives, gRPC's own errors go to the host's log. With none they are dropped.
class LogForwarder {
 public:
  explicit LogForwarder(const sdk::Host& host);
  ~LogForwarder();
  LogForwarder(const LogForwarder&) = delete;
  LogForwarder& operator=(const LogForwarder&) = delete;

 private:
  sdk::Host host_;
};

}  // namespace ackline::grpc_client
