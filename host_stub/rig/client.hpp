// The rig's sockets: WebSocket sessions on one event loop, and two blocking calls.
#pragma once

#include "market.hpp"

#include <functional>
#include <memory>

namespace ackline::rig {

// Each returns the reply's body or line, and throws on any failure.
std::string http_get(const std::string& url);
std::string ask_line(const std::string& unix_socket_path, const std::string& line);

class Sessions {
 public:
  // Gets every message after the login reply, with the monotonic time of its read. The message
  // lasts only for the call.
  using OnMessage = std::function<void(const boost::json::object&, std::int64_t read_ns)>;

  Sessions();
  ~Sessions();

  // Authenticates and connects. Returns the session's number. query has no question mark.
  std::size_t open(const std::string& url, const Account& account, OnMessage on_message,
                   const std::string& query = "");
  // It leaves in the next run_until.
  void send(std::size_t session, std::string_view text);

  // Reads and writes until then. Throws Unavailable if a session ends, and Interrupted.
  void run_until(std::int64_t monotonic_ns);

 private:
  struct Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace ackline::rig
