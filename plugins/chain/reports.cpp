// Applies the exchange's reports. A search result is read as an execution with no id or type,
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
  auto version = new_version();
  version.order_id = str(order_id);
  version.received_unix_ns = report.create_unix_ns;
  version.time_in_force = report.time_in_force;
  version.post_only = report.post_only;
  take_terms(version, report);
  return version;
}

// We reported the place as rejected, because its RPC failed or no search found it, and now the
// exchange shows the order.
bool disproves_rejection(const Chain& chain, const ackline_execution& report) {
  return sdk::is_presumed_rejected(chain) && ending_of(report) != ACKLINE_STATE_REJECTED;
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

bool is_replace_execution(const ackline_execution& report) {
  return report.type == ACKLINE_EXECUTION_REPLACE;
}

// The report has a clord id that we do not hold, so the order may have been replaced elsewhere. A
// cancel's id is not held either, which is why a search result must also show other terms.
bool shows_foreign_replace(Chain& chain, const ackline_execution& report) {
  const bool search_shows_other_terms =
      from_search(report) && !same_terms(chain.standing(), report);
  return is_newer(chain, report) && report.clord_id.size != 0 &&
         (is_replace_execution(report) || search_shows_other_terms);
}

bool has_taken_effect_before(Chain& chain, const Version& version) {
  return &version == &chain.standing() || version.is(Status::superseded);
}

// A version that we have answered as rejected comes back only on newer evidence.
bool stays_rejected(const Chain& chain, const Version& version, const ackline_execution& report) {
  return !version.in_flight() && !is_newer(chain, report);
}

// An older timestamp alone does not make an execution stale: the feed's order counts, and the
// exchange's clock can step back. It does if the report can really be out of order.
bool is_out_of_date(Chain& chain, const Version& version, const ackline_execution& report) {
  const Version& standing = chain.standing();
  const bool search_may_trail_feed = from_search(report);
  const bool feed_may_trail_search = standing.presumed != 0;
  const bool may_repeat_replace_lost_in_gap = &version < &standing;
  return is_older(chain, report) &&
         (search_may_trail_feed || feed_may_trail_search || may_repeat_replace_lost_in_gap);
}

// Any other execution, such as a fill, must show the version's terms as well as its id.
bool proves_in_effect(const Version& version, const ackline_execution& report) {
  return is_replace_execution(report) || from_search(report) || same_terms(version, report);
}

// Whether the report shows that a version other than the standing one has taken effect.
bool shows_successor(Chain& chain, const ackline_execution& report) {
  const Version* const shown = version_shown(chain, report);
  if (shown == nullptr) return shows_foreign_replace(chain, report);
  if (has_taken_effect_before(chain, *shown)) return false;
  if (stays_rejected(chain, *shown, report)) return false;
  if (is_out_of_date(chain, *shown, report)) return false;
  return proves_in_effect(*shown, report);
}

// Whether a search result shows anything that the chain does not have yet.
bool would_change(Chain& chain, const ackline_execution& order) {
  if (order.cum_qty_scaled > chain.cum_qty_scaled) return true;
  if (chain.ended()) return disproves_rejection(chain, order);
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

// Takes in an order of our accounts that is not open here: one placed elsewhere, lost with no
// journal, or wrongly presumed rejected.
Chain& Core::adopt(const ackline_execution& report, Chain* presumed_rejected) {
  auto record = sdk::sized<ackline_chain_record>();
  std::string_view id = view(report.clord_id);
  if (presumed_rejected != nullptr) {
    store_.forget(*presumed_rejected);
    id = presumed_rejected->id();
    record.user = presumed_rejected->user;
    record.tag = presumed_rejected->tag;
    record.owner = presumed_rejected->owner;
    record.cancel_wanted = presumed_rejected->cancel_wanted;
    if (presumed_rejected->has_cid != 0 &&
        store_.by_cid(view(presumed_rejected->account), presumed_rejected->cid) == nullptr) {
      record.has_cid = 1;
      record.cid = presumed_rejected->cid;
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
  if (presumed_rejected == nullptr)
    record.cum_qty_scaled = report.cum_qty_scaled - report.last_qty_scaled;
  return store_.add(record);
}

void Core::apply(const ackline_execution& execution, std::int64_t now_unix_ns) {
  now_unix_ns_ = now_unix_ns;
  if (execution.block_trade != 0) return;
  check_report(execution);
  if (from_search(execution))
    sdk::fail(ACKLINE_DATA_LOSS, "an execution of order ", execution.exchange_order_id,
              " has no id");
  finish(apply_report(chain_of(execution), execution));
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

Chain& Core::apply_report(Chain* known, const ackline_execution& report) {
  if (known != nullptr && shows_bust(*known, report)) known = &apply_bust(*known, report);
  Chain& chain =
      known == nullptr || disproves_rejection(*known, report) ? adopt(report, known) : *known;
  if (!chain.has_exchange_id()) store_.set_exchange_id(chain, view(report.exchange_order_id));
  if (chain.ended()) {
    book_quantities(chain, report);  // A closed chain stays closed, but every fill is delivered.
  } else if (!from_search(report) || report.order_state != ACKLINE_STATE_PENDING) {
    apply_to_open(chain, report);
  }
  chain.transact_unix_ns = std::max(chain.transact_unix_ns, report.transact_unix_ns);
  chain.last_report_unix_ns = now_unix_ns_;
  chain.missing = 0;
  send_wanted_cancel(chain);
  return chain;
}

void Core::apply_to_open(Chain& chain, const ackline_execution& report) {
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
  // The fill that once completed the order can be repeated after a bust has reopened it.
  const bool filled_before_bust = ending == ACKLINE_STATE_FILLED && !chain.ended();
  if (ending != 0 && !filled_before_bust) end(chain, ending, report);
}

// Only an execution's own answer is timed: one that we infer after a gap would be a false sample.
ackline_event Core::answer_to(Version& version, std::int32_t type, std::string_view execution_id,
                              std::string_view suffix) {
  version.advance(Trigger::accepted);
  if (execution_id.empty()) drop_stamp(version.stamp);
  ackline_event event =
      event_of(type, execution_id.empty() ? derived_id(version.id(), suffix) : execution_id);
  event.stamp = std::exchange(version.stamp, {});
  version.reject_reason = 0;
  version.presumed = execution_id.empty();
  return event;
}

// Any report on an order, other than a rejection, proves that it was accepted.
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
  displaced.advance(Trigger::successor_accepted);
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
  // We missed executions. Earlier replaces are over, unless their RPC may still be on its way.
  for (Version& version : chain.lineage) {
    if (&version == successor) break;
    if (version.in_flight() && version.presumed == 0 && version.send_state == ACKLINE_SEND_DONE)
      refuse_replace(chain, version, 0, "a later replace has taken effect");
  }
}

void Core::end(Chain& chain, std::int32_t state, const ackline_execution& report) {
  if (state != ACKLINE_STATE_FILLED) {  // The last fill's event has reported that.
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
  // A search that began long after the latest report cannot be stale. If it looks older, the
  // exchange's clock has stepped back.
  if (known != nullptr && is_older(*known, order) &&
      known->last_report_unix_ns < finding.conclusive_unix_ns) {
    order.transact_unix_ns = known->transact_unix_ns;
  }
  const bool pending = order.order_state == ACKLINE_STATE_PENDING;
  const bool differs =
      known == nullptr
          ? ending_of(order) == 0
          : would_change(*known, order) || (!pending && known->overdue(finding.conclusive_unix_ns));
  if (!differs || finding.dry_run != 0) return differs;
  Chain& chain = apply_report(known, order);
  const Version* const named = chain.find(view(order.clord_id));
  const bool in_doubt = named != nullptr && named->in_flight() && is_older(chain, order);
  if (!pending && !in_doubt) settle_overdue(chain, finding.conclusive_unix_ns);
  finish(chain);
  return true;
}

bool Core::reconcile_absent(const ackline_finding& finding) {
  Chain* const chain = store_.by_order_id(view(finding.chain_id));
  if (chain == nullptr || chain->ended()) return false;
  // A search may trail the matching engine, so not finding a recent order proves nothing.
  const bool differs =
      chain->awaits_ack()
          ? chain->standing().overdue(finding.conclusive_unix_ns)
          : chain->overdue(finding.conclusive_unix_ns) ||
                (chain->missing == 0 && chain->last_report_unix_ns < finding.conclusive_unix_ns);
  if (!differs || finding.dry_run != 0) return differs;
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
