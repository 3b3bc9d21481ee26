// Reads and checks the entry plugin's keys.
#include "entry_ep3/settings.hpp"

#include <algorithm>

namespace ackline::entry_ep3 {
namespace {

constexpr std::int64_t hour_ms = 3'600'000;

void read_accounts(sdk::Config& config, Settings& settings) {
  settings.accounts = config.texts("accounts");
  // A search that names no account would return other firms' orders too.
  if (settings.accounts.empty()) config.refuse("accounts", "must list at least one account");
  sdk::Config ids = config.section("participant_ids");
  for (const std::string& account : ids.keys()) {
    // With a misspelt account, the real one would trade as another participant.
    if (std::ranges::find(settings.accounts, account) == settings.accounts.end()) {
      ids.refuse(account, "is not one of the host's accounts");
    }
    if (ids.has(account)) {
      settings.participant_ids[account] = grpc_client::read_metadata(ids, account);
    }
  }
}

}  // namespace

const std::string& Settings::participant_id(std::string_view account) const {
  const auto own = participant_ids.find(account);
  return own != participant_ids.end() ? own->second : credentials.participant_id;
}

Settings read_settings(sdk::Config& config, std::string_view base_dir) {
  Settings settings;
  read_accounts(config, settings);
  // A host that keeps these keys in a section of its own names it, so that errors do too.
  std::string key_prefix = config.text("key_prefix", "");
  sdk::Config keys(config.rest(), std::move(key_prefix), std::string(base_dir));
  settings.target = keys.text("target");
  if (settings.target.empty()) keys.refuse("target", "is empty");
  settings.credentials = grpc_client::read_credentials(keys);
  settings.deadline_ms = keys.integer("deadline_ms", settings.deadline_ms, 1, hour_ms);
  settings.search_deadline_ms =
      keys.integer("search_deadline_ms", settings.search_deadline_ms, 1, hour_ms);
  settings.ping_ms = keys.integer("ping_ms", settings.ping_ms, 1'000, hour_ms);
  keys.finish();
  return settings;
}

}  // namespace ackline::entry_ep3
