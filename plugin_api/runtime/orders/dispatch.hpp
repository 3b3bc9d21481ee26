// Decides when each command leaves for the exchange. Pure, on the caller's clock.
// docs/orders.md gives the rules.
#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <functional>
#include <list>
#include <optional>

#include "settings.hpp"
#include "support/by_text.hpp"
#include "support/owned.hpp"
#include "support/time_units.hpp"

namespace ackline::runtime {

// A little over a minute, since the exchange counts from when a call arrives.
inline constexpr std::int64_t search_rate_period_ns = 61 * second_ns;

// Holds calls to a limit in any one period. After a burst it spreads them evenly, so that no
// account waits out a whole period that another has used up.
class Pacer {
 public:
  Pacer() = default;  // With no limit.
  Pacer(std::size_t limit, std::int64_t period_ns, std::size_t burst);

  [[nodiscard]] bool allows(std::int64_t now_ns) const noexcept;
  void count(std::int64_t now_ns);
  // Takes that one's limit. The calls of the present period count against it.
  void retune(Pacer fresh);

 private:
  std::size_t limit_ = 0;
  std::int64_t period_ns_ = 0;
  std::int64_t spacing_ns_ = 0;
  std::int64_t burst_ns_ = 0;
  std::int64_t spent_until_ns_ = INT64_MIN;
  std::deque<std::int64_t> sent_ns_;
};

class Dispatch {
 public:
  struct Waiting {
    Owned<ackline_command> command;
    std::uint64_t ticket = 0;  // The journal's commit that must come first, or 0.
    std::int64_t admitted_ns = 0;
  };
  using Matches = std::function<bool(const ackline_command&)>;

  explicit Dispatch(const OrderSettings& settings);
  Dispatch(const Dispatch&) = delete;
  Dispatch& operator=(const Dispatch&) = delete;

  // After the settings have changed.
  void configure();
  // Command ids must rise.
  void add(Waiting waiting);
  // The next to leave, if any may. It keeps a place in its window until it has returned.
  std::optional<Waiting> take_ready(std::int64_t now_ns, std::uint64_t committed_ticket);
  // A place or replace that is past its deadline. Take all of these before one that is ready.
  std::optional<Waiting> take_late(std::int64_t now_ns);
  // Takes out the account's unsent places and replaces that match.
  std::vector<Waiting> withdraw(std::string_view account, const Matches& matches);
  void withdraw_search(std::uint64_t command_id);
  void returned(std::uint64_t command_id);

  [[nodiscard]] bool has_left(std::uint64_t command_id) const { return left_.contains(command_id); }
  // Whether a request of that kind would wait too long, or pass the limit on commands.
  [[nodiscard]] bool is_full(std::string_view account, std::int32_t request_kind,
                             std::int64_t now_ns) const;
  // False if no place or replace of that chain is unsent. It spares a cancel the walk of withdraw.
  [[nodiscard]] bool may_have_unsent(std::string_view chain_id) const noexcept;
  [[nodiscard]] bool has_cancel_waiting(std::string_view account) const;
  [[nodiscard]] std::size_t waiting() const noexcept;

 private:
  enum Kind : std::uint8_t { cancels, inserts, replaces, searches, kind_count };
  struct Account;
  // One account's calls of one kind.
  struct Queue {
    Account* account = nullptr;
    std::deque<Waiting> waiting;
    std::size_t outstanding = 0;
    std::list<Queue*>::iterator turn;  // Valid while it has any waiting.
  };
  struct Account {
    std::array<Queue, kind_count> queues;
  };
  // Every account's calls of one kind.
  struct Lane {
    std::size_t window = 0;
    Pacer pacer;
    std::size_t waiting = 0;
    std::size_t outstanding = 0;
    std::list<Queue*> turns;
  };
  struct Left {
    Kind kind;
    Queue* queue;
  };

  static Kind kind_of(const ackline_command& command) noexcept;
  [[nodiscard]] Queue* next_in(Kind kind, std::int64_t now_ns,
                               std::uint64_t committed_ticket) const;
  Waiting pop(Kind kind, Queue& queue);
  void forget_unsent(const Waiting& waiting);

  const OrderSettings& settings_;
  std::array<Lane, kind_count> lanes_;
  ByText<Account> accounts_;
  std::unordered_map<std::uint64_t, Left> left_;
  // Waiting places and replaces, by the hash of their chain's id.
  boost::unordered_flat_map<std::size_t, std::size_t> unsent_;
};

}  // namespace ackline::runtime
