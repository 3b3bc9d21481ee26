// What clients say in a URL's query. Bad input throws sdk::Error.
#pragma once

#include "request.hpp"

#include <span>
#include <vector>

namespace ackline::gateway {

struct SessionOptions {
  std::string account_id;
  bool cancel_on_disconnect = false;
  std::int64_t heartbeat_timeout_seconds = 0;
  bool resumable = false;                         // It gave "after".
  std::optional<std::uint64_t> after_sequence{};  // Empty for "latest".
};

struct HistoryFilter {
  std::vector<std::string> order_ids;
  std::uint32_t states = 0;  // Bit N selects state N.
  std::int64_t since_unix_ns = 0;
  std::int64_t until_unix_ns = 0;
};

// Each takes the text after the question mark.
SessionOptions parse_session_options(std::string_view query);
Request parse_query(Action action, std::string_view query);

// Where a page starts. It is a time, not an offset, so that a late page costs no more than the
// first and new rows shift none.
struct HistoryCursor {
  std::uint64_t offset = 0;  // Of the page, as the client counts.
  std::optional<std::uint64_t> total;
  std::optional<std::int64_t> from_unix_ns;  // Inclusive.
  std::uint64_t skip = 0;                    // Rows from there that earlier pages gave.

  // The cursor after a page whose rows had these times.
  [[nodiscard]] HistoryCursor after(std::span<const std::int64_t> times_unix_ns) const;
  [[nodiscard]] std::string text() const;
};

struct HistoryRequest {
  Request request;
  HistoryFilter filter;  // Narrowed to start at the cursor.
  HistoryCursor cursor;
};
// Of orders or of an account's fills.
HistoryRequest parse_history_query(Action action, std::string_view query);

}  // namespace ackline::gateway
