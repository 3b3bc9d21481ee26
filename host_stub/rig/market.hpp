// The simulator's accounts and symbols, and both sides' JSON in the checker's terms.
#pragma once

#include "checker.hpp"

#include <boost/json/object.hpp>

#include <optional>

namespace ackline::rig {

struct Account {
  std::string id;
  std::string exchange_account;
  std::string api_key;
  std::string api_secret;
};

struct Instrument {
  std::string symbol;
  std::int64_t price_scale;
  std::int64_t quantity_scale;
  std::int64_t price_scaled;  // A reference to quote around.
  std::int64_t tick_scaled;

  // As a decimal: so many ticks above the reference.
  [[nodiscard]] std::string price_at(std::int64_t ticks) const;
};

struct Market {
  // From the line that ackline-sim prints.
  static Market read(const boost::json::object& ready);

  // One of the simulator's reports. Empty for those that no client gets as an execution.
  [[nodiscard]] std::optional<Report> execution(const boost::json::object& report) const;
  // An event that a client received, other than a heartbeat.
  [[nodiscard]] Report event(const boost::json::object& event) const;

  std::vector<Account> accounts;
  std::vector<Instrument> instruments;
};

// Empty if absent or not a string.
[[nodiscard]] std::string text_at(const boost::json::object& object, std::string_view key);
[[nodiscard]] std::int64_t number_at(const boost::json::object& object, std::string_view key);

}  // namespace ackline::rig
