// The listener and its connections: HTTP, and WebSocket after an upgrade. Owner thread only.
#pragma once

#include "router.hpp"

#include <memory>

namespace boost::asio {
class io_context;
}

namespace ackline::gateway {

class Server {
 public:
  struct Services {
    const Settings& settings;
    Router& router;
    RequestHandler& handler;
    SessionRegistry& sessions;
    const Series& series;
  };

  Server(boost::asio::io_context& io, const Services& services);
  ~Server();

  // Throws if it cannot. A port that the system chose is used again.
  void listen();
  void stop_listening();
  [[nodiscard]] bool is_listening() const;
  [[nodiscard]] std::string url() const;

  // Writes what has been queued. That also happens by itself, later in the turn.
  void flush();
  // The caller will flush in this turn, so no later turn is spent on that.
  void promise_flush() noexcept;
  // Sends heartbeats and enforces deadlines.
  void tick(std::int64_t now_ns);

  // After the settings or the keys have changed. It closes the sessions of keys that have ended.
  void configure(const Authenticator& keys);

  // Sessions stay open, so that they receive the cancels' events.
  void cancel_on_disconnect();
  // These close each connection once it has written what it holds. The second also stops listening.
  void close_sessions(std::string_view reason);
  void close();
  [[nodiscard]] bool closed() const noexcept;

 private:
  class Connection;
  struct Shared;
  std::unique_ptr<Shared> shared_;
};

}  // namespace ackline::gateway
