// Keeps and searches the exchange's reports.
#include "simulator/history.hpp"

#include <algorithm>

namespace ackline::sim {
namespace {

bool allows(const std::string& filter, const std::string& value) {
  return filter.empty() || filter == value;
}

bool matches_ids(const Query& query, const std::string& account, const std::string& order_id,
                 const std::string& clord_id, std::int64_t time_ns) {
  const auto& accounts = query.accounts;
  return (accounts.empty() || std::count(accounts.begin(), accounts.end(), account) > 0) &&
         allows(query.order_id, order_id) && allows(query.clord_id, clord_id) &&
         query.start_ns <= time_ns && time_ns <= query.end_ns;
}

bool matches(const Query& query, const Execution& execution, std::int64_t time_ns) {
  const Order& order = *execution.order;
  const OrderStatus& status = execution.status;
  return query.open.value_or(status.is_open()) == status.is_open() &&
         query.state.value_or(status.state) == status.state && allows(query.symbol, order.symbol) &&
         matches_ids(query, order.account, order.id, order.terms.clord_id, time_ns);
}

bool matches(const Query& query, const Report& report) {
  if (const auto* execution = std::get_if<Execution>(&report)) {
    return matches(query, *execution, execution->transact_ns);
  }
  const auto& reject = std::get<CancelReject>(report);
  return query.with_cancel_rejects &&
         matches_ids(query, reject.account, reject.order_id, reject.clord_id, reject.transact_ns);
}

}  // namespace

void History::add(const Event& event) {
  for (const Execution& execution : event.executions) {
    reports_.emplace_back(execution);
    update_order(execution);
  }
  if (event.cancel_reject) reports_.emplace_back(*event.cancel_reject);

  for (; reports_.size() > limit_; ++forgotten_reports_) reports_.pop_front();
  for (; closed_.size() > limit_; closed_.pop_front()) {
    arrival_by_id_.erase(orders_.at(closed_.front()).order->id);
    orders_.erase(closed_.front());
  }
}

void History::update_order(const Execution& execution) {
  const auto [arrival, is_new] = arrival_by_id_.try_emplace(execution.order->id, orders_seen_);
  if (is_new) ++orders_seen_;
  orders_.insert_or_assign(orders_.end(), arrival->second, execution);
  if (!execution.status.is_open()) closed_.push_back(arrival->second);
}

const Execution* History::find_order(const std::string& order_id) const {
  const auto arrival = arrival_by_id_.find(order_id);
  return arrival == arrival_by_id_.end() ? nullptr : &orders_.at(arrival->second);
}

Page<Execution> History::search_orders(const Query& query) const {
  Page<Execution> page{.cursor = orders_seen_};
  auto next = orders_.lower_bound(query.cursor);
  auto end = orders_.end();
  if (!query.order_id.empty()) {
    const auto arrival = arrival_by_id_.find(query.order_id);
    if (arrival == arrival_by_id_.end() || arrival->second < query.cursor) return page;
    next = orders_.find(arrival->second);
    end = std::next(next);
  }
  for (; next != end; ++next) {
    if (!matches(query, next->second, next->second.order->create_ns)) continue;
    if (page.items.size() == query.limit) return {std::move(page.items), next->first, true};
    page.items.push_back(next->second);
  }
  return page;
}

Page<Report> History::search_reports(const Query& query) const {
  Page<Report> page{.cursor = end_cursor()};
  for (auto cursor = std::max(query.cursor, first_cursor()); cursor < end_cursor(); ++cursor) {
    const Report& report = reports_[cursor - first_cursor()];
    if (!matches(query, report)) continue;
    if (page.items.size() == query.limit) return {std::move(page.items), cursor, true};
    page.items.push_back(report);
  }
  return page;
}

}  // namespace ackline::sim
