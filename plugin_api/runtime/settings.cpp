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
constexpr std::int64_t most_scale = 1'000'000'000;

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
  return {read_names(config, "feed"), config.text("shadow", ""),
          config.text("chain", ""),   read_names(config, "telemetry"),
          config.text("entry", ""),   read_names(config, "policies")};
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
  if (!selection.policies.empty() && selection.chain.empty())
    config.refuse("policies", "needs a \"chain\"");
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
    const bool is_policy = name.starts_with("policy_");
    if ((name.starts_with("entry_") || is_policy) && section.has("accounts"))
      section.refuse("accounts", "comes from the host's own accounts; remove it");
    if (is_policy && section.has("symbols"))
      section.refuse("symbols", "comes from the host's own symbols; remove it");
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

Accounts read_accounts(Config& config) {
  Accounts accounts;
  for (const std::string& account : config.texts("accounts")) accounts.try_emplace(account);
  Config ids = config.section("account_ids");
  std::set<std::string> taken;
  for (const std::string& account : ids.keys()) {
    const auto found = accounts.find(account);
    if (found == accounts.end()) ids.refuse(account, "is not in \"orders.accounts\"");
    found->second.id = ids.text(account);
    if (!taken.insert(found->second.id).second) ids.refuse(account, "repeats " + found->second.id);
  }
  return accounts;
}

Symbols read_symbols(Config& config) {
  Symbols symbols;
  for (Config& symbol : config.sections("symbols")) {
    const std::string name = symbol.text("symbol");
    const SymbolSettings read{symbol.integer("tick_scaled", 1, 1, INT64_MAX),
                              symbol.integer("price_scale", 1, 1, most_scale),
                              symbol.integer("quantity_scale", 1, 1, most_scale)};
    if (!symbols.emplace(name, read).second) symbol.refuse("symbol", "repeats " + name);
    symbol.finish();
  }
  return symbols;
}

OrderSettings read_orders(Config config, bool has_chain) {
  OrderSettings orders;
  orders.listed = read_accounts(config);
  if (has_chain && orders.listed.empty())
    config.refuse("accounts", "must list the exchange accounts that this host trades for");
  orders.symbols = read_symbols(config);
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

ReplicaSettings read_replica(Config& config) {
  Config section = config.section("replication");
  ReplicaSettings replica{config.text("replica", ""),
                          section.integer("lease_ms", 3'000, 200, hour_ms),
                          section.count("kept_events", 100'000, 1, 10'000'000),
                          section.count("snapshot_bytes", 64 * mebibyte, 4'096, 4'096 * mebibyte)};
  section.finish();
  return replica;
}

// So that an account that is removed from the config still cancels as its own participant.
void note_participant_ids(Settings& settings) {
  for (const auto& [module, text] : settings.plugins.by_module) {
    if (!module.starts_with("entry_")) continue;
    const boost::json::value ids = sdk::parse_object(text, module)["participant_ids"];
    if (!ids.is_object()) continue;
    for (const auto& each : ids.get_object()) {
      const auto account = settings.orders.listed.find(std::string_view(each.key()));
      if (account != settings.orders.listed.end() && each.value().is_string())
        account->second.participant_ids[module] = each.value().get_string();
    }
  }
}

// The config without what 0.1.0 had no keys for, so that an upgrade that adds them undoes no swap.
object first_keys(object keys) {
  const auto erase = [](boost::json::value& section, auto is_later) {
    if (!section.is_object()) return;
    object rest;
    for (const auto& each : section.get_object()) {
      if (!is_later(std::string_view(each.key()))) rest.insert(each);
    }
    section = std::move(rest);
  };
  bool has_only_later_sections = false;
  if (boost::json::value* sections = keys.if_contains("plugins");
      sections && *sections != object()) {
    erase(*sections, [](auto key) {
      return key.starts_with("entry_") || key.starts_with("policy_") || key.starts_with("replica_");
    });
    has_only_later_sections = *sections == object();
  }
  if (boost::json::value* orders = keys.if_contains("orders"); orders && orders->is_object()) {
    erase(*orders, [](auto key) { return key == "account_ids"; });
    if (auto* symbols = orders->get_object().if_contains("symbols");
        symbols && symbols->is_array()) {
      for (boost::json::value& symbol : symbols->get_array())
        erase(symbol, [](auto key) { return key.ends_with("_scale"); });
    }
  }
  boost::json::value config = std::move(keys);
  erase(config, [&](auto key) {
    return key == "entry" || key == "policies" || key.starts_with("replica") ||
           (key == "plugins" && has_only_later_sections);
  });
  return config.get_object();
}

}  // namespace

Settings read_settings(std::string_view json, std::string_view base_dir) {
  const std::string feed = variable("EP3_EXECUTION_FEED");
  const std::string brokers = variable("EP3_KAFKA_BROKERS");
  const object keys = sdk::parse_object(json, "the config");
  Config config(keys, "", std::string(base_dir));

  Settings settings;
  settings.keys = keys;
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
  settings.replica = read_replica(config);
  settings.control_socket = config.path("control_socket");
  Config metrics = config.section("metrics");
  settings.disabled_metrics = metrics.texts("disabled");
  metrics.finish();
  settings.threaded = config.flag("threads", true);
  // A misspelt key comes first, since it may be why another seems to be missing.
  config.finish();
  check_selection(config, settings.selection);
  if (!settings.replica.plugin.empty() && !settings.journal)
    config.refuse("replica", "needs a \"journal\"");
  settings.orders = read_orders(std::move(orders), !settings.selection.chain.empty());
  note_participant_ids(settings);
  settings.first_fingerprint = sha256_hex(serialize(array{first_keys(keys), feed, brokers}));
  return settings;
}

PluginSettings plugin_settings(const Settings& settings, const Accounts& draining) {
  PluginSettings plugins = settings.plugins;
  array accounts;
  for (const auto& [name, account] : settings.orders.listed) {
    plugins.entry_accounts.insert(name);
    accounts.push_back(object{{"account", name}, {"id", account.id.empty() ? name : account.id}});
  }
  array symbols;
  for (const auto& [name, symbol] : settings.orders.symbols) symbols.emplace_back(name);
  plugins.every_policy = serialize(object{{"accounts", accounts}, {"symbols", symbols}});

  for (const auto& [name, account] : draining) {
    plugins.entry_accounts.insert(name);
    for (const auto& [module, participant_id] : account.participant_ids) {
      const auto text = plugins.by_module.find(module);
      if (text == plugins.by_module.end()) continue;
      object section = sdk::parse_object(text->second, module);
      boost::json::value& ids = section["participant_ids"];
      if (ids.is_null()) ids.emplace_object();
      if (ids.is_object()) ids.get_object().emplace(name, participant_id);
      text->second = serialize(section);
    }
  }
  object entry = sdk::parse_object(plugins.every_feed, "the schema");
  entry["accounts"] = array(plugins.entry_accounts.begin(), plugins.entry_accounts.end());
  plugins.every_entry = serialize(entry);
  return plugins;
}

}  // namespace ackline::runtime
