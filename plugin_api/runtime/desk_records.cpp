// What the exchange says, and the chains' records: restored, followed, lent and handed over.
#include <ackline/sdk/ghost.hpp>

#include "desk.hpp"

namespace ackline::runtime {
namespace {

using sdk::view;

constexpr std::size_t released_per_tick = 512;

// Failing a date from before it was sent, the earlier of two clocks dates an order that is known.
void estimate_creation(const ackline_chain_record& record, OpenOrders::Facts& facts) {
  if (facts.created_after_unix_ns != 0 || record.version_count == 0) return;
  const ackline_version& oldest = *record.versions;
  if (view(oldest.order_id) != view(record.chain_id)) return;
  const std::int64_t earlier_unix_ns = std::min(oldest.received_unix_ns, record.transact_unix_ns);
  facts.created_after_unix_ns =
      std::max<std::int64_t>(earlier_unix_ns - FeedProgress::other_clock_slack_ns, 0);
}

}  // namespace

// Its executions would be filtered out, so it would never fill or end.
void Desk::check_account(const ackline_chain_record& record) const {
  if (sdk::has_ended(record.state) || settings_.accounts.contains(view(record.account))) return;
  sdk::fail(ACKLINE_FAILED_PRECONDITION, "order ", record.chain_id, " is open, but its account ",
            record.account, " is not among the configured accounts");
}

void Desk::restore(const JournalContents& stored) {
  standing_.restore(stored.cancel_alls);
  // The journal remembers for longer than the chain does, so late news of a forgotten order can
  // leave it there twice. The open one counts, so it goes first.
  std::deque<DecodedChain> closed;
  for (const std::string& bytes : stored.chains) {
    DecodedChain& chain = closed.emplace_back(bytes);
    restored_unix_ns_ = std::max(restored_unix_ns_, chain.record.transact_unix_ns);
    if (sdk::has_ended(chain.record.state)) continue;
    restore_chain(chain);
    closed.pop_back();
  }
  for (DecodedChain& chain : closed) {
    if (stored.has_dropped_chains && forgotten_unix_ns_ == 0 &&
        chain.notes.awaits_feed_unix_ns == 0) {
      forgotten_unix_ns_ = chain.record.transact_unix_ns;
    }
    restore_chain(chain);
  }
}

void Desk::restore_chain(DecodedChain& stored) {
  ackline_chain_record& record = stored.record;
  const ChainNotes& notes = stored.notes;
  check_account(record);
  // Any RPC may have left just before the stop, so the wait for its answer starts again.
  const std::int64_t now_unix_ns = chain_time();
  for (ackline_version& version : stored.versions) {
    version.sent_unix_ns = now_unix_ns;
    if (version.status == ACKLINE_VERSION_IN_FLIGHT) version.presumed = 1;
  }
  // A restart loses every connection. In format 1 the chain itself kept a standing cancel.
  const bool named = notes.cancel_stands || record.owner != 0 || record.cancel_wanted != 0;
  record.owner = 0;
  record.cancel_wanted = 0;
  if (record.cancel_sent_unix_ns != 0) record.cancel_sent_unix_ns = now_unix_ns;

  const bool ended = sdk::has_ended(record.state);
  sdk::ErrorSlot error;
  const ackline_status status = chain_->api().import_record(chain_->get(), &record, &error);
  if (ended && status == ACKLINE_ALREADY_EXISTS) return;
  error.check(status);
  if (!ended || sdk::may_be_ghost(record)) {
    standing_.restore(record, {notes.serial, named});
    standing_.follow(record, now_.monotonic_ns);
  }
  if (!ended) {
    OpenOrders::Facts& facts = *open_.follow(record).facts;
    facts.created_after_unix_ns = notes.created_after_unix_ns;
    facts.created_unix_ns = notes.created_unix_ns;
    facts.other_terms = notes.other_terms;
    facts.restored = true;
    estimate_creation(record, facts);
  } else if (notes.awaits_feed_unix_ns != 0) {
    ended_.await_feed(record, encode(record), notes.awaits_feed_unix_ns);
  } else {
    ended_.note(view(sdk::may_be_ghost(record) ? record.chain_id : record.exchange_order_id));
    ended_.advance(view(record.symbol), record.transact_unix_ns);
  }
}

void Desk::seed(const ackline_chain_record& record) {
  check_account(record);
  ackline_chain_record own = record;
  own.struct_size = sizeof own;
  own.cancel_wanted = 0;
  chain_time();
  chain_->call(&ackline_chain_api::import_record, &own);
  if (record.cancel_wanted != 0) standing_.restore(own, {standing_.last_serial() + 1, true});
  on_changed(own);
}

std::size_t Desk::hand_over(std::unique_ptr<HostedChain>& successor, bool dry_run) {
  std::size_t exported = 0;
  chain_->each(selecting(ACKLINE_SELECT_ALL), [&](const ackline_chain_record& record) {
    successor->call(&ackline_chain_api::import_record, &record);
    exported += sdk::has_ended(record.state) ? 0 : 1;
  });
  std::size_t imported = 0;
  successor->each(selecting(ACKLINE_SELECT_OPEN),
                  [&imported](const ackline_chain_record&) { ++imported; });
  if (imported != exported)
    sdk::fail(ACKLINE_DATA_LOSS, "it was given ", exported, " open chains, but holds ", imported);
  if (successor->lost_exposure())
    sdk::fail(ACKLINE_DATA_LOSS, "an exposure that it told during the import was lost");
  if (!dry_run) {
    chain_->serve(nullptr);
    chain_.swap(successor);
    chain_->serve(this);
  }
  return exported;
}

void Desk::apply(const ackline_batch& batch, std::int64_t arrival_monotonic_ns, bool checks_totals,
                 std::optional<std::size_t>& jump) {
  const std::int64_t now_unix_ns = chain_time();
  const ackline_chain_api& api = chain_->api();
  sdk::ErrorSlot error;
  ackline_status failure = ACKLINE_OK;
  const auto note = [&failure](ackline_status status) {
    failure = status != ACKLINE_OK ? status : failure;
  };
  arrival_monotonic_ns_ = arrival_monotonic_ns;
  source_ = Source::execution;
  const auto executions = sdk::executions(batch);
  for (std::size_t index = 0; index < executions.size() && !jump; ++index) {
    const ackline_execution& execution = executions[index];
    const bool is_latest = ended_.advance(view(execution.symbol), execution.transact_unix_ns);
    if (!settings_.accounts.contains(view(execution.account))) continue;
    note(sdk::guard(&error, [&]() -> ackline_status {
      if (!recall(execution, is_latest)) return ACKLINE_OK;
      if (checks_totals && execution.cum_qty_scaled > execution.last_qty_scaled) {
        const std::optional<Filled> known = filled(execution);
        if (known && known->is_short_of(execution)) jump = index;
        if (jump) return ACKLINE_OK;
      }
      read_facts(&execution);
      return api.apply_execution(chain_->get(), &execution, now_unix_ns, &error);
    }));
  }
  source_ = Source::other;
  read_facts(nullptr);
  for (const ackline_cancel_reject& reject : sdk::cancel_rejects(batch)) {
    if (!jump) note(api.apply_cancel_reject(chain_->get(), &reject, now_unix_ns, &error));
  }
  arrival_monotonic_ns_ = 0;
  error.check(failure);
}

// The feed may bring it yet, so an order that it ends is kept as one that a search has ended.
bool Desk::apply_fetched(const ackline_execution& execution) {
  if (!recall(execution, false)) return false;
  if (execution.transact_unix_ns <= forgotten_unix_ns_ && !filled(execution)) return false;
  const std::uint64_t sequence = counters_.sequence;
  sdk::ErrorSlot error;
  read_facts(&execution);
  source_ = Source::search;
  const ackline_status status =
      chain_->api().apply_execution(chain_->get(), &execution, chain_time(), &error);
  source_ = Source::other;
  read_facts(nullptr);
  error.check(status);
  return counters_.sequence != sequence;
}

std::optional<Desk::Filled> Desk::filled(const ackline_execution& report) const {
  std::optional<Filled> known;
  ackline_chain_query query = selecting(ACKLINE_SELECT_ONE);
  query.exchange_order_id = report.exchange_order_id;
  chain_->each(query, [&known](const ackline_chain_record& record) {
    known = {record.cum_qty_scaled, record.transact_unix_ns};
  });
  if (!known && !chain_->awaiting_exchange_id(view(report.clord_id)).empty()) known.emplace();
  return known;
}

bool Desk::has_forgotten(const ackline_execution& report) const {
  return report.transact_unix_ns <= forgotten_unix_ns_ ||
         ended_.contains(view(report.exchange_order_id));
}

// For the changes that the report is about to cause. Null once it has.
void Desk::read_facts(const ackline_execution* report) {
  foreign_terms_ = report != nullptr && has_foreign_terms(*report);
  created_unix_ns_ = report != nullptr ? report->create_unix_ns : 0;
}

// The chain would take an order that it has forgotten for a new one, and answer it again.
bool Desk::recall(const ackline_execution& execution, bool is_latest) {
  const std::string_view exchange_order_id = view(execution.exchange_order_id);
  const bool rejects_ghost =
      execution.type == ACKLINE_EXECUTION_REJECTED && ended_.contains(view(execution.clord_id));
  if (!rejects_ghost && !ended_.contains(exchange_order_id)) return true;
  ackline_chain_query query = selecting(ACKLINE_SELECT_ONE);
  (rejects_ghost ? query.order_id : query.exchange_order_id) =
      rejects_ghost ? execution.clord_id : execution.exchange_order_id;
  bool held = false;
  chain_->each(query, [&held](const ackline_chain_record&) { held = true; });
  if (held) return true;
  const std::string* const awaited = ended_.awaited(exchange_order_id);
  if (awaited == nullptr) return is_latest && !rejects_ghost;
  const DecodedChain stored(*awaited);
  sdk::ErrorSlot error;
  const ackline_status status = chain_->api().import_record(chain_->get(), &stored.record, &error);
  if (status != ACKLINE_ALREADY_EXISTS) error.check(status);
  return true;
}

// Terms that the exchange adds to an order of ours would come back with a replace, so only those
// of an order that was placed or replaced elsewhere count.
bool Desk::has_foreign_terms(const ackline_execution& order) const {
  bool ours = false;
  chain_->with(view(order.clord_id),
               [&ours](const ackline_chain_record& record) { ours = record.user.size != 0; });
  return !ours && feeds_.other_terms().are_in(order);
}

// For an order that a search shows to be as we hold it.
void Desk::note_terms(const ackline_execution& order) {
  if (!has_foreign_terms(order)) return;
  ackline_chain_query query = selecting(ACKLINE_SELECT_ONE);
  query.exchange_order_id = order.exchange_order_id;
  chain_->each(query, [this](const ackline_chain_record& record) {
    if (OpenOrders::Facts* const facts = open_.find(view(record.chain_id)))
      facts->other_terms = true;
  });
}

bool Desk::reconcile(ackline_finding finding) {
  std::uint8_t differs = 0;
  sdk::ErrorSlot error;
  read_facts(finding.order);
  source_ = Source::search;
  const ackline_status status =
      chain_->api().reconcile(chain_->get(), &finding, chain_time(), &differs, &error);
  source_ = Source::other;
  read_facts(nullptr);
  error.check(status);
  return differs != 0;
}

void Desk::on_changed(const ackline_chain_record& record) {
  const StandingCancels::Mark mark = standing_.follow(record, now_.monotonic_ns);
  ChainNotes notes{mark.serial, mark.named};
  if (const OpenOrders::Change change = open_.follow(record); change.facts != nullptr) {
    note_open(record, change, notes);
  } else {
    note_ended(record, change.was_open, notes);
  }
  if (journal_ != nullptr) journal_->put_chain(record, notes);
}

void Desk::note_open(const ackline_chain_record& record, const OpenOrders::Change& change,
                     ChainNotes& notes) {
  OpenOrders::Facts& facts = *change.facts;
  const bool unsent = record.state == ACKLINE_STATE_PENDING && record.exchange_order_id.size == 0;
  if (!change.was_open && unsent && source_ == Source::other)
    facts.created_after_unix_ns =
        feeds_.progress().earliest_creation_unix_ns(view(record.symbol), now_.monotonic_ns);
  if (created_unix_ns_ != 0) facts.created_unix_ns = created_unix_ns_;
  estimate_creation(record, facts);
  facts.other_terms = facts.other_terms || foreign_terms_;
  notes.created_after_unix_ns = facts.created_after_unix_ns;
  notes.created_unix_ns = facts.created_unix_ns;
  notes.other_terms = facts.other_terms;
}

void Desk::note_ended(const ackline_chain_record& record, bool was_open, ChainNotes& notes) {
  const std::string_view exchange_order_id = view(record.exchange_order_id);
  if (sdk::may_be_ghost(record)) return ended_.note(view(record.chain_id));
  if (exchange_order_id.empty()) return;
  const bool ahead_of_feed = source_ == Source::search || (was_open && source_ == Source::other);
  if (!ahead_of_feed && ended_.awaited(exchange_order_id) == nullptr)
    return ended_.note(exchange_order_id);
  notes.awaits_feed_unix_ns = std::max<std::int64_t>(
      {record.transact_unix_ns, feeds_.progress().at_least_unix_ns(now_.monotonic_ns), 1});
  ended_.await_feed(record, encode(record), notes.awaits_feed_unix_ns);
}

void Desk::tick() {
  chain_->call(&ackline_chain_api::tick, chain_time());
  for (const std::string& bytes : ended_.take_passed(released_per_tick)) {
    const DecodedChain passed(bytes);
    const bool superseded = open_.find(view(passed.record.chain_id)) != nullptr;
    if (journal_ != nullptr && !superseded) journal_->put_chain(passed.record, {});
  }
  waiting_metric_.record(static_cast<double>(dispatch_.waiting()));
  standing_metric_.record(static_cast<double>(standing_.count()));
  standing_refused_metric_.record(static_cast<double>(standing_.refused_count()));
}

// The host reads a standing cancel from the record, where a chain that kept it would have it.
std::int32_t Desk::lend(const ackline_chain_record& record, ackline_record_visitor visit,
                        void* context) const {
  if (!standing_.is_named(view(record.chain_id))) return visit(context, &record);
  ackline_chain_record named = record;
  named.struct_size = sizeof named;
  named.cancel_wanted = 1;
  return visit(context, &named);
}

void Desk::visit_chains(ackline_chain_query query, ackline_record_visitor visit,
                        void* context) const {
  query.struct_size = sizeof query;
  const ackline_time now = services_.now();
  if (query.before_unix_ns > 0 && query.before_unix_ns < INT64_MAX / 2)
    query.before_unix_ns += services_.steady_unix_ns(now) - now.unix_ns;
  chain_->each(
      query, [&](const ackline_chain_record& record) { return lend(record, visit, context) == 0; });
}

std::size_t Desk::open_orders(const ackline_open_orders_query& query, ackline_record_visitor visit,
                              void* context) const {
  return open_.page(query, [&](std::string_view chain_id) {
    std::int32_t stop = 0;
    chain_->with(chain_id,
                 [&](const ackline_chain_record& record) { stop = lend(record, visit, context); });
    return stop == 0;
  });
}

}  // namespace ackline::runtime
