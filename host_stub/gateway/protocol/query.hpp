// What clients say in a URL's query. Bad input throws sdk::Error.
#pragma once

#include "request.hpp"

#include <vector>

namespace ackline::gateway {

inline constexpr std::uint64_t max_page_size = 1000;

struct SessionOptions {
  std::string account_id;
  bool cancel_on_disconnect = false;
  std::int64_t heartbeat_timeout_seconds = 0;
};

struct HistoryFilter {
  std::vector<std::string> order_ids;
  std::uint32_t states = 0;  // Bit N selects state N.
  std::int64_t since_unix_ns = 0;
  std::int64_t until_unix_ns = 0;
  bool newest_first = true;
};

// Each takes the text after the question mark.
SessionOptions parse_session_options(std::string_view query);
Request parse_query(Action action, std::string_view query);

struct HistoryRequest {
  Request request;
  HistoryFilter filter;
};
// With no end given, the list ends now. Its cursor keeps that end, so new orders shift no page.
HistoryRequest parse_history_query(std::string_view query, std::int64_t now_unix_ns);
std::string history_cursor(const HistoryFilter& filter, std::uint64_t offset);

}  // namespace ackline::gateway
