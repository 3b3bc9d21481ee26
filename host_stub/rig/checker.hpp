// Checks what clients received against what the exchange did. No I/O.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ackline::rig {

// An execution at the exchange, or an event at a client, in the terms that the two share.
struct Report {
  std::string id;    // The execution's. An `e` event has none.
  std::string type;  // The client protocol's letter.
  std::string account;
  std::string symbol;
  std::string order_id;  // On `e`, the refused replace's, or empty for a refused cancel.
  std::string trade_id{};
  std::int64_t price_scaled = 0;
  std::int64_t qty_scaled = 0;
  std::int64_t cum_qty_scaled = 0;
  std::int64_t last_price_scaled = 0;
  std::int64_t last_qty_scaled = 0;
};

struct Evidence {
  std::vector<Report> executions;  // Of the clients' accounts, in the order in which they happened.
  std::vector<Report> events;      // One session's for each account, in order of arrival.
  std::vector<std::string> versions;       // Every order id that a place or replace was given.
  std::vector<std::string> exchange_open;  // The ids of the open orders, at the end.
  std::vector<std::string> gateway_open;
};

struct Verdict {
  std::size_t lost = 0;        // Executions never received, and versions never answered.
  std::size_t duplicated = 0;  // Executions received again, and versions answered again.
  std::size_t misordered = 0;  // Received after a later execution of that account and symbol.
  std::size_t mismatched = 0;  // Received with other terms, invented, or open on one side only.
  std::vector<std::string> problems;  // The first few, in words.

  [[nodiscard]] bool passed() const noexcept {
    return lost + duplicated + misordered + mismatched == 0;
  }
};

[[nodiscard]] Verdict check(const Evidence& evidence);

}  // namespace ackline::rig
