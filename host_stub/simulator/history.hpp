// What the exchange has reported: a bounded log, and the latest state of each order, to search.
#pragma once

#include <deque>
#include <limits>
#include <map>
#include <unordered_map>
#include <variant>

#include "simulator/orders.hpp"

namespace ackline::sim {

// An empty or absent filter matches everything.
struct Query {
  std::vector<std::string> accounts{};
  std::string symbol{};
  std::string order_id{};
  std::string clord_id{};
  std::optional<bool> open{};
  std::optional<OrderState> state{};
  // Inclusive bounds on an order's create time, or on a report's transact time.
  std::int64_t start_ns = 0;
  std::int64_t end_ns = std::numeric_limits<std::int64_t>::max();
  bool with_cancel_rejects = true;
  std::uint64_t cursor = 0;  // From the previous page.
  std::size_t limit = std::numeric_limits<std::size_t>::max();
};

template <typename Item>
struct Page {
  std::vector<Item> items{};
  std::uint64_t cursor = 0;  // Where to go on, now or after more has happened.
  bool more = false;
};

using Report = std::variant<Execution, CancelReject>;

class History {
 public:
  // Keeps every open order, and the latest `limit` closed orders and `limit` reports.
  explicit History(std::size_t limit) : limit_(limit) {}

  void add(const Event& event);

  // An order is given as its last execution. The pointer is valid until the next add.
  [[nodiscard]] const Execution* find_order(const std::string& order_id) const;
  // Oldest first.
  [[nodiscard]] Page<Execution> search_orders(const Query& query) const;
  // In the order in which they happened.
  [[nodiscard]] Page<Report> search_reports(const Query& query) const;

  // A report's cursor is the count of those before it. Reports before first_cursor are forgotten.
  [[nodiscard]] std::uint64_t first_cursor() const { return forgotten_reports_; }
  [[nodiscard]] std::uint64_t end_cursor() const { return forgotten_reports_ + reports_.size(); }

 private:
  struct Span {
    std::uint64_t first = 0, end = 0;  // Cursors.
  };
  struct Kept {
    Report report;
    std::int64_t latest_ns;  // Of this and all before it, so it stays sorted if the clock steps.
  };
  struct Known {
    std::uint64_t arrival;
    Span executions;
  };

  void add_report(Report report, std::int64_t transact_ns);
  void update_order(const Execution& execution);
  // No report outside it can match.
  [[nodiscard]] Span span_of(const Query& query) const;

  std::size_t limit_;
  std::deque<Kept> reports_;
  std::int64_t latest_ns_ = 0;
  std::int64_t longest_step_back_ns_ = 0;
  std::uint64_t forgotten_reports_ = 0;
  std::uint64_t orders_seen_ = 0;
  std::map<std::uint64_t, Execution> orders_;  // By order of arrival.
  std::unordered_map<std::string, Known> by_id_;
  std::deque<std::uint64_t> closed_;
};

}  // namespace ackline::sim
