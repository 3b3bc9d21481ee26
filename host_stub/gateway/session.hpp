// One WebSocket session, from its login reply to its end, apart from its socket.
#pragma once

#include "request_handler.hpp"
#include "resumption.hpp"

namespace ackline::gateway {

// An upgrade that has passed every check.
struct Admission {
  Grant grant;
  SessionOptions options;
};

class Session {
 public:
  // Sends the login reply.
  Session(const Settings& settings, RequestHandler& handler, SessionRegistry& sessions, Peer& peer,
          const Admission& admission, std::int64_t now_ns);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { sessions_.remove(*grant_.account, id_); }

  void on_text(std::string_view text, std::int64_t read_ns);
  void on_binary();
  // Any frame, a pong included, shows that the client is still there.
  void on_activity(std::int64_t now_ns) noexcept { activity_ns_ = now_ns; }
  void tick(std::int64_t now_ns);

  [[nodiscard]] const Grant& grant() const noexcept { return grant_; }
  // While it is, call advance_replay whenever the socket has taken what was queued.
  [[nodiscard]] bool is_replaying() const noexcept {
    return resumption_ && !resumption_->is_live();
  }
  void advance_replay();

  // Cancels its orders if it asked for that. Not for a runtime callback.
  void cancel_on_disconnect();

 private:
  const Settings& settings_;
  RequestHandler& handler_;
  SessionRegistry& sessions_;
  Peer& peer_;
  Grant grant_;
  SessionOptions options_;
  std::shared_ptr<Resumption> resumption_;  // Null unless it gave "after".
  std::uint64_t id_;
  std::int64_t activity_ns_;
  std::int64_t client_heartbeat_ns_;
  std::int64_t next_heartbeat_ns_;
  bool owns_orders_ = false;
};

}  // namespace ackline::gateway
