// Reads the gateway's section, and binds order entry to the schema.
#include "plan.hpp"

namespace ackline::gateway {

Plan make_plan(const boost::json::value& gateway_section, boost::json::object runtime_config,
               const std::string& base_dir) {
  sdk::Config keys(runtime_config, "", base_dir);
  if (!gateway_section.is_object()) {
    keys.refuse("gateway", gateway_section.is_null() ? "is missing" : "must be an object");
  }
  Settings settings = read_settings({gateway_section.get_object(), "gateway.", base_dir});
  for (const char* key : {"feed", "chain"}) {
    const boost::json::value name = keys.take(key);
    if (name.is_null() || name == "" || name == boost::json::array()) {
      keys.refuse(key, "is missing or empty, and a gateway needs it");
    }
  }
  std::vector<std::string> accounts;
  accounts.reserve(settings.accounts.size());
  for (const auto& entry : settings.accounts) accounts.push_back(entry.first);
  auto codec = std::make_unique<Codec>(ep3::Schema::load(keys), std::move(accounts));
  add_orders_section(settings, runtime_config);
  return {std::move(settings), std::move(codec), std::move(runtime_config), base_dir};
}

}  // namespace ackline::gateway
