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
    add_report(execution, execution.transact_ns);
    update_order(execution);
  }
  if (event.cancel_reject) add_report(*event.cancel_reject, event.cancel_reject->transact_ns);

  for (; reports_.size() > limit_; ++forgotten_reports_) reports_.pop_front();
  for (; closed_.size() > limit_; closed_.pop_front()) {
    by_id_.erase(orders_.at(closed_.front()).order->id);
    orders_.erase(closed_.front());
  }
}

void History::add_report(Report report, std::int64_t transact_ns) {
  latest_ns_ = std::max(latest_ns_, transact_ns);
  longest_step_back_ns_ = std::max(longest_step_back_ns_, latest_ns_ - transact_ns);
  reports_.push_back({std::move(report), latest_ns_});
}

void History::update_order(const Execution& execution) {
  const auto [entry, is_new] =
      by_id_.try_emplace(execution.order->id, Known{orders_seen_, {.first = end_cursor() - 1}});
  if (is_new) ++orders_seen_;
  Known& known = entry->second;
  known.executions.end = end_cursor();
  orders_.insert_or_assign(orders_.end(), known.arrival, execution);
  if (!execution.status.is_open()) closed_.push_back(known.arrival);
}

const Execution* History::find_order(const std::string& order_id) const {
  const auto known = by_id_.find(order_id);
  return known == by_id_.end() ? nullptr : &orders_.at(known->second.arrival);
}

Page<Execution> History::search_orders(const Query& query) const {
  Page<Execution> page{.cursor = orders_seen_};
  auto next = orders_.lower_bound(query.cursor);
  auto end = orders_.end();
  if (!query.order_id.empty()) {
    const auto known = by_id_.find(query.order_id);
    if (known == by_id_.end() || known->second.arrival < query.cursor) return page;
    next = orders_.find(known->second.arrival);
    end = std::next(next);
  }
  for (; next != end; ++next) {
    if (!matches(query, next->second, next->second.order->create_ns)) continue;
    if (page.items.size() == query.limit) return {std::move(page.items), next->first, true};
    page.items.push_back(next->second);
  }
  return page;
}

History::Span History::span_of(const Query& query) const {
  const auto end_of = [this](const auto& holds) {
    const auto end = std::partition_point(reports_.begin(), reports_.end(), holds);
    return first_cursor() + static_cast<std::uint64_t>(end - reports_.begin());
  };
  Span span{end_of([&](const Kept& kept) { return kept.latest_ns < query.start_ns; }),
            end_of([&](const Kept& kept) {
              return kept.latest_ns - longest_step_back_ns_ <= query.end_ns;
            })};
  if (query.order_id.empty() || query.with_cancel_rejects) return span;
  // An order outlasts its executions, so one that is forgotten has none.
  const auto known = by_id_.find(query.order_id);
  if (known == by_id_.end()) return {};
  const Span own = known->second.executions;
  return {std::max(span.first, own.first), std::min(span.end, own.end)};
}

Page<Report> History::search_reports(const Query& query) const {
  Page<Report> page{.cursor = end_cursor()};
  const Span span = span_of(query);
  for (auto cursor = std::max(query.cursor, span.first); cursor < span.end; ++cursor) {
    const Report& report = reports_[cursor - first_cursor()].report;
    if (!matches(query, report)) continue;
    if (page.items.size() == query.limit) return {std::move(page.items), cursor, true};
    page.items.push_back(report);
  }
  return page;
}

}  // namespace ackline::sim
