// The runtime's config, read and checked. docs/configuration.md describes each key.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "support/loader.hpp"

namespace ackline::runtime {

// Which plugins run. A swap changes it, and the journal keeps it.
struct Selection {
  std::vector<std::string> feeds;
  std::string shadow;
  std::string chain;
  std::vector<std::string> telemetry;
  std::string entry;  // Empty if the host makes the calls to the exchange.

  bool operator==(const Selection&) const = default;
};

struct FeedSettings {
  std::int64_t drain_ns = 0;
  std::int64_t swap_timeout_ns = 0;
  std::int64_t takeover_ns = 0;
  std::size_t window_ids = 0;
  std::size_t max_held = 0;
  std::string records_directory;  // Where a latch saves the records at fault.
};

struct DispatchSettings {
  struct Calls {
    std::size_t window = 128;
    std::size_t per_second = 0;  // 0 for no pacing.
  };
  Calls insert;
  Calls replace;
  Calls cancel;
  std::int64_t deadline_ns = 0;
  std::size_t max_waiting = 0;
};

struct RepairSettings {
  std::int64_t search_lag_ns = 0;
  std::int64_t timeout_ns = 0;
  std::size_t max_executions = 0;
};

struct OrderSettings {
  std::set<std::string, std::less<>> accounts;
  std::map<std::string, std::int64_t, std::less<>> ticks_scaled;  // Empty: any symbol and price.
  std::size_t searches_per_minute = 0;
  std::int64_t answer_timeout_ns = 0;
  std::size_t max_commands = 0;
  DispatchSettings dispatch;
  RepairSettings repair;
};

struct JournalSettings {
  std::string path;
  bool survives_power_loss = false;
  std::int64_t retention_ns = 0;  // 0 keeps everything.
  std::int64_t wal_limit_bytes = 0;
  std::uint64_t log_bytes = 0;
  std::string ring_dir;
};

struct Settings {
  Selection selection;
  PluginSettings plugins;
  FeedSettings feeds;
  OrderSettings orders;
  std::optional<JournalSettings> journal;
  std::string control_socket;
  std::vector<std::string> disabled_metrics;
  bool threaded = true;
  std::string fingerprint;  // Of the config, less order entry, and the environment's overrides.
};

// Applies EP3_EXECUTION_FEED and EP3_KAFKA_BROKERS.
Settings read_settings(std::string_view json, std::string_view base_dir);

}  // namespace ackline::runtime
