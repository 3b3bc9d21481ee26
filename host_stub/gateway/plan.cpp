// Reads the gateway's section, and binds order entry to the schema.
#include "plan.hpp"

namespace ackline::gateway {

Plan read_plan(const boost::json::value& gateway_section, boost::json::object runtime_config,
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
  add_orders_section(settings, runtime_config);
  return {std::move(settings), nullptr, std::move(runtime_config), base_dir};
}

void bind_order_entry(Plan& plan) {
  std::vector<std::string> accounts;
  accounts.reserve(plan.settings.accounts.size());
  for (const auto& entry : plan.settings.accounts) accounts.push_back(entry.first);
  sdk::Config keys(plan.runtime_config, "", plan.base_dir);
  plan.codec = std::make_unique<Codec>(ep3::Schema::load(keys), std::move(accounts));
}

Plan make_plan(const boost::json::value& gateway_section, boost::json::object runtime_config,
               const std::string& base_dir) {
  Plan plan = read_plan(gateway_section, std::move(runtime_config), base_dir);
  bind_order_entry(plan);
  return plan;
}

}  // namespace ackline::gateway
