// What clients send, parsed and checked. Bad input throws sdk::Error, except in parse_frame.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ackline::gateway {

enum class Action : std::uint8_t {
  place,
  replace,
  cancel,
  cancel_all,
  open_orders,
  status,
  fills,
  history,
  account_fills,
  funding,
  heartbeat
};

constexpr bool is_cancel(Action action) noexcept {
  return action == Action::cancel || action == Action::cancel_all;
}

inline constexpr std::uint64_t max_page_size = 1000;

struct Page {
  std::uint64_t limit = 100;
  std::uint64_t offset = 0;
};

// Enums hold the ABI's numbers. Zero, empty and nullopt mean absent.
struct Request {
  Action action = Action::heartbeat;
  std::string account_id;
  std::string order_id;
  std::string symbol;
  std::string tag;
  std::string price;  // A well-formed decimal; its scale is the symbol's.
  std::optional<std::uint64_t> cid;
  std::optional<std::uint64_t> quantity;
  std::optional<bool> post_only;
  std::int32_t side = 0;
  std::int32_t time_in_force = 0;
  std::int32_t self_trade_prevention = 0;
  std::int32_t reprice = 0;
  std::optional<Page> page;  // A list over REST always has one.
  bool newest_first = true;
};

struct Frame {
  std::optional<std::int32_t> rid;
  Request request;
  std::string problem;  // If set, the request is not to be used.
};

struct Login {
  bool by_username = false;
  std::string name;
  std::string secret;
  std::int64_t lifetime_seconds = 3600;
};

Frame parse_frame(std::string_view text, std::size_t json_depth);

// The body of a REST place, replace, cancel or cancel-all.
Request parse_body(Action action, std::string_view text, std::size_t json_depth);

Login parse_login(std::string_view text, std::size_t json_depth);

}  // namespace ackline::gateway
