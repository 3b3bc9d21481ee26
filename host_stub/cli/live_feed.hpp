// One of a config's feeds under the runtime's supervisor, as lines of JSON.
#pragma once

#include <ackline/runtime.h>

#include <chrono>
#include <cstdio>
#include <optional>

#include "config_file.hpp"
#include "ep3/schema.hpp"
#include "native_json.hpp"

namespace ackline::cli {

// The keys that the runtime would hand to that feed's module.
boost::json::object feed_keys(const ConfigFile& file, std::string_view name);

// It opens no journal, port or control socket, so it can run beside the gateway.
class LiveFeed {
 public:
  // An empty name means the config's own feed.
  LiveFeed(const ConfigFile& file, std::string name, std::string_view token);
  ~LiveFeed();
  LiveFeed(const LiveFeed&) = delete;
  LiveFeed& operator=(const LiveFeed&) = delete;

  struct Line {
    std::string text;
    std::size_t reports = 0;  // Executions and cancel rejects.
  };
  // Waits at most that long. Throws after a latch, and after a gap once the line with the token
  // that follows it has been taken.
  std::optional<Line> next(std::chrono::milliseconds wait);
  // Empty while the feed is receiving from its source.
  std::string trouble();

 private:
  std::optional<NativeJson> json_;
  ackline_runtime* runtime_ = nullptr;
  std::optional<Line> line_;
  std::optional<sdk::Error> failure_;
};

// From now on SIGINT and SIGTERM only make interrupted() true.
void catch_interrupts();
bool interrupted() noexcept;

// Flushes. Throws if the text could not be written.
void write_text(std::FILE* file, std::string_view text, std::string_view what);

}  // namespace ackline::cli
