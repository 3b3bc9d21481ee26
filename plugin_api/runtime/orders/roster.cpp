#include "orders/roster.hpp"

#include <ackline/sdk/config.hpp>
#include <boost/json/serialize.hpp>

namespace ackline::runtime {

Roster::Roster(OrderSettings& settings, std::string_view stored, bool journal_may_lack_orders)
    : settings_(settings) {
  sdk::Config keys(sdk::parse_object(stored.empty() ? "{}" : stored, "the journal's roster"), "",
                   "");
  for (sdk::Config& each : keys.sections("accounts")) {
    const std::string name = each.text("account");
    if (settings.listed.contains(name)) continue;
    // One that left the config between two runs has no order open, if the journal can be believed.
    if (!each.flag("draining", false) && !journal_may_lack_orders) continue;
    AccountSettings& account = draining_[name];
    account.id = each.text("id");
    sdk::Config ids = each.section("participant_ids");
    for (const std::string& module : ids.keys()) account.participant_ids[module] = ids.text(module);
  }
  for (sdk::Config& each : keys.sections("symbols")) {
    const std::string name = each.text("symbol");
    if (settings.symbols.contains(name)) continue;
    former_symbols_[name] = {.price_scale = each.integer("price_scale", 1, 1, INT64_MAX),
                             .quantity_scale = each.integer("quantity_scale", 1, 1, INT64_MAX)};
  }
  for (const Accounts* accounts : {&settings.listed, &draining_}) {
    for (const auto& [name, account] : *accounts) follow(name);
  }
}

Accounts Roster::draining_under(const OrderSettings& next) const {
  Accounts draining = draining_;
  draining.insert(settings_.listed.begin(), settings_.listed.end());
  std::erase_if(draining, [&](const auto& account) {
    return next.listed.contains(account.first) || !settings_.accounts.contains(account.first);
  });
  return draining;
}

void Roster::configure(OrderSettings next) {
  draining_ = draining_under(next);
  former_symbols_.merge(settings_.symbols);
  std::erase_if(former_symbols_, [&](const auto& old) { return next.symbols.contains(old.first); });
  next.accounts = std::move(settings_.accounts);
  settings_ = std::move(next);
}

void Roster::end_draining(const std::string& account) {
  settings_.accounts.erase(account);
  draining_.erase(account);
}

const Accounts::value_type* Roster::find_account(std::string_view name) const {
  const std::array<const Accounts*, 2> both{&settings_.listed, &draining_};
  for (const Accounts* accounts : both) {
    if (const auto found = accounts->find(name); found != accounts->end()) return &*found;
  }
  for (const Accounts* accounts : both) {
    for (const auto& account : *accounts) {
      if (!name.empty() && account.second.id == name) return &account;
    }
  }
  return nullptr;
}

std::string Roster::encode() const {
  using boost::json::object;
  // What is configured is kept too, since it can leave the config between two runs.
  boost::json::array accounts;
  for (const Accounts* group : std::array<const Accounts*, 2>{&settings_.listed, &draining_}) {
    for (const auto& [name, account] : *group) {
      object ids;
      for (const auto& [module, id] : account.participant_ids) ids[module] = id;
      accounts.push_back(object{{"account", name},
                                {"id", account.id},
                                {"participant_ids", ids},
                                {"draining", group == &draining_}});
    }
  }
  Symbols every = former_symbols_;
  every.insert(settings_.symbols.begin(), settings_.symbols.end());
  boost::json::array symbols;
  for (const auto& [name, symbol] : every) {
    symbols.push_back(object{{"symbol", name},
                             {"price_scale", symbol.price_scale},
                             {"quantity_scale", symbol.quantity_scale}});
  }
  return boost::json::serialize(object{{"accounts", accounts}, {"symbols", symbols}});
}

}  // namespace ackline::runtime
