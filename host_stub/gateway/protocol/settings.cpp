// Reads and checks the "gateway" section of the config.
#include "settings.hpp"

#include <ackline/order.h>

#include <arpa/inet.h>

#include <set>

namespace ackline::gateway {
namespace {

using sdk::cat;
using sdk::Config;

constexpr std::int64_t hour_ms = 3'600'000;
constexpr std::int64_t gibibyte = 1 << 30;

std::string read_name(Config& config, std::string_view key) {
  std::string name = config.text(key);
  if (name.empty() || name.size() > ACKLINE_MAX_NAME_SIZE) {
    config.refuse(key, cat("must have 1 to ", ACKLINE_MAX_NAME_SIZE, " bytes"));
  }
  return name;
}

// The entry plugin checks it too, but cannot name the key as the user wrote it.
std::optional<std::string> read_participant(Config& config) {
  const bool given = config.has("participant_id");
  const std::string id = config.text("participant_id", "");
  if (std::ranges::any_of(id, [](char byte) { return byte < ' ' || byte > '~'; })) {
    config.refuse("participant_id", "must be printable ASCII");
  }
  return given ? std::optional(id) : std::nullopt;
}

void read_listen(Config& config, Settings& settings) {
  const std::string listen = config.text("listen", "127.0.0.1:8080");
  const std::size_t colon = listen.rfind(':');
  std::string host = listen.substr(0, colon);
  if (host == "localhost") host = "127.0.0.1";
  const bool ipv6 = host.starts_with('[') && host.ends_with(']');
  if (ipv6) host = host.substr(1, host.size() - 2);
  const auto port = parse_unsigned(std::string_view(listen).substr(colon + 1));
  in6_addr address{};
  if (!port || *port > 65535 || inet_pton(ipv6 ? AF_INET6 : AF_INET, host.c_str(), &address) != 1) {
    config.refuse("listen", cat("is \"", listen, "\", but must be like 127.0.0.1:8080"));
  }
  settings.listen_host = host;
  settings.listen_port = static_cast<std::uint16_t>(*port);
}

Limits read_limits(Config config) {
  Limits limits;
  const auto read = [&config]<class Number>(std::string_view key, Number& value, std::int64_t least,
                                            std::int64_t most) {
    value = static_cast<Number>(config.integer(key, static_cast<std::int64_t>(value), least, most));
  };
  read("frame_bytes", limits.frame_bytes, 512, 1 << 24);
  read("body_bytes", limits.body_bytes, 512, 1 << 24);
  read("json_depth", limits.json_depth, 1, 128);
  read("connections", limits.connections, 1, 1'000'000);
  limits.connections_per_account = (limits.connections + 3) / 4;
  read("connections_per_account", limits.connections_per_account, 1, 1'000'000);
  read("sessions_per_account", limits.sessions_per_account, 1, 1'000'000);
  read("tokens_per_key", limits.tokens_per_key, 1, 1'000'000);
  read("backlog_bytes", limits.backlog_bytes, 4096, gibibyte);
  read("requests_per_second", limits.requests_per_second, 1, billion);
  read("authenticate_timeout_ms", limits.authenticate_timeout_ms, 10, hour_ms);
  read("idle_timeout_ms", limits.idle_timeout_ms, 10, hour_ms);
  read("stall_timeout_ms", limits.stall_timeout_ms, 10, hour_ms);
  config.finish();
  return limits;
}

Key read_key(Config& config, std::set<std::string>& names) {
  Key key;
  key.is_login = config.has("username");
  const char* const name_key = key.is_login ? "username" : "api_key";
  const char* const secret_key = key.is_login ? "password" : "api_secret";
  key.name = read_name(config, name_key);
  if (!names.insert(key.name).second) config.refuse(name_key, "is used twice");
  key.secret = config.secret(secret_key);
  if (key.secret.empty()) config.refuse(secret_key, "is missing or empty");
  key.read_only = config.flag("read_only", false);
  config.finish();
  return key;
}

std::optional<Int128> read_margin_limit(Config& config) {
  const bool limited = config.has("margin_limit");
  const std::optional<Int128> limit = parse_wide(config.text("margin_limit", ""), billion);
  if (limited && (!limit || *limit < 0)) {
    config.refuse("margin_limit", "must be a decimal from 0 to under 10^20, with 9 places at most");
  }
  return limit;
}

void read_accounts(Config& section, Settings& settings) {
  std::set<std::string> ids;
  std::set<std::string> key_names;
  for (Config& config : section.sections("accounts")) {
    Account account;
    account.index = settings.accounts.size();
    account.id = read_name(config, "id");
    if (!ids.insert(account.id).second) config.refuse("id", cat("repeats ", account.id));
    const std::string name = account.exchange_account = read_name(config, "exchange_account");
    account.participant_id = read_participant(config);
    account.margin_limit_billionths = read_margin_limit(config);
    for (Config& key : config.sections("keys")) account.keys.push_back(read_key(key, key_names));
    config.finish();
    if (!settings.accounts.emplace(name, std::move(account)).second) {
      config.refuse("exchange_account", cat("repeats ", name));
    }
  }
  if (settings.accounts.empty()) section.refuse("accounts", "needs at least one account");
}

std::int64_t read_scale(Config& config, std::string_view key) {
  const std::int64_t scale = config.integer(key, 1, 1, billion);
  if (!is_decimal_scale(scale)) config.refuse(key, "must divide 1000000000, as 1, 100 or 256 do");
  return scale;
}

void read_symbols(Config& section, Settings& settings) {
  for (Config& config : section.sections("symbols")) {
    const std::string name = read_name(config, "symbol");
    if (!config.has("price_scale")) config.refuse("price_scale", "is missing");
    Symbol symbol{read_scale(config, "price_scale"), read_scale(config, "quantity_scale")};
    symbol.tick_scaled = parse_scaled(config.text("tick"), symbol.price_scale).value_or(0);
    if (symbol.tick_scaled <= 0) {
      config.refuse("tick", cat("must be a decimal multiple of 1/", symbol.price_scale, " over 0"));
    }
    config.finish();
    if (!settings.symbols.emplace(name, symbol).second) {
      config.refuse("symbol", cat("repeats ", name));
    }
  }
  if (settings.symbols.empty()) section.refuse("symbols", "needs at least one symbol");
}

}  // namespace

const Account* Settings::find_account(std::string_view exchange_account) const {
  const auto found = accounts.find(exchange_account);
  return found == accounts.end() ? nullptr : &found->second;
}

const Symbol* Settings::find_symbol(std::string_view name) const {
  const auto found = symbols.find(name);
  return found == symbols.end() ? nullptr : &found->second;
}

Symbol Settings::scales_of(std::string_view name) const {
  const Symbol* symbol = find_symbol(name);
  if (symbol != nullptr) return *symbol;
  const auto former = former_symbols.find(name);
  return former != former_symbols.end() ? former->second : Symbol{};
}

void Settings::adopt(const Settings& next) {
  Settings before = std::exchange(*this, next);
  accounts = std::move(before.accounts);
  for (auto& [name, account] : accounts) {
    if (account.state == Account::State::listed) account.state = Account::State::draining;
  }
  for (const auto& [name, listed] : next.accounts) {
    const std::size_t unused_index = accounts.size();
    const auto [entry, is_new] = accounts.try_emplace(name);
    const std::size_t index = is_new ? unused_index : entry->second.index;
    (entry->second = listed).index = index;
  }
  former_symbols = std::move(before.symbols);
  former_symbols.merge(before.former_symbols);
}

Settings read_settings(Config section) {
  Settings settings;
  settings.plain_keys = Config(section).rest();
  for (const char* key : {"accounts", "symbols", "order_entry"}) settings.plain_keys.erase(key);
  read_listen(section, settings);
  settings.log_level = section.choice("log_level", {"info", "debug", "warn", "error"});
  settings.heartbeat_ms = section.integer("heartbeat_ms", settings.heartbeat_ms, 100, hour_ms);
  settings.busy_poll = section.flag("busy_poll", settings.busy_poll);
  settings.stop_timeout_ms =
      section.integer("stop_timeout_ms", settings.stop_timeout_ms, 0, hour_ms);
  settings.events_settle_places = section.choice("place_reply", {"error", "event"}) == "event";
  settings.limits = read_limits(section.section("limits"));
  if (section.has("order_entry")) settings.order_entry = section.section("order_entry").rest();
  section.take("order_entry");  // It may be null.
  read_accounts(section, settings);
  read_symbols(section, settings);
  section.finish();
  return settings;
}

}  // namespace ackline::gateway
