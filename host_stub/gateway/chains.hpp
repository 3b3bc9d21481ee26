// Reads the runtime's chains. Owner thread only, and never from one of its callbacks.
#pragma once

#include "protocol/order_id.hpp"
#include "protocol/request.hpp"
#include "protocol/settings.hpp"

#include <ackline/runtime.h>
#include <ackline/sdk/records.hpp>

namespace ackline::gateway {

// An empty account selects every account.
inline ackline_chain_query chain_query(std::int32_t select, std::string_view exchange_account) {
  auto query = sdk::sized<ackline_chain_query>();
  query.select = select;
  query.account = sdk::str(exchange_account);
  return query;
}

// Calls visit(const ackline_chain_record&), and passes on what it throws.
template <class Visit>
void visit_chains(ackline_runtime* runtime, const ackline_chain_query& query, Visit visit) {
  struct Call {
    Visit& visit;
    sdk::ErrorSlot error;
  } call{visit, {}};
  const auto relay = [](void* context, const ackline_chain_record* record) {
    Call& self = *static_cast<Call*>(context);
    return sdk::guard(&self.error, [&] { self.visit(*record); });
  };
  call.error.check(ackline_runtime_visit_chains(runtime, &query, relay, &call, &call.error));
  call.error.check(call.error.code);
}

// Visits the account's chain that the request names, if the runtime still holds it.
template <class Visit>
void visit_named_chain(ackline_runtime* runtime, const Account& account, const Request& request,
                       Visit visit) {
  ackline_chain_query query = chain_query(ACKLINE_SELECT_ONE, account.exchange_account);
  query.order_id = sdk::str(request.order_id);
  query.has_cid = request.cid.has_value();
  query.cid = request.cid.value_or(0);
  visit_chains(runtime, query, [&](const ackline_chain_record& record) {
    if (sdk::view(record.account) == account.exchange_account) visit(record);
  });
}

// Puts the runtime's own id in place of an alias. Returns how many chains that took reading.
inline std::size_t resolve_alias(ackline_runtime* runtime, const Account& account,
                                 std::string& order_id) {
  std::size_t read = 0;
  if (!is_alias(order_id)) return read;
  visit_chains(runtime, chain_query(ACKLINE_SELECT_ALL, account.exchange_account),
               [&](const ackline_chain_record& record) {
                 ++read;
                 for (const ackline_version& version : sdk::versions(record)) {
                   const std::string_view id = sdk::view(version.order_id);
                   if (!is_order_id(id) && public_order_id(id) == order_id) order_id = id;
                 }
               });
  return read;
}

}  // namespace ackline::gateway
