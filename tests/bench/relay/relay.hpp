// The bare relay: the least that takes a client's order to the exchange and its ack back. It is the
// gateway's baseline, so it has no chain, journal, checks or metrics, and handles no failure.
#pragma once

#include "rig/market.hpp"

#include <functional>
#include <memory>

namespace boost::asio {
class io_context;
}

namespace ackline::relay {

// The texts point into the record.
struct Execution {
  std::string_view id, trade_id, exchange_order_id, clord_id;
  std::int32_t type = 0;  // The schema's number.
  std::int64_t cum_qty = 0, leaves_qty = 0, last_px = 0, last_shares = 0;
  bool aggressor = false;
};

// Reads the bus from its live edge, on the loop.
class Consumer {
 public:
  using OnExecution = std::function<void(const Execution&)>;

  Consumer(boost::asio::io_context& loop, const std::string& brokers, OnExecution on_execution,
           std::function<void()> on_drained);
  ~Consumer();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

struct Terms {
  std::string_view account, clord_id, symbol;
  std::int64_t price_scaled, qty_scaled;
  bool sells, immediate;
};

// Starts calls on the loop's thread, and gives their results there.
class OrderEntry {
 public:
  // An insert's text is the exchange's id for the order.
  using OnReturn = std::function<void(bool ok, std::string_view text)>;

  OrderEntry(boost::asio::io_context& loop, const std::string& target);
  ~OrderEntry();

  void insert(const Terms& terms, OnReturn on_return);
  void cancel(std::string_view exchange_order_id, std::string_view symbol, OnReturn on_return);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace ackline::relay
