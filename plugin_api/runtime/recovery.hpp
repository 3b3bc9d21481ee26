// Squares the chains with the exchange: at the start, after a gap, and when an answer is overdue.
//
// A search can be ahead of the feed. So what it finds is applied only once the feed has delivered
// all that came before, and whatever the feed can tell, it tells first and in full.
#pragma once

#include <unordered_map>

#include "feed_set.hpp"
#include "searches.hpp"

namespace ackline::runtime {

class Recovery {
 public:
  Recovery(Services& services, const OrderSettings& settings, Desk& desk, FeedSet& feeds);

  // Refuses new orders until it is done.
  void resync() noexcept { resync_wanted_ = true; }
  // The same check, while orders flow.
  void audit() noexcept { audit_wanted_ = true; }
  void poll();
  void complete(const ackline_completion& completion) { searches_.complete(completion); }

  [[nodiscard]] bool recovered() const noexcept { return !resync_wanted_ && !resyncing_; }
  [[nodiscard]] const std::string& failure() const noexcept { return searches_.failure(); }
  [[nodiscard]] std::uint64_t resyncs() const noexcept { return resyncs_; }

 private:
  // An open chain that no search has shown yet.
  struct Sought {
    std::string exchange_order_id;
    std::int64_t created_after_unix_ns;  // By the exchange's clock. 0 if unknown.
    bool restored;
  };
  using SoughtChains = std::map<std::string, Sought, std::less<>>;
  struct Finding {
    Owned<ackline_execution> order;
    std::string chain_id;  // Empty if we held no such chain.
    std::int64_t searched_unix_ns;
  };

  void begin_next();
  Steps check_every_chain();
  Steps check_overdue();
  Steps look_up();
  Steps await_publication();
  Steps apply_findings();
  Steps catch_up();

  void seek(const ackline_chain_record& record);
  Steps keep_only_open();
  bool seek_overdue();
  bool is_forgotten(Finding& finding) const;
  // Counts one order's work, and says when the owner thread is due back.
  bool turn_is_over();
  [[nodiscard]] std::int64_t now_unix_ns() const {
    return services_.steady_unix_ns(services_.now());
  }
  bool is_ahead_of_feed(const Finding& finding);
  void consider(const ackline_execution& order, std::int64_t searched_unix_ns);
  [[nodiscard]] std::string chain_id_of(const ackline_execution& order) const;
  bool reconcile(const ackline_execution* order, std::string_view chain_id,
                 std::int64_t searched_unix_ns, bool dry_run);

  Services& services_;
  const OrderSettings& settings_;
  Desk& desk_;
  FeedSet& feeds_;
  Searches searches_;
  Searches::Visit consider_;
  std::size_t turn_orders_ = 0;
  bool resync_wanted_ = true;
  bool resyncing_ = false;
  bool audit_wanted_ = false;
  std::int64_t overdue_check_ns_ = 0;
  std::uint64_t resyncs_ = 0;
  sdk::Metric resyncs_metric_;

  SoughtChains sought_;
  std::unordered_map<std::string, Finding> findings_;         // By exchange order id.
  std::vector<std::pair<std::string, std::int64_t>> absent_;  // Chain ids, and when searched.
  std::map<std::string, std::int64_t> unexplained_;  // Chain ids to look up, and from when.
  std::set<std::string> refused_on_feed_;            // Those whose ending cannot be just late.
  Steps steps_;
};

}  // namespace ackline::runtime
