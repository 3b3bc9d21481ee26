// The limits that the config sets, and which of them apply to an account in a symbol.
#pragma once

#include <ackline/sdk/config.hpp>
#include <ackline/sdk/decimal.hpp>

#include <map>

namespace ackline::limits {

// Each is empty for no limit.
struct Limits {
  std::optional<sdk::Int128> quantity_billionths;
  std::optional<sdk::Int128> notional_billionths;
  std::optional<sdk::Int128> band_percent_billionths;
  std::optional<sdk::Int128> reference_price_billionths;  // Until the symbol has traded.
  std::optional<std::int64_t> messages_per_second;
  bool rate_is_of_symbol = false;  // Otherwise all of the account's symbols share it.
};

class Rules {
 public:
  // Takes "rules", and the runtime's "accounts" and "symbols".
  explicit Rules(sdk::Config& config);

  // Each limit comes from the narrowest rule that sets it.
  [[nodiscard]] Limits of(std::string_view account, std::string_view symbol) const;

 private:
  template <class Value>
  using ByName = std::map<std::string, Value, std::less<>>;

  ByName<ByName<Limits>> rules_;  // By account and then symbol. An empty name stands for all.
};

}  // namespace ackline::limits
