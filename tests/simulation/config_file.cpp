#include "config_file.hpp"

#include <ackline/sdk/config.hpp>
#include <boost/json/serialize.hpp>

namespace ackline::simulation {

using boost::json::array;
using boost::json::object;

Permissions::Permissions(const object& config) {
  sdk::Config keys(config, "", "");
  sdk::Config orders = keys.section("orders");
  for (const std::string& account : orders.texts("accounts")) accounts.insert(account);
  for (sdk::Config& symbol : orders.sections("symbols")) symbols.insert(symbol.text("symbol"));
  if (symbols.empty()) symbols.insert(simulation::symbols.begin(), simulation::symbols.end());
  if (keys.texts("policies").empty()) return;
  for (sdk::Config& rule : keys.section("plugins").section("policy_limits").sections("rules"))
    max_qty_scaled = rule.integer("max_quantity", 0, 1, INT64_MAX);
}

ConfigFile::ConfigFile(Timeline& timeline, const std::string& text)
    : timeline_(timeline), keys_(sdk::parse_object(text, "the config")) {}

std::string ConfigFile::text() const { return spoiled_.value_or(boost::json::serialize(keys_)); }

array ConfigFile::some_of(const std::vector<std::string>& names) {
  array some(names.begin(), names.end());
  if (timeline_.chance(40)) some.erase(some.begin() + timeline_.index(some.size()));
  return some;
}

void ConfigFile::edit() {
  mend();
  for (int left = timeline_.pick({1, 1, 3}); left > 0; --left) edit_one();
  if (timeline_.chance(25)) spoil();
}

void ConfigFile::edit_one() {
  object& orders = keys_["orders"].as_object();
  object& plugins = keys_["plugins"].as_object();
  switch (timeline_.draw(0, 9)) {
    case 0:
    case 1: orders["accounts"] = some_of(host_accounts); break;
    case 2:
    case 3: {
      array& listed = orders["symbols"].emplace_array();
      for (const auto& symbol : some_of(symbols)) listed.push_back(object{{"symbol", symbol}});
      break;
    }
    case 4:
      plugins["policy_limits"].emplace_object()["rules"].emplace_array().push_back(
          object{{"max_quantity", timeline_.draw(6, 11)}});
      keys_["policies"] = timeline_.chance(70) ? array(1, "limits") : array();
      break;
    case 5: keys_["chains"].as_object()["max_depth"] = timeline_.pick({3, 16}); break;
    case 6: keys_["chain"] = timeline_.pick({"pipelined", "depth1"}); break;
    case 7:
      plugins[timeline_.pick({"feed_kafka", "feed_dropcopy"})].as_object()["edition"] =
          timeline_.draw(1, 1'000);
      break;
    case 8: {
      const char* const first = timeline_.pick({"kafka", "dropcopy"});
      const char* const second = first == std::string_view("kafka") ? "dropcopy" : "kafka";
      const std::int64_t shape = timeline_.draw(0, 2);
      keys_["feed"] = shape == 0 ? array{first, second} : array(1, first);
      keys_["shadow"] = shape == 1 ? second : "";
      break;
    }
    default: orders["searches_per_minute"] = timeline_.pick({600, 60'000});
  }
}

void ConfigFile::spoil() {
  object keys = keys_;
  switch (timeline_.draw(0, 4)) {
    case 0: keys["misspelt"] = 1; break;
    case 1: keys["chain"] = "absent"; break;
    case 2: keys["chains"].as_object()["max_depth"] = -1; break;
    case 3: keys["journal"].as_object()["path"] = "elsewhere.db"; break;
    default: spoiled_ = text().substr(0, 100); return;
  }
  spoiled_ = boost::json::serialize(keys);
}

void ConfigFile::list_every_account() {
  mend();
  keys_["orders"].as_object()["accounts"] = array(host_accounts.begin(), host_accounts.end());
}

}  // namespace ackline::simulation
