// The journal's chains, at a start and as a standby follows them.
#include "orders/order_manager.hpp"

namespace ackline::runtime {
namespace {

using sdk::view;

constexpr std::size_t restored_per_turn = 512;

// Restoring it would start a clock, which must not run before the takeover.
bool is_unsettled(const DecodedChain& chain) {
  return chain.notes.awaits_feed_unix_ns != 0 || chain.record.cancel_sent_unix_ns != 0 ||
         std::ranges::count(chain.versions, ACKLINE_VERSION_IN_FLIGHT, &ackline_version::status) !=
             0;
}

}  // namespace

Steps OrderManager::restore(const JournalContents& stored, bool is_last, bool has_replica) {
  has_stood_by_ = has_stood_by_ || !is_last;
  halts_ = {};
  halts_.restore(stored.halts);
  if (!is_last && !can_follow()) co_return;
  std::size_t count = 0;
  const auto turn_is_over = [&] {
    const bool is_over = !is_last && ++count % restored_per_turn == 0;
    if (is_over) services_.wake();
    return is_over;
  };
  // All go first, as one may have given its cid to another.
  for (std::size_t at = 0; !stored.is_whole && at < stored.chains.size(); ++at) {
    drop_chain(chain_id_in(body_of(stored.chains[at])));
    if (turn_is_over()) co_await next_poll;
  }
  standing_.restore(stored.cancel_alls);
  // The journal remembers for longer than the chain does, so a late report of a forgotten order can
  // leave it there twice. The open one counts, so it goes first.
  std::deque<DecodedChain> closed;
  for (const std::string& bytes : stored.chains) {
    if (turn_is_over()) co_await next_poll;
    const DecodedChain& chain = closed.emplace_back(bytes);
    restored_unix_ns_ = std::max(restored_unix_ns_, chain.record.transact_unix_ns);
    if (!is_last && is_unsettled(chain)) {
      kept_aside_[sdk::cat(chain.record.chain_id)] = bytes;
    } else if (sdk::has_ended(chain.record.state)) {
      continue;
    } else {
      restore_chain(chain, has_replica);
    }
    closed.pop_back();
  }
  for (const DecodedChain& chain : closed) {
    if (turn_is_over()) co_await next_poll;
    if (stored.is_whole && stored.has_dropped_chains && forgotten_unix_ns_ == 0 &&
        chain.notes.awaits_feed_unix_ns == 0) {
      forgotten_unix_ns_ = chain.record.transact_unix_ns;
    }
    restore_chain(chain, has_replica);
  }
  if (!is_last) co_return;
  for (const auto& [chain_id, bytes] : std::exchange(kept_aside_, {}))
    restore_chain(DecodedChain(bytes), has_replica);
  standing_.end_restore();
}

void OrderManager::activate(Journal* journal) {
  journal_ = journal;
  note_halts();
  for (const Halt& halt : halts_.list())
    services_.host().log(ACKLINE_LOG_WARN, "trading is still halted: ", halt.title());
}

void OrderManager::release_margin(const ackline_chain_record& record) {
  if (record.exposure_qty_scaled == 0) return;
  outputs_.pass(ackline_exposure{sizeof(ackline_exposure), record.side, 0, record.chain_id,
                                 record.account, record.symbol, 0, 0});
}

void OrderManager::release_margin() {
  chain_->each(selecting(ACKLINE_SELECT_OPEN),
               [this](const ackline_chain_record& record) { release_margin(record); });
}

void OrderManager::drop_chain(std::string_view chain_id) {
  chain_->with(chain_id, [&](const ackline_chain_record& record) {
    if (view(record.chain_id) == chain_id) release_margin(record);
  });
  chain_->drop_record(chain_id);
  standing_.forget(chain_id);
  open_.drop(chain_id);
  inherited_.forget(chain_id);
  if (const auto kept = kept_aside_.find(chain_id); kept != kept_aside_.end())
    kept_aside_.erase(kept);
}

// A standby may hold the ended one of the two from an earlier update.
void OrderManager::drop_ended_namesakes(const ackline_chain_record& record) {
  std::vector<std::string> ended;
  const auto note = [&ended](const ackline_chain_record& held) {
    if (sdk::has_ended(held.state)) ended.emplace_back(view(held.chain_id));
  };
  chain_->with_exchange_id(record.exchange_order_id, note);
  chain_->with(view(record.chain_id), note);
  for (const ackline_version& version : sdk::versions(record))
    chain_->with(view(version.order_id), note);
  for (const std::string& chain_id : ended) chain_->drop_record(chain_id);
}

void OrderManager::restore_chain(const DecodedChain& stored, bool has_replica) {
  const ackline_chain_record& record = stored.record;
  const ChainNotes& notes = stored.notes;
  check_account(record);
  // A restart loses every connection. In format 1 the chain itself kept a standing cancel.
  const bool flagged = notes.cancel_stands || record.owner != 0 || record.cancel_wanted != 0;
  const bool ended = sdk::has_ended(record.state);
  sdk::ErrorSlot error;
  ackline_status status = chain_->restore_record(record, chain_time(), error);
  if (ended && status == ACKLINE_ALREADY_EXISTS) return;
  if (status == ACKLINE_ALREADY_EXISTS && has_stood_by_ && can_follow()) {
    drop_ended_namesakes(record);
    status = chain_->restore_record(record, chain_time(), error);
  }
  error.check(status);
  if (!ended || sdk::is_presumed_rejected(record)) {
    standing_.restore(record, {notes.serial, flagged});
    standing_.follow(record, now_.monotonic_ns);
  }
  if (!ended) {
    OpenOrders::Facts& facts = *open_.follow(record).facts;
    facts.created_after_unix_ns = notes.created_after_unix_ns;
    facts.created_unix_ns = notes.created_unix_ns;
    facts.other_terms = notes.other_terms;
    facts.restored = true;
    facts.estimate_creation(record);
    inherited_.restore(record, view(notes.inherited), has_replica);
  } else if (notes.awaits_feed_unix_ns != 0) {
    ended_.await_feed(record, encode(record), notes.awaits_feed_unix_ns);
  } else {
    ended_.note(
        view(sdk::is_presumed_rejected(record) ? record.chain_id : record.exchange_order_id));
    ended_.advance(view(record.symbol), record.transact_unix_ns);
  }
}

}  // namespace ackline::runtime
