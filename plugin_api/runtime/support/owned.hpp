// A copy of an ABI struct that owns its strings, and so outlasts the call that passed it.
#pragma once

#include <ackline/order.h>

#include <ackline/sdk/abi.hpp>
#include <algorithm>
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
inline auto texts_of(ackline_reply& x) { return std::array{&x.order_id, &x.message}; }
inline auto texts_of(ackline_event& x) { return std::array{&x.id, &x.trade_id, &x.text}; }
inline auto texts_of(ackline_order& x) {
  return std::array{&x.order_id, &x.chain_id, &x.exchange_order_id, &x.account, &x.user, &x.symbol,
                    &x.tag,      &x.text};
}

// Copies the structs' strings into bytes, and points them there.
template <class... Structs>
void keep_texts(std::vector<char>& bytes, Structs&... values) {
  const auto each_text = [&](auto visit) { (std::ranges::for_each(texts_of(values), visit), ...); };
  std::size_t size = 0;
  each_text([&size](const ackline_str* text) { size += text->size; });
  bytes.resize(size);
  char* at = bytes.data();
  each_text([&at](ackline_str* text) {
    sdk::view(*text).copy(at, text->size);
    text->data = at;
    at += text->size;
  });
}

template <class Struct>
class Owned {
 public:
  explicit Owned(const Struct& given) : value_(given) {
    value_.struct_size = sizeof(Struct);
    keep_texts(bytes_, value_);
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
