// How two readings of the "gateway" section differ.
#include "settings_changes.hpp"

#include <ackline/sdk/changes.hpp>

namespace ackline::gateway {
namespace {

void compare_account(const Account& before, const Account& after,
                     std::vector<SettingsChange>& changes) {
  if (before.margin_limit_billionths != after.margin_limit_billionths)
    changes.push_back({sdk::cat("the margin_limit of ", after.id, " changed")});
  const auto add = [&](const Key& key, std::string_view how) {
    changes.push_back({sdk::cat("key ", key.name, " of ", after.id, ' ', how)});
  };
  for (const Key& key : after.keys) {
    const auto old = std::ranges::find(before.keys, key.name, &Key::name);
    if (old == before.keys.end()) {
      add(key, "added");
    } else if (*old != key) {
      add(key, old->secret != key.secret ? "rotated" : "changed");
    }
  }
  for (const Key& key : before.keys) {
    if (std::ranges::count(after.keys, key.name, &Key::name) == 0) add(key, "removed");
  }
}

}  // namespace

std::vector<SettingsChange> changes_between(const Settings& before, const Settings& after) {
  std::vector<SettingsChange> changes;
  for (const auto& [name, account] : after.accounts) {
    if (const Account* const old = before.find_account(name))
      compare_account(*old, account, changes);
  }
  const bool moves =
      before.listen_host != after.listen_host || before.listen_port != after.listen_port;
  for (const std::string& key : sdk::changed_keys(before.plain_keys, after.plain_keys, "gateway")) {
    const bool needs_restart = (key == "gateway.listen" && moves) ||
                               (key == "gateway.busy_poll" && before.busy_poll != after.busy_poll);
    changes.push_back({needs_restart ? key : key + " changed", needs_restart});
  }
  return changes;
}

}  // namespace ackline::gateway
