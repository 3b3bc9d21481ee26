#include "rules.hpp"

#include <charconv>

namespace ackline::limits {
namespace {

using sdk::Config;

// People write a limit with quotes or without.
std::optional<sdk::Int128> read_billionths(Config& rule, std::string_view key) {
  const boost::json::value given = rule.take(key);
  if (given.is_null()) return std::nullopt;
  std::string text;
  if (given.is_string()) text = given.get_string();
  if (given.is_int64()) text = sdk::cat(given.get_int64());
  if (std::array<char, 64> digits{}; given.is_double()) {
    std::to_chars(digits.begin(), digits.end() - 1, given.get_double(), std::chars_format::fixed,
                  9);
    text = digits.data();
  }
  const std::optional<sdk::Int128> limit = sdk::parse_wide(text, sdk::billion);
  if (!limit || *limit < 0 || *limit > sdk::Int128{INT64_MAX} * sdk::billion / 10)
    rule.refuse(key, "must be a decimal from 0 to 900000000000000000, with 9 places at most");
  return limit;
}

Limits read_limits(Config& rule, bool names_symbol) {
  Limits limits{read_billionths(rule, "max_quantity"),
                read_billionths(rule, "max_notional"),
                read_billionths(rule, "price_band_percent"),
                read_billionths(rule, "reference_price"),
                {},
                names_symbol};
  if (limits.band_percent_billionths > sdk::Int128{1'000} * sdk::billion)
    rule.refuse("price_band_percent", "must be at most 1000");
  if (limits.reference_price_billionths && !names_symbol)
    rule.refuse("reference_price", "needs a \"symbol\"");
  if (const std::int64_t rate = rule.integer("messages_per_second", 0, 1, sdk::billion); rate != 0)
    limits.messages_per_second = rate;
  return limits;
}

// Each account's name at the exchange, by that name and by the host's id for it.
std::map<std::string, std::string> read_account_names(Config& config) {
  std::map<std::string, std::string> names;
  for (Config& each : config.sections("accounts")) {
    const std::string account = each.text("account");
    names.emplace(each.text("id", account), account);
    names[account] = account;
  }
  return names;
}

}  // namespace

Rules::Rules(Config& config) {
  const std::map<std::string, std::string> accounts = read_account_names(config);
  const std::vector<std::string> symbols = config.texts("symbols");
  for (Config& rule : config.sections("rules")) {
    // A rule with a misspelt name would limit nothing.
    std::string account;
    if (rule.has("account")) {
      const auto found = accounts.find(account = rule.text("account"));
      if (found == accounts.end())
        rule.refuse("account", sdk::cat("is \"", account, "\", which is not a configured account"));
      account = found->second;
    }
    std::string symbol;
    if (rule.has("symbol")) {
      symbol = rule.text("symbol");
      if (symbol.empty() || (!symbols.empty() && std::ranges::count(symbols, symbol) == 0))
        rule.refuse("symbol", sdk::cat("is \"", symbol, "\", which is not a configured symbol"));
    }
    for (const char* key : {"account", "symbol"}) rule.take(key);  // Either may be null.
    if (!rules_[account].emplace(symbol, read_limits(rule, !symbol.empty())).second)
      rule.refuse("account", "and \"symbol\" are those of an earlier rule; merge the two");
    rule.finish();
  }
}

Limits Rules::of(std::string_view account, std::string_view symbol) const {
  Limits limits;
  for (const std::string_view whose : {std::string_view(), account}) {
    const auto own = rules_.find(whose);
    if (own == rules_.end()) continue;
    for (const std::string_view where : {std::string_view(), symbol}) {
      const auto found = own->second.find(where);
      if (found == own->second.end()) continue;
      const Limits& rule = found->second;
      for (const auto limit :
           {&Limits::quantity_billionths, &Limits::notional_billionths,
            &Limits::band_percent_billionths, &Limits::reference_price_billionths}) {
        if (rule.*limit) limits.*limit = rule.*limit;
      }
      if (!rule.messages_per_second) continue;
      limits.messages_per_second = rule.messages_per_second;
      limits.rate_is_of_symbol = rule.rate_is_of_symbol;
    }
  }
  return limits;
}

}  // namespace ackline::limits
