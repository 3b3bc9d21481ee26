// Swapping, adding, promoting, removing and retrying feeds.
#include <boost/json/array.hpp>
#include <boost/json/serialize.hpp>

#include "control/operation.hpp"

namespace ackline::runtime {
namespace {

using sdk::cat;

// Of two with one name, the one that does not lead.
std::optional<Slot> find(const FeedSet& feeds, std::string_view name) {
  std::optional<Slot> found;
  for (const Slot slot : feeds.slots()) {
    if (feeds[slot].feed->name() == name) found = slot;
  }
  return found;
}

Slot need(const FeedSet& feeds, Operation& operation) {
  const std::optional<Slot> slot = find(feeds, operation.name);
  if (!slot)
    operation.refuse(cat("no feed named ", operation.name, " is running"),
                     "see what runs with: ackline ctl status");
  return *slot;
}

// A dry run also connects, since that is where a new feed usually fails.
Steps load(const OperationContext& context, FeedSet& feeds, Operation& operation,
           std::unique_ptr<SupervisedFeed>& loaded) {
  operation.progress("loading feed " + operation.name);
  operation.next = "correct the plugin or its config, and try again with --dry-run";
  return context.services.run_on_worker([&] {
    FeedInstance instance = context.loader.feed(operation.name);
    if (!operation.dry_run) {
      loaded = feeds.supervise(std::move(instance));
      return;
    }
    sdk::ErrorSlot error;
    error.check(instance.api->start(instance.get(), {}, &error));
  });
}

// Throws if the feed latches or cannot start, or the time for a swap runs out. A stream that ends,
// as one does that starts inside a chunked message, only starts again.
Steps wait_until(const OperationContext& context, FeedSet& feeds, Slot slot,
                 std::function<bool()> reached) {
  const FeedSet::Member& member = feeds[slot];
  const SupervisedFeed& feed = *member.feed;
  const std::int64_t timeout_ns = context.swap_timeout_ns;
  const std::int64_t deadline_ns = context.services.now().monotonic_ns + timeout_ns;
  const std::size_t failed_starts = feed.failed_starts();
  const std::size_t overflows = member.overflows;
  while (!reached()) {
    if (feed.latch()) sdk::fail(feed.latch()->code, "it is latched: ", feed.detail());
    if (feed.failed_starts() != failed_starts)
      sdk::fail(ACKLINE_UNAVAILABLE, "it cannot start: ", feed.detail());
    if (member.overflows != overflows)
      sdk::fail(
          ACKLINE_RESOURCE_EXHAUSTED,
          "it held more than feeds.max_held executions that the other feed had not delivered");
    if (context.services.now().monotonic_ns >= deadline_ns) {
      sdk::fail(ACKLINE_DEADLINE_EXCEEDED, "after ", timeout_ns / millisecond_ns, " ms, ",
                feed.healthy() ? "the other feed had not caught up"
                               : "it was not healthy: " + feed.detail());
    }
    co_await next_poll;
  }
}

Steps wait_for_catch_up(const OperationContext& context, FeedSet& feeds, Operation& operation,
                        Slot slot) {
  if (const auto& incumbent = feeds[other(slot)].feed) {
    operation.progress(cat("waiting until ", incumbent->name(),
                           " has delivered all that came before ", operation.name, "'s start"));
  }
  operation.next = "check the feed's source and the gateway's log, then try again";
  return wait_until(context, feeds, slot, [&feeds, slot] { return feeds.delivers(slot); });
}

// Takes a newcomer back to what it was. One that has caught up may be the only feed that delivers,
// and then it stays.
void undo(FeedSet& feeds, Slot slot, std::optional<Role> was) {
  if (feeds.caught_up(slot) && !feeds.caught_up(other(slot)) && feeds[other(slot)].feed) return;
  if (!was) {
    feeds.remove(slot);
  } else if (*was == Role::shadow) {
    feeds.set_role(slot, Role::shadow);
  }
}

Steps or_undo(Steps steps, FeedSet& feeds, Slot slot, std::optional<Role> was) {
  try {
    co_await steps;
  } catch (const std::exception&) {
    undo(feeds, slot, was);
    throw;
  }
}

// A drain is no proof, but an id from both feeds is, for its partition.
std::string report_proof(const FeedSet& feeds, Slot slot, Operation& operation, bool took_over) {
  const FeedSet::Member& member = feeds[slot];
  const Arbiter& arbiter = feeds.arbiter();
  operation.result["proven"] = member.proof != Proof::none;
  boost::json::array unproven;
  boost::json::array proven;
  std::string message;
  if (member.proof == Proof::offsets) {
    for (std::size_t partition = 0; partition < member.start_offsets.size(); ++partition)
      proven.emplace_back(partition);
    operation.result["proven_partitions"] = proven;
    message = ". Their offsets prove that nothing lies between them";
  } else if (member.proof == Proof::none && !took_over) {
    for (std::int32_t partition = 0; partition <= arbiter.highest_partition(); ++partition)
      (arbiter.proven_partitions().contains(partition) ? proven : unproven).emplace_back(partition);
    operation.result["proven_partitions"] = proven;
    message =
        ". The swap is unproven: the old feed was drained for a set time, so only partitions on "
        "which both feeds showed an execution are proven: " +
        boost::json::serialize(proven);
  }
  operation.result["unproven_partitions"] = unproven;
  return message;
}

Steps retire_other(const OperationContext& context, FeedSet& feeds, Operation& operation, Slot slot,
                   std::optional<Role> was) {
  const std::uint64_t gaps = feeds.gaps();
  co_await or_undo(wait_for_catch_up(context, feeds, operation, slot), feeds, slot, was);
  std::string message = cat("feed ", operation.name, " is serving");
  if (const SupervisedFeed* const incumbent = feeds[other(slot)].feed.get()) {
    const bool took_over = feeds.gaps() != gaps;
    message += cat(" in the place of ", incumbent->name());
    message += report_proof(feeds, slot, operation, took_over);
    if (took_over) message += ". A gap was counted meanwhile, so executions may have been lost";
    operation.result["gap"] = took_over;
    feeds.remove(other(slot));
  }
  operation.conclude(message);
}

Steps swap_feed(const OperationContext& context, FeedSet& feeds, Operation& operation) {
  std::optional<Role> was;
  Slot slot = 0;
  if (feeds.slots().size() == 2) {
    const std::optional<Slot> named = find(feeds, operation.name);
    if (!named || feeds[other(*named)].role == Role::shadow) {
      operation.refuse("two feeds are running, and a swap to a fresh one needs room for it",
                       "ackline ctl remove feed " + feeds[feeds.slots().back()].feed->name());
    }
    slot = *named;
    was = feeds[slot].role;
    if (const auto& latch = feeds[slot].feed->latch())
      operation.refuse("it is latched: " + latch->message,
                       "ackline ctl retry feed " + operation.name);
    if (operation.dry_run) co_return;
    if (was == Role::shadow) feeds.set_role(slot, Role::active);
  } else {
    std::unique_ptr<SupervisedFeed> newcomer;
    co_await load(context, feeds, operation, newcomer);
    if (operation.dry_run) co_return;
    slot = feeds.add(std::move(newcomer), Role::active);
  }
  co_await retire_other(context, feeds, operation, slot, was);
}

Steps add(const OperationContext& context, FeedSet& feeds, Operation& operation) {
  if (feeds.slots().size() == 2)
    operation.refuse("two feeds are running already", "remove one first");
  if (feeds.slots().empty() && operation.role == Role::shadow)
    operation.refuse("a shadow needs an active feed", "add it as active");
  std::unique_ptr<SupervisedFeed> newcomer;
  co_await load(context, feeds, operation, newcomer);
  if (operation.dry_run) co_return;
  const Slot slot = feeds.add(std::move(newcomer), operation.role);
  Steps started = operation.role == Role::active
                      ? wait_for_catch_up(context, feeds, operation, slot)
                      : wait_until(context, feeds, slot,
                                   [&feeds, slot] { return feeds[slot].feed->healthy(); });
  co_await or_undo(std::move(started), feeds, slot, std::nullopt);
  operation.conclude(
      cat("feed ", operation.name,
          operation.role == Role::active ? " is active and caught up" : " is in shadow"));
}

Steps try_feed(const OperationContext& context, FeedSet& feeds, Operation& operation) {
  operation.dry_run = true;
  std::unique_ptr<SupervisedFeed> never_set;
  co_await load(context, feeds, operation, never_set);
}

Steps promote(const OperationContext& context, FeedSet& feeds, Operation& operation) {
  const Slot slot = need(feeds, operation);
  if (feeds[slot].role != Role::shadow) operation.refuse("it is active already", "nothing");
  if (operation.dry_run) co_return;
  feeds.set_role(slot, Role::active);
  co_await or_undo(wait_for_catch_up(context, feeds, operation, slot), feeds, slot, Role::shadow);
  operation.conclude(cat("feed ", operation.name, " is active and caught up; the two feeds race"));
}

Steps remove(FeedSet& feeds, Operation& operation) {
  const Slot slot = need(feeds, operation);
  if (feeds.caught_up(slot) && !feeds.delivers(other(slot))) {
    operation.refuse("no other feed is caught up and healthy, so executions would be lost",
                     "swap it for another feed instead");
  }
  if (operation.dry_run) co_return;
  feeds.remove(slot);
  operation.conclude(cat("feed ", operation.name, " is removed"));
}

// The plugin is loaded afresh, so that a corrected schema or mapping takes effect.
Steps retry(const OperationContext& context, FeedSet& feeds, Operation& operation) {
  const std::vector<Slot> slots = feeds.slots();
  const auto latched = std::ranges::find_if(slots, [&](Slot slot) {
    return feeds[slot].feed->latch() &&
           (operation.name.empty() || feeds[slot].feed->name() == operation.name);
  });
  if (latched == slots.end())
    operation.refuse("no such feed is latched", "see the feeds with: ackline ctl status");
  const Slot slot = *latched;
  operation.name = feeds[slot].feed->name();
  std::unique_ptr<SupervisedFeed> fresh;
  co_await load(context, feeds, operation, fresh);
  if (operation.dry_run) co_return;
  feeds.revive(slot, std::move(fresh), operation.skip);
  operation.progress("waiting until it has read past where it stopped");
  operation.next =
      "correct the schema or mapping and retry, swap to the other feed, or give up what is unread "
      "with: retry --skip";
  const std::uint64_t barrier = feeds.request_barrier();
  co_await wait_until(context, feeds, slot, [&feeds, slot, barrier] {
    return feeds[slot].feed->barrier_passed() >= barrier;
  });
  operation.conclude(cat("feed ", operation.name, " is running again"));
}

}  // namespace

Steps change_feeds(const OperationContext& context, FeedSet& feeds, Operation& operation) {
  if (operation.op == "swap") return swap_feed(context, feeds, operation);
  if (operation.op == "try") return try_feed(context, feeds, operation);
  if (operation.op == "add") return add(context, feeds, operation);
  if (operation.op == "promote") return promote(context, feeds, operation);
  if (operation.op == "remove") return remove(feeds, operation);
  return retry(context, feeds, operation);
}

Steps reach_selection(OperationContext context, FeedSet& feeds, Selection selection,
                      Operation& operation) {
  // Left active if this fails: it keeps trying, and can take over should the old feed be dead.
  co_await retire_other(context, feeds, operation, need(feeds, operation), Role::active);
  const bool races = selection.feeds.size() > 1;
  if (!races && selection.shadow.empty()) co_return;
  operation.name = races ? selection.feeds.back() : selection.shadow;
  std::unique_ptr<SupervisedFeed> second;
  co_await load(context, feeds, operation, second);
  feeds.add(std::move(second), races ? Role::active : Role::shadow);
}

}  // namespace ackline::runtime
