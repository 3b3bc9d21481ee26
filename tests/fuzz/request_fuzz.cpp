// Any bytes as a client's frame, body, query or token. Whatever goes back must be JSON.
#include <boost/json/parse.hpp>

#include "fuzz.hpp"
#include "gateway/protocol/answer.hpp"
#include "gateway/protocol/auth.hpp"
#include "gateway/protocol/render.hpp"
#include "gateway/protocol/terms.hpp"

namespace ackline::gateway {
namespace {

constexpr std::size_t json_depth = 16;

void check_place(const Request& place) {
  const Symbol symbol{1000, 100, 5};
  ackline_request order{};
  if (!scale_terms(place, &symbol, order)) {
    std::string price;
    append_decimal(price, order.price_scaled, symbol.price_scale);
    fuzz::require(parse_wide(price, billion) == parse_wide(place.price, billion));
    fuzz::require(Int128{order.qty_scaled} == Int128{*place.quantity} * symbol.quantity_scale);
  }
  const Settings settings;
  const Account account;
  std::string event;
  Renderer(settings, account).refused_place(event, place, "O-1", 0, "refused", 1);
  fuzz::require(boost::json::parse(event).at("o").at("s").as_string() == place.symbol);
}

// Only the token that was issued is taken, however the header spells it.
void check_token(std::string_view text) {
  static const Settings settings = [] {
    Settings one;
    one.accounts["A"].keys.push_back({.name = "k", .secret = "s"});
    return one;
  }();
  static Authenticator keys(settings);
  static const std::string token = keys.issue({.name = "k", .secret = "s"}, 1).value().token;
  for (const std::string& header :
       {std::string(text), sdk::cat(text, token), sdk::cat(token.substr(0, 32), text)}) {
    fuzz::require(!keys.verify(header, 2) || header.ends_with(token));
  }
  fuzz::require(keys.verify(token, 2).has_value());
}

void check_input(std::string_view text) {
  check_token(text);
  const Frame frame = parse_frame(text, json_depth);
  if (frame.problem.empty() && frame.request.action == Action::place) check_place(frame.request);
  fuzz::require(
      boost::json::parse(websocket_reply(frame.rid, {400, std::string(text)})).is_object());

  const auto attempt = [](auto parse) { fuzz::accepts(ACKLINE_INVALID_ARGUMENT, parse); };
  for (const Action action : {Action::place, Action::replace, Action::cancel, Action::cancel_all}) {
    attempt([&] { parse_body(action, text, json_depth); });
  }
  for (const Action action : {Action::open_orders, Action::status, Action::fills}) {
    attempt([&] { parse_query(action, text); });
  }
  attempt([&] { fuzz::require(parse_login(text, json_depth).lifetime_seconds > 0); });
  attempt([&] { parse_session_options(text); });
  attempt([&] {
    fuzz::require(parse_history_query(Action::history, text).request.page->limit <= max_page_size);
  });
}

}  // namespace
}  // namespace ackline::gateway

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  ackline::gateway::check_input(ackline::fuzz::text(data, size));
  return 0;
}
