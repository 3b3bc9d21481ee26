// Starts the parts that serve clients from the runtime's state, and applies a reload to them.
#include "frontend.hpp"

#include "chains.hpp"
#include "log.hpp"

namespace ackline::gateway {
namespace {

bool has_open_orders(ackline_runtime* runtime, const Account& account) {
  const ackline_open_orders_query query{sizeof query, 0, sdk::str(account.exchange_account),
                                        {},           0, 1};
  std::uint64_t total = 0;
  sdk::ErrorSlot error;
  error.check(ackline_runtime_open_orders(
      runtime, &query, [](void*, const ackline_chain_record*) { return 1; }, nullptr, &total,
      &error));
  return total != 0;
}

}  // namespace

boost::json::object runtime_status(ackline_runtime* runtime) {
  std::string text;
  sdk::ErrorSlot error;
  error.check(ackline_runtime_status(runtime, sdk::append_to(text), &error));
  return sdk::parse_object(text, "the runtime's status");
}

ackline_health runtime_health(ackline_runtime* runtime) {
  auto health = sdk::sized<ackline_health>();
  ackline_runtime_health(runtime, &health);
  return health;
}

Frontend::Frontend(boost::asio::io_context& io, Settings settings, ackline_runtime* runtime,
                   const Executors& executors, std::function<Readiness()> readiness)
    : runtime_(runtime),
      settings_(std::move(settings)),
      series(runtime),
      sessions(settings_, series),
      handler(settings_, runtime, sessions, executors),
      router(settings_, keys_, handler, sessions, series, executors, std::move(readiness)),
      server(io, {settings_, router, handler, sessions, series}) {
  // The runtime reported these as it started, before there was a ledger.
  visit_chains(runtime, chain_query(ACKLINE_SELECT_OPEN, {}),
               [this](const ackline_chain_record& record) { reserve_margin(record); });
}

void Frontend::activate() {
  const boost::json::object status = runtime_status(runtime_);
  for (const boost::json::value& each : status.at("former_symbols").as_array()) {
    settings_.former_symbols[std::string(each.at("symbol").as_string())] = {
        each.at("price_scale").as_int64(), each.at("quantity_scale").as_int64()};
  }
  sessions.start_after(runtime_health(runtime_).sequence);
  handler.activate();
  visit_chains(runtime_, chain_query(ACKLINE_SELECT_ALL, {}),
               [this](const ackline_chain_record& record) {
                 handler.note_ids(record);
                 // Its scales were not known until now.
                 if (settings_.former_symbols.contains(sdk::view(record.symbol)))
                   reserve_margin(record);
               });
}

void Frontend::reserve_margin(const ackline_chain_record& record) {
  std::ignore =
      ledger.apply({sizeof(ackline_exposure), record.side, 0, record.chain_id, record.account,
                    record.symbol, record.exposure_price_scaled, record.exposure_qty_scaled});
}

void Frontend::deactivate() {
  handler.deactivate();
  server.close_sessions("this gateway is no longer the active side");
}

void Frontend::adopt(const Settings& next, Authenticator keys) {
  settings_.adopt(next);
  keys_.adopt(std::move(keys), settings_, steady_unix_ns());
  any_draining_ = true;
  handler.queries().configure();
  server.configure(keys_);
  set_log_level(settings_.log_level);
}

void Frontend::end_drainings() {
  if (!handler.is_active() || !std::exchange(any_draining_, false)) return;
  for (auto& [name, account] : settings_.accounts) {
    if (account.state != Account::State::draining) continue;
    if (has_open_orders(runtime_, account)) {
      any_draining_ = true;
      continue;
    }
    account.state = Account::State::removed;
    keys_.drop_keys_of(account);
    server.configure(keys_);
  }
}

}  // namespace ackline::gateway
