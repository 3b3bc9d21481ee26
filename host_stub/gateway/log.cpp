// The gateway's log, on spdlog.
#include "log.hpp"

#include <spdlog/async.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

namespace ackline::gateway {

LogWriter::LogWriter(const std::string& level) {
  spdlog::set_default_logger(spdlog::create_async_nb<spdlog::sinks::stderr_sink_mt>("gateway"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%fZ %l %v", spdlog::pattern_time_type::utc);
  set_log_level(level);
}

void set_log_level(const std::string& level) { spdlog::set_level(spdlog::level::from_str(level)); }

LogWriter::~LogWriter() { spdlog::shutdown(); }

void log_line(std::int32_t level, std::string_view line) noexcept {
  using namespace spdlog::level;
  constexpr std::array levels = {debug, info, warn, err};
  const auto index = std::min(static_cast<std::size_t>(level), levels.size() - 1);
  spdlog::default_logger_raw()->log(levels[index], spdlog::string_view_t(line.data(), line.size()));
}

}  // namespace ackline::gateway
