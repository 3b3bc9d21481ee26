#include "settings.hpp"

#include <ackline/runtime.h>
#include <dlfcn.h>

#include <ackline/sdk/config.hpp>
#include <boost/json/serialize.hpp>
#include <filesystem>

#include "support/sha256.hpp"
#include "support/time_units.hpp"

namespace ackline::runtime {
namespace {

using boost::json::array;
using boost::json::object;
using boost::json::serialize;
using sdk::Config;

constexpr std::int64_t hour_ms = 3'600'000;
constexpr std::int64_t mebibyte = 1 << 20;

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::int64_t span_ns(Config& config, std::string_view key, std::int64_t fallback_ms) {
  return config.integer(key, fallback_ms, 1, hour_ms) * millisecond_ns;
}

// One name, or a list of different ones.
std::vector<std::string> read_names(Config& config, std::string_view key) {
  if (Config(config).take(key).is_string()) return {config.text(key)};
  std::vector<std::string> names = config.texts(key);
  if (std::set(names.begin(), names.end()).size() != names.size())
    config.refuse(key, "names a plugin twice");
  return names;
}

Selection read_selection(Config& config) {
  return {read_names(config, "feed"), config.text("shadow", ""), config.text("chain", ""),
          read_names(config, "telemetry"), config.text("entry", "")};
}

void override_feed(Selection& selection, const std::string& feed) {
  if (feed.empty()) return;
  if (feed != "kafka" && feed != "dropcopy") {
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "EP3_EXECUTION_FEED is \"", feed,
              "\", but must be dropcopy or kafka");
  }
  selection.feeds = {feed};
  if (selection.shadow == feed) selection.shadow.clear();
}

void check_selection(const Config& config, const Selection& selection) {
  if (selection.feeds.size() > 2) config.refuse("feed", "may name two feeds at most");
  if (!selection.shadow.empty() && selection.feeds.size() != 1)
    config.refuse("shadow", "needs exactly one \"feed\"");
  if (!selection.chain.empty() && selection.feeds.empty())
    config.refuse("chain", "needs a \"feed\"");
  if (!selection.entry.empty() && selection.chain.empty())
    config.refuse("entry", "needs a \"chain\"");
}

std::string shipped_plugin_dir() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&shipped_plugin_dir), &library);
  return std::filesystem::weakly_canonical(library.dli_fname).parent_path() / "ackline";
}

PluginSettings read_plugins(Config& config, const std::string& brokers) {
  PluginSettings plugins;
  plugins.directory = config.path("plugin_dir");
  plugins.shipped_directory = shipped_plugin_dir();
  if (plugins.directory.empty()) plugins.directory = plugins.shipped_directory;
  Config sections = config.section("plugins");
  for (const std::string& name : sections.keys()) {
    Config section = sections.section(name);
    // A shorter list would leave an account's live orders out of every search.
    if (name.starts_with("entry_") && section.has("accounts"))
      section.refuse("accounts", "comes from the host's own accounts; remove it");
    plugins.by_module[name] = serialize(section.rest());
  }
  if (!brokers.empty()) {
    std::string& text = plugins.by_module.try_emplace("feed_kafka", "{}").first->second;
    object kafka = sdk::parse_object(text, "feed_kafka");
    kafka["brokers"] = brokers;
    text = serialize(kafka);
  }
  const object schema = config.section("schema").rest();
  plugins.every_feed = schema.empty() ? "{}" : serialize(object{{"schema", schema}});
  plugins.every_chain = serialize(config.section("chains").rest());
  return plugins;
}

