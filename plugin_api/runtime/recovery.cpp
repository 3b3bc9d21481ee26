#include "recovery.hpp"

namespace ackline::runtime {
namespace {

using sdk::str;
using sdk::view;

constexpr std::size_t max_single_lookups = 3;
constexpr std::int64_t stall_timeouts = 6;
constexpr std::int64_t resync_patience_ns = second_ns;
constexpr std::int64_t doubt_patience_ns = second_ns;
constexpr std::size_t orders_per_turn = 512;
// The exchange's matching engines need not share a clock.
constexpr std::int64_t clock_slack_ns = 300 * second_ns;

}  // namespace

Recovery::Recovery(Services& services, const OrderSettings& settings, Desk& desk, FeedSet& feeds)
    : services_(services),
      settings_(settings),
      desk_(desk),
      feeds_(feeds),
      searches_(services, settings, desk),
      consider_(std::bind_front(&Recovery::consider, this)),
      resyncs_metric_(services.host().metric(
          ACKLINE_METRIC_COUNTER, "ackline_resyncs_total",
          "Checks of every open order against the exchange, the one at the start too")) {}

void Recovery::poll() {
  for (Desk::Doubt& doubt : desk_.take_doubts()) {
    if (doubt.on_the_feed) refused_on_feed_.insert(doubt.chain_id);
    unexplained_.emplace(std::move(doubt.chain_id),
                         services_.now().monotonic_ns + doubt_patience_ns);
  }
  turn_orders_ = 0;
  if (resync_wanted_ || !steps_.under_way()) begin_next();
  sdk::ErrorSlot error;
  if (sdk::guard(&error, [this] { steps_.advance(); }) != ACKLINE_OK) {
    services_.host().log(
        ACKLINE_LOG_ERROR,
        "cannot square the orders with the exchange, so new ones are refused: ", error.message);
    resync();
  }
  desk_.set_recovering(!recovered());
}

bool Recovery::turn_is_over() {
  if (++turn_orders_ < orders_per_turn) return false;
  services_.doorbell().ring();
  return true;
}

void Recovery::begin_next() {
  const std::int64_t now_ns = services_.now().monotonic_ns;
  const bool every_chain = resync_wanted_ || audit_wanted_;
  if (!every_chain && now_ns < overdue_check_ns_) return;
  searches_.abandon();
  steps_ = {};
  // Subscribed first, or an execution could fall between the snapshot and the feed.
  if (!feeds_.healthy()) return;
  sought_.clear();
  findings_.clear();
  absent_.clear();
  resyncing_ = std::exchange(resync_wanted_, false);
  audit_wanted_ = false;
  overdue_check_ns_ = now_ns + std::min(second_ns, settings_.answer_timeout_ns);
  steps_ = every_chain ? check_every_chain() : check_overdue();
}

Steps Recovery::check_every_chain() {
  // Orders that open meanwhile come last, and must not keep the walk from ending.
  OpenOrders::Place place;
  for (std::size_t left = 2 * desk_.open().count(); left != 0;) {
    const std::vector<std::string> chain_ids =
        desk_.open().walk(place, std::min(left, orders_per_turn));
    left = chain_ids.empty() ? 0 : left - chain_ids.size();
    for (const std::string& chain_id : chain_ids) {
      desk_.chain().with(chain_id, std::bind_front(&Recovery::seek, this));
      if (turn_is_over()) co_await next_poll;
    }
  }
  const Searches::Query snapshot{ACKLINE_COMMAND_SNAPSHOT, {}, {}, 0};
  for (Steps step = searches_.run(snapshot, consider_); step.advance();) co_await next_poll;
  for (Steps step = keep_only_open(); step.advance();) co_await next_poll;
  if (!findings_.empty() || !sought_.empty()) {
    for (Steps step = apply_findings(); step.advance();) co_await next_poll;
    for (Steps step = look_up(); step.advance();) co_await next_poll;
  }
  resyncing_ = false;
  ++resyncs_;
  resyncs_metric_.record(1);
  services_.host().log(ACKLINE_LOG_INFO, "open orders are squared with the exchange");
}

bool Recovery::seek_overdue() {
  ackline_chain_query overdue = selecting(ACKLINE_SELECT_OVERDUE);
  overdue.before_unix_ns = now_unix_ns() - settings_.answer_timeout_ns;
  sought_.clear();
  desk_.chain().each(overdue, [&](const ackline_chain_record& record) {
    if (!desk_.cancel_is_fresh(record, overdue.before_unix_ns)) seek(record);
  });
  const auto has_ended = [this](const std::string& id) { return desk_.open().find(id) == nullptr; };
  std::erase_if(refused_on_feed_, has_ended);
  std::erase_if(unexplained_, [&](const auto& entry) { return has_ended(entry.first); });
  const std::int64_t now_ns = services_.now().monotonic_ns;
  for (const auto& [chain_id, due_ns] : unexplained_) {
    if (due_ns <= now_ns) desk_.chain().with(chain_id, std::bind_front(&Recovery::seek, this));
  }
  return !sought_.empty();
}

Steps Recovery::check_overdue() {
  if (!seek_overdue()) co_return;
  // Searches are scarce, and a feed that was only late answers for nothing.
  for (Steps step = catch_up(); step.advance();) co_await next_poll;
  if (!seek_overdue()) co_return;
  std::erase_if(unexplained_, [this](const auto& entry) { return sought_.contains(entry.first); });
  for (Steps step = look_up(); step.advance();) co_await next_poll;
  std::erase_if(refused_on_feed_,
                [this](const std::string& id) { return !unexplained_.contains(id); });
  overdue_check_ns_ = services_.now().monotonic_ns + settings_.answer_timeout_ns;
}

// Absent from a snapshot of open orders may mean filled, canceled or still on its way.
Steps Recovery::look_up() {
  for (Steps step = keep_only_open(); step.advance();) co_await next_poll;
  if (sought_.size() > max_single_lookups) {
    // Failing any date, the orders' age is unknown, and only the whole history can find them.
    Searches::Query bulk{ACKLINE_COMMAND_LOOKUP, {}, {}, INT64_MAX};
    for (const auto& [chain_id, chain] : sought_) {
      bulk.since_unix_ns =
          std::min(bulk.since_unix_ns,
                   std::max(chain.created_after_unix_ns, clock_slack_ns) - clock_slack_ns);
    }
    for (Steps step = searches_.run(bulk, consider_); step.advance();) co_await next_poll;
    for (const auto& [chain_id, chain] : sought_)
      absent_.emplace_back(chain_id, searches_.began_unix_ns());
    sought_.clear();
  }
  while (!sought_.empty()) {
    const std::string chain_id = sought_.begin()->first;
    Searches::Query single{
        ACKLINE_COMMAND_LOOKUP, sought_.begin()->second.exchange_order_id, {}, 0};
    if (single.exchange_order_id.empty()) single.clord_id = chain_id;
    for (Steps step = searches_.run(single, consider_); step.advance();) co_await next_poll;
    const std::int64_t searched_unix_ns = searches_.began_unix_ns();
    // A cancel waits for no commit, so one from before a crash may have renamed the order.
    const auto unfound = sought_.find(chain_id);
    if (unfound != sought_.end() && !single.clord_id.empty() && unfound->second.restored) {
      single.clord_id = sdk::cat(chain_id, sdk::cancel_infix, 1);
      for (Steps step = searches_.run(single, consider_); step.advance();) co_await next_poll;
    }
    if (sought_.erase(chain_id) != 0) absent_.emplace_back(chain_id, searched_unix_ns);
  }
  if (findings_.empty() && absent_.empty()) co_return;
  for (Steps step = apply_findings(); step.advance();) co_await next_poll;
}

Steps Recovery::catch_up() {
  const std::uint64_t barrier = feeds_.request_barrier();
  while (!feeds_.passed(barrier)) co_await next_poll;
}

// A search can be ahead of the bus itself, where no barrier sees it. While orders flow, one always
// finds some that are matched and not yet published, so the feed gets its usual time to tell them.
// That time starts when it next delivers: with the exchange's broker down, a drop copy goes on
// sending heartbeats and nothing else. New orders wait for a resync, so that gives only a moment,
// and only to orders whose fills would otherwise pass for lost.
Steps Recovery::await_publication() {
  const std::uint64_t delivered = feeds_.delivered();
  std::int64_t deadline_ns =
      services_.now().monotonic_ns +
      (resyncing_ ? resync_patience_ns : stall_timeouts * settings_.answer_timeout_ns);
  for (auto& [exchange_order_id, finding] : findings_) {
    if (turn_is_over()) co_await next_poll;
    if (is_forgotten(finding) || (resyncing_ && finding.chain_id.empty())) continue;
    if (refused_on_feed_.contains(finding.chain_id)) continue;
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

bool Recovery::is_ahead_of_feed(const Finding& finding) {
  bool ahead = true;
  desk_.chain().with(finding.chain_id, [&](const ackline_chain_record& record) {
    ahead = record.transact_unix_ns < finding.order->transact_unix_ns;
  });
  return ahead && reconcile(&*finding.order, {}, finding.searched_unix_ns, true);
}

// One that has since ended and been forgotten must not come back as a new order.
bool Recovery::is_forgotten(Finding& finding) const {
  std::string chain_id = chain_id_of(*finding.order);
  if (chain_id.empty())
    return !finding.chain_id.empty() ||
           desk_.ended().contains(view(finding.order->exchange_order_id));
  finding.chain_id = std::move(chain_id);
  return false;
}

Steps Recovery::apply_findings() {
  for (Steps step = await_publication(); step.advance();) co_await next_poll;
  for (Steps step = catch_up(); step.advance();) co_await next_poll;
  for (auto entry = findings_.begin(); entry != findings_.end(); entry = findings_.erase(entry)) {
    if (turn_is_over()) co_await next_poll;
    Finding& finding = entry->second;
    if (!is_forgotten(finding)) reconcile(&*finding.order, {}, finding.searched_unix_ns, false);
  }
  for (const auto& [chain_id, searched_unix_ns] : absent_) {
    if (turn_is_over()) co_await next_poll;
    if (reconcile(nullptr, chain_id, searched_unix_ns, false)) continue;
    // It was too young for a search's silence to mean anything. If pending, it will be overdue.
    desk_.chain().with(chain_id, [this](const ackline_chain_record& record) {
      if (!sdk::has_ended(record.state) && record.state != ACKLINE_STATE_PENDING &&
          record.missing == 0)
        unexplained_.emplace(view(record.chain_id), 0);
    });
  }
  absent_.clear();
}

void Recovery::seek(const ackline_chain_record& record) {
  const OpenOrders::Facts* const facts = desk_.open().find(view(record.chain_id));
  if (facts == nullptr) return;
  sought_[std::string(view(record.chain_id))] = {std::string(view(record.exchange_order_id)),
                                                 facts->created_after_unix_ns, facts->restored};
}

Steps Recovery::keep_only_open() {
  for (SoughtChains earlier = std::exchange(sought_, {}); !earlier.empty();
       earlier.erase(earlier.begin())) {
    desk_.chain().with(earlier.begin()->first, std::bind_front(&Recovery::seek, this));
    if (turn_is_over()) co_await next_poll;
  }
}

void Recovery::consider(const ackline_execution& order, std::int64_t searched_unix_ns) {
  std::string chain_id = chain_id_of(order);
  sought_.erase(chain_id);
  desk_.note_terms(order);
  if (!reconcile(&order, {}, searched_unix_ns, true)) return;
  findings_.insert_or_assign(std::string(view(order.exchange_order_id)),
                             Finding{Owned(order), std::move(chain_id), searched_unix_ns});
}

std::string Recovery::chain_id_of(const ackline_execution& order) const {
  std::string chain_id;
  ackline_chain_query query = selecting(ACKLINE_SELECT_ONE);
  query.account = order.account;
  query.exchange_order_id = order.exchange_order_id;
  desk_.chain().each(query,
                     [&](const ackline_chain_record& record) { chain_id = view(record.chain_id); });
  if (chain_id.empty()) {
    desk_.chain().with(view(order.clord_id), [&](const ackline_chain_record& record) {
      if (record.exchange_order_id.size == 0) chain_id = view(record.chain_id);
    });
  }
  return chain_id;
}

bool Recovery::reconcile(const ackline_execution* order, std::string_view chain_id,
                         std::int64_t searched_unix_ns, bool dry_run) {
  ackline_finding finding{sizeof finding, dry_run, order, str(chain_id),
                          searched_unix_ns - settings_.answer_timeout_ns};
  // A chain dates a cancel from when it asked, so it would count the wait in dispatch as overdue.
  ackline_chain_query query = selecting(ACKLINE_SELECT_ONE);
  query.order_id = finding.chain_id;
  if (order != nullptr) query.exchange_order_id = order->exchange_order_id;
  desk_.chain().each(query, [&](const ackline_chain_record& record) {
    if (desk_.cancel_is_fresh(record, finding.conclusive_unix_ns))
      finding.conclusive_unix_ns = std::min(finding.conclusive_unix_ns, record.cancel_sent_unix_ns);
  });
  return desk_.reconcile(finding);
}

}  // namespace ackline::runtime
