// Fetches executions that the feed lost or has yet to bring, and gives them to the chains in order,
// as ordinary ones. Everything from the feeds passes here on its way to the chains: after a gap it
// is held, or it would outrun the search and make what that finds look stale.
#pragma once

#include <unordered_map>

#include "feeds/feed_set.hpp"
#include "orders/recovery/searches.hpp"

namespace ackline::runtime {

class Repair {
 public:
  // Orders as a search has shown them, whose executions must add up to that.
  using Targets = std::vector<Owned<ackline_execution>>;
  enum class Outcome : std::uint8_t { none, repaired, failed };

  Repair(Services& services, const OrderSettings& settings, SearchSender& sender,
         ExecutionSink& orders, FeedSet& feeds);

  // Throws as ExecutionSink::apply does. If the feed may have skipped something before a resume,
  // it is held from the first execution that overtakes an answer, and the caller must then fetch.
  void offer(const ackline_batch& batch, std::int64_t arrival_monotonic_ns,
             std::optional<std::int64_t> resumed_unix_ns);
  // Holds the feed until everything since then is fetched.
  void after_gap(std::int64_t since_unix_ns);
  // Fetches what the feed should have brought, and begins no hold.
  void fetch(std::optional<TimeSpan> span, Targets targets);
  // Says how a gap's repair has ended, once all that it held is released.
  Outcome poll();
  void complete(const ackline_completion& completion) { searches_.complete(completion); }
  // While a resync clears up after a repair that failed, each total that it left would start
  // another.
  void suspend(bool suspended) noexcept { suspended_ = suspended; }

  // False once the host has said that it does not know the command.
  [[nodiscard]] bool is_possible() const noexcept { return possible_; }
  [[nodiscard]] bool is_busy() const noexcept { return phase_ != Phase::idle; }
  [[nodiscard]] bool in_gap() const noexcept { return in_gap_; }
  [[nodiscard]] std::size_t held() const noexcept { return queue_.size() + rejects_.size(); }
  [[nodiscard]] const std::string& failure() const noexcept { return searches_.failure(); }

 private:
  enum class Phase : std::uint8_t { idle, wanted, searching, releasing };
  struct Item {
    Owned<ackline_execution> execution;
    std::int64_t arrival_monotonic_ns;  // 0 if it was fetched.
    bool checked;                       // Its total has been checked, or no search can help it.
  };
  // By exchange order id: the orders whose quantities do not join, and where the hole can begin.
  using Holes = std::map<std::string, std::int64_t>;

  [[nodiscard]] bool checks_totals() const noexcept { return possible_ && !suspended_; }
  void want(std::optional<TimeSpan> span);
  void hold(const ackline_batch& batch, std::size_t first, std::int64_t arrival_monotonic_ns);
  void report_jump(const ackline_execution& execution);
  void search_on();
  Steps gather();
  Steps search(Searches::Query query);
  void keep_page_finds();
  Steps wait_out_search_lag();
  [[nodiscard]] Holes find_holes() const;
  void begin_release(std::string_view failure);
  void release();
  void release_fetched(const ackline_execution& execution);
  Outcome finish();

  Services& services_;
  const OrderSettings& settings_;
  ExecutionSink& orders_;
  FeedSet& feeds_;
  Searches searches_;
  sdk::Metric fetched_metric_;
  bool possible_ = true;
  bool suspended_ = false;

  // Of the work under way.
  Phase phase_ = Phase::idle;
  bool in_gap_ = false;
  bool failed_ = false;
  std::optional<TimeSpan> span_;
  Targets targets_;
  std::optional<std::int64_t> deadline_ns_;
  std::vector<Owned<ackline_execution>> page_finds_;  // Of one search.
  std::vector<Owned<ackline_execution>> found_;
  std::unordered_map<std::string_view, std::size_t> found_by_id_;
  std::deque<Item> queue_;
  std::deque<std::pair<Owned<ackline_cancel_reject>, std::int64_t>> rejects_;  // With arrivals.
  std::size_t recovered_ = 0;  // Fetched executions that the chains had not had.
  bool proves_loss_ = false;
  Steps steps_;
};

}  // namespace ackline::runtime
