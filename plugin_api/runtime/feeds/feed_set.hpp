// One or two supervised feeds, active or in shadow, joined by the arbiter into one stream.
// arbiter.hpp defines the terms. A *barrier* is a numbered moment: a feed has passed it once it has
// delivered all that was published before it.
#pragma once

#include "feeds/arbiter.hpp"
#include "feeds/feed_progress.hpp"
#include "feeds/other_terms.hpp"
#include "feeds/parity/parity.hpp"
#include "feeds/supervised_feed.hpp"

namespace ackline::runtime {

enum class Role : std::uint8_t { active, shadow };

// What is to be done about a gap.
enum class Remedy : std::uint8_t {
  repair,  // Fetch its executions. The gap stays open until close_gaps.
  resync,  // They cannot be fetched, so reconcile the orders with a snapshot.
  done,    // They have been fetched already.
  none
};

// How a feed is known to have caught up.
enum class Proof : std::uint8_t { none, first, barrier, offsets };

class FeedSet {
 public:
  class Listener {
   public:
    // Throws if it could not apply all of it, which latches the feed.
    virtual void on_batch(const ackline_batch& batch, std::string_view feed,
                          std::int64_t arrival_monotonic_ns) = 0;
    virtual void on_gap(const std::string& cause, Remedy remedy,
                        std::optional<std::int64_t> lost_unix_ns) = 0;
    // Nothing is known to be lost, but that is not proven either.
    virtual void on_unverified_continuity(std::string_view cause) = 0;
    virtual void on_latch(const std::string& feed, const std::optional<Latch>& latch) = 0;

   protected:
    ~Listener() = default;
  };

  struct Member {
    std::unique_ptr<SupervisedFeed> feed;
    Role role = Role::active;
    std::string gap_at_start{};  // If not empty, why its next start skips executions.
    std::uint64_t catch_up_barrier =
        0;  // 0 until its start is fixed. The next two are of that time.
    std::int64_t catch_up_began_ns = 0;
    std::vector<std::int64_t> start_offsets{};
    bool rewound = false;  // It has been started again at the other feed's offsets.
    Proof proof = Proof::none;
    std::size_t overflows = 0;
    std::int64_t drained_ns = 0;
  };

  FeedSet(Services& services, const FeedSettings& settings, Listener& listener);
  ~FeedSet();
  FeedSet(const FeedSet&) = delete;
  FeedSet& operator=(const FeedSet&) = delete;

  // Thread: any.
  [[nodiscard]] std::unique_ptr<SupervisedFeed> supervise(FeedInstance instance) const;
  // There must be a free slot. The first feed is caught up from the start.
  Slot add(std::unique_ptr<SupervisedFeed> feed, Role role);
  void restore(const Cursor& cursor);
  // The other feed, if there is one, must be caught up.
  void remove(Slot slot);
  void set_role(Slot slot, Role role);
  // Puts a fresh instance in a latched feed's place. If it skips, it starts at the live edge.
  void revive(Slot slot, std::unique_ptr<SupervisedFeed> feed, bool skips);
  // For the leader, or with no feed yet for the first to be added.
  void gap_at_start(std::string cause);
  void count_gap(const std::string& cause, Remedy remedy,
                 std::optional<std::int64_t> lost_unix_ns = {});
  void close_gaps(bool repaired);
  // For an execution that was delivered earlier, and that the chain has now refused.
  void stop_for_unapplied(std::string_view cause) { stop_for_unapplied(leading_slot(), cause); }

  void poll(std::uint32_t max_batches, bool tick);

  std::uint64_t request_barrier();
  // Whether all that was published before the request has been delivered.
  [[nodiscard]] bool passed(std::uint64_t barrier) const noexcept;

  // Null until a feed has fixed its start.
  [[nodiscard]] std::optional<Cursor> cursor() const;
  [[nodiscard]] bool take_moved() noexcept { return std::exchange(moved_, false); }

