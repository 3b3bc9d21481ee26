// The runtime's config, read and checked. docs/configuration.md describes each key.
#pragma once

#include <boost/json/object.hpp>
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
  std::vector<std::string> policies;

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

struct AccountSettings {
  std::string id;                                      // The host's name for it, if it has one.
  std::map<std::string, std::string> participant_ids;  // By the entry plugin whose section has it.
};
using Accounts = std::map<std::string, AccountSettings, std::less<>>;  // By the exchange's name.

using AccountNames = std::set<std::string, std::less<>>;

[[nodiscard]] inline AccountNames names_of(const Accounts& accounts) {
  AccountNames names;
  for (const auto& [name, account] : accounts) names.insert(name);
  return names;
}

struct SymbolSettings {
  std::int64_t tick_scaled = 1;
  std::int64_t price_scale = 1;
  std::int64_t quantity_scale = 1;

  bool operator==(const SymbolSettings&) const = default;
};
using Symbols = std::map<std::string, SymbolSettings, std::less<>>;

struct OrderSettings {
  Accounts listed;  // Those of the config.
  // Those whose executions reach the chains. The Roster keeps it.
  AccountNames accounts;
  Symbols symbols;  // Empty: any symbol and price.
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

  bool operator==(const JournalSettings&) const = default;
};

struct ReplicaSettings {
  std::string plugin;  // Empty if there is no replica.
  std::int64_t lease_ms = 0;
  std::size_t kept_events = 0;
  std::uint64_t snapshot_bytes = 0;

  bool operator==(const ReplicaSettings&) const = default;
};

struct Settings {
  Selection selection;
  PluginSettings plugins;
  FeedSettings feeds;
  OrderSettings orders;
  std::optional<JournalSettings> journal;
  ReplicaSettings replica;
  std::string control_socket;
  std::vector<std::string> disabled_metrics;
  bool threaded = true;
  boost::json::object keys;  // As they were written.
  // How 0.1.0 named this config and environment, in a stored choice of plugins.
  std::string first_fingerprint;
};

// Applies EP3_EXECUTION_FEED and EP3_KAFKA_BROKERS.
Settings read_settings(std::string_view json, std::string_view base_dir);

// What each plugin is given. The entry plugin must still reach the accounts that are draining.
PluginSettings plugin_settings(const Settings& settings, const Accounts& draining);

}  // namespace ackline::runtime
