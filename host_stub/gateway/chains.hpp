// Reads the runtime's chains. Owner thread only, and never from one of its callbacks.
#pragma once

#include "protocol/request.hpp"
#include "protocol/settings.hpp"

#include <ackline/runtime.h>
#include <ackline/sdk/records.hpp>
#include <ackline/sdk/visitor.hpp>

namespace ackline::gateway {

// An empty account selects every account.
inline ackline_chain_query chain_query(std::int32_t select, std::string_view exchange_account) {
  auto query = sdk::sized<ackline_chain_query>();
  query.select = select;
  query.account = sdk::str(exchange_account);
  return query;
}

// visit may return false to stop.
template <class Visit>
void visit_chains(ackline_runtime* runtime, const ackline_chain_query& query, Visit visit) {
  sdk::visit_each<ackline_chain_record>(
      [&](auto visitor, void* context, ackline_error* error) {
        return ackline_runtime_visit_chains(runtime, &query, visitor, context, error);
      },
      visit);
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

}  // namespace ackline::gateway