  [[nodiscard]] const Member& operator[](Slot slot) const noexcept { return members_[slot]; }
  [[nodiscard]] std::vector<Slot> slots() const;
  [[nodiscard]] const Arbiter& arbiter() const noexcept { return arbiter_; }
  [[nodiscard]] const Parity* parity() const noexcept { return parity_.get(); }
  [[nodiscard]] bool caught_up(Slot slot) const noexcept { return arbiter_.caught_up(slot); }
  [[nodiscard]] bool delivers(Slot slot) const noexcept {
    return caught_up(slot) && members_[slot].feed->healthy();
  }
  [[nodiscard]] bool healthy() const noexcept { return delivers(0) || delivers(1); }
  // Healthy, or so for some partitions.
  [[nodiscard]] bool serving() const noexcept;
  // While serving: whether the symbol may be on a partition that is not healthy.
  [[nodiscard]] bool is_cut_off(std::string_view symbol) const;
  // Healthy, with nothing known to be unread.
  [[nodiscard]] bool has_no_lag() const noexcept {
    return healthy() && leader()->health().lag_records <= 0;
  }
  // Whether a feed that delivers used all of the last poll's budget, and so has more to read.
  [[nodiscard]] bool used_budget() const noexcept { return used_budget_; }
  // Whether all that is published from now on will be delivered, or counted as a new gap.
  [[nodiscard]] bool start_is_fixed() const;
  [[nodiscard]] bool resumes_exactly() const noexcept {
    return leader() != nullptr && leader()->has_flag(ACKLINE_FEED_RESUMES_EXACTLY);
  }
  // The feed whose position and trouble stand for the set's. Null if there is none.
  [[nodiscard]] const SupervisedFeed* leader() const noexcept;
  [[nodiscard]] std::uint64_t delivered() const noexcept { return delivered_; }
  [[nodiscard]] const FeedProgress& progress() const noexcept { return progress_; }
  [[nodiscard]] const OtherTerms& other_terms() const noexcept { return other_terms_; }
  [[nodiscard]] std::uint64_t gaps() const noexcept { return gaps_; }
  [[nodiscard]] std::uint64_t gaps_repaired() const noexcept { return gaps_repaired_; }
  [[nodiscard]] std::uint64_t gaps_left() const noexcept { return gaps_left_; }

 private:
  [[nodiscard]] Slot leading_slot() const noexcept;
  [[nodiscard]] bool delivers_partly(Slot slot) const noexcept {
    return caught_up(slot) && !members_[slot].feed->troubled_partitions().empty();
  }
  void drain(Slot slot, std::uint32_t max_batches);
  template <class Offer>
  void arbitrate(Slot slot, std::int64_t arrival_ns, Offer offer);
  void started(Slot slot);
  void settle_failure(Slot slot);
  void mark_behind(Slot slot);
  void mark_caught_up(Slot slot, Proof proof);
  void fix_start(Slot slot);
  void check_catch_up(Slot slot);
  void end_drain(Slot slot, bool expected_offsets);
  void take_over(Slot slot);
  void stop_for_unapplied(Slot slot, std::string_view cause);
  void count_closed(bool repaired, std::uint64_t count);
  void report_latch(const std::string& name);
  void drop_parity();

  Services& services_;
  const FeedSettings& settings_;
  Listener& listener_;
  Arbiter arbiter_;
  std::array<Member, 2> members_;
  std::unique_ptr<Parity> parity_;
  std::uint64_t last_barrier_ = 0;
  Slot last_delivering_ = 0;
  bool moved_ = false;
  bool used_budget_ = false;
  std::int64_t unsettled_ns_ = 0;
  std::int64_t now_ns_ = 0;
  std::uint64_t delivered_ = 0;
  std::uint64_t gaps_ = 0;
  std::uint64_t gaps_repaired_ = 0;
  std::uint64_t gaps_left_ = 0;
  FeedProgress progress_;
  OtherTerms other_terms_;
  std::int64_t gap_unix_ns_ = INT64_MIN;  // By the exchange's clock.
  sdk::Metric gaps_metric_;
  sdk::Metric gaps_repaired_metric_;
  sdk::Metric gaps_left_metric_;
  sdk::Metric repositioned_resyncs_;
};

}  // namespace ackline::runtime
