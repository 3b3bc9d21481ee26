// What the feeds have shown of each symbol, and of the exchange's clocks, which can be minutes from
// ours and need not agree with each other.
#pragma once

#include <ackline/sdk/records.hpp>
#include <optional>

#include "support/by_text.hpp"
#include "support/time_units.hpp"

namespace ackline::runtime {

class FeedProgress {
 public:
  void see(const ackline_batch& batch, std::int64_t arrival_monotonic_ns) {
    std::string_view name;
    Symbol* symbol = nullptr;
    for (const ackline_execution& execution : sdk::executions(batch)) {
      if (symbol == nullptr || name != sdk::view(execution.symbol))
        symbol = &entry_of(symbols_, name = sdk::view(execution.symbol));
      if (execution.partition >= 0) symbol->partition = execution.partition;
      if (execution.last_qty_scaled > 0 && execution.block_trade == 0)
        symbol->last_trade_price_scaled = execution.last_price_scaled;
      // The upper bound keeps a damaged time from overflowing.
      if (execution.transact_unix_ns > 0 && execution.transact_unix_ns <= INT64_MAX / 2)
        latest_ = symbol->latest = {execution.transact_unix_ns, arrival_monotonic_ns};
    }
  }

  // Each of these times is 0 until an execution has come.
  [[nodiscard]] std::int64_t latest_unix_ns() const noexcept { return latest_.transact_unix_ns; }
  [[nodiscard]] std::int64_t latest_unix_ns(std::string_view symbol) const {
    return find(symbol).latest.transact_unix_ns;
  }
  // The exchange's clock reads at least this.
  [[nodiscard]] std::int64_t at_least_unix_ns(std::int64_t now_monotonic_ns) const noexcept {
    return latest_.at(now_monotonic_ns);
  }
  // An order that leaves now cannot be created before this.
  [[nodiscard]] std::int64_t earliest_creation_unix_ns(std::string_view symbol,
                                                       std::int64_t now_monotonic_ns) const {
    const Reading& own = find(symbol).latest;
    const std::int64_t drift_ns = (now_monotonic_ns - own.arrival_monotonic_ns) / 1'000;
    return std::max({own.at(now_monotonic_ns) - drift_ns - second_ns,
                     latest_.at(now_monotonic_ns) - other_clock_slack_ns, std::int64_t{0}});
  }
  [[nodiscard]] std::optional<std::int64_t> last_trade_price_scaled(std::string_view symbol) const {
    return find(symbol).last_trade_price_scaled;
  }
  // -1 if no feed has reported it.
  [[nodiscard]] std::int32_t partition(std::string_view symbol) const {
    return find(symbol).partition;
  }

  // How far the clock of one matching engine may be from another's, or from ours.
  static constexpr std::int64_t other_clock_slack_ns = 300 * second_ns;

 private:
  struct Reading {
    std::int64_t transact_unix_ns = 0;
    std::int64_t arrival_monotonic_ns = 0;

    [[nodiscard]] std::int64_t at(std::int64_t now_monotonic_ns) const noexcept {
      return transact_unix_ns == 0 ? 0
                                   : transact_unix_ns + (now_monotonic_ns - arrival_monotonic_ns);
    }
  };
  struct Symbol {
    Reading latest;
    std::optional<std::int64_t> last_trade_price_scaled;
    std::int32_t partition = -1;
  };

  [[nodiscard]] const Symbol& find(std::string_view name) const {
    const auto found = symbols_.find(name);
    return found == symbols_.end() ? unseen_ : found->second;
  }

  ByText<Symbol> symbols_;
  Symbol unseen_;
  Reading latest_;
};

}  // namespace ackline::runtime
