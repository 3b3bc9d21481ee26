// Reads the gateway's section, and passes on to the runtime's config what belongs there.
#include "config.hpp"

namespace ackline::gateway {
namespace {

using boost::json::array;
using boost::json::object;
using sdk::cat;
using sdk::Config;

void add_orders_section(const Settings& settings, object& runtime_config) {
  Config orders = Config(runtime_config, "", "").section("orders");
  for (const char* key : {"accounts", "symbols"}) {
    if (orders.has(key)) orders.refuse(key, cat("comes from \"gateway.", key, "\"; remove it"));
  }
  if (orders.has("account_ids"))
    orders.refuse("account_ids", R"(comes from "gateway.accounts"; remove it)");
  object& section = runtime_config["orders"].emplace_object() = orders.rest();
  array accounts;
  object ids;
  for (const auto& [name, account] : settings.accounts) {
    accounts.emplace_back(name);
    ids[name] = account.id;
  }
  array symbols;
  for (const auto& [name, symbol] : settings.symbols) {
    symbols.push_back(object{{"symbol", name},
                             {"tick_scaled", symbol.tick_scaled},
                             {"price_scale", symbol.price_scale},
                             {"quantity_scale", symbol.quantity_scale}});
  }
  section["accounts"] = std::move(accounts);
  section["symbols"] = std::move(symbols);
  section["account_ids"] = std::move(ids);
}

// "gateway.order_entry" as the plugin's section. The plugin checks it, under the user's key names.
object ep3_entry_section(object order_entry) {
  constexpr const char* prefix = "gateway.order_entry.";
  for (const char* key : {"accounts", "schema", "participant_ids", "key_prefix"}) {
    if (order_entry.contains(key)) Config({{key, nullptr}}, prefix, "").finish();
  }
  order_entry["key_prefix"] = prefix;
  return order_entry;
}

// Every entry plugin gets them, so that after a swap an account still trades as its participant.
void add_participant_ids(const Settings& settings, const std::string& entry, object& plugins) {
  object ids;
  for (const auto& [name, account] : settings.accounts) {
    if (account.participant_id) ids[name] = *account.participant_id;
  }
  if (ids.empty()) return;
  plugins.emplace("entry_" + entry, nullptr);
  Config sections(plugins, "plugins.", "");
  for (const std::string& module : sections.keys()) {
    if (!module.starts_with("entry_")) continue;
    Config section = sections.section(module);
    if (section.has("participant_ids")) {
      section.refuse("participant_ids",
                     R"(and "gateway.accounts[].participant_id" are both given; keep one)");
    }
    (plugins[module].emplace_object() = section.rest())["participant_ids"] = ids;
  }
}

void add_entry_plugin(const Settings& settings, object& runtime_config) {
  Config keys(runtime_config, "", "");
  Config sections = keys.section("plugins");
  const bool has_section = sections.has(ep3_entry_module);
  if (settings.order_entry && has_section) {
    sections.refuse(ep3_entry_module, R"(and "gateway.order_entry" are both given; keep one)");
  }
  // With neither form, the plugin names the key that "gateway.order_entry" lacks.
  const bool uses_order_entry = settings.order_entry || (!has_section && !keys.has("entry"));
  const std::string entry = keys.text("entry", uses_order_entry ? "ep3" : "");
  if (entry.empty()) keys.refuse("entry", "is missing or empty, and a gateway needs it");

  object plugins = sections.rest();
  if (uses_order_entry) {
    plugins[ep3_entry_module] = ep3_entry_section(settings.order_entry.value_or(object()));
  }
  add_participant_ids(settings, entry, plugins);
  runtime_config["plugins"] = std::move(plugins);
  runtime_config["entry"] = entry;
}

}  // namespace

GatewayConfig read_config(const boost::json::value& gateway_section, object runtime_config,
                          const std::string& base_dir) {
  Config keys(runtime_config, "", base_dir);
  if (!gateway_section.is_object()) {
    keys.refuse("gateway", gateway_section.is_null() ? "is missing" : "must be an object");
  }
  Settings settings = read_settings({gateway_section.get_object(), "gateway.", base_dir});
  for (const char* key : {"feed", "chain"}) {
    const boost::json::value name = keys.take(key);
    if (name.is_null() || name == "" || name == array()) {
      keys.refuse(key, "is missing or empty, and a gateway needs it");
    }
  }
  add_orders_section(settings, runtime_config);
  add_entry_plugin(settings, runtime_config);
  return {std::move(settings), std::move(runtime_config), base_dir};
}

}  // namespace ackline::gateway
