// The "gateway" section of the config.
#pragma once

#include "decimal.hpp"

#include <ackline/sdk/config.hpp>

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ackline::gateway {

struct Key {
  bool is_login = false;  // A username and password, not an API key and its secret.
  std::string name;
  std::string secret;
  bool read_only = false;

  bool operator==(const Key&) const = default;
};

struct Account {
  // One that leaves the config drains, with its keys, until its last order ends.
  enum class State : std::uint8_t { listed, draining, removed };

  std::size_t index = 0;  // Counts from 0, for tables kept beside the settings.
  std::string id;
  std::string exchange_account;
  std::optional<std::string> participant_id;
  std::optional<Int128> margin_limit_billionths;
  std::vector<Key> keys;
  State state = State::listed;
};

// A value for each account, those that a reload adds included. No value ever moves.
template <class Value>
class ByAccount {
 public:
  Value& operator[](const Account& account) {
    if (account.index >= values_.size()) values_.resize(account.index + 1);
    return values_[account.index];
  }
  const Value& operator[](const Account& account) const {
    return account.index < values_.size() ? values_[account.index] : unset_;
  }

 private:
  std::deque<Value> values_;
  Value unset_{};
};

struct Symbol {
  std::int64_t price_scale = 1;
  std::int64_t quantity_scale = 1;
  std::int64_t tick_scaled = 1;
};

struct Limits {
  std::size_t frame_bytes = 16'384;
  std::size_t body_bytes = 16'384;
  std::size_t json_depth = 16;
  std::size_t connections = 512;
  std::size_t connections_per_account = 128;
  std::size_t sessions_per_account = 64;
  std::size_t tokens_per_key = 1024;
  std::size_t backlog_bytes = 8'388'608;
  std::int64_t requests_per_second = 10'000;
  std::int64_t authenticate_timeout_ms = 5000;
  std::int64_t idle_timeout_ms = 120'000;
  std::int64_t stall_timeout_ms = 10'000;
};

struct Settings {
  std::string listen_host;
  std::uint16_t listen_port = 0;
  std::string log_level;
  std::int64_t heartbeat_ms = 5000;
  std::int64_t stop_timeout_ms = 5000;
  bool busy_poll = false;
  bool events_settle_places = false;  // "place_reply": "event"
  Limits limits;
  std::optional<boost::json::object> order_entry;  // Unchecked: its keys are the entry plugin's.
  std::map<std::string, Account, std::less<>> accounts;  // By the exchange's name.
  std::map<std::string, Symbol, std::less<>> symbols;
  std::map<std::string, Symbol, std::less<>> former_symbols;  // Their orders keep their scales.
  boost::json::object plain_keys;  // As written, but for the accounts, symbols and order entry.

  // Becomes next, in place. No account is erased, since sessions and requests point at them.
  void adopt(const Settings& next);

  // Null if there is none.
  [[nodiscard]] const Account* find_account(std::string_view exchange_account) const;
  [[nodiscard]] const Symbol* find_symbol(std::string_view name) const;
  // A symbol that was never configured keeps the exchange's integers.
  [[nodiscard]] Symbol scales_of(std::string_view name) const;
};

Settings read_settings(sdk::Config section);

}  // namespace ackline::gateway
