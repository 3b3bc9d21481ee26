#include "orders/recovery/repair.hpp"

#include <ranges>

namespace ackline::runtime {
namespace {

using sdk::view;

constexpr std::size_t released_per_turn = 512;
// A search that still lacks an order's fills after this many tries does not have them.
constexpr int max_rounds = 3;

std::int64_t time_of(const Owned<ackline_execution>& execution) noexcept {
  return execution->transact_unix_ns;
}

}  // namespace

Repair::Repair(Services& services, const OrderSettings& settings, SearchSender& sender,
               ExecutionSink& orders, FeedSet& feeds)
    : services_(services),
      settings_(settings),
      orders_(orders),
      feeds_(feeds),
      searches_(services, settings, sender),
      fetched_metric_(services.host().metric(
          ACKLINE_METRIC_COUNTER, "ackline_executions_fetched_total",
          "Executions that came from a search, as the feed had lost them or was late")) {}

void Repair::offer(const ackline_batch& batch, std::int64_t arrival_monotonic_ns,
                   std::optional<std::int64_t> resumed_unix_ns) {
  if (in_gap_ || held() != 0) return hold(batch, 0, arrival_monotonic_ns);
  std::optional<std::size_t> jump;
  sdk::ErrorSlot error;
  const ExecutionSink::Checks checks{checks_totals(),
                                     checks_totals() ? resumed_unix_ns : std::nullopt};
  const ackline_status status =
      sdk::guard(&error, [&] { orders_.apply(batch, arrival_monotonic_ns, checks, jump); });
  if (jump) {
    hold(batch, *jump, arrival_monotonic_ns);
    const ackline_execution& execution = sdk::executions(batch)[*jump];
    const std::optional<Filled> known = orders_.filled(execution);
    if (known && known->is_short_of(execution)) report_jump(execution);
  }
  error.check(status);
}

void Repair::hold(const ackline_batch& batch, std::size_t first,
                  std::int64_t arrival_monotonic_ns) {
  const auto executions = sdk::executions(batch);
  for (std::size_t index = first; index < executions.size(); ++index) {
    if (settings_.accounts.contains(view(executions[index].account)))
      queue_.push_back({Owned(executions[index]), arrival_monotonic_ns, false});
  }
  for (const ackline_cancel_reject& reject : sdk::cancel_rejects(batch))
    rejects_.emplace_back(Owned(reject), arrival_monotonic_ns);
}

void Repair::report_jump(const ackline_execution& execution) {
  feeds_.count_gap(sdk::cat("an order has filled more than the feed delivered: ",
                            execution.exchange_order_id, " in ", execution.symbol),
                   Remedy::repair);
}

void Repair::after_gap(std::int64_t since_unix_ns) {
  in_gap_ = true;
  want(TimeSpan{since_unix_ns});
}

void Repair::fetch(std::optional<TimeSpan> span, Targets targets) {
  if (!checks_totals()) return;
  std::ranges::move(targets, std::back_inserter(targets_));
  want(span);
}

void Repair::want(std::optional<TimeSpan> span) {
  if (span) span_ = span->joined(span_.value_or(*span));
  phase_ = Phase::wanted;
  services_.wake();
}

Repair::Outcome Repair::poll() {
  if (phase_ == Phase::wanted || phase_ == Phase::searching) {
    sdk::ErrorSlot error;
    const ackline_status status = sdk::guard(&error, [this] { search_on(); });
    possible_ = possible_ && status != ACKLINE_UNIMPLEMENTED;
    if (status != ACKLINE_OK) begin_release(error.message);
  }
  if (phase_ != Phase::releasing) return Outcome::none;
  release();
  services_.wake();
  return phase_ == Phase::releasing && held() == 0 ? finish() : Outcome::none;
}

// Throws if it gives up.
void Repair::search_on() {
  const std::int64_t now_ns = services_.now().monotonic_ns;
  // The feed's start comes first, or an execution could fall between the search and the feed.
  if (phase_ == Phase::wanted && feeds_.start_is_fixed()) {
    searches_.abandon();
    steps_ = gather();
    phase_ = Phase::searching;
  }
  if (!deadline_ns_ && (phase_ == Phase::searching || held() != 0))
    deadline_ns_ = now_ns + settings_.repair.timeout_ns;
  if (deadline_ns_ && now_ns >= *deadline_ns_) {
    sdk::fail(ACKLINE_DEADLINE_EXCEEDED, "it took longer than orders.repair.timeout_ms",
              failure().empty() ? "" : ": ", failure());
  }
  if (held() + found_.size() + page_finds_.size() > settings_.repair.max_executions)
    sdk::fail(ACKLINE_RESOURCE_EXHAUSTED, "there are more than orders.repair.max_executions");
  if (phase_ == Phase::searching && !steps_.advance()) begin_release({});
}

Steps Repair::gather() {
  if (in_gap_ || held() != 0) {
    co_await wait_out_search_lag();
  }
  Searches::Query query{ACKLINE_COMMAND_EXECUTIONS};
  if (span_) {
    query.span = *span_;
    co_await search(query);
  }
  // What the feed brings meanwhile is checked as it is released, so this comes to an end.
  const std::size_t held_count = queue_.size();
  for (int round = 0;; ++round) {
    for (std::size_t index = 0; index < held_count; ++index) queue_[index].checked = true;
    const Holes holes = find_holes();
    if (holes.empty()) co_return;
    if (round == max_rounds)
      sdk::fail(ACKLINE_DATA_LOSS, "the search lacks fills of order ", holes.begin()->first);
    if (round != 0) {
      co_await wait_out_search_lag();
    }
    if (holes.size() > max_single_searches) {
      query.exchange_order_id.clear();
      query.span = {std::ranges::min(std::views::values(holes))};
      co_await search(query);
      continue;
    }
    for (const auto& [exchange_order_id, since_unix_ns] : holes) {
      query.exchange_order_id = exchange_order_id;
      query.span = {since_unix_ns};
      co_await search(query);
    }
  }
}

Steps Repair::wait_out_search_lag() {
  const std::int64_t due_ns = services_.now().monotonic_ns + settings_.repair.search_lag_ns;
  while (services_.now().monotonic_ns < due_ns) co_await next_poll;
}

Steps Repair::search(Searches::Query query) {
  page_finds_.clear();
  Searches::Reader reader{[this](const ackline_execution& found) {
    if (found.id.size == 0) sdk::fail(ACKLINE_INVALID_ARGUMENT, "an execution has no id");
    page_finds_.emplace_back(found);
  }};
  co_await searches_.run(std::move(query), std::move(reader));
  keep_page_finds();
}

void Repair::keep_page_finds() {
  // EP3 does not say which end comes first, and only that orders those that share a time.
  if (!page_finds_.empty() && time_of(page_finds_.front()) > time_of(page_finds_.back()))
    std::ranges::reverse(page_finds_);
  for (Owned<ackline_execution>& execution : page_finds_) {
    if (found_by_id_.emplace(view(execution->id), found_.size()).second)
      found_.push_back(std::move(execution));
  }
  page_finds_.clear();
}

Repair::Holes Repair::find_holes() const {
  std::vector<const ackline_execution*> reports;
  reports.reserve(found_.size() + queue_.size());
  for (const Owned<ackline_execution>& execution : found_) reports.push_back(&*execution);
  for (const Item& item : queue_) {
    if (item.checked) reports.push_back(&*item.execution);
  }
  std::ranges::stable_sort(reports, {}, &ackline_execution::transact_unix_ns);
  // An order that a search shows reads as an execution that fills nothing.
  for (const Owned<ackline_execution>& order : targets_) reports.push_back(&*order);

  Holes holes;
  std::unordered_map<std::string_view, std::optional<Filled>> totals;
  for (const ackline_execution* const report : reports) {
    const auto [entry, fresh] = totals.try_emplace(view(report->exchange_order_id));
    std::optional<Filled>& total = entry->second;
    if (fresh) total = orders_.filled(*report);
    if (fresh && !total && !orders_.has_forgotten(*report)) total.emplace();
    if (!total) continue;
    if (total->is_short_of(*report))
      holes.emplace(entry->first, std::max(total->transact_unix_ns, report->create_unix_ns));
    total->cum_qty_scaled = std::max(total->cum_qty_scaled, report->cum_qty_scaled);
  }
  return holes;
}

// A search that was cut short has only some of the span. Those go too, as they are real.
void Repair::begin_release(std::string_view failure) {
  searches_.abandon();
  steps_ = {};
  keep_page_finds();
  if (!failure.empty()) {
    failed_ = true;
    services_.host().log(in_gap_ ? ACKLINE_LOG_ERROR : ACKLINE_LOG_WARN,
                         "cannot fetch the executions that the feed has not brought: ", failure);
  }
  std::deque<Item> merged;
  for (Owned<ackline_execution>& execution : found_)
    merged.push_back({std::move(execution), 0, true});
  for (Item& item : queue_) {
    const auto twin = found_by_id_.find(view(item.execution->id));
    if (twin == found_by_id_.end()) {
      merged.push_back(std::move(item));
    } else {
      merged[twin->second].arrival_monotonic_ns = item.arrival_monotonic_ns;
    }
  }
  std::ranges::stable_sort(merged, {}, [](const Item& item) { return time_of(item.execution); });
  queue_ = std::move(merged);
  found_by_id_.clear();
  found_.clear();
  span_.reset();
  phase_ = Phase::releasing;
}

// Cancel rejects have no time to sort by. Coming last is safe, as it only makes them late.
void Repair::release() {
  for (std::size_t turn = 0; turn < released_per_turn && held() != 0; ++turn) {
    sdk::ErrorSlot error;
    std::optional<std::size_t> jump;
    const ackline_status status = sdk::guard(&error, [&] {
      if (queue_.empty()) {
        const auto& [reject, arrival_ns] = rejects_.front();
        return orders_.apply(sdk::batch_of({}, {&*reject, 1}), arrival_ns, {}, jump);
      }
      const Item& item = queue_.front();
      if (item.arrival_monotonic_ns == 0) return release_fetched(*item.execution);
      orders_.apply(sdk::batch_of({&*item.execution, 1}, {}), item.arrival_monotonic_ns,
                    {!item.checked && !failed_ && checks_totals()}, jump);
    });
    if (jump) return report_jump(*queue_.front().execution);
    queue_.empty() ? rejects_.pop_front() : queue_.pop_front();
    if (status != ACKLINE_OK) feeds_.stop_for_unapplied(error.message);
  }
}

void Repair::release_fetched(const ackline_execution& execution) {
  sdk::ErrorSlot error;
  bool is_new = false;
  if (sdk::guard(&error, [&] { is_new = orders_.apply_fetched(execution); }) != ACKLINE_OK) {
    failed_ = true;
    services_.host().log(ACKLINE_LOG_ERROR, "cannot apply a fetched execution: ", error.message);
  }
  if (!is_new) return;
  ++recovered_;
  // Otherwise the feed may be only late. One that can skip in silence has had its time.
  const bool passed_over =
      execution.transact_unix_ns < feeds_.progress().latest_unix_ns(view(execution.symbol));
  const bool overdue_fill =
      execution.last_qty_scaled != 0 && !targets_.empty() && !feeds_.resumes_exactly();
  proves_loss_ = proves_loss_ || passed_over || overdue_fill;
}

Repair::Outcome Repair::finish() {
  phase_ = Phase::idle;
  targets_.clear();
  deadline_ns_.reset();
  const bool failed = std::exchange(failed_, false);
  const bool lost = std::exchange(proves_loss_, false);
  const std::size_t recovered = std::exchange(recovered_, 0);
  fetched_metric_.record(static_cast<double>(recovered));
  if (recovered != 0) {
    services_.host().log(ACKLINE_LOG_WARN, "fetched and delivered ", recovered,
                         " executions that the feed had not brought");
  }
  if (std::exchange(in_gap_, false)) return failed ? Outcome::failed : Outcome::repaired;
  if (lost) feeds_.count_gap("a search had executions that the feed skipped", Remedy::done);
  return Outcome::none;
}

}  // namespace ackline::runtime
