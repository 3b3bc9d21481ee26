// Serves /metrics from a thread of its own. prometheus-cpp has a server too, but that one changes
// the process's handling of SIGPIPE, and Debian builds it without IPv6.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace ackline::telemetry {

class ScrapeServer {
 public:
  // Gives the body, gzipped if asked. If it throws, the scrape gets 500.
  using Scrape = std::function<std::string(bool gzip)>;

  // host is a name or an address, with no brackets. Throws if it cannot listen.
  ScrapeServer(const std::string& host, std::uint16_t port, Scrape scrape);
  ~ScrapeServer();
  ScrapeServer(const ScrapeServer&) = delete;
  ScrapeServer& operator=(const ScrapeServer&) = delete;

  [[nodiscard]] std::uint16_t port() const noexcept;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace ackline::telemetry
