// The live exchange: one matching engine behind a lock, publishing all that it does. Thread-safe.
#pragma once

#include <functional>

#include "simulator/exchange.hpp"
#include "simulator/publisher.hpp"

namespace ackline::sim {

class Venue {
 public:
  using Request = std::function<Events(Exchange&, std::int64_t now_ns)>;
  using Script = std::function<Messages(Exchange&, std::int64_t now_ns)>;

  Venue(const ExchangeOptions& options, Publisher& publisher)
      : exchange_(options), publisher_(publisher) {}

  // False while so much is unpublished that new requests must be refused.
  [[nodiscard]] bool has_room() const;

  void apply(const Request& request);
  void apply_later(Request request, std::int64_t delay_ms);
  void run(const Script& script);
  // For searches and settings, which publish nothing.
  template <typename Use>
  auto with_exchange(const Use& use) {
    const std::lock_guard lock(mutex_);
    return use(exchange_);
  }

  // Damages the next event that has an execution, in that symbol unless it is empty.
  void poison_next(Damage damage, std::string symbol);
  // Applies the deferred requests and expiries that have fallen due.
  void tick();

 private:
  std::mutex mutex_;
  Exchange exchange_;
  Publisher& publisher_;
  std::multimap<std::int64_t, Request> deferred_;  // By the time they fall due.
  Damage next_damage_ = Damage::none;
  std::string damaged_symbol_;
};

}  // namespace ackline::sim
