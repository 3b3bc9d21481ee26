// What a request must pass before the chain sees it: the roster, halts and policies.
#include "orders/order_manager.hpp"

namespace ackline::runtime {

using sdk::Refusal;
using sdk::view;

Refusal OrderManager::check_request(const ackline_request& request) const {
  const std::string_view account = view(request.account);
  if (!settings_.accounts.contains(account) && !settings_.listed.contains(account))
    return {ACKLINE_INVALID_ARGUMENT, "the account is not one of this host's"};
  if (request.request_id == 0) return {ACKLINE_INVALID_ARGUMENT, "request_id is 0"};
  switch (request.kind) {
    case ACKLINE_REQUEST_PLACE: {
      const Refusal refusal = check_may_trade(request.account, request.symbol);
      return refusal ? refusal : check_price(request.symbol, request.price_scaled);
    }
    case ACKLINE_REQUEST_REPLACE: return check_replace(request);
    case ACKLINE_REQUEST_STANDING_CANCEL: return {ACKLINE_UNIMPLEMENTED, "unknown kind of request"};
    default: return {};
  }
}

Refusal OrderManager::check_may_trade(ackline_str account, ackline_str symbol) const {
  if (halts_.cover(view(account), view(symbol))) {
    halted_metric_.record(1);
    return {ACKLINE_FAILED_PRECONDITION, "trading is halted; cancels are still taken",
            ACKLINE_REJECT_HALTED};
  }
  if (!roster_.draining().empty() && roster_.draining().contains(view(account))) {
    return {ACKLINE_FAILED_PRECONDITION, "the account is being removed, and can only cancel",
            ACKLINE_REJECT_HALTED};
  }
  if (roster_.is_former(view(symbol))) {
    return {ACKLINE_INVALID_ARGUMENT, "the symbol is removed; its orders can only be canceled",
            ACKLINE_REJECT_UNKNOWN_SYMBOL};
  }
  if (!settings_.accounts.contains(view(account)))
    return {ACKLINE_UNAVAILABLE, "the account is new, and order entry has yet to take it on"};
  if (feeds_.is_cut_off(view(symbol)))
    return {ACKLINE_UNAVAILABLE, "the feed is not healthy for this symbol"};
  return {};
}

Refusal OrderManager::check_price(ackline_str symbol, std::int64_t price_scaled) const {
  if (settings_.symbols.empty()) return {};
  const auto found = settings_.symbols.find(view(symbol));
  if (found == settings_.symbols.end())
    return {ACKLINE_INVALID_ARGUMENT, "unknown symbol", ACKLINE_REJECT_UNKNOWN_SYMBOL};
  if (price_scaled % found->second.tick_scaled == 0) return {};
  return {ACKLINE_INVALID_ARGUMENT, "the price is not a multiple of the tick",
          ACKLINE_REJECT_INVALID_PRICE_INCREMENT};
}

Refusal OrderManager::check_replace(const ackline_request& request) const {
  Refusal refusal;
  chain_->with_target(request, [&](const ackline_chain_record& record) {
    refusal = check_may_trade(record.account, record.symbol);
    if (refusal) return;
    const OpenOrders::Facts* const facts = open_.find(view(record.chain_id));
    if (standing_.is_flagged(view(record.chain_id))) {
      refusal = {ACKLINE_FAILED_PRECONDITION, "the order is being canceled"};
    } else if (facts != nullptr && facts->other_terms) {
      refusal = {ACKLINE_FAILED_PRECONDITION,
                 "the order has a term that a replace from here would drop, such as a stop price; "
                 "cancel it instead"};
    } else if ((request.set & ACKLINE_SET_PRICE) != 0) {
      refusal = check_price(record.symbol, request.price_scaled);
    }
  });
  return refusal;
}

Refusal OrderManager::check_policies(const ackline_request& request, std::int64_t now_ns,
                                     sdk::ErrorSlot& failure) {
  if (policies_.empty()) return {};
  Refusal refusal;
  auto proposal = sdk::sized<ackline_proposal>();
  proposal.request = &request;
  proposal.price_scaled = request.price_scaled;
  proposal.qty_scaled = request.qty_scaled;
  proposal.now_monotonic_ns = now_ns;
  const auto ask = [&](ackline_str symbol, std::int32_t side) {
    proposal.symbol = symbol;
    proposal.side = side;
    const auto known = settings_.symbols.find(view(symbol));
    const SymbolSettings scales =
        known != settings_.symbols.end() ? known->second : SymbolSettings{};
    proposal.price_scale = scales.price_scale;
    proposal.quantity_scale = scales.quantity_scale;
    const auto last_scaled = feeds_.progress().last_trade_price_scaled(view(symbol));
    proposal.has_last_trade = last_scaled.has_value();
    proposal.last_trade_price_scaled = last_scaled.value_or(0);
    for (const std::shared_ptr<HostedPolicy>& policy : policies_) {
      refusal = policy->check(proposal, failure);
      if (refusal) return;
    }
  };
  if (request.kind == ACKLINE_REQUEST_PLACE) {
    ask(request.symbol, request.side);
    return refusal;
  }
  // The chain refuses a replace that names no open order.
  chain_->with_target(request, [&](const ackline_chain_record& record) {
    const ackline_order head = sdk::order_of(record, sdk::head_version(record));
    proposal.record = &record;
    proposal.head = &head;
    if ((request.set & ACKLINE_SET_PRICE) == 0) proposal.price_scaled = head.price_scaled;
    if ((request.set & ACKLINE_SET_QTY) == 0) proposal.qty_scaled = head.qty_scaled;
    ask(record.symbol, record.side);
  });
  return refusal;
}

// The replaces that a chain has stacked are withdrawn in on_command, as each comes up.
std::vector<std::uint64_t> OrderManager::halt(const Halt& halt) {
  halts_.add(halt);
  if (journal_ != nullptr) journal_->put_setting("halts", halts_.encode());
  note_halts();
  const auto is_covered = [&halt](const ackline_command& unsent) {
    return halt.covers(view(unsent.account), view(unsent.symbol));
  };
  for (const std::string& account : settings_.accounts) {
    if (halt.covers(account, halt.symbol)) withdraw_later(account, is_covered, halted_first);
  }
  std::vector<std::uint64_t> under_way;
  for (const auto& [command_id, call] : calls_) {
    if (call.kind == ACKLINE_COMMAND_CANCEL || !dispatch_.has_left(command_id)) continue;
    bool covered = true;  // If the chain has forgotten the order, it may be.
    chain_->with({call.chain_id.data(), call.chain_id.size()},
                 [&](const ackline_chain_record& record) {
                   covered = halt.covers(view(record.account), view(record.symbol));
                 });
    if (covered) under_way.push_back(command_id);
  }
  return under_way;
}

void OrderManager::resume(const Halt& halt) {
  halts_.remove(halt);
  if (journal_ != nullptr) journal_->put_setting("halts", halts_.encode());
  note_halts();
}

void OrderManager::note_halts() {
  for (const std::string_view kind : {"account", "symbol", "all"}) {
    services_.host()
        .metric(ACKLINE_METRIC_GAUGE, "ackline_halts", "Halts that are in force", {{"kind", kind}})
        .record(static_cast<double>(std::ranges::count(halts_.list(), kind, &Halt::kind)));
  }
}

}  // namespace ackline::runtime
