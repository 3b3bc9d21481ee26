// A price-time matching engine that behaves as EP3 is documented to. It has no socket, thread or
// clock: each request takes the time and returns the events it caused.
#pragma once

#include <set>
#include <unordered_set>

#include "simulator/history.hpp"
#include "simulator/orders.hpp"

namespace ackline::sim {

// EP3's answer to a replace for no more than has filled is not documented.
enum class ReplaceAtOrBelowFilled {
  reject,  // A cancel reject, and the old terms stand.
  close,   // A replace that leaves the order filled, its quantity set to what has filled.
};

struct ExchangeOptions {
  std::vector<Instrument> instruments{};
  // Order, execution and trade ids count up from here. Start from the time in microseconds and
  // they never repeat across restarts.
  std::uint64_t first_id = 1;
  ReplaceAtOrBelowFilled replace_at_or_below_filled = ReplaceAtOrBelowFilled::reject;
  std::size_t history_limit = 250'000;
};

// A request returns its own event first, then one for each stop order that it set off. An event's
// time is `now_ns`, or just after the previous event's if that is later.
class Exchange {
 public:
  explicit Exchange(const ExchangeOptions& options);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;

  // For a caller that answers InsertOrder before the order is matched: put this in Order::id.
  std::string reserve_order_id();

  Events insert(Order order, std::int64_t now_ns);
  Events cancel(const CancelRequest& request, std::int64_t now_ns);
  Events replace(const ReplaceRequest& request, std::int64_t now_ns);

  // These end the open orders that match, with one event for each symbol that had any.
  Events cancel_all(const Query& which, CancelReason reason, std::int64_t now_ns);
  Events expire(const Query& which, std::int64_t now_ns);
  Events end_day(const Query& which, std::int64_t now_ns);  // Day orders only.
  Events expire_due(std::int64_t now_ns);                   // Good-till-time orders.

  // A trade agreed off the book, at the buy's price and quantity. Throws if the symbol is unknown.
  Events block_trade(Order buy, Order sell, std::int64_t now_ns);

  // For the account's orders from now on.
  void set_commission_rules(const std::string& account, std::vector<CommissionRule> rules);
  void set_replace_at_or_below_filled(ReplaceAtOrBelowFilled choice) { below_filled_ = choice; }
  // Throws if the symbol is unknown.
  void set_partition(const std::string& symbol, int partition);

  [[nodiscard]] const Instrument* find_instrument(const std::string& symbol) const;
  [[nodiscard]] const History& history() const { return history_; }

 private:
  struct Book;
  // The price, negated for a buy, then the order of arrival: the best order sorts first.
  using Priority = std::pair<std::int64_t, std::uint64_t>;

  struct Working {
    std::shared_ptr<const Order> order;
    OrderStatus status;
    Book* book = nullptr;
    Priority priority{};
    bool awaits_trigger = false;
  };
  using Queue = std::map<Priority, Working*>;

  struct Book {
    Instrument instrument;
    Queue bids{};
    Queue asks{};
    Queue stops{};
    std::optional<std::int64_t> last_price{};

    Queue& side(Side side) { return side == Side::buy ? bids : asks; }
  };

  // What an incoming order would meet, worked out before anything changes.
  struct Plan {
    std::vector<Working*> makers;
    std::vector<Working*> own_orders;
    std::int64_t quantity = 0;
  };

  using Clord = std::pair<std::string, std::string>;  // Clord id, account.
  struct ClordHash {
    std::size_t operator()(const Clord& clord) const {
      return std::hash<std::string>()(clord.first);
    }
  };

  struct Refusal {
    RejectReason reason;
    std::string text;
  };

  // Requests, in exchange.cpp.
  std::string next_id(char kind);
  Event begin_event(const std::string& symbol, std::int64_t now_ns);
  Events finish(Event event);
  void stamp(Order& order, std::int64_t now_ns);
  Book& book_of(const std::string& symbol);
  [[nodiscard]] bool clord_in_use(const std::string& account, const std::string& clord_id) const;
  Working* find_target(const CancelRequest& request, bool is_replace, Event& event);
  void amend(Working& working, Order amended, Event& event);
  Events end_orders(const std::vector<Execution>& orders, ExecutionType type, CancelReason reason,
                    std::int64_t now_ns);

  // Matching, in matching.cpp.
  static std::optional<Refusal> check_terms(const Order& order, const Instrument& instrument);
  static std::optional<Refusal> settle_price(Order& order, std::int64_t quantity, Book& book);
  static Plan plan(const Order& order, std::int64_t quantity, Book& book, bool at_any_price);
  Working& open(Order order, Book& book);
  void link(Working& working);
  void unlink(Working& working);
  void rest(Working& working);
  static void lift(Working& working);
  void match(Working& taker, Event& event);
  void trade(Working& taker, Working& maker, std::int64_t price, Event& event);
  void fill(Working& working, bool aggressor, std::int64_t price, std::int64_t quantity,
            const std::string& trade_id, Event& event);
  void end(Working& working, ExecutionType type, CancelReason reason, Event& event);
  void close(Working& working);
  Execution& report(const Working& working, ExecutionType type, Event& event);
  static Working* triggered_stop(Book& book);
  void release_stop(Working& stop, Event& event);

  std::uint64_t next_id_;
  std::uint64_t arrivals_ = 0;
  std::int64_t last_event_ns_ = 0;
  ReplaceAtOrBelowFilled below_filled_;
  std::map<std::string, Book> books_;
  std::unordered_map<std::string, Working> working_;
  std::unordered_set<Clord, ClordHash> open_clords_;
  std::set<std::pair<std::int64_t, std::string>> expiries_;  // Time, order id.
  std::map<std::string, std::vector<CommissionRule>> commission_rules_;
  History history_;
};

}  // namespace ackline::sim