FeedSettings read_feeds(Config config) {
  FeedSettings feeds;
  feeds.drain_ns = span_ns(config, "drain_ms", 5'000);
  feeds.swap_timeout_ns = span_ns(config, "swap_timeout_ms", 60'000);
  feeds.takeover_ns = span_ns(config, "takeover_ms", 3'000);
  feeds.window_ids = config.count("window_ids", 65'536, 1, 16 * mebibyte);
  feeds.max_held = config.count("max_held", 262'144, 1, 16 * mebibyte);
  config.finish();
  return feeds;
}

DispatchSettings::Calls read_calls(Config config) {
  DispatchSettings::Calls calls;
  calls.window = config.count("window", static_cast<std::int64_t>(calls.window), 1, 65'536);
  calls.per_second = config.count("per_second", 0, 0, 1'000'000);
  config.finish();
  return calls;
}

DispatchSettings read_dispatch(Config config) {
  DispatchSettings dispatch;
  dispatch.insert = read_calls(config.section("insert"));
  dispatch.replace = read_calls(config.section("replace"));
  dispatch.cancel = read_calls(config.section("cancel"));
  dispatch.deadline_ns = span_ns(config, "deadline_ms", 2'000);
  dispatch.max_waiting = config.count("max_waiting", 2'048, 1, 65'536);
  config.finish();
  return dispatch;
}

RepairSettings read_repair(Config config) {
  RepairSettings repair;
  repair.search_lag_ns = span_ns(config, "search_lag_ms", 1'000);
  repair.timeout_ns = span_ns(config, "timeout_ms", 90'000);
  repair.max_executions = config.count("max_executions", 65'536, 1, 16 * mebibyte);
  if (repair.timeout_ns <= repair.search_lag_ns)
    config.refuse("timeout_ms", "must be more than search_lag_ms");
  config.finish();
  return repair;
}

OrderSettings read_orders(Config config, bool has_chain) {
  OrderSettings orders;
  for (std::string& account : config.texts("accounts")) orders.accounts.insert(std::move(account));
  if (has_chain && orders.accounts.empty())
    config.refuse("accounts", "must list the exchange accounts that this host trades for");
  for (Config& symbol : config.sections("symbols")) {
    const std::string name = symbol.text("symbol");
    if (!orders.ticks_scaled.emplace(name, symbol.integer("tick_scaled", 1, 1, INT64_MAX)).second) {
      symbol.refuse("symbol", "repeats " + name);
    }
    symbol.finish();
  }
  orders.searches_per_minute = config.count("searches_per_minute", 12, 1, 1'000'000);
  orders.answer_timeout_ns = span_ns(config, "answer_timeout_ms", 10'000);
  orders.max_commands = config.count("max_commands", 65'536, 1, 16 * mebibyte);
  orders.dispatch = read_dispatch(config.section("dispatch"));
  orders.repair = read_repair(config.section("repair"));
  config.finish();
  return orders;
}

JournalSettings read_journal(Config config) {
  JournalSettings journal;
  journal.path = config.path("path");
  if (journal.path.empty()) config.refuse("path", "is missing");
  journal.survives_power_loss = config.choice("durability", {"process", "power_loss"}) != "process";
  journal.retention_ns = config.integer("retention_days", 30, 0, 36'500) * day_ns;
  journal.wal_limit_bytes =
      config.integer("wal_limit_bytes", 64 * mebibyte, 65'536, 16'384 * mebibyte);
  journal.log_bytes = config.count("log_bytes", 32 * mebibyte, 65'536, 1'024 * mebibyte);
  journal.ring_dir = config.path("ring_dir");
  if (journal.ring_dir.empty()) journal.ring_dir = "/dev/shm";
  config.finish();
  return journal;
}

std::string shared_entry_config(const Settings& settings) {
  const auto& accounts = settings.orders.accounts;
  object shared = sdk::parse_object(settings.plugins.every_feed, "the schema");
  shared["accounts"] = array(accounts.begin(), accounts.end());
  return serialize(shared);
}

// A stored swap is undone when the rest of the config changes. Moving a host's own client to the
// entry plugin, as the gateway's upgrade from 0.1.0 does, must not count as such a change.
object without_entry(const object& config) {
  object rest;
  for (const auto& each : config) {
    if (each.key() != "plugins" || !each.value().is_object()) {
      if (each.key() != "entry") rest.insert(each);
      continue;
    }
    const object& sections = each.value().get_object();
    object others;
    for (const auto& section : sections) {
      if (!section.key().starts_with("entry_")) others.insert(section);
    }
    if (sections.empty() || !others.empty()) rest["plugins"] = std::move(others);
  }
  return rest;
}

}  // namespace

Settings read_settings(std::string_view json, std::string_view base_dir) {
  const std::string feed = variable("EP3_EXECUTION_FEED");
  const std::string brokers = variable("EP3_KAFKA_BROKERS");
  const object keys = sdk::parse_object(json, "the config");
  Config config(keys, "", std::string(base_dir));

  Settings settings;
  settings.fingerprint = sha256_hex(serialize(array{without_entry(keys), feed, brokers}));
  settings.selection = read_selection(config);
  override_feed(settings.selection, feed);
  settings.plugins = read_plugins(config, brokers);
  settings.feeds = read_feeds(config.section("feeds"));
  settings.feeds.records_directory = base_dir.empty() ? "." : base_dir;
  Config orders = config.section("orders");
  if (config.has("journal")) {
    settings.journal = read_journal(config.section("journal"));
    settings.feeds.records_directory =
        std::filesystem::absolute(settings.journal->path).parent_path();
  }
  config.take("journal");  // It may be null.
  settings.control_socket = config.path("control_socket");
  Config metrics = config.section("metrics");
  settings.disabled_metrics = metrics.texts("disabled");
  metrics.finish();
  settings.threaded = config.flag("threads", true);
  // A misspelt key comes first, since it may be why another seems to be missing.
  config.finish();
  check_selection(config, settings.selection);
  settings.orders = read_orders(std::move(orders), !settings.selection.chain.empty());
  settings.plugins.every_entry = shared_entry_config(settings);
  return settings;
}

}  // namespace ackline::runtime
