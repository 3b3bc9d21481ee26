// What the exchange says of a chain. A search result is read as an execution with no id or type,
// so both take one path, and that path never moves a chain backwards.
#include "core.hpp"
#include "report.hpp"

namespace ackline::chain {
namespace {

using sdk::str;
using sdk::view;

// The id for the event of the given type: the execution's own if that is its type, else none.
std::string_view id_if(const ackline_execution& report, std::int32_t type) {
  return report.type == type ? view(report.id) : std::string_view();
}

bool same_terms(const ackline_version& version, const ackline_execution& report) {
  return version.price_scaled == report.price_scaled &&
         version.qty_scaled == report.order_qty_scaled;
}

// The exchange may move a post-only price, or raise a quantity to what has filled.
void take_terms(ackline_version& version, const ackline_execution& report) {
  if (report.order_qty_scaled <= 0) return;
  version.price_scaled = report.price_scaled;
  version.qty_scaled = report.order_qty_scaled;
}

ackline_version version_from(const ackline_execution& report, std::string_view order_id) {
  auto version = sdk::sized<ackline_version>();
  version.status = ACKLINE_VERSION_IN_FLIGHT;
  version.order_id = str(order_id);
  version.received_unix_ns = report.create_unix_ns;
  version.time_in_force = report.time_in_force;
  version.post_only = report.post_only;
  take_terms(version, report);
  return version;
}

// We told the client that the place failed, on an RPC's word or on a search's silence.
bool is_ghost(const Chain& chain, const ackline_execution& report) {
  return sdk::may_be_ghost(chain) && ending_of(report) != ACKLINE_STATE_REJECTED;
}

// A canceled order bears its cancel's id, so only its terms can tell which version it ended on.
Version* version_shown(Chain& chain, const ackline_execution& report) {
  Version* shown = chain.find(view(report.clord_id));
  if (shown != nullptr || ending_of(report) != ACKLINE_STATE_CANCELED) return shown;
  shown = &chain.standing();
  if (same_terms(*shown, report)) return shown;
  for (Version& version : chain.lineage) {
    const bool sent = version.in_flight() && version.send_state != ACKLINE_SEND_QUEUED;
    if (sent && same_terms(version, report)) shown = &version;
  }
  return shown;
}

// Whether the report shows that a version other than the standing one has taken effect.
bool shows_successor(Chain& chain, const ackline_execution& report) {
  const bool newer = report.transact_unix_ns > chain.transact_unix_ns;
  const bool says_replace = report.type == ACKLINE_EXECUTION_REPLACE;
  const Version* const named = version_shown(chain, report);
  if (named == nullptr) {
    return newer && report.clord_id.size != 0 &&
           (says_replace || (from_search(report) && !same_terms(chain.standing(), report)));
  }
  if (named == &chain.standing() || named->status == ACKLINE_VERSION_SUPERSEDED) return false;
  if (!named->in_flight() && !newer) return false;
  // A search can be behind the feed or ahead of it, and the bus can repeat a replace that was lost
  // in a gap. Otherwise the feed's order counts, and not its times: a clock can step back.
  const Version& standing = chain.standing();
  if (is_older(chain, report) &&
      (from_search(report) || standing.presumed != 0 || named < &standing))
    return false;
  return says_replace || from_search(report) || same_terms(*named, report);
}

bool is_news(Chain& chain, const ackline_execution& order) {
  if (order.cum_qty_scaled > chain.cum_qty_scaled) return true;
  if (chain.ended()) return is_ghost(chain, order);
  if (order.order_state == ACKLINE_STATE_PENDING) return !chain.has_exchange_id();
  return chain.awaits_ack() || chain.missing != 0 || ending_of(order) != 0 ||
         shows_successor(chain, order);
}

}  // namespace

// An execution usually beats the return of its InsertOrder, so the clord id must find it too.
Chain* Core::chain_of(const ackline_execution& report) const {
  if (Chain* const chain = store_.by_exchange_id(view(report.exchange_order_id))) return chain;
  const std::string_view clord_id = view(report.clord_id);
  Chain* chain = store_.by_order_id(clord_id);
  // A cancel leaves before any commit, so after a crash its id may be all that links the two.
  if (chain == nullptr)
    chain = store_.by_order_id(clord_id.substr(0, clord_id.rfind(sdk::cancel_infix)));
  const bool ours =
      chain != nullptr && !chain->has_exchange_id() && view(chain->account) == view(report.account);
  return ours ? chain : nullptr;
}

// An order of ours that we do not hold: placed elsewhere, lost with no journal, or a ghost.
Chain& Core::adopt(const ackline_execution& report, Chain* ghost) {
  auto record = sdk::sized<ackline_chain_record>();
  std::string_view id = view(report.clord_id);
  if (ghost != nullptr) {
    store_.forget(*ghost);
    id = ghost->id();
    record.user = ghost->user;
    record.tag = ghost->tag;
    record.owner = ghost->owner;
    record.cancel_wanted = ghost->cancel_wanted;
    if (ghost->has_cid != 0 && store_.by_cid(view(ghost->account), ghost->cid) == nullptr) {
      record.has_cid = 1;
      record.cid = ghost->cid;
    }
    host_.log(ACKLINE_LOG_WARN, "order ", id, " was reported rejected, but the exchange has it");
  } else if (id.empty() || store_.by_order_id(id) != nullptr) {
    id = view(report.exchange_order_id);
  }
  const ackline_version version = version_from(report, id);
  record.state = ACKLINE_STATE_PENDING;
  record.chain_id = str(id);
  record.account = report.account;
  record.symbol = report.symbol;
  record.side = report.side;
  record.versions = &version;
  record.version_count = 1;
  record.version_stride = sizeof version;
  if (ghost == nullptr) record.cum_qty_scaled = report.cum_qty_scaled - report.last_qty_scaled;
  return store_.add(record);
}

void Core::apply(const ackline_execution& execution, std::int64_t now_unix_ns) {
  now_unix_ns_ = now_unix_ns;
  if (execution.block_trade != 0) return;
  check_report(execution);
  if (from_search(execution))
    sdk::fail(ACKLINE_DATA_LOSS, "an execution of order ", execution.exchange_order_id,
              " has no id");
  finish(absorb(chain_of(execution), execution));
}

void Core::check_report(const ackline_execution& report) {
  if (report.exchange_order_id.size == 0) {
    sdk::fail(ACKLINE_DATA_LOSS, "the report \"", report.id, "\" on \"", report.clord_id,
              "\" has no order id");
  }
  if (report.last_qty_scaled < 0 || report.cum_qty_scaled < report.last_qty_scaled) {
    sdk::fail(ACKLINE_DATA_LOSS, "order ", report.exchange_order_id, " reports a fill of ",
              report.last_qty_scaled, " with a total of ", report.cum_qty_scaled);
  }
}

Chain& Core::absorb(Chain* known, const ackline_execution& report) {
  if (known != nullptr && takes_back_fills(*known, report))
    known = &take_back_fills(*known, report);
  Chain& chain = known == nullptr || is_ghost(*known, report) ? adopt(report, known) : *known;
  if (!chain.has_exchange_id()) store_.set_exchange_id(chain, view(report.exchange_order_id));
  if (chain.ended()) {
    book_quantities(chain, report);  // A closed chain stays closed, but no fill goes untold.
  } else if (!from_search(report) || report.order_state != ACKLINE_STATE_PENDING) {
    absorb_open(chain, report);
  }
  chain.transact_unix_ns = std::max(chain.transact_unix_ns, report.transact_unix_ns);
  chain.heard_unix_ns = now_unix_ns_;
  chain.missing = 0;
  send_wanted_cancel(chain);
  return chain;
}

void Core::absorb_open(Chain& chain, const ackline_execution& report) {
  const std::int32_t ending = ending_of(report);
  if (ending == ACKLINE_STATE_REJECTED) {
    Version* const named = chain.find(view(report.clord_id));
    // It may refuse a request that we do not hold, of an order that is still open.
    if (named == nullptr && !chain.awaits_ack() && report.order_state != ACKLINE_STATE_REJECTED)
      return;
    const bool never_accepted = from_search(report) && chain.awaits_ack();
    if (named != nullptr && named != &chain.standing() && !never_accepted) {
      if (named->in_flight())
        refuse_replace(chain, *named, report.reject_reason, view(report.text));
      return;
    }
    chain.standing().presumed = 0;
    if (from_search(report)) drop_stamp(chain.standing().stamp);
    reject_place(chain, view(report.id), report.reject_reason, view(report.text));
    return;
  }
  if (chain.awaits_ack()) accept(chain, report);
  if (shows_successor(chain, report)) {
    promote(chain, report);
  } else if (chain.standing().id() == view(report.clord_id)) {
    take_terms(chain.standing(), report);
  }
  if (!chain.ended()) book_quantities(chain, report);
  if (ending != 0) end(chain, ending, report);
}

// Only an execution's own answer is timed: one that we infer after a gap would be a false sample.
ackline_event Core::answer_to(Version& version, std::int32_t type, std::string_view execution_id,
                              std::string_view suffix) {
  if (execution_id.empty()) drop_stamp(version.stamp);
  ackline_event event =
      event_of(type, execution_id.empty() ? derived_id(version.id(), suffix) : execution_id);
  event.stamp = std::exchange(version.stamp, {});
  version.status = ACKLINE_VERSION_LIVE;
  version.reject_reason = 0;
  version.presumed = execution_id.empty();
  return event;
}

// Any word of an order but a rejection proves that it was accepted.
void Core::accept(Chain& chain, const ackline_execution& report) {
  Version& place = chain.standing();
  if (place.id() == view(report.clord_id)) take_terms(place, report);
  chain.state = chain.cum_qty_scaled > 0 ? ACKLINE_STATE_PARTIALLY_FILLED : ACKLINE_STATE_ACCEPTED;
  emit(answer_to(place, ACKLINE_EVENT_ACCEPTED, id_if(report, ACKLINE_EXECUTION_NEW), ":accepted"),
       chain, place);
}

// The version displaced is the one that was live, which need not be the one before.
void Core::promote(Chain& chain, const ackline_execution& report) {
  Version* successor = version_shown(chain, report);
  if (successor == nullptr) {
    if (store_.by_order_id(view(report.clord_id)) != nullptr) return;  // A pruned place's id.
    successor = &store_.append(chain, version_from(report, view(report.clord_id)));
  }
  Version& displaced = chain.standing();
  displaced.status = ACKLINE_VERSION_SUPERSEDED;
  take_terms(*successor, report);
  const ackline_event event = answer_to(*successor, ACKLINE_EVENT_REPLACED,
                                        id_if(report, ACKLINE_EXECUTION_REPLACE), ":replaced");
  // A replace down to what has filled ends the order, with no fill of its own.
  if (ending_of(report) == ACKLINE_STATE_FILLED && report.cum_qty_scaled <= chain.cum_qty_scaled &&
      !carries_new_fill(chain, report)) {
    chain.state = ACKLINE_STATE_FILLED;
  }
  emit(event, chain, *successor, &displaced);
  if (report.type == ACKLINE_EXECUTION_REPLACE) return;
  // We missed executions. These are settled, unless their RPC may still be on its way.
  for (Version* version = chain.lineage.data(); version != successor; ++version) {
    if (version->in_flight() && version->presumed == 0 && version->send_state == ACKLINE_SEND_DONE)
      refuse_replace(chain, *version, 0, "a later replace has taken effect");
  }
}

void Core::end(Chain& chain, std::int32_t state, const ackline_execution& report) {
  if (state != ACKLINE_STATE_FILLED) {  // The last fill has told of that ending.
    const auto [event_type, execution_type] =
        state == ACKLINE_STATE_CANCELED
            ? std::pair(ACKLINE_EVENT_CANCELED, ACKLINE_EXECUTION_CANCELED)
        : state == ACKLINE_STATE_EXPIRED
            ? std::pair(ACKLINE_EVENT_EXPIRED, ACKLINE_EXECUTION_EXPIRED)
            : std::pair(ACKLINE_EVENT_DONE_FOR_DAY, ACKLINE_EXECUTION_DONE_FOR_DAY);
    const std::string_view id = id_if(report, execution_type);
    chain.state = state;
    ackline_event event = event_of(event_type, id.empty() ? derived_id(chain.id(), ":ended") : id);
    event.text = report.text;
    event.unsolicited = report.unsolicited;
    if (state == ACKLINE_STATE_CANCELED && !id.empty())
      event.stamp = std::exchange(chain.cancel_stamp, {});
    emit(event, chain, chain.standing());
  }
  close(chain);
}

// Neither the searches nor the matching engine know it, so it can no longer trade.
void Core::end_missing(Chain& chain) {
  auto gone = sdk::sized<ackline_execution>();
  gone.text = str("the exchange no longer has this order");
  gone.unsolicited = 1;
  end(chain, ACKLINE_STATE_CANCELED, gone);
}

void Core::apply(const ackline_cancel_reject& reject, std::int64_t now_unix_ns) {
  now_unix_ns_ = now_unix_ns;
  const std::string_view clord_id = view(reject.clord_id);
  Chain* chain = store_.by_exchange_id(view(reject.exchange_order_id));
  if (chain == nullptr) chain = store_.by_order_id(clord_id);
  if (chain == nullptr || chain->ended()) return;  // Its requests were answered when it ended.

  // The id decides, because not every schema has is_replace.
  Version* const named = chain->find(clord_id);
  const bool names_standing = named == &chain->standing();
  if (named != nullptr && !names_standing && named->in_flight()) {
    refuse_replace(*chain, *named, reject.reject_reason, view(reject.text));
  } else if (chain->cancel_sent_unix_ns != 0 &&
             (clord_id == cancel_clord_id(*chain) || (names_standing && reject.is_replace == 0))) {
    if (chain->missing != 0 && reject.reject_reason == ACKLINE_REJECT_UNKNOWN_ORDER) {
      end_missing(*chain);
    } else {
      refuse_cancel(*chain, reject.reject_reason, view(reject.text));
    }
  } else {
    return;
  }
  finish(*chain);
}

bool Core::reconcile(const ackline_finding& finding, std::int64_t now_unix_ns) {
  now_unix_ns_ = now_unix_ns;
  if (finding.order == nullptr) return reconcile_absent(finding);
  ackline_execution order = sdk::whole(finding.order, "the finding's order");
  order.id = {};
  order.type = 0;
  order.last_qty_scaled = 0;
  if (order.block_trade != 0) return false;
  check_report(order);

  Chain* const known = chain_of(order);
  // A search that began long after our last news is not behind it. The clock has stepped back.
  if (known != nullptr && is_older(*known, order) &&
      known->heard_unix_ns < finding.conclusive_unix_ns) {
    order.transact_unix_ns = known->transact_unix_ns;
  }
  const bool pending = order.order_state == ACKLINE_STATE_PENDING;
  const bool news = known == nullptr ? ending_of(order) == 0
                                     : is_news(*known, order) ||
                                           (!pending && known->overdue(finding.conclusive_unix_ns));
  if (!news || finding.dry_run != 0) return news;
  Chain& chain = absorb(known, order);
  const Version* const named = chain.find(view(order.clord_id));
  const bool in_doubt = named != nullptr && named->in_flight() && is_older(chain, order);
  if (!pending && !in_doubt) settle_overdue(chain, finding.conclusive_unix_ns);
  finish(chain);
  return true;
}

bool Core::reconcile_absent(const ackline_finding& finding) {
  Chain* const chain = store_.by_order_id(view(finding.chain_id));
  if (chain == nullptr || chain->ended()) return false;
  // A search may trail the matching engine, so its silence on a fresh order means nothing.
  const bool news = chain->awaits_ack() ? chain->standing().overdue(finding.conclusive_unix_ns)
                                        : chain->overdue(finding.conclusive_unix_ns) ||
                                              (chain->missing == 0 &&
                                               chain->heard_unix_ns < finding.conclusive_unix_ns);
  if (!news || finding.dry_run != 0) return news;
  if (chain->awaits_ack()) {
    chain->standing().presumed = 1;
    drop_stamp(chain->standing().stamp);
    reject_place(*chain, {}, 0, "the order never reached the exchange");
  } else {
    if (std::exchange(chain->missing, 1) == 0) {
      missing_orders_.record(1);
      host_.log(ACKLINE_LOG_ERROR, "no search finds the accepted order ", chain->id(),
                "; it stays open, with its margin, until it is canceled");
    }
    settle_overdue(*chain, finding.conclusive_unix_ns);
  }
  finish(*chain);
  return true;
}

void Core::settle_overdue(Chain& chain, std::int64_t conclusive_unix_ns) {
  for (Version& version : chain.lineage) {
    if (!version.overdue(conclusive_unix_ns)) continue;
    version.presumed = 1;
    refuse_replace(chain, version, 0, "the replace did not take effect at the exchange");
  }
  if (!chain.cancel_overdue(conclusive_unix_ns)) return;
  if (chain.cancel_wanted != 0) {
    chain.cancel_sent_unix_ns = 0;
  } else {
    refuse_cancel(chain, 0, "the cancel did not take effect at the exchange");
  }
}

}  // namespace ackline::chain
