// The gateway's log, on stderr. A thread of its own writes it, so a full pipe delays no order.
#pragma once

#include <ackline/sdk/error.hpp>

namespace ackline::gateway {

// Keep one for as long as anything logs. Its end writes what is still queued.
class LogWriter {
 public:
  explicit LogWriter(const std::string& level);
  LogWriter(const LogWriter&) = delete;
  LogWriter& operator=(const LogWriter&) = delete;
  ~LogWriter();
};

// By the config's name for it. Thread: any.
void set_log_level(const std::string& level);

// level is one of ACKLINE_LOG_*. Thread: any.
void log_line(std::int32_t level, std::string_view line) noexcept;

template <class... Parts>
void log(std::int32_t level, const Parts&... parts) {
  log_line(level, sdk::cat(parts...));
}

}  // namespace ackline::gateway
