// The control socket and the exporters. Their addresses go with the journal's lock, so that a
// standby on the same machine can share the active side's config.
#pragma once

#include "control/control_socket.hpp"

namespace ackline::runtime {

// For the owner thread. All but poll block.
class Outlets {
 public:
  Outlets(Services& services, const std::string& socket_path, ControlSocket::Request request);

  // Has these be the exporters from the next open on. Those that are just so already go on running.
  void prepare(const Loader& loader, const std::vector<std::string>& names);
  // Starts what is not running. What fails is tried again by the next call.
  void open();
  // The same, for a side that must go on without: it logs a failure, and waits before the next try.
  void keep_open();
  void close();
  void poll(bool is_ready) {
    if (socket_) socket_->poll(is_ready);
  }

  [[nodiscard]] Exporters& exporters() noexcept { return exporters_; }
  [[nodiscard]] const Exporters& exporters() const noexcept { return exporters_; }

 private:
  void stop_exporters();

  Services& services_;
  Exporters exporters_;
  Exporters::List unstarted_;
  std::optional<ControlSocket> socket_;
  bool is_open_ = false;
  std::int64_t failures_ = 0;
  std::int64_t retry_ns_ = INT64_MIN;
};

}  // namespace ackline::runtime
