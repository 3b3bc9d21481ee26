// The chains' records: indexed, journaled, queried and handed over.
#include "orders/order_manager.hpp"
#include "support/invariant.hpp"

namespace ackline::runtime {
namespace {

using sdk::view;

constexpr std::size_t released_per_tick = 512;

// A host sees and seeds a standing cancel in the record's cancel_wanted. The runtime keeps those
// cancels itself, so the flag is added on the way to the host, and taken off on the way from it.
ackline_chain_record with_cancel_wanted(const ackline_chain_record& record, bool wanted) noexcept {
  ackline_chain_record copy = sdk::widened(record);
  copy.cancel_wanted = wanted;
  return copy;
}

}  // namespace

// Its executions would be filtered out, so it would never fill or end.
void OrderManager::check_account(const ackline_chain_record& record) const {
  if (sdk::has_ended(record.state) || settings_.accounts.contains(view(record.account))) return;
  sdk::fail(ACKLINE_FAILED_PRECONDITION, "order ", record.chain_id, " is open, but its account ",
            record.account,
            " is not among the configured accounts. To remove one, reload a running host");
}

void OrderManager::seed(const ackline_chain_record& record) {
  check_account(record);
  const ackline_chain_record own = with_cancel_wanted(record, false);
  chain_time();
  sdk::ErrorSlot error;
  error.check(chain_->import_record(own, error));
  if (record.cancel_wanted != 0) standing_.restore(own, {standing_.last_serial() + 1, true});
  on_changed(own);
}

std::size_t OrderManager::hand_over(std::unique_ptr<HostedChain>& successor, bool dry_run) {
  std::size_t exported = 0;
  chain_->each(selecting(ACKLINE_SELECT_ALL), [&](const ackline_chain_record& record) {
    sdk::ErrorSlot error;
    error.check(successor->import_record(record, error));
    exported += sdk::has_ended(record.state) ? 0 : 1;
  });
  std::size_t imported = 0;
  successor->each(selecting(ACKLINE_SELECT_OPEN),
                  [&imported](const ackline_chain_record&) { ++imported; });
  if (imported != exported)
    sdk::fail(ACKLINE_DATA_LOSS, "it was given ", exported, " open chains, but holds ", imported);
  if (successor->lost_exposure())
    sdk::fail(ACKLINE_DATA_LOSS, "an exposure that it reported during the import was lost");
  if (!dry_run) {
    chain_->serve(nullptr);
    chain_.swap(successor);
    chain_->serve(this);
  }
  return exported;
}

void OrderManager::on_changed(const ackline_chain_record& record) {
  require(record.version_count != 0 && sdk::versions(record).well_formed(),
          "a chain has at least one version");
  const StandingCancels::Mark mark = standing_.follow(record, now_.monotonic_ns);
  ChainNotes notes{mark.serial, mark.flagged};
  notes.inherited = sdk::str(inherited_.follow(record));
  if (const OpenOrders::Change change = open_.follow(record); change.facts != nullptr) {
    note_open(record, change, notes);
  } else {
    note_ended(record, change.was_open, notes);
  }
  if (journal_ != nullptr) journal_->put_chain(record, notes);
}

void OrderManager::note_open(const ackline_chain_record& record, const OpenOrders::Change& change,
                             ChainNotes& notes) {
  OpenOrders::Facts& facts = *change.facts;
  const bool unsent = record.state == ACKLINE_STATE_PENDING && record.exchange_order_id.size == 0;
  if (!change.was_open && unsent && source_ == Source::other)
    facts.created_after_unix_ns =
        feeds_.progress().earliest_creation_unix_ns(view(record.symbol), now_.monotonic_ns);
  if (report_ != nullptr && report_->create_unix_ns != 0)
    facts.created_unix_ns = report_->create_unix_ns;
  facts.estimate_creation(record);
  facts.other_terms = facts.other_terms || foreign_terms_;
  notes.created_after_unix_ns = facts.created_after_unix_ns;
  notes.created_unix_ns = facts.created_unix_ns;
  notes.other_terms = facts.other_terms;
}

void OrderManager::note_ended(const ackline_chain_record& record, bool was_open,
                              ChainNotes& notes) {
  const std::string_view exchange_order_id = view(record.exchange_order_id);
  if (sdk::is_presumed_rejected(record)) return ended_.note(view(record.chain_id));
  if (exchange_order_id.empty()) return;
  const bool ahead_of_feed = source_ == Source::search || (was_open && source_ == Source::other);
  if (!ahead_of_feed && ended_.awaited(exchange_order_id) == nullptr)
    return ended_.note(exchange_order_id);
  notes.awaits_feed_unix_ns = std::max<std::int64_t>(
      {record.transact_unix_ns, feeds_.progress().at_least_unix_ns(now_.monotonic_ns), 1});
  ended_.await_feed(record, encode(record), notes.awaits_feed_unix_ns);
}

void OrderManager::tick() {
  chain_->tick(chain_time());
  for (const std::string& bytes : ended_.take_passed(released_per_tick)) {
    const DecodedChain passed(bytes);
    const bool superseded = open_.find(view(passed.record.chain_id)) != nullptr;
    if (journal_ != nullptr && !superseded) journal_->put_chain(passed.record, {});
  }
  waiting_metric_.record(static_cast<double>(dispatch_.waiting()));
  standing_metric_.record(static_cast<double>(standing_.count()));
  standing_refused_metric_.record(static_cast<double>(standing_.refused_count()));
}

std::int32_t OrderManager::pass_to_host(const ackline_chain_record& record,
                                        ackline_record_visitor visit, void* context) const {
  if (!standing_.is_flagged(view(record.chain_id))) return visit(context, &record);
  const ackline_chain_record flagged = with_cancel_wanted(record, true);
  return visit(context, &flagged);
}

OrderSummary OrderManager::summarize(const ackline_chain_record& record) const {
  const OpenOrders::Facts* const facts = open_.find(view(record.chain_id));
  return {std::string(view(record.chain_id)),
          std::string(view(record.account)),
          std::string(view(record.exchange_order_id)),
          record.state,
          record.transact_unix_ns,
          record.missing != 0,
          facts != nullptr ? std::optional(*facts) : std::nullopt};
}

std::optional<OrderSummary> OrderManager::find(std::string_view chain_id) const {
  std::optional<OrderSummary> found;
  chain_->with(chain_id, [&](const ackline_chain_record& record) { found = summarize(record); });
  return found;
}

std::vector<OrderSummary> OrderManager::overdue(std::int64_t before_unix_ns) const {
  ackline_chain_query query = selecting(ACKLINE_SELECT_OVERDUE);
  query.before_unix_ns = before_unix_ns;
  std::vector<OrderSummary> orders;
  chain_->each(query, [&](const ackline_chain_record& record) {
    if (!cancel_is_fresh(record, before_unix_ns)) orders.push_back(summarize(record));
  });
  return orders;
}

bool OrderManager::is_overdue(std::string_view chain_id, std::int64_t before_unix_ns) const {
  bool unanswered = false;
  chain_->with(chain_id, [&](const ackline_chain_record& record) {
    if (sdk::has_ended(record.state) || cancel_is_fresh(record, before_unix_ns)) return;
    unanswered = record.cancel_sent_unix_ns != 0 && record.cancel_sent_unix_ns < before_unix_ns;
    for (const ackline_version& version : sdk::versions(record)) {
      unanswered = unanswered || (version.status == ACKLINE_VERSION_IN_FLIGHT &&
                                  version.send_state == ACKLINE_SEND_DONE &&
                                  version.sent_unix_ns < before_unix_ns);
    }
  });
  return unanswered;
}

void OrderManager::visit_chains(ackline_chain_query query, ackline_record_visitor visit,
                                void* context) const {
  query.struct_size = sizeof query;
  const ackline_time now = services_.now();
  if (query.before_unix_ns > 0 && query.before_unix_ns < INT64_MAX / 2)
    query.before_unix_ns += services_.steady_unix_ns(now) - now.unix_ns;
  chain_->each(query, [&](const ackline_chain_record& record) {
    return pass_to_host(record, visit, context) == 0;
  });
}

std::size_t OrderManager::open_orders(const ackline_open_orders_query& query,
                                      ackline_record_visitor visit, void* context) const {
  return open_.page(query, [&](std::string_view chain_id) {
    std::int32_t stop = 0;
    chain_->with(chain_id, [&](const ackline_chain_record& record) {
      stop = pass_to_host(record, visit, context);
    });
    return stop == 0;
  });
}

}  // namespace ackline::runtime
