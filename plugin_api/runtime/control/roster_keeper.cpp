#include "control/roster_keeper.hpp"

namespace ackline::runtime {
namespace {

constexpr std::int64_t draining_check_period_ns = 250 * millisecond_ns;

sdk::Metric draining_gauge(const sdk::Host& host, std::string_view kind) {
  return host.metric(ACKLINE_METRIC_GAUGE, "ackline_draining",
                     "Accounts and symbols that have left the config with orders open",
                     {{"kind", kind}});
}

}  // namespace

RosterKeeper::RosterKeeper(Services& services, Roster& roster, OrderManager& orders,
                           Recovery& recovery, const OrderEntry& entry, Journal* journal,
                           std::string stored)
    : services_(services),
      roster_(roster),
      orders_(orders),
      recovery_(recovery),
      entry_(entry),
      journal_(journal),
      saved_(std::move(stored)),
      draining_accounts_metric_(draining_gauge(services.host(), "account")),
      draining_symbols_metric_(draining_gauge(services.host(), "symbol")) {
  note_draining_symbols();
  save();
}

std::size_t RosterKeeper::open_in(std::string_view symbol) const {
  std::size_t open = 0;
  for (const std::string& account : roster_.settings().accounts)
    open += orders_.open().count(account, symbol);
  return open;
}

// The host has margin reserved for them at the old scales, and its clients know them by those.
void RosterKeeper::check(const OrderSettings& next) const {
  for (const Symbols* known : {&roster_.settings().symbols, &roster_.former_symbols()}) {
    for (const auto& [name, before] : *known) {
      const auto after = next.symbols.find(name);
      if (after == next.symbols.end() || (after->second.price_scale == before.price_scale &&
                                          after->second.quantity_scale == before.quantity_scale)) {
        continue;
      }
      if (open_in(name) == 0) continue;
      sdk::fail(ACKLINE_FAILED_PRECONDITION, "the price_scale or quantity_scale of ", name,
                " has changed, which needs a restart while it has orders open");
    }
  }
}

bool RosterKeeper::configure(OrderSettings next) {
  roster_.configure(std::move(next));
  orders_.configure();
  recovery_.configure();
  follow_new_accounts();
  note_draining_symbols();
  const bool is_new = save();
  end_drainings();
  return is_new;
}

void RosterKeeper::follow_new_accounts() {
  bool any = false;
  for (const auto& [name, account] : roster_.settings().listed)
    any = (entry_.serves(name) && roster_.follow(name)) || any;
  if (any) recovery_.follow_accounts();
}

void RosterKeeper::note_draining_symbols() {
  draining_symbols_.clear();
  for (const auto& [name, symbol] : roster_.former_symbols()) {
    if (roster_.is_former(name) && open_in(name) != 0) draining_symbols_.insert(name);
  }
}

void RosterKeeper::tick() {
  const std::int64_t now_ns = services_.now().monotonic_ns;
  if (now_ns < next_check_ns_) return;
  next_check_ns_ = now_ns + draining_check_period_ns;
  end_drainings();
}

// Once it is no longer followed, a fill of its that came late would be skipped in silence. One can
// be late only during a recovery, or for an order that a search has ended ahead of the feed.
bool RosterKeeper::has_drained(const std::string& account) const {
  return orders_.open().count(account, {}) == 0 && recovery_.is_current() &&
         !orders_.awaits_fills(account);
}

void RosterKeeper::end_drainings() {
  const auto report = [this](std::string_view kind, std::string_view name) {
    services_.host().log(ACKLINE_LOG_INFO, kind, ' ', name, " has no order open, and is removed");
  };
  std::erase_if(draining_symbols_, [&](const std::string& symbol) {
    const bool drained = open_in(symbol) == 0;
    if (drained) report("symbol", symbol);
    return drained;
  });
  std::vector<std::string> drained;
  for (const auto& [name, account] : roster_.draining()) {
    if (has_drained(name)) drained.push_back(name);
  }
  for (const std::string& account : drained) {
    roster_.end_draining(account);
    report("account", account);
  }
  if (!drained.empty()) {
    recovery_.follow_accounts();
    save();
  }
  draining_accounts_metric_.record(static_cast<double>(roster_.draining().size()));
  draining_symbols_metric_.record(static_cast<double>(draining_symbols_.size()));
}

bool RosterKeeper::save() {
  if (journal_ != nullptr && journal_->replica() != nullptr)
    journal_->replica()->set_accounts(roster_.settings().listed);
  std::string roster = roster_.encode();
  if (journal_ == nullptr || roster == saved_) return false;
  saved_ = std::move(roster);
  journal_->put_setting("roster", saved_);
  return true;
}

void RosterKeeper::describe(boost::json::object& status) const {
  using boost::json::object;
  boost::json::array draining;
  for (const auto& [name, account] : roster_.draining()) {
    draining.push_back(object{{"kind", "account"},
                              {"name", name},
                              {"id", account.id},
                              {"open_orders", orders_.open().count(name, {})}});
  }
  for (const std::string& name : draining_symbols_)
    draining.push_back(object{{"kind", "symbol"}, {"name", name}, {"open_orders", open_in(name)}});
  status["draining"] = std::move(draining);
  boost::json::array former;
  for (const auto& [name, symbol] : roster_.former_symbols()) {
    former.push_back(object{{"symbol", name},
                            {"price_scale", symbol.price_scale},
                            {"quantity_scale", symbol.quantity_scale}});
  }
  status["former_symbols"] = std::move(former);
}

}  // namespace ackline::runtime
