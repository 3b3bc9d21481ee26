// Reads the simulator's and the gateway's JSON.
#include "market.hpp"

#include "gateway/protocol/decimal.hpp"

#include <ackline/sdk/error.hpp>
#include <boost/json/value.hpp>

#include <map>

namespace ackline::rig {

using boost::json::object;

std::string text_at(const object& object, std::string_view key) {
  const boost::json::value* value = object.if_contains(key);
  return value != nullptr && value->is_string() ? std::string(value->get_string()) : "";
}

std::int64_t number_at(const object& object, std::string_view key) {
  return object.at(key).to_number<std::int64_t>();
}

std::string Instrument::price_at(std::int64_t ticks) const {
  std::string text;
  gateway::append_decimal(text, price_scaled + ticks * tick_scaled, price_scale);
  return text;
}

Market Market::read(const object& ready) {
  Market market;
  for (const auto& entry : ready.at("accounts").as_array()) {
    const object& account = entry.as_object();
    market.accounts.push_back({text_at(account, "id"), text_at(account, "exchange_account"),
                               text_at(account, "api_key"), text_at(account, "api_secret")});
  }
  for (const auto& entry : ready.at("symbols").as_array()) {
    const object& symbol = entry.as_object();
    market.instruments.push_back({text_at(symbol, "symbol"), number_at(symbol, "price_scale"),
                                  number_at(symbol, "quantity_scale"),
                                  number_at(symbol, "price_scaled"),
                                  number_at(symbol, "tick_scaled")});
  }
  return market;
}

std::optional<Report> Market::execution(const object& report) const {
  static const std::map<std::string, std::string> letters = {
      {"new", "n"},     {"partial_fill", "p"}, {"fill", "f"},    {"canceled", "c"},
      {"replace", "r"}, {"rejected", "j"},     {"expired", "x"}, {"done_for_day", "d"}};
  const auto account =
      std::ranges::find(accounts, text_at(report, "account"), &Account::exchange_account);
  const std::string type = text_at(report, "type");
  if (account == accounts.end() || type == "cancel_reject" || report.at("block_trade").as_bool()) {
    return std::nullopt;
  }
  return Report{text_at(report, "execution_id"),
                letters.at(type),
                account->id,
                text_at(report, "symbol"),
                text_at(report, "clord_id"),
                text_at(report, "trade_id"),
                number_at(report, "price_scaled"),
                number_at(report, "qty_scaled"),
                number_at(report, "cum_qty_scaled"),
                number_at(report, "last_price_scaled"),
                number_at(report, "last_qty_scaled")};
}

Report Market::event(const object& event) const {
  const object& order = event.at("o").as_object();
  Report report{text_at(event, "eid"), text_at(event, "t"), text_at(order, "aid"),
                text_at(order, "s"), text_at(order, "oid")};
  if (report.type == "e") report.order_id = text_at(event, "noid");
  const auto instrument = std::ranges::find(instruments, report.symbol, &Instrument::symbol);
  if (instrument == instruments.end()) {
    sdk::fail(ACKLINE_INTERNAL, "an event names the unknown symbol ", report.symbol);
  }
  const auto price_of = [&](const object& terms) {
    return gateway::parse_scaled(text_at(terms, "p"), instrument->price_scale).value_or(-1);
  };
  report.price_scaled = price_of(order);
  report.qty_scaled = number_at(order, "q") * instrument->quantity_scale;
  report.cum_qty_scaled = number_at(order, "xq") * instrument->quantity_scale;
  if (const boost::json::value* trade = event.if_contains("xs")) {
    report.trade_id = text_at(trade->as_object(), "tid");
    report.last_price_scaled = price_of(trade->as_object());
    report.last_qty_scaled = number_at(trade->as_object(), "q") * instrument->quantity_scale;
  }
  return report;
}

}  // namespace ackline::rig
