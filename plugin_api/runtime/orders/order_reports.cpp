// Executions and search results, on their way to the chain.
#include "orders/order_manager.hpp"

namespace ackline::runtime {

using sdk::view;

// While it lives, the chain's changes are known to come from that report.
class OrderManager::ReportScope {
 public:
  ReportScope(OrderManager& orders, Source source, const ackline_execution* report)
      : orders_(orders) {
    orders.foreign_terms_ = report != nullptr && orders.has_foreign_terms(*report);
    orders.report_ = report;
    orders.source_ = source;
  }
  ~ReportScope() {
    orders_.source_ = Source::other;
    orders_.foreign_terms_ = false;
    orders_.report_ = nullptr;
  }
  ReportScope(const ReportScope&) = delete;
  ReportScope& operator=(const ReportScope&) = delete;

 private:
  OrderManager& orders_;
};

void OrderManager::apply(const ackline_batch& batch, std::int64_t arrival_monotonic_ns,
                         Checks checks, std::optional<std::size_t>& jump) {
  const std::int64_t now_unix_ns = chain_time();
  const auto skips_fills = [this](const ackline_execution& execution) {
    if (execution.cum_qty_scaled <= execution.last_qty_scaled) return false;
    const std::optional<Filled> known = filled(execution);
    return known && known->is_short_of(execution);
  };
  sdk::ErrorSlot last_failure;
  arrival_monotonic_ns_ = arrival_monotonic_ns;
  const auto executions = sdk::executions(batch);
  for (std::size_t index = 0; index < executions.size() && !jump; ++index) {
    const ackline_execution& execution = executions[index];
    const bool is_latest = ended_.advance(view(execution.symbol), execution.transact_unix_ns);
    if (!settings_.accounts.contains(view(execution.account))) continue;
    sdk::guard(&last_failure, [&] {
      if (!prepare_chain_for(execution, is_latest)) return;
      const auto& until_unix_ns = checks.answers_until_unix_ns;
      if ((checks.totals && skips_fills(execution)) ||
          (until_unix_ns && overtakes_answer(execution, *until_unix_ns))) {
        jump = index;
        return;
      }
      const ReportScope scope(*this, Source::execution, &execution);
      chain_->apply(execution, now_unix_ns);
    });
  }
  for (const ackline_cancel_reject& reject : sdk::cancel_rejects(batch)) {
    if (!jump) sdk::guard(&last_failure, [&] { chain_->apply(reject, now_unix_ns); });
  }
  arrival_monotonic_ns_ = 0;
  last_failure.check(last_failure.code);
}

// The chain would have to guess that answer, and would then drop the exchange's own as stale.
bool OrderManager::overtakes_answer(const ackline_execution& execution,
                                    std::int64_t until_unix_ns) const {
  if (execution.block_trade != 0) return false;
  const bool answers_place =
      execution.type == ACKLINE_EXECUTION_NEW || execution.type == ACKLINE_EXECUTION_REJECTED;
  const bool answers = answers_place || execution.type == ACKLINE_EXECUTION_REPLACE;
  const std::string chain_id = chain_id_of(execution);
  if (chain_id.empty()) return !answers_place;
  bool overtakes = false;
  chain_->with(chain_id, [&](const ackline_chain_record& record) {
    for (const ackline_version& version : sdk::versions(record)) {
      if (version.status != ACKLINE_VERSION_IN_FLIGHT) continue;
      overtakes = version.received_unix_ns <= until_unix_ns &&
                  !(answers && view(version.order_id) == view(execution.clord_id));
      return;
    }
  });
  return overtakes;
}

// The feed may bring it yet, so an order that it ends is kept as one that a search has ended.
bool OrderManager::apply_fetched(const ackline_execution& execution) {
  if (!prepare_chain_for(execution, false)) return false;
  const std::optional<Filled> known = filled(execution);
  if (execution.transact_unix_ns <= forgotten_unix_ns_ && !known) return false;
  // The chain goes by the order of delivery, so it would take this for the latest. If it is, and
  // only the exchange's clock has stepped back, the lookup of the overdue replace shows that.
  if (execution.type == ACKLINE_EXECUTION_REPLACE && execution.last_qty_scaled == 0 && known &&
      execution.transact_unix_ns < known->transact_unix_ns) {
    return false;
  }
  const std::uint64_t sequence = counters_.sequence;
  const ReportScope scope(*this, Source::search, &execution);
  chain_->apply(execution, chain_time());
  return counters_.sequence != sequence;
}

bool OrderManager::reconcile(ackline_finding finding) {
  // A chain dates a cancel from when it asked, so it would count the wait in dispatch as overdue.
  ackline_chain_query query = selecting(ACKLINE_SELECT_ONE);
  query.order_id = finding.chain_id;
  if (finding.order != nullptr) query.exchange_order_id = finding.order->exchange_order_id;
  chain_->each(query, [&](const ackline_chain_record& record) {
    if (cancel_is_fresh(record, finding.conclusive_unix_ns))
      finding.conclusive_unix_ns = std::min(finding.conclusive_unix_ns, record.cancel_sent_unix_ns);
  });
  const ReportScope scope(*this, Source::search, finding.order);
  return chain_->reconcile(finding, chain_time());
}

std::string OrderManager::chain_id_of(const ackline_execution& order) const {
  std::string chain_id;
  ackline_chain_query query = selecting(ACKLINE_SELECT_ONE);
  query.account = order.account;
  query.exchange_order_id = order.exchange_order_id;
  chain_->each(query,
               [&](const ackline_chain_record& record) { chain_id = view(record.chain_id); });
  return chain_id.empty() ? chain_->awaiting_exchange_id(view(order.clord_id)) : chain_id;
}

std::optional<Filled> OrderManager::filled(const ackline_execution& report) const {
  std::optional<Filled> known;
  chain_->with_exchange_id(report.exchange_order_id, [&known](const ackline_chain_record& record) {
    known = {record.cum_qty_scaled, record.transact_unix_ns};
  });
  if (!known && !chain_->awaiting_exchange_id(view(report.clord_id)).empty()) known.emplace();
  return known;
}

bool OrderManager::has_forgotten(const ackline_execution& report) const {
  return report.transact_unix_ns <= forgotten_unix_ns_ || has_ended(report.exchange_order_id);
}

// The chain keeps only the latest orders that have ended. It would take an older one for a new
// order, and answer it again. So a repeat is dropped here, and an order that ended ahead of the
// feed is given back to the chain, for its late fills.
bool OrderManager::prepare_chain_for(const ackline_execution& execution, bool is_latest) {
  const bool confirms_rejection =
      execution.type == ACKLINE_EXECUTION_REJECTED && ended_.contains(view(execution.clord_id));
  if (!confirms_rejection && !has_ended(execution.exchange_order_id)) return true;
  bool held = false;
  const auto note_held = [&held](const ackline_chain_record&) { held = true; };
  if (confirms_rejection) {
    chain_->with(view(execution.clord_id), note_held);
  } else {
    chain_->with_exchange_id(execution.exchange_order_id, note_held);
  }
  if (held) return true;
  const std::string* const awaited = ended_.awaited(view(execution.exchange_order_id));
  if (awaited == nullptr) return is_latest && !confirms_rejection;
  const DecodedChain stored(*awaited);
  sdk::ErrorSlot error;
  const ackline_status status = chain_->import_record(stored.record, error);
  if (status != ACKLINE_ALREADY_EXISTS) error.check(status);
  return true;
}

// Terms that the exchange adds to an order of ours would come back with a replace, so only those
// of an order that was placed or replaced elsewhere count.
bool OrderManager::has_foreign_terms(const ackline_execution& order) const {
  bool ours = false;
  chain_->with(view(order.clord_id),
               [&ours](const ackline_chain_record& record) { ours = record.user.size != 0; });
  return !ours && feeds_.other_terms().are_in(order);
}

void OrderManager::note_terms(const ackline_execution& order) {
  if (!has_foreign_terms(order)) return;
  chain_->with_exchange_id(order.exchange_order_id, [this](const ackline_chain_record& record) {
    if (OpenOrders::Facts* const facts = open_.find(view(record.chain_id)))
      facts->other_terms = true;
  });
}

}  // namespace ackline::runtime
