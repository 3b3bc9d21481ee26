// The kill switch: halt, with or without canceling, and resume.
#include "control/config_reading.hpp"
#include "control/operation.hpp"

namespace ackline::runtime {
namespace {

using sdk::cat;

constexpr std::int64_t recount_period_ns = 20 * millisecond_ns;
constexpr std::int64_t progress_period_ns = 500 * millisecond_ns;
constexpr std::size_t most_listed = 20;

// A misspelt name would halt nothing, and seem to have worked.
Halt halt_named(const Parts& parts, Operation& operation) {
  const Halts& halts = parts.need_orders().halts();
  const Roster& roster = parts.roster->roster();
  const std::string& name = operation.name;
  Halt halt{.since_unix_ns = parts.services.now().unix_ns};
  operation.impact = "none; nothing has changed";
  operation.next = "check the name";
  if (operation.kind == "account") {
    if (const auto* const account = roster.find_account(name)) {
      std::tie(halt.account, halt.account_id) = std::tie(account->first, account->second.id);
      return halt;
    }
    for (const Halt& old : halts.list()) {
      if (old.account == name || old.account_id == name) return old;
    }
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "there is no account ", name);
  }
  halt.symbol = name;
  const Symbols& symbols = roster.settings().symbols;
  if (!name.empty() && !symbols.empty() && !symbols.contains(name) && !roster.is_former(name) &&
      !halts.has(halt) && parts.roster->open_in(name) == 0) {
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "there is no symbol ", name);
  }
  return halt;
}

// Calls visit with each account that the halt touches, whether or not it is followed yet.
template <class Visit>
void each_account(const Parts& parts, const Halt& halt, Visit visit) {
  if (!halt.account.empty()) return visit(halt.account);
  for (const Accounts* accounts :
       {&std::as_const(parts.settings.orders.listed), &parts.roster->roster().draining()}) {
    for (const auto& [name, account] : *accounts) visit(name);
  }
}

std::size_t count_open(const Parts& parts, const Halt& halt) {
  std::size_t open = 0;
  each_account(parts, halt, [&](const std::string& account) {
    open += parts.orders->open().count(account, halt.symbol);
  });
  return open;
}

// Why the exchange may have orders that the chains lack, or empty.
std::string why_unsure(const Parts& parts, const Halt& halt) {
  std::string why(parts.recovery->why_not_ready());
  const OrderSettings& settings = parts.settings.orders;
  each_account(parts, halt, [&](const std::string& account) {
    const bool is_new = settings.listed.contains(account) && !settings.accounts.contains(account);
    if (why.empty() && (is_new || parts.recovery->needs_snapshot(account)))
      why = cat("the open orders of ", account, " have yet to be read from the exchange");
  });
  if (why.empty() && !parts.feeds.healthy()) why = "the feed is not healthy";
  return why;
}

// Puts the first few in the result too.
std::string list_open(const Parts& parts, const Halt& halt, Operation& operation) {
  boost::json::array listed;
  std::string text;
  each_account(parts, halt, [&](const std::string& account) {
    if (listed.size() == most_listed) return;
    const ackline_open_orders_query query{sizeof query,          0, sdk::str(account),
                                          sdk::str(halt.symbol), 0, most_listed - listed.size()};
    parts.orders->open().page(query, [&](std::string_view chain_id) {
      const std::optional<OrderSummary> order = parts.orders->find(chain_id);
      text += cat(text.empty() ? "" : ", ", chain_id, " of ", account);
      listed.push_back(
          boost::json::object{{"order_id", chain_id},
                              {"exchange_order_id", order ? order->exchange_order_id : ""},
                              {"account", account}});
      return true;
    });
  });
  operation.result["still_open"] = std::move(listed);
  return text;
}

void cancel_halted(const Parts& parts, const Halt& halt) {
  each_account(parts, halt, [&](const std::string& account) {
    parts.orders->cancel_every(account, halt.symbol);
  });
  parts.services.wake();
}

// Ends when nothing is open, or when none has ended for the time allowed.
Steps await_cancels(const Parts& parts, const Halt& halt, Operation& operation,
                    std::vector<std::string>& missing) {
  const auto now_ns = [&parts] { return parts.services.now().monotonic_ns; };
  std::size_t fewest = SIZE_MAX;
  std::int64_t deadline_ns = 0;
  for (std::int64_t next_progress_ns = INT64_MIN; parts.orders->halts().has(halt);) {
    const std::size_t open = count_open(parts, halt);
    const std::string unsure = why_unsure(parts, halt);
    if (open == 0 && unsure.empty()) co_return;
    if (open < fewest) deadline_ns = now_ns() + operation.timeout_ns;
    fewest = std::min(fewest, open);
    if (now_ns() >= deadline_ns) {
      if (open != 0) {
        missing.push_back(cat(
            open, open == 1 ? " order is" : " orders are",
            " still open, and their cancels are being retried: ", list_open(parts, halt, operation),
            open > most_listed ? ", ..." : ""));
      }
      if (!unsure.empty()) missing.push_back("more may be open, as " + unsure);
      co_return;
    }
    if (now_ns() >= next_progress_ns) {
      next_progress_ns = now_ns() + progress_period_ns;
      operation.progress(cat("canceling: ", open, " open", unsure.empty() ? "" : "; ", unsure));
    }
    for (const std::int64_t until_ns = now_ns() + recount_period_ns; now_ns() < until_ns;)
      co_await next_poll;
    // For those that have been adopted meanwhile.
    if (parts.orders->halts().has(halt)) cancel_halted(parts, halt);
  }
}

