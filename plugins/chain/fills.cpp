// An order's filled total: the fills that raise it, and the gaps and busts that restate it.
#include "core.hpp"
#include "report.hpp"

namespace ackline::chain {

using sdk::view;

// A fill counts as new only if it raises the total, so after a bust our total must come down with
// the exchange's. Returns the chain, which is a new record if a filled order is open again.
Chain& Core::apply_bust(Chain& chain, const ackline_execution& report) {
  const std::int64_t total_scaled = report.cum_qty_scaled - report.last_qty_scaled;
  host_.log(ACKLINE_LOG_ERROR, "the exchange has lowered order ", chain.id(), " from ",
            chain.cum_qty_scaled, " filled to ", total_scaled);
  Chain* lowered = &chain;
  if (chain.state == ACKLINE_STATE_FILLED && ending_of(report) == 0 &&
      report.leaves_qty_scaled > 0) {
    store_.forget(chain);
    chain.standing().advance(Trigger::fill_busted);
    ackline_chain_record open = chain;
    open.state = ACKLINE_STATE_ACCEPTED;
    if (store_.by_cid(view(chain.account), chain.cid) != nullptr) open.has_cid = 0;
    lowered = &store_.add(open);
  }
  lowered->cum_qty_scaled = lowered->announced_qty_scaled = total_scaled;
  lowered->last_bust_unix_ns = report.transact_unix_ns;
  if (!lowered->ended() && !lowered->awaits_ack())
    lowered->state = total_scaled > 0 ? ACKLINE_STATE_PARTIALLY_FILLED : ACKLINE_STATE_ACCEPTED;
  emit(event_of(ACKLINE_EVENT_RESTATED,
                derived_id(lowered->id(), sdk::cat(":lowered:", report.transact_unix_ns))),
       *lowered, lowered->standing());
  return *lowered;
}

void Core::book_quantities(Chain& chain, const ackline_execution& report) {
  // From before a bust, so its total no longer holds.
  if (report.transact_unix_ns < chain.last_bust_unix_ns) return;
  const bool fills = carries_new_fill(chain, report);
  const std::int64_t before_scaled = report.cum_qty_scaled - report.last_qty_scaled;
  const bool missed = before_scaled > chain.cum_qty_scaled;
  if (missed) {
    missed_fills_.record(1);
    host_.log(ACKLINE_LOG_ERROR, "order ", chain.id(), " has filled ", before_scaled,
              ", but the feed delivered only ", chain.cum_qty_scaled);
  }
  const auto restate = [&] {
    const std::string suffix = sdk::cat(":restated:", chain.cum_qty_scaled, ':', chain.state);
    emit(event_of(ACKLINE_EVENT_RESTATED, derived_id(chain.id(), suffix)), chain, chain.standing());
  };
  if (missed && fills) {  // Otherwise a host that adds up fills would silently fall short.
    chain.cum_qty_scaled = before_scaled;
    if (!chain.ended()) chain.state = ACKLINE_STATE_PARTIALLY_FILLED;
    restate();
  }
  const std::int32_t state = chain.state;
  chain.cum_qty_scaled = std::max(chain.cum_qty_scaled, report.cum_qty_scaled);
  if (!chain.ended() && chain.cum_qty_scaled > 0) chain.state = ACKLINE_STATE_PARTIALLY_FILLED;
  if (!chain.ended() && ending_of(report) == ACKLINE_STATE_FILLED)
    chain.state = ACKLINE_STATE_FILLED;

  if (fills) {
    const bool own_id = report.type == 0 || report.type == ACKLINE_EXECUTION_FILL ||
                        report.type == ACKLINE_EXECUTION_PARTIAL_FILL;
    chain.announced_qty_scaled = report.cum_qty_scaled;
    ackline_event event = event_of(ACKLINE_EVENT_FILL,
                                   own_id ? view(report.id) : derived_id(view(report.id), ":fill"));
    event.trade_id = report.trade_id;
    event.last_price_scaled = report.last_price_scaled;
    event.last_qty_scaled = report.last_qty_scaled;
    event.commission_scaled = report.commission_scaled;
    event.aggressor = report.aggressor;
    event.event_unix_ns = report.transact_unix_ns;
    emit(event, chain, chain.standing());
  } else if (missed || chain.state != state) {
    restate();
  }
}

}  // namespace ackline::chain
