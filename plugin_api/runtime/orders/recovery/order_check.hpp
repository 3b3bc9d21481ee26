// Reconciles chains with the exchange's orders: all that are open, or those whose answer is
// overdue.
//
// A search can be ahead of the feed, and it shows only an order's totals, not its fills. So a
// difference is handled in three steps: wait for the feed to deliver the executions, then fetch
// them with a search, and only then apply the totals.
#pragma once

#include <deque>
#include <map>

#include "orders/recovery/repair.hpp"

namespace ackline::runtime {

// Open chains that may have ended at the exchange, and so must be looked up.
struct PendingLookups {
  std::map<std::string, std::int64_t> due_ns;  // By chain id: when to look it up.
  std::set<std::string> refused_on_feed;       // Those whose ending cannot be just late.
};

// Runs one check at a time, which must not be advanced while the repair is busy.
class OrderCheck {
 public:
  OrderCheck(Services& services, const OrderSettings& settings, SearchSender& sender,
             OrderReconciler& orders, FeedSet& feeds, Repair& repair, PendingLookups& lookups);

  // For while new orders wait. An empty account stands for all. It adopts what no chain holds.
  void begin_resync(std::string account);
  // The same check while orders flow. Each page of its snapshot waits for take_turn.
  void begin_audit(std::function<bool()> take_turn);
  void begin_overdue();
  // Returns whether there is more to do.
  bool advance();
  void abandon();
  void complete(const ackline_completion& completion) { searches_.complete(completion); }

  [[nodiscard]] bool under_way() const noexcept { return steps_.under_way(); }
  [[nodiscard]] const Searches& searches() const noexcept { return searches_; }
  // Of the latest check.
  [[nodiscard]] bool has_searched() const noexcept { return has_searched_; }
  [[nodiscard]] std::size_t adopted() const noexcept { return adopted_; }

 private:
  // An open chain that no search has shown yet.
  struct Sought {
    std::string exchange_order_id;
    TimeSpan created;
    bool restored;
    bool in_group = false;

    // A cancel waits for no commit, so one from before a crash may have changed its clord id.
    [[nodiscard]] bool may_be_renamed() const noexcept {
      return restored && exchange_order_id.empty();
    }
  };
  using SoughtChains = std::map<std::string, Sought, std::less<>>;
  struct Finding {
    Owned<ackline_execution> order;
    std::string chain_id;  // Empty if we held no such chain.
    std::int64_t searched_unix_ns;
  };
  // What a check collects, which can hold an entry for each open order. So each step that goes
  // through one of these, or empties it, gives the owner thread back now and then.
  struct Work {
    SoughtChains sought;
    // Of sought, those not yet in a group, with when they were created.
    std::multimap<std::int64_t, std::pair<std::string, TimeSpan>> by_age;
    std::deque<std::string> group;                            // Those that the next search is for.
    std::size_t group_sought = 0;                             // How many of them are still sought.
    std::map<std::string, Finding> findings;                  // By exchange order id.
    std::deque<std::pair<std::string, std::int64_t>> absent;  // Chain ids, and when searched.
  };

  Steps each_open(std::function<void(const std::string& chain_id)> visit);
  Steps check_every_chain(std::function<bool()> take_turn);
  Steps check_overdue();
  Steps look_up();
  Steps look_up_span(TimeSpan span);
  Steps look_up_each();
  Steps look_up_one(std::string chain_id);
  Steps await_publication();
  Steps fetch_executions();
  Steps apply_findings();
  Steps catch_up();

  [[nodiscard]] bool is_in_scope(std::string_view account) const noexcept {
    return account_.empty() || account == account_;
  }
  // Does nothing unless the order is open.
  void seek(const std::optional<OrderSummary>& order);
  Steps keep_only_open();
  // Returns whether it was sought.
  bool stop_seeking(std::string_view chain_id);
  Steps seek_overdue();
  bool is_forgotten(Finding& finding) const;
  // Counts one order's work, and says when the owner thread is due back.
  bool turn_is_over();
  [[nodiscard]] std::int64_t now_unix_ns() const {
    return services_.steady_unix_ns(services_.now());
  }
  bool is_ahead_of_feed(const Finding& finding);
  Searches::Reader reader() {
    return {.visit = std::bind_front(&OrderCheck::consider, this),
            .turn_is_over = std::bind_front(&OrderCheck::turn_is_over, this)};
  }
  void consider(const ackline_execution& order);
  bool reconcile(const ackline_execution* order, std::string_view chain_id,
                 std::int64_t searched_unix_ns, bool dry_run);

  Services& services_;
  const OrderSettings& settings_;
  OrderReconciler& orders_;
  FeedSet& feeds_;
  Repair& repair_;
  PendingLookups& lookups_;
  Searches searches_;
  std::size_t turn_orders_ = 0;
  std::int64_t turn_end_ns_ = 0;

  bool resyncing_ = false;
  std::string account_;
  bool has_searched_ = false;
  std::size_t adopted_ = 0;
  Work work_;
  Steps steps_;
};

}  // namespace ackline::runtime
