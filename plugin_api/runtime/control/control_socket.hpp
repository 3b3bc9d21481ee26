// Serves control requests on a Unix socket that only its owner can open. It never blocks.
#pragma once

#include "control/operation.hpp"

namespace ackline::runtime {

class ControlSocket {
 public:
  // It throws for a request that it cannot read.
  using Request = std::function<void(std::string_view json, std::uint32_t uid, Respond respond)>;

  ControlSocket(std::string path, Services& services, Request request);
  ~ControlSocket() { stop_listening(); }
  ControlSocket(const ControlSocket&) = delete;
  ControlSocket& operator=(const ControlSocket&) = delete;

  // Does nothing if it is listening already.
  void listen();
  // The clients that it has are still answered.
  void stop_listening() noexcept;
  // is_ready: one of its descriptors is.
  void poll(bool is_ready);

 private:
  struct Client {
    FileDescriptor socket;
    std::int64_t deadline_ns = 0;  // For its request, and later for reading the result.
    std::string request;
    std::string unsent;
    bool asked = false;
    bool done = false;
  };

  void accept_clients();
  void read(const std::shared_ptr<Client>& client);
  void respond(Client& client, std::string_view json, bool done);

  Services& services_;
  Request request_;
  std::string path_;
  std::string name_;
  FileDescriptor folder_;
  FileDescriptor listener_;
  std::vector<std::shared_ptr<Client>> clients_;
};

}  // namespace ackline::runtime
