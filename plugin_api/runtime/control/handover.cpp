// A handover, up to the moment when the journal can be given up.
#include "control/operation.hpp"

namespace ackline::runtime {
namespace {

using sdk::cat;

constexpr std::int64_t report_wait_ns = second_ns;
// What is still unanswered after this, the successor settles.
constexpr std::int64_t answer_wait_ns = 500 * millisecond_ns;

template <class Holds>
Steps wait_until(const Services& services, std::int64_t most_ns, Holds holds) {
  const std::int64_t until_ns = services.now().monotonic_ns + most_ns;
  while (!holds() && services.now().monotonic_ns < until_ns) co_await next_poll;
}

void check_journal(const Journal& journal, Operation& operation) {
  if (journal.healthy() && journal.why_not_leased().empty()) return;
  operation.refuse("a standby cannot be given all that this side has: " + journal.why_not_synced(),
                   "correct that; or stop this side, and the standby takes over with what it has");
}

// A report can outlive its standby, so only a second one shows that it is there. One on this
// machine comes first.
Steps await_standby(const Parts& parts, Operation& operation) {
  Journal& journal = *parts.journal;
  std::map<std::string, std::uint64_t> first_beats;
  const auto has_answered = [&] {
    for (const StandbyReport& report : journal.standbys()) {
      if (!report.warm || report.beat == first_beats.emplace(report.id, report.beat).first->second)
        continue;
      operation.result["standby"] = report.id;
      return true;
    }
    return false;
  };
  const bool has_local_standby = std::ranges::any_of(journal.standbys(), &StandbyReport::is_local);
  journal.attend_to_standbys(report_wait_ns);
  // A standby on this machine reads SQLite, so the less that is left for the pause the better.
  if (bool is_synced = false; has_local_standby) {
    for (Steps syncing = journal.sync(is_synced); syncing.advance();) {
      has_answered();  // So that the two waits overlap.
      co_await next_poll;
    }
  }
  check_journal(journal, operation);
  co_await wait_until(parts.services, report_wait_ns, has_answered);
  if (operation.result.contains("standby")) co_return;
  std::string cause = "there is no warm standby";
  for (const StandbyReport& report : journal.standbys())
    cause += cat("; ", report.id, ": ", report.warm ? "it has fallen silent" : report.detail);
  operation.refuse(cause, "start one with ackline serve --standby, and wait for its line");
}

Steps finish_in_flight(const Parts& parts, Operation& operation) {
  OrderManager& orders = *parts.orders;
  orders.set_leaving(OrderManager::Leaving::draining);
  co_await wait_until(parts.services, parts.settings.orders.answer_timeout_ns,
                      [&orders] { return !orders.has_place_or_replace_outstanding(); });
  orders.set_leaving(OrderManager::Leaving::closed);
  const std::int64_t now_unix_ns = parts.services.steady_unix_ns(parts.services.now());
  const std::size_t late_already = orders.overdue(now_unix_ns - answer_wait_ns).size();
  co_await wait_until(parts.services, answer_wait_ns, [&] {
    return orders.commands_outstanding() == 0 && orders.open().awaiting_count() <= late_already;
  });
  orders.set_leaving(OrderManager::Leaving::no);  // In case it is refused.
  check_journal(*parts.journal, operation);
  orders.set_leaving(OrderManager::Leaving::closed);
}

}  // namespace

Steps hand_over(const Parts& parts, Operation& operation) {
  operation.impact = "none; this side is still active";
  if (parts.journal == nullptr)
    operation.refuse("there is no standby without a journal", "add \"journal\" to the config");
  co_await await_standby(parts, operation);
  const std::string standby(operation.result.at("standby").as_string());
  if (operation.dry_run) {
    operation.conclude(
        cat("dry run: it would hand over to ", standby, ", and nothing has changed"));
    co_return;
  }
  operation.progress(cat("the standby ", standby, " is warm; finishing what is in flight"));
  if (parts.orders != nullptr) co_await finish_in_flight(parts, operation);
  operation.conclude("handing over to " + standby);
}

}  // namespace ackline::runtime