std::string titles_of(const std::vector<Halt>& halts) {
  std::vector<std::string> titles(halts.size());
  std::ranges::transform(halts, titles.begin(), &Halt::title);
  return first_few(titles);
}

}  // namespace

Steps halt(const Parts& parts, Operation& operation) {
  const Halt halt = halt_named(parts, operation);
  OrderManager& orders = *parts.orders;
  if (operation.dry_run) {
    operation.conclude(cat("dry run: it would halt ", halt.title(), ", with ",
                           count_open(parts, halt), " open, and nothing has changed"));
    co_return;
  }
  std::vector<std::uint64_t> calls = orders.halt(halt);
  if (operation.cancel) cancel_halted(parts, halt);
  operation.result["applied"] = true;
  operation.impact = "the halt is in force: no new place or replace leaves there";
  operation.next = "run it again to go on waiting; see ackline ctl status";
  operation.progress("the halt is in force");
  if (operation.timeout_ns == 0) operation.timeout_ns = parts.settings.orders.answer_timeout_ns;
  const std::int64_t deadline_ns = parts.services.now().monotonic_ns + operation.timeout_ns;

  std::vector<std::string> missing;
  bool is_synced = false;
  if (parts.journal != nullptr) {
    co_await parts.journal->sync(is_synced);
    if (!is_synced) {
      missing.push_back("it is not journaled, so a crash would lift it: " +
                        parts.journal->why_not_synced());
    }
  }
  const auto has_returned = [&orders](std::uint64_t call) { return !orders.is_under_way(call); };
  for (std::erase_if(calls, has_returned);
       !calls.empty() && parts.services.now().monotonic_ns < deadline_ns;
       std::erase_if(calls, has_returned)) {
    co_await next_poll;
  }
  if (!calls.empty())
    missing.push_back(
        cat("places or replaces that left before it have not returned: ", calls.size()));
  if (operation.cancel) co_await await_cancels(parts, halt, operation, missing);

  const std::size_t open = count_open(parts, halt);
  operation.result["journaled"] = is_synced;
  operation.result["calls_outstanding"] = calls.size();
  operation.result["open_orders"] = open;
  if (!orders.halts().has(halt)) {
    operation.impact = "the halt is lifted; orders that it began to cancel are still canceled";
    operation.next = "halt again, if that was not meant";
    sdk::fail(ACKLINE_ABORTED, "it was resumed meanwhile");
  }
  if (!missing.empty()) {
    std::string cause;
    for (const std::string& each : missing) cause += cat(cause.empty() ? "" : "; ", each);
    sdk::fail(ACKLINE_DEADLINE_EXCEEDED, cause);
  }
  operation.conclude(
      cat("halted ", halt.title(), "; ",
          operation.cancel ? "nothing is open" : cat("open orders, which can still trade: ", open),
          parts.journal == nullptr ? ". There is no journal, so a restart lifts the halt" : ""));
}

Steps resume(const Parts& parts, Operation& operation) {
  const Halt halt = halt_named(parts, operation);
  OrderManager& orders = *parts.orders;
  std::vector<Halt> others = orders.halts().list();
  const bool was_halted =
      std::erase_if(others, [&](const Halt& each) { return each.has_target_of(halt); }) != 0;
  // Of those, the ones that hold all of its target back, or are all within it.
  std::vector<Halt> nested = others;
  std::erase_if(nested,
                [&](const Halt& each) { return each.kind() != "all" && halt.kind() != "all"; });
  if (!was_halted && !nested.empty()) {
    operation.refuse("there is no halt of just that, but there is of " + titles_of(nested),
                     "resume each by the target that it was halted with");
  }
  if (operation.dry_run) {
    operation.conclude(cat("dry run: it would resume ", halt.title(), ", and nothing has changed"));
    co_return;
  }
  orders.resume(halt);
  operation.result["applied"] = true;
  operation.conclude(cat(was_halted ? "resumed " : "there is no halt of ", halt.title(),
                         others.empty() ? "" : "; still halted: " + titles_of(others)));
  if (parts.journal == nullptr) co_return;
  bool is_synced = false;
  co_await parts.journal->sync(is_synced);
  if (is_synced) co_return;
  operation.impact = "the halt is lifted, but a crash would bring it back";
  operation.next = "see to the journal";
  sdk::fail(ACKLINE_UNAVAILABLE, "it is not journaled: ", parts.journal->why_not_synced());
}

}  // namespace ackline::runtime
