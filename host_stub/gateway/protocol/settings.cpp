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

std::string read_participant(Config& config, std::string_view fallback) {
  std::string id = config.text("participant_id", fallback);
  if (!is_header_text(id)) config.refuse("participant_id", "must be printable ASCII");
  return id;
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

std::string read_pem(Config& config, std::string_view key) {
  const std::string path = config.path(key);
  if (path.empty()) return {};
  std::string pem = Config::read_secret_file(path);
  if (pem.find("-----BEGIN ") == std::string::npos) {
    config.refuse(key, cat("names ", path, ", which is not a PEM file"));
  }
  return pem + '\n';
}

Tls read_tls(Config config) {
  Tls tls{read_pem(config, "ca_file"), read_pem(config, "cert_file"), read_pem(config, "key_file"),
          config.text("server_name", "")};
  if (tls.cert_pem.empty() != tls.key_pem.empty()) {
    config.refuse("cert_file", "and \"key_file\" must be given together");
  }
  config.finish();
  return tls;
}

// The path in {"token": {"file": PATH}}, read from a copy so that secret() still sees the key.
std::string token_file_of(const Config& config) {
  if (!Config(config).take("token").is_object()) return {};
  return Config(config).section("token").path("file");
}

OrderEntrySettings read_order_entry(Config config) {
  OrderEntrySettings entry;
  entry.target = config.text("target");
  if (entry.target.empty()) config.refuse("target", "is empty");
  if (config.has("tls")) entry.tls = read_tls(config.section("tls"));
  config.take("tls");  // It may be null.
  entry.token_file = token_file_of(config);
  entry.token = config.secret("token");
  if (!is_header_text(entry.token)) config.refuse("token", "must be one line of printable ASCII");
  entry.bearer = config.choice("token_scheme", {"bearer", "bare"}) == "bearer";
  entry.participant_id = read_participant(config, "");
  entry.deadline_ms = config.integer("deadline_ms", entry.deadline_ms, 1, hour_ms);
  entry.search_deadline_ms =
      config.integer("search_deadline_ms", entry.search_deadline_ms, 1, hour_ms);
  entry.ping_ms = config.integer("ping_ms", entry.ping_ms, 1'000, hour_ms);
  config.finish();
  return entry;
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
    account.participant_id = read_participant(config, settings.order_entry.participant_id);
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

bool is_header_text(std::string_view text) noexcept {
  return std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; });
}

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
  return symbol != nullptr ? *symbol : Symbol{};
}

Settings read_settings(Config section) {
  Settings settings;
  read_listen(section, settings);
  settings.log_level = section.choice("log_level", {"info", "debug", "warn", "error"});
  settings.heartbeat_ms = section.integer("heartbeat_ms", settings.heartbeat_ms, 100, hour_ms);
  settings.stop_timeout_ms =
      section.integer("stop_timeout_ms", settings.stop_timeout_ms, 0, hour_ms);
  settings.events_settle_places = section.choice("place_reply", {"error", "event"}) == "event";
  settings.limits = read_limits(section.section("limits"));
  settings.order_entry = read_order_entry(section.section("order_entry"));
  read_accounts(section, settings);
  read_symbols(section, settings);
  section.finish();
  return settings;
}

void add_orders_section(const Settings& settings, boost::json::object& runtime_config) {
  Config orders = Config(runtime_config, "", "").section("orders");
  for (const char* key : {"accounts", "symbols"}) {
    if (orders.has(key)) orders.refuse(key, cat("comes from \"gateway.", key, "\"; remove it"));
  }
  boost::json::object& section = runtime_config["orders"].emplace_object() = orders.rest();
  boost::json::array accounts;
  for (const auto& entry : settings.accounts) accounts.emplace_back(entry.first);
  boost::json::array symbols;
  for (const auto& [name, symbol] : settings.symbols) {
    symbols.push_back(boost::json::object{{"symbol", name}, {"tick_scaled", symbol.tick_scaled}});
  }
  section["accounts"] = std::move(accounts);
  section["symbols"] = std::move(symbols);
}

}  // namespace ackline::gateway
