#include "feeds/feed_set.hpp"

#include "support/invariant.hpp"

namespace ackline::runtime {
namespace {

using sdk::cat;

// A feed alone and healthy for this long has shown whatever it was going to repeat.
constexpr std::int64_t marks_lifetime_ns = 60 * second_ns;

// Whether a feed that stands at the first offsets has delivered all that comes before the second.
bool has_reached(std::span<const std::int64_t> offsets, std::span<const std::int64_t> start) {
  for (std::size_t partition = 0; partition < start.size(); ++partition) {
    if (start[partition] > (partition < offsets.size() ? offsets[partition] : 0)) return false;
  }
  return true;
}

}  // namespace

FeedSet::FeedSet(Services& services, const FeedSettings& settings, Listener& listener)
    : services_(services),
      settings_(settings),
      listener_(listener),
      arbiter_(settings.window_ids, settings.max_held),
      gaps_metric_(services.host().metric(ACKLINE_METRIC_COUNTER, "ackline_gaps_total",
                                          "Times executions may have been lost")),
      gaps_repaired_metric_(
          services.host().metric(ACKLINE_METRIC_COUNTER, "ackline_gaps_repaired_total",
                                 "Gaps whose executions were fetched and delivered")),
      gaps_left_metric_(services.host().metric(ACKLINE_METRIC_COUNTER, "ackline_gaps_left_total",
                                               "Gaps that were not repaired")),
      repositioned_resyncs_(services.host().metric(
          ACKLINE_METRIC_COUNTER, "og_ep3_partition_repositioned_resyncs_total",
          "Resyncs after a feed moved past history that it could not read")) {}

FeedSet::~FeedSet() = default;

std::unique_ptr<SupervisedFeed> FeedSet::supervise(FeedInstance instance) const {
  return std::make_unique<SupervisedFeed>(services_, settings_, std::move(instance));
}

std::vector<Slot> FeedSet::slots() const {
  std::vector<Slot> filled;
  for (const Slot slot : {leading_slot(), other(leading_slot())}) {
    if (members_[slot].feed) filled.push_back(slot);
  }
  return filled;
}

Slot FeedSet::add(std::unique_ptr<SupervisedFeed> feed, Role role) {
  const Slot slot = members_[0].feed ? 1 : 0;
  require(!members_[slot].feed, "at most two feeds run");
  const bool first = !members_[other(slot)].feed;
  members_[slot] = {std::move(feed), role, first ? members_[slot].gap_at_start : ""};
  arbiter_.reset(slot);
  if (first) arbiter_.mark_caught_up(slot, {});
  if (first) members_[slot].proof = Proof::first;
  services_.wake();
  return slot;
}

void FeedSet::restore(const Cursor& cursor) {
  members_[leading_slot()].feed->resume_from(cursor.token);
  arbiter_.restore(cursor.marks);
}

void FeedSet::remove(Slot slot) {
  Member& member = members_[slot];
  drop_parity();
  member.feed->record_retired();
  arbiter_.reset(slot);
  const std::string name = member.feed->name();
  services_.discard(std::move(member.feed));
  report_latch(name);
  if (const auto& survivor = members_[other(slot)].feed)
    survivor->record_state();  // It may have the same name.
  moved_ = true;
}

// A promoted shadow must catch up afresh, because it kept nothing: New, in shadow, sees x1 first
// and discards it. Were Old to retire at the promotion, neither would deliver x1.
void FeedSet::set_role(Slot slot, Role role) {
  drop_parity();
  members_[slot].role = role;
  members_[slot].rewound = false;
  members_[slot].catch_up_barrier = 0;
  arbiter_.reset(slot);
}

void FeedSet::revive(Slot slot, std::unique_ptr<SupervisedFeed> feed, bool skips) {
  Member& member = members_[slot];
  const std::string token = member.feed->token();
  // With no position before the record that it could not read, it can only skip that record.
  skips = skips || (token.empty() && member.feed->latch()->code == ACKLINE_DATA_LOSS);
  if (caught_up(slot) && !skips) feed->resume_from(token);
  if (caught_up(slot) && skips)
    member.gap_at_start = cat("an operator moved feed ", feed->name(), " to the live edge");
  if (member.role == Role::shadow) drop_parity();  // It holds the old schema.
  feed->request_barrier(last_barrier_, now_ns_);
  services_.discard(std::exchange(member.feed, std::move(feed)));
  report_latch(member.feed->name());
}

// Latches are stored by name, and two feeds can share one. The leader's is the one that counts.
void FeedSet::report_latch(const std::string& name) {
  for (const Slot slot : slots()) {
    const Member& member = members_[slot];
    if (member.feed->name() != name) continue;
    // A skipped latch goes only with the new position, so that a crash still stops on it.
    if (member.feed->latch() || member.gap_at_start.empty())
      listener_.on_latch(name, member.feed->latch());
    return;
  }
  listener_.on_latch(name, std::nullopt);
}

void FeedSet::gap_at_start(std::string cause) {
  members_[leading_slot()].gap_at_start = std::move(cause);
}

void FeedSet::drop_parity() {
  if (parity_) services_.discard(std::move(parity_));
}

void FeedSet::poll(std::uint32_t max_batches, bool tick) {
  now_ns_ = services_.now().monotonic_ns;
  used_budget_ = false;
  // The leader first, so that a shadow or a newcomer never delays an order.
  const Slot first = leading_slot();
  const std::uint64_t delivered = delivered_;
  for (const Slot slot : {first, other(first)}) {
    SupervisedFeed* const feed = members_[slot].feed.get();
    if (feed == nullptr) continue;
    if (feed->advance(now_ns_)) started(slot);
    // The host sends events once this returns, so a shadow waits for the next turn if it can.
    Member& member = members_[slot];
    if (member.role == Role::shadow && delivered_ != delivered &&
        now_ns_ - member.drained_ns < 2 * tick_ns) {
      services_.wake();
    } else {
      member.drained_ns = now_ns_;
      drain(slot, max_batches);
    }
    if (tick || !feed->healthy() || feed->barrier_passed() < last_barrier_)
      feed->check_health(now_ns_);
    if (tick) feed->record_state();
    settle_failure(slot);
  }
  for (const Slot slot : {first, other(first)}) {
    if (members_[slot].feed && members_[slot].role == Role::active && !caught_up(slot))
      check_catch_up(slot);
  }
  if (!healthy() || (members_[0].feed && members_[1].feed)) unsettled_ns_ = now_ns_;
  if (tick && parity_) parity_->advance(now_ns_);
}

void FeedSet::started(Slot slot) {
  Member& member = members_[slot];
  const SupervisedFeed& feed = *member.feed;
  moved_ = true;
  if (!caught_up(slot)) arbiter_.reset(slot);
  if (!caught_up(slot) && member.role == Role::active) fix_start(slot);
  if (caught_up(slot)) other_terms_.learn(feed.schema());
  if (member.role == Role::shadow && !parity_)
    parity_ = std::make_unique<Parity>(feed.schema(), services_.host(), services_.threaded());
  if (!member.gap_at_start.empty()) {
    count_gap(std::exchange(member.gap_at_start, {}), Remedy::repair);
    report_latch(feed.name());
  } else if (caught_up(slot) && feed.resumed() && !feed.has_flag(ACKLINE_FEED_RESUMES_EXACTLY)) {
    listener_.on_unverified_continuity(
        cat("feed ", feed.name(), " resumed, and cannot say whether exactly"));
  }
}

void FeedSet::drain(Slot slot, std::uint32_t max_batches) {
  Member& member = members_[slot];
  for (std::uint32_t taken = 0; taken < max_batches; ++taken) {
    const ackline_batch* const batch = member.feed->poll(now_ns_);
    if (batch == nullptr) return;
    const ackline_time arrival = services_.now();
    if (member.role == Role::active) {
      arbitrate(slot, arrival.monotonic_ns, [&](const Arbiter::Deliver& deliver) {
        return arbiter_.offer(slot, *batch, deliver);
      });
    }
    if (!member.feed->running()) return;  // Halting it took the batch back.
    member.feed->record_arrival(*batch, arrival.unix_ns);
    if (parity_)
      parity_->observe(member.role == Role::shadow ? Side::shadow : Side::active, *batch,
                       arrival.monotonic_ns);
  }
  if (max_batches == 0) return;
  used_budget_ = used_budget_ || caught_up(slot);
  services_.wake();
}

template <class Offer>
void FeedSet::arbitrate(Slot slot, std::int64_t arrival_ns, Offer offer) {
  Member& member = members_[slot];
  other_terms_.learn(member.feed->schema());
  struct Delivery {
    std::string_view feed;
    std::int64_t arrival_ns;
    sdk::ErrorSlot error;
  } delivery{member.feed->name(), arrival_ns, {}};
  const Arbiter::Outcome outcome = offer([this, &delivery](const ackline_batch& batch) {
    progress_.see(batch, delivery.arrival_ns);
    sdk::guard(&delivery.error,
               [&] { listener_.on_batch(batch, delivery.feed, delivery.arrival_ns); });
  });
  const std::string& name = member.feed->name();
  member.feed->record_outcome(outcome.delivered, outcome.duplicates);
  moved_ = moved_ || caught_up(slot) || outcome.fell_behind;
  delivered_ += outcome.delivered;
  if (outcome.delivered != 0) last_delivering_ = slot;
  if (outcome.overflowed) ++member.overflows;
  if (outcome.fell_behind || outcome.overflowed) {
    member.catch_up_barrier = 0;
    services_.host().log(ACKLINE_LOG_WARN, "feed ", name,
                         outcome.overflowed ? " filled its queue" : " fell behind the other",
                         ", and must catch up again");
  }
  // What happened before the last gap is within that gap's repair and its check.
  if (outcome.lost_unix_ns && *outcome.lost_unix_ns > gap_unix_ns_) {
    count_gap(
        "a feed showed executions that are too old to deliver and are not known to have been "
        "delivered",
        Remedy::repair, outcome.lost_unix_ns);
    gap_unix_ns_ = std::max(gap_unix_ns_, *outcome.lost_unix_ns);
  }
  if (delivery.error.code != ACKLINE_OK) stop_for_unapplied(slot, delivery.error.message);
}

void FeedSet::stop_for_unapplied(Slot slot, std::string_view cause) {
  count_gap(cat("an execution could not be applied: ", cause), Remedy::resync);
  members_[slot].feed->halt(ACKLINE_FAILED_PRECONDITION, std::string(cause), now_ns_);
}

void FeedSet::settle_failure(Slot slot) {
  using Kind = SupervisedFeed::Failure::Kind;
  SupervisedFeed& feed = *members_[slot].feed;
  const std::optional<SupervisedFeed::Failure> failure = feed.take_failure();
  if (!failure) return;
  moved_ = true;
  if (failure->kind == Kind::latch) report_latch(feed.name());
  const bool keeps_place = failure->kind == Kind::transient &&
                           (feed.has_flag(ACKLINE_FEED_RESUMES_EXACTLY) || !delivers(other(slot)));
  if (!caught_up(slot) || (caught_up(other(slot)) && !keeps_place)) {
    mark_behind(slot);
  } else if (failure->kind == Kind::gap) {
    repositioned_resyncs_.record(1);
    count_gap(cat("feed ", feed.name(), ": ", failure->message), Remedy::repair);
  }
}

// The other feed carries on, so this one starts again at the live edge.
void FeedSet::mark_behind(Slot slot) {
  arbiter_.mark_behind(slot);
  members_[slot].catch_up_barrier = 0;
  members_[slot].gap_at_start.clear();
  members_[slot].feed->resume_from({});
}

void FeedSet::fix_start(Slot slot) {
  Member& member = members_[slot];
  member.catch_up_barrier = request_barrier();
  member.catch_up_began_ns = now_ns_;
  member.start_offsets = member.feed->bus_offsets();
}

// A newcomer has caught up when the incumbent has delivered all that came before the newcomer's
// start. The topic's offsets prove that best, then the incumbent's barrier, and a drain not at all.
void FeedSet::check_catch_up(Slot slot) {
  Member& member = members_[slot];
  SupervisedFeed& feed = *member.feed;
  require(members_[other(slot)].feed != nullptr, "a feed that is alone is caught up");
  const SupervisedFeed& incumbent = *members_[other(slot)].feed;
  if (!feed.running()) return;
  if (member.catch_up_barrier == 0) fix_start(slot);
  if (!feed.healthy()) return;
  const bool has_barrier = incumbent.has_flag(ACKLINE_FEED_HAS_BARRIER);
  const bool has_stopped =
      incumbent.latch() || incumbent.unhealthy_for_ns(now_ns_) >= settings_.takeover_ns;
  const bool on_one_bus = !has_barrier && incumbent.has_bus_offsets() && feed.has_bus_offsets();
  const std::vector<std::int64_t> offsets =
      on_one_bus ? incumbent.bus_offsets() : std::vector<std::int64_t>();

  if (!offsets.empty() && offsets.size() <= member.start_offsets.size()) {
    if (has_reached(offsets, member.start_offsets)) return mark_caught_up(slot, Proof::offsets);
    // Rather than wait for a feed that is stuck, the newcomer goes back for what that one has not
    // delivered.
    const bool is_stuck = has_stopped || now_ns_ - member.catch_up_began_ns >= settings_.drain_ns;
    const std::string token = is_stuck && !member.rewound ? feed.token_at(offsets) : "";
    if (!token.empty()) {
      services_.host().log(ACKLINE_LOG_WARN, "feed ", incumbent.name(), " is behind, so feed ",
                           feed.name(), " starts again where that one stands");
      member.rewound = true;
      return feed.restart_from(token);
    }
  } else if (passed(member.catch_up_barrier)) {
    if (has_barrier) return mark_caught_up(slot, Proof::barrier);
    return end_drain(slot, on_one_bus);
  }
  if (has_stopped) take_over(slot);
}

// A drain only gives the incumbent some time. If x1 was published just before New started, and Old
// takes longer than the drain to show it, x1 is lost. So the orders are checked afterwards.
void FeedSet::end_drain(Slot slot, bool expected_offsets) {
  const std::string cause =
      cat("feed ", members_[other(slot)].feed->name(), " was drained, which proves nothing");
  // Between feeds that should have had a proof, its lack is treated as a loss.
  if (expected_offsets) {
    count_gap(cause + ", and its token does not give the topic's offsets", Remedy::repair);
  } else {
    listener_.on_unverified_continuity(cause);
  }
  mark_caught_up(slot, Proof::none);
}

// This is always a gap: x1 is published, New starts after it, and Old dies before it has shown x1.
// Nothing that either feed says would reveal the loss.
void FeedSet::take_over(Slot slot) {
  const SupervisedFeed& incumbent = *members_[other(slot)].feed;
  count_gap(cat("feed ", members_[slot].feed->name(), " took over from ", incumbent.name(),
                ", which had stopped: ", incumbent.detail()),
            Remedy::repair);
  mark_behind(other(slot));
  mark_caught_up(slot, Proof::none);
  report_latch(incumbent.name());
}

void FeedSet::mark_caught_up(Slot slot, Proof proof) {
  members_[slot].proof = proof;
  arbitrate(slot, now_ns_, [&](const Arbiter::Deliver& deliver) {
    return arbiter_.mark_caught_up(slot, deliver);
  });
  settle_failure(slot);
}

void FeedSet::count_gap(const std::string& cause, Remedy remedy,
                        std::optional<std::int64_t> lost_unix_ns) {
  ++gaps_;
  gaps_metric_.record(1);
  if (remedy != Remedy::repair) count_closed(remedy == Remedy::done, 1);
  if (remedy == Remedy::repair || remedy == Remedy::resync)
    gap_unix_ns_ = progress_.at_least_unix_ns(services_.now().monotonic_ns);
  services_.host().log(ACKLINE_LOG_ERROR, "executions may have been lost: ", cause);
  listener_.on_gap(cause, remedy, lost_unix_ns);
}

void FeedSet::close_gaps(bool repaired) {
  count_closed(repaired, gaps_ - gaps_repaired_ - gaps_left_);
}

void FeedSet::count_closed(bool repaired, std::uint64_t count) {
  (repaired ? gaps_repaired_ : gaps_left_) += count;
  (repaired ? gaps_repaired_metric_ : gaps_left_metric_).record(static_cast<double>(count));
}

bool FeedSet::serving() const noexcept {
  return healthy() || delivers_partly(0) || delivers_partly(1);
}

bool FeedSet::is_cut_off(std::string_view symbol) const {
  if (healthy()) return false;
  const std::int32_t partition = progress_.partition(symbol);
  const auto reaches = [&](Slot slot) {
    return delivers_partly(slot) &&
           std::ranges::count(members_[slot].feed->troubled_partitions(), partition) == 0;
  };
  return !reaches(0) && !reaches(1);
}

bool FeedSet::start_is_fixed() const {
  return serving() || (leader() != nullptr && !leader()->token().empty());
}

std::uint64_t FeedSet::request_barrier() {
  ++last_barrier_;
  for (const Member& member : members_) {
    if (member.feed) member.feed->request_barrier(last_barrier_, services_.now().monotonic_ns);
  }
  return last_barrier_;
}

bool FeedSet::passed(std::uint64_t barrier) const noexcept {
  const auto has_passed = [&](Slot slot) {
    return caught_up(slot) && members_[slot].feed->barrier_passed() >= barrier;
  };
  return has_passed(0) || has_passed(1);
}

// Of two caught-up feeds: a healthy one, then one that resumes exactly, then the one that is ahead.
Slot FeedSet::leading_slot() const noexcept {
  const auto rank = [this](Slot slot) {
    const bool exact =
        caught_up(slot) && members_[slot].feed->has_flag(ACKLINE_FEED_RESUMES_EXACTLY);
    return std::array{caught_up(slot), delivers(slot), delivers_partly(slot), exact,
                      slot == last_delivering_};
  };
  return rank(1) > rank(0) ? 1 : 0;
}

const SupervisedFeed* FeedSet::leader() const noexcept {
  return members_[leading_slot()].feed.get();
}

// Only a caught-up feed's token is safe to store. New's has already moved past the x2 that it
// holds, so a restart from it, with Old gone, would never see x2.
std::optional<Cursor> FeedSet::cursor() const {
  const SupervisedFeed* const feed = leader();
  if (feed == nullptr) return std::nullopt;
  Cursor cursor{feed->name(), feed->token(), {}};
  if (cursor.token.empty()) return std::nullopt;
  if (now_ns_ - unsettled_ns_ < marks_lifetime_ns) cursor.marks = arbiter_.marks(leading_slot());
  return cursor;
}

}  // namespace ackline::runtime
