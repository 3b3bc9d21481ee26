// A copy of an ABI struct that owns its strings, and so outlasts the call that passed it.
#pragma once

#include <ackline/order.h>

#include <ackline/sdk/abi.hpp>
#include <array>
#include <vector>

namespace ackline::runtime {

inline auto texts_of(ackline_execution& x) {
  return std::array{&x.id,      &x.exchange_order_id, &x.clord_id, &x.symbol,
                    &x.account, &x.trade_id,          &x.text,     &x.native};
}
inline auto texts_of(ackline_cancel_reject& x) {
  return std::array{&x.exchange_order_id, &x.clord_id, &x.text, &x.native};
}
inline auto texts_of(ackline_command& x) {
  return std::array{&x.chain_id, &x.clord_id, &x.exchange_order_id, &x.account,
                    &x.user,     &x.symbol,   &x.page_token};
}
inline auto texts_of(ackline_exposure& x) { return std::array{&x.chain_id, &x.account, &x.symbol}; }

template <class Struct>
class Owned {
 public:
  explicit Owned(const Struct& given) : value_(given) {
    value_.struct_size = sizeof(Struct);
    std::size_t size = 0;
    for (const ackline_str* text : texts_of(value_)) size += text->size;
    bytes_.resize(size);
    char* at = bytes_.data();
    for (ackline_str* text : texts_of(value_)) {
      sdk::view(*text).copy(at, text->size);
      text->data = at;
      at += text->size;
    }
  }
  Owned(Owned&&) noexcept = default;
  Owned& operator=(Owned&&) noexcept = default;
  ~Owned() = default;

  const Struct& operator*() const noexcept { return value_; }
  const Struct* operator->() const noexcept { return &value_; }

 private:
  Struct value_;
  std::vector<char> bytes_;
};

}  // namespace ackline::runtime
