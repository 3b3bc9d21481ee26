#include "orders/recovery/order_check.hpp"

#include <ranges>

namespace ackline::runtime {
namespace {

using sdk::str;
using sdk::view;

constexpr std::size_t max_lookup_spans = 6;
constexpr std::int64_t stall_timeouts = 6;
constexpr std::int64_t resync_patience_ns = second_ns;
constexpr std::size_t orders_per_turn = 512;

}  // namespace

OrderCheck::OrderCheck(Services& services, const OrderSettings& settings, SearchSender& sender,
                       OrderReconciler& orders, FeedSet& feeds, Repair& repair,
                       PendingLookups& lookups)
    : services_(services),
      settings_(settings),
      orders_(orders),
      feeds_(feeds),
      repair_(repair),
      lookups_(lookups),
      searches_(services, settings, sender) {}

void OrderCheck::abandon() {
  searches_.abandon();
  steps_ = {};
  sought_.clear();
  findings_.clear();
  absent_.clear();
  resyncing_ = has_searched_ = false;
  account_.clear();
  adopted_ = 0;
}

void OrderCheck::begin_resync(std::string account) {
  abandon();
  resyncing_ = true;
  account_ = std::move(account);
  steps_ = check_every_chain({});
}

void OrderCheck::begin_audit(std::function<bool()> take_turn) {
  abandon();
  steps_ = check_every_chain(std::move(take_turn));
}

void OrderCheck::begin_overdue() {
  abandon();
  steps_ = check_overdue();
}

bool OrderCheck::advance() {
  turn_orders_ = 0;
  return steps_.advance();
}

bool OrderCheck::turn_is_over() {
  if (++turn_orders_ < orders_per_turn) return false;
  services_.wake();
  return true;
}

Steps OrderCheck::check_every_chain(std::function<bool()> take_turn) {
  // Orders that open meanwhile come last, and must not keep the walk from ending.
  OpenOrders::Place place;
  for (std::size_t left = 2 * orders_.open().count(); left != 0;) {
    const std::vector<std::string> chain_ids =
        orders_.open().walk(place, std::min(left, orders_per_turn));
    left = chain_ids.empty() ? 0 : left - chain_ids.size();
    for (const std::string& chain_id : chain_ids) {
      // An audit leaves a place that has no answer yet to be looked up when it is overdue.
      if (const std::optional<OrderSummary> order = orders_.find(chain_id);
          order && is_in_scope(order->account) &&
          (resyncing_ || order->state != ACKLINE_STATE_PENDING)) {
        seek(order);
      }
      if (turn_is_over()) co_await next_poll;
    }
  }
  const Searches::Query snapshot{ACKLINE_COMMAND_SNAPSHOT, account_};
  Searches::Reader pages = reader();
  pages.take_turn = std::move(take_turn);
  co_await searches_.run(snapshot, pages);
  co_await keep_only_open();
  if (findings_.empty() && sought_.empty()) co_return;
  co_await apply_findings();
  co_await look_up();
}

bool OrderCheck::seek_overdue() {
  sought_.clear();
  for (OrderSummary& order : orders_.overdue(now_unix_ns() - settings_.answer_timeout_ns))
    seek(std::move(order));
  const auto has_ended = [this](const std::string& id) {
    return orders_.open().find(id) == nullptr;
  };
  std::erase_if(lookups_.refused_on_feed, has_ended);
  std::erase_if(lookups_.due_ns, [&](const auto& entry) { return has_ended(entry.first); });
  const std::int64_t now_ns = services_.now().monotonic_ns;
  for (const auto& [chain_id, due_ns] : lookups_.due_ns) {
    if (due_ns <= now_ns) seek(orders_.find(chain_id));
  }
  return !sought_.empty();
}

Steps OrderCheck::check_overdue() {
  if (!seek_overdue()) co_return;
  // Searches are scarce, and if the feed was only late, waiting for it costs none.
  co_await catch_up();
  if (!seek_overdue()) co_return;
  std::erase_if(lookups_.due_ns,
                [this](const auto& entry) { return sought_.contains(entry.first); });
  co_await look_up();
  std::erase_if(lookups_.refused_on_feed,
                [this](const std::string& id) { return !lookups_.due_ns.contains(id); });
  has_searched_ = true;
}

// Absent from a snapshot of open orders may mean filled, canceled or still on its way.
Steps OrderCheck::look_up() {
  co_await keep_only_open();
  std::vector<std::pair<TimeSpan, std::string>> by_age;
  for (const auto& [chain_id, chain] : sought_) by_age.emplace_back(chain.created, chain_id);
  std::ranges::stable_sort(by_age, {}, [](const auto& each) { return each.first.since_unix_ns; });
  std::vector<TimeSpan> spans(by_age.size());
  std::ranges::copy(std::views::keys(by_age), spans.begin());

  std::size_t next = 0;
  for (const std::size_t end : group_ends(spans, max_lookup_spans)) {
    std::vector<std::string> chain_ids;
    TimeSpan span{INT64_MAX, 0};
    for (; next < end; ++next) {
      span = span.joined(spans[next]);
      chain_ids.push_back(std::move(by_age[next].second));
    }
    // Of several groups each takes one search, unless it is one order.
    const bool are_many = chain_ids.size() > 1 && by_age.size() > max_single_searches;
    const auto may_be_renamed = [this](const std::string& chain_id) {
      const auto chain = sought_.find(chain_id);
      return chain != sought_.end() && chain->second.may_be_renamed();
    };
    if (are_many || (span.since_unix_ns != 0 && std::ranges::any_of(chain_ids, may_be_renamed))) {
      co_await look_up_span(chain_ids, span);
      continue;
    }
    for (const std::string& chain_id : chain_ids) {
      co_await look_up_one(chain_id);
    }
  }
  if (findings_.empty() && absent_.empty()) co_return;
  co_await apply_findings();
}

Steps OrderCheck::look_up_span(std::vector<std::string> chain_ids, TimeSpan span) {
  const Searches::Query query{.kind = ACKLINE_COMMAND_LOOKUP, .span = span};
  Searches::Reader pages = reader();
  pages.has_enough = [&] {
    std::erase_if(chain_ids, [this](const std::string& id) { return !sought_.contains(id); });
    return chain_ids.empty();
  };
  co_await searches_.run(query, pages);
  // EP3 does not say which of an order's times the bounds are on, so only an open end is a proof.
  if (span.until_unix_ns != TimeSpan::open_end && !pages.has_enough()) {
    if (chain_ids.size() > max_single_searches) {
      const TimeSpan open_ended{span.since_unix_ns};
      co_await look_up_span(chain_ids, open_ended);
    }
    for (const std::string& chain_id : chain_ids) {
      co_await look_up_one(chain_id);
    }
  }
  for (const std::string& chain_id : chain_ids) {
    if (sought_.erase(chain_id) != 0) absent_.emplace_back(chain_id, searches_.began_unix_ns());
  }
}

Steps OrderCheck::look_up_one(std::string chain_id) {
  if (!sought_.contains(chain_id)) co_return;
  const Sought chain = sought_.at(chain_id);
  Searches::Query query{ACKLINE_COMMAND_LOOKUP, {}, chain.exchange_order_id};
  if (query.exchange_order_id.empty()) query.clord_id = chain_id;
  co_await searches_.run(query, reader());
  const std::int64_t searched_unix_ns = searches_.began_unix_ns();
  // With no date to search from, the likeliest name is all that is left to try.
  if (sought_.contains(chain_id) && chain.may_be_renamed()) {
    query.clord_id = sdk::cat(chain_id, sdk::cancel_infix, 1);
    co_await searches_.run(query, reader());
  }
  if (sought_.erase(chain_id) != 0) absent_.emplace_back(chain_id, searched_unix_ns);
}

Steps OrderCheck::catch_up() {
  const std::uint64_t barrier = feeds_.request_barrier();
  while (!feeds_.passed(barrier)) co_await next_poll;
}

// A search can show a match that the exchange has not yet published, which no barrier waits for.
// While orders flow there are always some, so the feed gets answer_timeout_ms to deliver them. That
// time starts at its next delivery, because a drop copy whose broker is down goes on sending
// heartbeats. A resync keeps new orders waiting, so it gives the feed only a moment, and only for
// orders that a chain holds.
Steps OrderCheck::await_publication() {
  const std::uint64_t delivered = feeds_.delivered();
  std::int64_t deadline_ns =
      services_.now().monotonic_ns +
      (resyncing_ ? resync_patience_ns : stall_timeouts * settings_.answer_timeout_ns);
  for (auto& [exchange_order_id, finding] : findings_) {
    if (turn_is_over()) co_await next_poll;
    if (is_forgotten(finding) || (resyncing_ && finding.chain_id.empty())) continue;
    if (lookups_.refused_on_feed.contains(finding.chain_id)) continue;
    while (!is_forgotten(finding) && is_ahead_of_feed(finding) &&
           services_.now().monotonic_ns < deadline_ns) {
      if (feeds_.delivered() != delivered) {
        deadline_ns =
            std::min(deadline_ns, services_.now().monotonic_ns + settings_.answer_timeout_ns);
      }
      co_await next_poll;
    }
  }
}

bool OrderCheck::is_ahead_of_feed(const Finding& finding) {
  const std::optional<OrderSummary> held = orders_.find(finding.chain_id);
  const bool ahead = !held || held->transact_unix_ns < finding.order->transact_unix_ns;
  return ahead && reconcile(&*finding.order, {}, finding.searched_unix_ns, true);
}

// One that has since ended and been forgotten must not come back as a new order.
bool OrderCheck::is_forgotten(Finding& finding) const {
  std::string chain_id = orders_.chain_id_of(*finding.order);
  if (chain_id.empty())
    return !finding.chain_id.empty() || orders_.has_ended(finding.order->exchange_order_id);
  finding.chain_id = std::move(chain_id);
  return false;
}

// A resync adopts an order that no chain holds as it stands, since its past is from before us.
Steps OrderCheck::fetch_executions() {
  Repair::Targets targets;
  std::optional<TimeSpan> span;
  for (auto& [exchange_order_id, finding] : findings_) {
    if (turn_is_over()) co_await next_poll;
    if (is_forgotten(finding) || (resyncing_ && finding.chain_id.empty())) continue;
    const ackline_execution& order = *finding.order;
    const Filled known = orders_.filled(order).value_or(Filled{});
    const bool dated = order.transact_unix_ns != 0;
    if (!known.is_short_of(order) && !(dated && is_ahead_of_feed(finding))) continue;
    targets.emplace_back(order);
    if (!dated) continue;
    // An order can rest for days, so a hole further back is left for its total to show.
    const TimeSpan own{known.transact_unix_ns == 0 && order.create_unix_ns != 0
                           ? order.create_unix_ns
                           : std::max(known.transact_unix_ns,
                                      order.transact_unix_ns - settings_.answer_timeout_ns),
                       order.transact_unix_ns + millisecond_ns};  // A schema may round it down.
    span = own.joined(span.value_or(own));
  }
  if (targets.empty()) co_return;
  repair_.fetch(span, std::move(targets));
  while (repair_.is_busy()) co_await next_poll;
}

Steps OrderCheck::apply_findings() {
  co_await await_publication();
  co_await catch_up();
  co_await fetch_executions();
  for (auto entry = findings_.begin(); entry != findings_.end(); entry = findings_.erase(entry)) {
    if (turn_is_over()) co_await next_poll;
    Finding& finding = entry->second;
    if (is_forgotten(finding)) continue;
    const bool differs = reconcile(&*finding.order, {}, finding.searched_unix_ns, false);
    if (differs && finding.chain_id.empty()) ++adopted_;
  }
  for (const auto& [chain_id, searched_unix_ns] : absent_) {
    if (turn_is_over()) co_await next_poll;
    if (reconcile(nullptr, chain_id, searched_unix_ns, false)) continue;
    // It was too young for its absence from a search to mean anything. If pending, it will be
    // overdue.
    const std::optional<OrderSummary> order = orders_.find(chain_id);
    if (order && !sdk::has_ended(order->state) && order->state != ACKLINE_STATE_PENDING &&
        !order->missing) {
      lookups_.due_ns.emplace(order->chain_id, 0);
    }
  }
  absent_.clear();
}

void OrderCheck::seek(const std::optional<OrderSummary>& order) {
  if (!order || !order->facts) return;
  sought_[order->chain_id] = {order->exchange_order_id, order->facts->created(),
                              order->facts->restored};
}

Steps OrderCheck::keep_only_open() {
  for (SoughtChains earlier = std::exchange(sought_, {}); !earlier.empty();
       earlier.erase(earlier.begin())) {
    seek(orders_.find(earlier.begin()->first));
    if (turn_is_over()) co_await next_poll;
  }
}

void OrderCheck::consider(const ackline_execution& order) {
  if (!is_in_scope(view(order.account))) return;
  const std::int64_t searched_unix_ns = searches_.began_unix_ns();
  std::string chain_id = orders_.chain_id_of(order);
  sought_.erase(chain_id);
  orders_.note_terms(order);
  if (!reconcile(&order, {}, searched_unix_ns, true)) return;
  findings_.insert_or_assign(std::string(view(order.exchange_order_id)),
                             Finding{Owned(order), std::move(chain_id), searched_unix_ns});
}

bool OrderCheck::reconcile(const ackline_execution* order, std::string_view chain_id,
                           std::int64_t searched_unix_ns, bool dry_run) {
  return orders_.reconcile({sizeof(ackline_finding), dry_run, order, str(chain_id),
                            searched_unix_ns - settings_.answer_timeout_ns});
}

}  // namespace ackline::runtime
