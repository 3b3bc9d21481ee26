#include "pair_ledger.hpp"

#include <ackline/sdk/records.hpp>
#include <ackline/sdk/visitor.hpp>

namespace ackline::simulation {
namespace {

std::string chain_id_in(const std::string& clord_id) {
  return clord_id.substr(0, clord_id.find_first_of(".-"));
}

}  // namespace

void PairLedger::on_submit(const ackline_request& request) {
  if (request.kind == ACKLINE_REQUEST_PLACE)
    places_[text(request.order_id)] = {request.cid, request.owner};
}

void PairLedger::on_admitted(const Spell& spell, const ackline_request& request) {
  if (request.kind != ACKLINE_REQUEST_PLACE && request.kind != ACKLINE_REQUEST_REPLACE) return;
  if (!is_current(spell) || spell.number == 0 || ended_spells_.contains(spell.number)) {
    violate(request.order_id, " was admitted by a side that is not the active one");
  }
  if (is_halted && sdk::view(request.account) == host_accounts[1])
    violate(request.order_id, " was admitted during a halt");
}

void PairLedger::on_command(const Spell& spell, const ackline_command& command) {
  if (ended_spells_.contains(spell.number)) violate("a standby sent ", command.clord_id);
  if (command.kind != ACKLINE_COMMAND_INSERT && command.kind != ACKLINE_COMMAND_REPLACE) return;
  if (!is_current(spell)) violate(command.clord_id, " was sent without the lease");
  if (spell.epoch != 0 && !replica_.has_had(sdk::view(command.clord_id)))
    violate(command.clord_id, " was sent before the replica had it");
  if (!sent_in_.emplace(text(command.clord_id), spell.number).second)
    violate(command.clord_id, " was sent twice");
}

void PairLedger::on_event(const Spell& spell, const ackline_event& event) {
  const ackline_order& order = *event.order;
  if (sequences_.emplace(event.sequence, text(event.id)).first->second != sdk::view(event.id))
    violate("sequence ", event.sequence, " was used twice");
  // A side that was replaced, and does not know it, takes its successor's orders for strangers.
  if (!is_current(spell)) return;
  const auto place = places_.find(text(order.chain_id));
  if (place == places_.end() || place->second.cid != order.cid)
    violate("event ", event.id, " has a chain id or a cid that no place had");

  const bool refuses = event.type == ACKLINE_EVENT_REPLACE_REFUSED;
  const std::string id = text((refuses ? *event.related : order).order_id);
  const auto sent = sent_in_.find(id);
  if (spell.epoch == 0 || sent == sent_in_.end() || sent->second == spell.number) return;
  if (refuses || event.type == ACKLINE_EVENT_REJECTED) refused_in_[id] = spell.number;
  const bool was_refused = refused_in_.contains(id) && refused_in_[id] == spell.number;
  if (event.type == ACKLINE_EVENT_ACCEPTED && was_refused) timeline_.count("late place adopted");
  if (event.type == ACKLINE_EVENT_REPLACED && was_refused) {
    timeline_.count("replace that landed after its refusal");
    stale_.insert(text(order.chain_id));
  }
}

Problems PairLedger::differences(ackline_runtime* runtime, const Margin& margin) const {
  std::set<std::string> held;
  auto query = sdk::sized<ackline_chain_query>();
  query.select = ACKLINE_SELECT_OPEN;
  sdk::visit_each<ackline_chain_record>(
      [&](auto visitor, void* context, ackline_error* error) {
        return ackline_runtime_visit_chains(runtime, &query, visitor, context, error);
      },
      [&held](const ackline_chain_record& record) {
        held.insert(sdk::cat(sdk::standing_version(record).order_id, " with cid ", record.cid,
                             " and ", record.cum_qty_scaled, " filled"));
      });
  Problems problems;
  Margin owed;
  for (const auto& last : truth_.search_orders({.accounts = host_accounts, .open = true}).items) {
    const sim::Terms& terms = last.order->terms;
    const std::string chain_id = chain_id_in(terms.clord_id);
    owed[chain_id] = {terms.price, last.status.leaves_qty};
    const std::string order = sdk::cat(terms.clord_id, " with cid ", places_.at(chain_id).cid,
                                       " and ", last.status.cum_qty, " filled");
    if (held.erase(order) == 0) problems.push_back("only the exchange has " + order);
  }
  for (const std::string& order : held) problems.push_back("only the runtime has " + order);
  if (margin != owed) problems.emplace_back("the margin is not what the open orders can trade");
  return problems;
}

Problems PairLedger::unkept_promises() const {
  Problems problems;
  std::set<std::string> stale = stale_;
  std::map<std::string, std::uint64_t> latest_spells;  // Of the versions that have taken effect.
  for (const sim::Report& report : truth_.search_reports({}).items) {
    const auto* const execution = std::get_if<sim::Execution>(&report);
    if (execution == nullptr || std::ranges::count(host_accounts, execution->order->account) == 0)
      continue;
    if (execution->last_qty != 0 && !missed_events && !received_.contains(execution->id))
      problems.push_back("the client lacks the fill " + execution->id);
    const std::string& id = execution->order->terms.clord_id;
    if (flat_view(*execution).type != ACKLINE_EXECUTION_REPLACE || replica_.epoch() == 0) continue;
    std::uint64_t& latest = latest_spells[chain_id_in(id)];
    if (sent_in_.at(id) < latest) stale.insert(chain_id_in(id));
    latest = std::max(latest, sent_in_.at(id));
  }
  for (const auto& last : truth_.search_orders({.accounts = host_accounts, .open = true}).items) {
    const std::string chain_id = chain_id_in(last.order->terms.clord_id);
    if (stale.contains(chain_id)) problems.push_back(chain_id + " has outlived a stale replace");
    if (ended_spells_.contains(places_.at(chain_id).owner))
      problems.push_back(chain_id + " has outlived its connection");
  }
  return problems;
}

}  // namespace ackline::simulation
