// Decides what must be done before orders are taken, at a start and after a gap, and what can be
// done while they flow. docs/recovery.md gives the rules.
#pragma once

#include "journal/journal.hpp"
#include "orders/dispatch.hpp"
#include "orders/recovery/order_check.hpp"

namespace ackline::runtime {

class Recovery {
 public:
  // journal may be null.
  Recovery(Services& services, const OrderSettings& settings, RecoveryTarget& orders,
           FeedSet& feeds, Journal* journal, const JournalContents& stored);

  void offer(const ackline_batch& batch, std::int64_t arrival_monotonic_ns);
  // lost_unix_ns is the time of a lost execution, if one is known.
  void on_gap(Remedy remedy, std::optional<std::int64_t> lost_unix_ns);
  // The feed may have skipped what came before its next execution, and cannot tell.
  void on_unverified_continuity();
  void poll(bool tick);
  void complete(const ackline_completion& completion);
  // After the settings have changed.
  void configure();
  // After the accounts that are followed have changed, or those that a search covers.
  void follow_accounts();

  // Why new orders are refused, or empty. Fit for clients.
  [[nodiscard]] std::string_view why_not_ready() const noexcept;
  [[nodiscard]] const std::string& failure() const noexcept;
  // Its orders are refused even while others' are taken.
  [[nodiscard]] bool needs_snapshot(std::string_view account) const {
    return !unreconciled_.empty() && unreconciled_.contains(account);
  }
  [[nodiscard]] const auto& unreconciled_accounts() const noexcept { return unreconciled_; }
  // Whether the chains have had every execution that the feed has passed.
  [[nodiscard]] bool is_current() const noexcept {
    return why_not_ready().empty() && !repair_.is_busy() && !unverified_ && held() == 0;
  }
  [[nodiscard]] bool is_auditing() const noexcept { return audit_wanted_ || task_ == Task::audit; }
  // The chains have yet to get these, so the cursor must not pass them.
  [[nodiscard]] std::size_t held() const noexcept { return repair_.held(); }
  [[nodiscard]] std::uint64_t resyncs() const noexcept { return resyncs_; }

 private:
  enum class Task : std::uint8_t { none, resync, reconcile_account, audit };
  // A stretch that the feed may have skipped. It is fetched once the feed has passed the barrier,
  // or as soon as the feed is held for it.
  struct UnverifiedSpan {
    TimeSpan span;
    std::uint64_t barrier;
  };

  [[nodiscard]] bool must_resync() const noexcept {
    return !unreconciled_.empty() && unreconciled_.size() == settings_.accounts.size();
  }
  [[nodiscard]] std::int64_t earliest_loss_unix_ns() const noexcept {
    return std::max<std::int64_t>(state_.complete_unix_ns - settings_.answer_timeout_ns, 1);
  }
  void find_unreconciled();
  void want_resync();
  void follow_start();
  void follow_repair();
  void check_every_order();
  void begin_task();
  void end_task();
  void check_overdue();
  bool take_audit_turn();
  void follow_feed();
  void report_recovering();
  void save();

  Services& services_;
  const OrderSettings& settings_;
  RecoveryTarget& orders_;
  FeedSet& feeds_;
  Journal* journal_;
  Repair repair_;
  PendingLookups lookups_;
  OrderCheck every_order_;
  OrderCheck overdue_;
  Pacer audit_pacer_;
  sdk::Metric resyncs_metric_;

  RecoveryState state_;
  bool restored_gap_;  // Until it has been reported to the host again.
  std::int64_t saved_complete_unix_ns_ = 0;
  std::set<std::string, std::less<>> unreconciled_;  // The accounts that state_ does not list.
  bool journal_is_new_;
  bool catching_up_ = true;
  std::uint64_t start_barrier_ = 0;
  std::optional<UnverifiedSpan> unverified_;
  std::optional<std::int64_t> resumed_unix_ns_;  // Set with it, and until its fetch has ended.
  Task task_ = Task::none;
  std::string task_account_;
  bool audit_wanted_ = false;
  std::int64_t overdue_check_ns_ = 0;
  std::uint64_t resyncs_ = 0;
  std::pair<bool, std::size_t> reported_{true, SIZE_MAX};
};

}  // namespace ackline::runtime
