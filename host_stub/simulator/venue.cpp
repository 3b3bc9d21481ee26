// Runs requests one at a time, so that the bus has them in the order they were matched.
#include "simulator/venue.hpp"

#include <ackline/sdk/clock.hpp>

namespace ackline::sim {
namespace {

constexpr std::size_t most_unpublished_messages = 100'000;

}  // namespace

bool Venue::has_room() const { return publisher_.backlog() < most_unpublished_messages; }

void Venue::run(const Script& script) {
  const std::lock_guard lock(mutex_);
  Messages messages = script(exchange_, sdk::unix_ns());
  for (Message& message : messages) {
    if (next_damage_ == Damage::none) break;
    if (message.events.empty() || message.events.front().executions.empty()) continue;
    if (damaged_symbol_.empty() || damaged_symbol_ == message.events.front().symbol) {
      message.damage = std::exchange(next_damage_, Damage::none);
    }
  }
  publisher_.publish(std::move(messages));
}

void Venue::apply(const Request& request) {
  run([&](Exchange& exchange, std::int64_t now_ns) {
    return messages_for(request(exchange, now_ns));
  });
}

void Venue::apply_later(Request request, std::int64_t delay_ms) {
  const std::lock_guard lock(mutex_);
  deferred_.emplace(sdk::unix_ns() + delay_ms * sdk::millisecond_ns, std::move(request));
}

void Venue::poison_next(Damage damage, std::string symbol) {
  const std::lock_guard lock(mutex_);
  next_damage_ = damage;
  damaged_symbol_ = std::move(symbol);
}

void Venue::tick() {
  run([this](Exchange& exchange, std::int64_t now_ns) {
    Messages messages;
    while (!deferred_.empty() && deferred_.begin()->first <= now_ns) {
      append_messages(deferred_.begin()->second(exchange, now_ns), messages);
      deferred_.erase(deferred_.begin());
    }
    append_messages(exchange.expire_due(now_ns), messages);
    return messages;
  });
}

}  // namespace ackline::sim
