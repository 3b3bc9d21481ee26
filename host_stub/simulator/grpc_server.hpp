// The simulator's gRPC endpoint: order entry, reports and the drop copy, on one loopback port.
#pragma once

#include "simulator/bus_reader.hpp"
#include "simulator/rpc_gate.hpp"
#include "simulator/venue.hpp"

namespace ackline::sim {

// What the services and the control socket act on.
struct Backend {
  Venue& venue;
  DropCopyLog& log;
  const BusAddress& bus;
  RpcGate& gate;
  DropCopyFaults& dropcopy;
  const Dialect& dialect;
};

// In PEM. Plaintext when empty.
struct TlsIdentity {
  std::string certificate{};
  std::string key{};
};

// Thread-safe. It starts up, and keeps its port across down and up.
class GrpcServer {
 public:
  GrpcServer(const Backend& backend, TlsIdentity tls);
  GrpcServer(const GrpcServer&) = delete;
  GrpcServer& operator=(const GrpcServer&) = delete;
  ~GrpcServer();

  void set_up(bool up);
  [[nodiscard]] const std::string& address() const { return address_; }

 private:
  struct Running;

  Backend backend_;
  TlsIdentity tls_;
  std::string address_;
  std::mutex mutex_;
  std::unique_ptr<Running> running_;
};

}  // namespace ackline::sim
