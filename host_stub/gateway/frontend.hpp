// The parts that serve clients, and the settings that they share. They need the runtime, so they
// are made after it. Owner thread only.
#pragma once

#include "protocol/ledger.hpp"
#include "server.hpp"

namespace ackline::gateway {

class Frontend {
  ackline_runtime* runtime_;
  Settings settings_;
  Authenticator keys_{settings_};
  bool any_draining_ = false;

  void reserve_margin(const ackline_chain_record& record);

 public:
  Frontend(boost::asio::io_context& io, Settings settings, ackline_runtime* runtime,
           const Executors& executors, std::function<Readiness()> readiness);

  // Takes the runtime's state, once that is active.
  void activate();
  // Drops every client, and cancels nothing.
  void deactivate();

  // keys were made from next. It suits a runtime callback, and end_drainings should soon follow.
  void adopt(const Settings& next, Authenticator keys);
  // Ends the keys and sessions of each account that has left the config and has no order open.
  void end_drainings();

  [[nodiscard]] const Settings& settings() const noexcept { return settings_; }

  Ledger ledger{settings_};
  Series series;
  SessionRegistry sessions;
  RequestHandler handler;
  Router router;
  Server server;
};

boost::json::object runtime_status(ackline_runtime* runtime);
// Its texts last until the next call to the runtime.
ackline_health runtime_health(ackline_runtime* runtime);

}  // namespace ackline::gateway
