#include "orders/recovery/order_check.hpp"

namespace ackline::runtime {
namespace {

using sdk::str;
using sdk::view;

constexpr std::size_t max_lookup_spans = 6;
constexpr std::int64_t stall_timeouts = 6;
constexpr std::int64_t resync_patience_ns = second_ns;
// An order costs more once they outgrow the cache, so a turn ends by the clock. The count is for a
// host whose clock stands still.
constexpr std::int64_t turn_ns = 400'000;
constexpr std::size_t orders_per_turn = 1'024;
constexpr std::size_t orders_per_walk = 64;
// The chain reads all that await an answer to name the overdue. Past this many, we walk in slices.
constexpr std::size_t most_awaiting_in_turn = 512;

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
  // Freeing much would be a long turn.
  if (work_.sought.size() + work_.findings.size() + work_.absent.size() + work_.by_age.size() +
          work_.group.size() >
      orders_per_turn)
    services_.discard(std::make_shared<Work>(std::move(work_)));
  work_ = {};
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
  turn_end_ns_ = services_.now().monotonic_ns + turn_ns;
  return steps_.advance();
}

bool OrderCheck::turn_is_over() {
  if (++turn_orders_ < orders_per_turn && services_.now().monotonic_ns < turn_end_ns_) return false;
  services_.wake();
  return true;
}

Steps OrderCheck::each_open(std::function<void(const std::string&)> visit) {
  // Orders that open meanwhile come last, and must not keep the walk from ending.
  OpenOrders::Place place;
  for (std::size_t left = 2 * orders_.open().count(); left != 0;) {
    const std::vector<std::string> chain_ids =
        orders_.open().walk(place, std::min(left, orders_per_walk));
    left = chain_ids.empty() ? 0 : left - chain_ids.size();
    for (const std::string& chain_id : chain_ids) {
      visit(chain_id);
      if (turn_is_over()) co_await next_poll;
    }
  }
}

Steps OrderCheck::check_every_chain(std::function<bool()> take_turn) {
  co_await each_open([this](const std::string& chain_id) {
    // An audit leaves a place that has no answer yet to be looked up when it is overdue.
    if (const std::optional<OrderSummary> order = orders_.find(chain_id);
        order && is_in_scope(order->account) &&
        (resyncing_ || order->state != ACKLINE_STATE_PENDING)) {
      seek(order);
    }
  });
  const Searches::Query snapshot{ACKLINE_COMMAND_SNAPSHOT, account_};
  Searches::Reader pages = reader();
  pages.take_turn = std::move(take_turn);
  co_await searches_.run(snapshot, pages);
  co_await keep_only_open();
  if (work_.findings.empty() && work_.sought.empty()) co_return;
  co_await apply_findings();
  co_await look_up();
}

Steps OrderCheck::seek_overdue() {
  for (; !work_.sought.empty(); work_.sought.erase(work_.sought.begin())) {
    if (turn_is_over()) co_await next_poll;
  }
  const std::int64_t before_unix_ns = now_unix_ns() - settings_.answer_timeout_ns;
  if (orders_.open().awaiting_count() <= most_awaiting_in_turn) {
    for (OrderSummary& order : orders_.overdue(before_unix_ns)) seek(std::move(order));
  } else {
    co_await each_open([this, before_unix_ns](const std::string& chain_id) {
      const OpenOrders::Facts* const facts = orders_.open().find(chain_id);
      if (facts != nullptr && facts->awaits_answer && orders_.is_overdue(chain_id, before_unix_ns))
        seek(orders_.find(chain_id));
    });
  }
  // Only this check takes entries out of lookups_, so its place there outlasts a turn.
  const std::int64_t now_ns = services_.now().monotonic_ns;
  for (auto next = lookups_.due_ns.begin(); next != lookups_.due_ns.end();) {
    if (turn_is_over()) co_await next_poll;
    const auto entry = next++;
    if (orders_.open().find(entry->first) == nullptr) {
      lookups_.refused_on_feed.erase(entry->first);
      lookups_.due_ns.erase(entry);
    } else if (entry->second <= now_ns) {
      seek(orders_.find(entry->first));
    }
  }
}

Steps OrderCheck::check_overdue() {
  co_await seek_overdue();
  if (work_.sought.empty()) co_return;
  // Searches are scarce, and if the feed was only late, waiting for it costs none.
  co_await catch_up();
  co_await seek_overdue();
  if (work_.sought.empty()) co_return;
  for (const auto& [chain_id, chain] : work_.sought) {
    lookups_.due_ns.erase(chain_id);
    if (turn_is_over()) co_await next_poll;
  }
  co_await look_up();
  std::set<std::string>& refused = lookups_.refused_on_feed;
  for (auto id = refused.begin(); id != refused.end();) {
    if (turn_is_over()) co_await next_poll;
    id = lookups_.due_ns.contains(*id) ? std::next(id) : refused.erase(id);
  }
  has_searched_ = true;
}

// Absent from a snapshot of open orders may mean filled, canceled or still on its way.
Steps OrderCheck::look_up() {
  co_await keep_only_open();
  for (const auto& [chain_id, chain] : work_.sought) {
    work_.by_age.emplace(chain.created.since_unix_ns, std::pair(chain_id, chain.created));
    if (turn_is_over()) co_await next_poll;
  }
  std::vector<TimeSpan> spans;
  spans.reserve(work_.by_age.size());
  for (const auto& [since_unix_ns, entry] : work_.by_age) {
    spans.push_back(entry.second);
    if (turn_is_over()) co_await next_poll;
  }

  std::size_t next = 0;
  for (const std::size_t end : group_ends(spans, max_lookup_spans)) {
    // Of several groups each takes one search, unless it is one order.
    const bool are_many = end - next > 1 && spans.size() > max_single_searches;
    bool may_be_renamed = false;
    TimeSpan span{INT64_MAX, 0};
    for (; next < end; ++next) {
      if (turn_is_over()) co_await next_poll;
      span = span.joined(spans[next]);
      const auto chain =
          work_.sought.find(work_.by_age.extract(work_.by_age.begin()).mapped().first);
      if (chain == work_.sought.end()) continue;
      may_be_renamed = may_be_renamed || chain->second.may_be_renamed();
      chain->second.in_group = true;
      ++work_.group_sought;
      work_.group.push_back(chain->first);
    }
    if (are_many || (span.since_unix_ns != 0 && may_be_renamed)) {
      co_await look_up_span(span);
    } else {
      co_await look_up_each();
    }
  }
  if (work_.findings.empty() && work_.absent.empty()) co_return;
  co_await apply_findings();
}

// Both of these empty the group.
Steps OrderCheck::look_up_span(TimeSpan span) {
  const Searches::Query query{.kind = ACKLINE_COMMAND_LOOKUP, .span = span};
  Searches::Reader pages = reader();
  pages.has_enough = [this] { return work_.group_sought == 0; };
  co_await searches_.run(query, pages);
  // EP3 does not say which of an order's times the bounds are on, so only an open end is a proof.
  if (span.until_unix_ns != TimeSpan::open_end) {
    if (work_.group_sought > max_single_searches) {
      const TimeSpan open_ended{span.since_unix_ns};
      co_await look_up_span(open_ended);
    }
    co_await look_up_each();
  }
  for (; !work_.group.empty(); work_.group.pop_front()) {
    if (turn_is_over()) co_await next_poll;
    const std::string& chain_id = work_.group.front();
    if (stop_seeking(chain_id)) work_.absent.emplace_back(chain_id, searches_.began_unix_ns());
  }
}

Steps OrderCheck::look_up_each() {
  for (; !work_.group.empty(); work_.group.pop_front()) {
    if (turn_is_over()) co_await next_poll;
    co_await look_up_one(work_.group.front());
  }
}

Steps OrderCheck::look_up_one(std::string chain_id) {
  if (!work_.sought.contains(chain_id)) co_return;
  const Sought chain = work_.sought.at(chain_id);
  Searches::Query query{ACKLINE_COMMAND_LOOKUP, {}, chain.exchange_order_id};
  if (query.exchange_order_id.empty()) query.clord_id = chain_id;
  co_await searches_.run(query, reader());
  const std::int64_t searched_unix_ns = searches_.began_unix_ns();
  // With no date to search from, the likeliest name is all that is left to try.
  if (work_.sought.contains(chain_id) && chain.may_be_renamed()) {
    query.clord_id = sdk::cat(chain_id, sdk::cancel_infix, 1);
    co_await searches_.run(query, reader());
  }
  if (stop_seeking(chain_id)) work_.absent.emplace_back(chain_id, searched_unix_ns);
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
  for (auto& [exchange_order_id, finding] : work_.findings) {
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
  for (auto& [exchange_order_id, finding] : work_.findings) {
    if (turn_is_over()) co_await next_poll;
    if (is_forgotten(finding) || (resyncing_ && finding.chain_id.empty())) continue;
    const ackline_execution& order = *finding.order;
    const Filled known = orders_.filled(order).value_or(Filled{});
    const bool dated = order.transact_unix_ns != 0;
    if (!known.is_short_of(order) && !(dated && is_ahead_of_feed(finding))) continue;
    targets.emplace_back(order);
    if (!dated) continue;
    // An order can rest for days, so a hole further back is left for its total to show.
    const std::int64_t floor_unix_ns = order.transact_unix_ns - settings_.answer_timeout_ns;
    TimeSpan own{known.transact_unix_ns == 0 && order.create_unix_ns != 0
                     ? order.create_unix_ns
                     : std::max(known.transact_unix_ns, floor_unix_ns),
                 order.transact_unix_ns + millisecond_ns};  // A schema may round it down.
    // A stuck feed also holds other orders' executions in the symbol, and those come first.
    if (const std::int64_t fed_unix_ns = feeds_.progress().latest_unix_ns(view(order.symbol)))
      own.since_unix_ns = std::min(own.since_unix_ns, std::max(fed_unix_ns, floor_unix_ns));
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
  for (auto entry = work_.findings.begin(); entry != work_.findings.end();
       entry = work_.findings.erase(entry)) {
    if (turn_is_over()) co_await next_poll;
    Finding& finding = entry->second;
    if (is_forgotten(finding)) continue;
    const bool differs = reconcile(&*finding.order, {}, finding.searched_unix_ns, false);
    if (differs && finding.chain_id.empty()) ++adopted_;
  }
  for (; !work_.absent.empty(); work_.absent.pop_front()) {
    if (turn_is_over()) co_await next_poll;
    const auto& [chain_id, searched_unix_ns] = work_.absent.front();
    if (reconcile(nullptr, chain_id, searched_unix_ns, false)) continue;
    // It was too young for its absence from a search to mean anything. If pending, it will be
    // overdue.
    const std::optional<OrderSummary> order = orders_.find(chain_id);
    if (order && !sdk::has_ended(order->state) && order->state != ACKLINE_STATE_PENDING &&
        !order->missing) {
      lookups_.due_ns.emplace(order->chain_id, 0);
    }
  }
}

void OrderCheck::seek(const std::optional<OrderSummary>& order) {
  if (!order || !order->facts) return;
  work_.sought[order->chain_id] = {order->exchange_order_id, order->facts->created(),
                                   order->facts->restored};
}

bool OrderCheck::stop_seeking(std::string_view chain_id) {
  const auto chain = work_.sought.find(chain_id);
  if (chain == work_.sought.end()) return false;
  if (chain->second.in_group) --work_.group_sought;
  work_.sought.erase(chain);
  return true;
}

Steps OrderCheck::keep_only_open() {
  for (auto next = work_.sought.begin(); next != work_.sought.end();) {
    if (turn_is_over()) co_await next_poll;
    const auto chain = next++;
    const std::optional<OrderSummary> order = orders_.find(chain->first);
    // An id that is now a later version's names another chain.
    if (!order || !order->facts || order->chain_id != chain->first) work_.sought.erase(chain);
    seek(order);
  }
}

void OrderCheck::consider(const ackline_execution& order) {
  if (!is_in_scope(view(order.account))) return;
  const std::int64_t searched_unix_ns = searches_.began_unix_ns();
  std::string chain_id = orders_.chain_id_of(order);
  stop_seeking(chain_id);
  orders_.note_terms(order);
  if (!reconcile(&order, {}, searched_unix_ns, true)) return;
  work_.findings.insert_or_assign(std::string(view(order.exchange_order_id)),
                                  Finding{Owned(order), std::move(chain_id), searched_unix_ns});
}

bool OrderCheck::reconcile(const ackline_execution* order, std::string_view chain_id,
                           std::int64_t searched_unix_ns, bool dry_run) {
  return orders_.reconcile({sizeof(ackline_finding), dry_run, order, str(chain_id),
                            searched_unix_ns - settings_.answer_timeout_ns});
}

}  // namespace ackline::runtime
