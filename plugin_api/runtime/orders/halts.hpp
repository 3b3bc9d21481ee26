// Where an operator has stopped places and replaces. No I/O.
#pragma once

#include <boost/json/array.hpp>
#include <string>
#include <vector>

namespace ackline::runtime {

// With neither an account nor a symbol, it is of everything.
struct Halt {
  std::string account{};
  std::string symbol{};
  std::string account_id{};  // So that it can be resumed by that name once the account has gone.
  std::int64_t since_unix_ns = 0;

  [[nodiscard]] bool covers(std::string_view of_account,
                            std::string_view in_symbol) const noexcept {
    return (account.empty() || account == of_account) && (symbol.empty() || symbol == in_symbol);
  }
  [[nodiscard]] bool has_target_of(const Halt& other) const noexcept {
    return account == other.account && symbol == other.symbol;
  }
  [[nodiscard]] std::string_view kind() const noexcept {
    return !account.empty() ? "account" : !symbol.empty() ? "symbol" : "all";
  }
  [[nodiscard]] std::string title() const;
};

class Halts {
 public:
  // stored is what encode gave, or empty.
  void restore(std::string_view stored);
  void add(const Halt& halt);
  void remove(const Halt& halt);

  [[nodiscard]] bool has(const Halt& halt) const noexcept;
  [[nodiscard]] bool cover(std::string_view account, std::string_view symbol) const noexcept {
    for (const Halt& halt : halts_) {
      if (halt.covers(account, symbol)) return true;
    }
    return false;
  }
  [[nodiscard]] const std::vector<Halt>& list() const noexcept { return halts_; }
  [[nodiscard]] boost::json::array describe() const;
  [[nodiscard]] std::string encode() const;

 private:
  std::vector<Halt> halts_;
};

}  // namespace ackline::runtime
