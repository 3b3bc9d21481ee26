// Open orders, order status, fills and history.
#include "queries.hpp"

#include "chains.hpp"
#include "protocol/render.hpp"

namespace ackline::gateway {
namespace {

using sdk::str;
using sdk::view;

constexpr std::size_t max_reads_waiting = 64;  // For each account.
constexpr std::uint64_t max_fills = 1'000'000;

// Clients match this text.
Answer no_matching_orders() { return {404, "no matching orders"}; }

ackline_history_query history_query(std::int32_t select, const Account& account,
                                    std::uint64_t limit) {
  auto query = sdk::sized<ackline_history_query>();
  query.select = select;
  query.account = str(account.exchange_account);
  query.limit = limit;
  return query;
}

// Returns the count before offset and limit, or nothing if there is no journal. Blocks.
std::optional<std::uint64_t> visit_journal(ackline_runtime* runtime,
                                           const ackline_history_query& query,
                                           std::function<void(const ackline_event&)> visit) {
  struct Call {
    decltype(visit)& each;
    sdk::ErrorSlot error;
  } call{visit, {}};
  const auto relay = [](void* context, const ackline_event* event) {
    Call& self = *static_cast<Call*>(context);
    return sdk::guard(&self.error, [&] { self.each(*event); });
  };
  std::uint64_t total = 0;
  const ackline_status status =
      ackline_runtime_history(runtime, &query, relay, &call, &total, &call.error);
  if (status == ACKLINE_FAILED_PRECONDITION) return std::nullopt;
  call.error.check(status);
  call.error.check(call.error.code);
  return total;
}

Answer no_journal() { return {501, "this gateway keeps no journal, so it has no history"}; }

std::string& next_item(std::string& list) { return list.empty() ? list : list += ','; }

// A cid also stands on the versions that were displaced or refused, and on a place that repeated
// it.
bool speaks_for_its_cid(const ackline_order& order) {
  if (order.state != ACKLINE_STATE_REJECTED) return order.state != ACKLINE_STATE_REPLACED;
  return view(order.order_id) == view(order.chain_id) &&
         order.reject_reason != ACKLINE_REJECT_DUPLICATE_CID;
}

}  // namespace

std::size_t Queries::open_orders(const Account& account, const Request& request,
                                 const Respond& respond) {
  std::vector<std::pair<std::int64_t, std::string>> open;
  std::size_t read = 0;
  visit_chains(runtime_, chain_query(ACKLINE_SELECT_OPEN, account.exchange_account),
               [&](const ackline_chain_record& record) {
                 ++read;
                 if (!request.symbol.empty() && view(record.symbol) != request.symbol) return;
                 const ackline_version& standing = sdk::standing_version(record);
                 open.emplace_back(standing.received_unix_ns, view(standing.order_id));
               });
  const Page page = request.page.value_or(Page{open.size(), 0});
  const std::size_t first = std::min(page.offset, open.size());
  const std::size_t end = std::min(first + page.limit, open.size());
  std::partial_sort(open.begin(), open.begin() + static_cast<std::ptrdiff_t>(end), open.end(),
                    std::greater());
  std::string orders;
  ackline_chain_query query = chain_query(ACKLINE_SELECT_ONE, account.exchange_account);
  for (std::size_t index = first; index < end; ++index) {
    query.order_id = str(open[index].second);
    visit_chains(runtime_, query, [&](const ackline_chain_record& record) {
      Renderer(settings_, account)
          .order(next_item(orders), sdk::order_of(record, sdk::standing_version(record)));
    });
  }
  respond({200, order_list(orders, request.page, open.size())});
  return read;
}

void Queries::status(const Account& account, const Request& request, const Respond& respond) {
  const Renderer renderer(settings_, account);
  Answer held;
  visit_named_chain(runtime_, account, request, [&](const ackline_chain_record& record) {
    auto order = sdk::sized<ackline_order>();
    if (ackline_record_order(&record, str(request.order_id), &order) == ACKLINE_OK) {
      renderer.status(held.body, order);
    }
  });
  if (!held.body.empty()) return respond(held);

  const auto read = [runtime = runtime_, &account, request, renderer] {
    ackline_history_query query = history_query(ACKLINE_HISTORY_ORDERS, account, max_page_size);
    const ackline_str order_id = str(request.order_id);
    query.order_ids = &order_id;
    query.order_id_count = request.cid ? 0 : 1;
    query.has_cid = request.cid.has_value();
    query.cid = request.cid.value_or(0);
    query.newest_first = 1;
    Answer found;
    visit_journal(runtime, query, [&](const ackline_event& event) {
      if (found.body.empty() && (!request.cid || speaks_for_its_cid(*event.order))) {
        renderer.status(found.body, *event.order);
      }
    });
    return found.body.empty() ? no_matching_orders() : found;
  };
  read_journal(account, read, respond);
}

void Queries::fills(const Account& account, const Request& request, const Respond& respond) {
  const auto read = [this, &account, id = request.order_id] {
    ackline_history_query query = history_query(ACKLINE_HISTORY_FILLS, account, max_fills);
    const ackline_str order_id = str(id);
    query.order_ids = &order_id;
    query.order_id_count = 1;
    std::string fills;
    const auto total = visit_journal(runtime_, query, [&](const ackline_event& event) {
      Renderer(settings_, account).fill(next_item(fills), event);
    });
    if (total > max_fills) return Answer{500, "the order has too many fills to list"};
    return total ? Answer{200, sdk::cat(R"({"fills":[)", fills, "]}")} : no_journal();
  };
  read_journal(account, read, respond);
}

void Queries::history(const Account& account, const HistoryRequest& history,
                      const Respond& respond) {
  const auto read = [this, &account, request = history.request, filter = history.filter] {
    const Page page = *request.page;
    std::vector<ackline_str> order_ids(filter.order_ids.size());
    std::transform(filter.order_ids.begin(), filter.order_ids.end(), order_ids.begin(), str);
    ackline_history_query query = history_query(ACKLINE_HISTORY_ORDERS, account, page.limit);
    query.offset = page.offset;
    query.symbol = str(request.symbol);
    query.order_ids = order_ids.data();
    query.order_id_count = order_ids.size();
    query.states = filter.states;
    query.since_unix_ns = filter.since_unix_ns;
    query.until_unix_ns = filter.until_unix_ns;
    query.newest_first = filter.newest_first;
    std::string orders;
    const auto total = visit_journal(runtime_, query, [&](const ackline_event& event) {
      Renderer(settings_, account).order(next_item(orders), *event.order);
    });
    if (!total) return no_journal();
    const std::uint64_t next = page.offset + page.limit;
    return Answer{
        200, order_list(orders, page, *total, next < *total ? history_cursor(filter, next) : "")};
  };
  read_journal(account, read, respond);
}

void Queries::read_journal(const Account& account, std::function<Answer()> read,
                           const Respond& respond) {
  std::size_t& waiting = reads_waiting_[account.index];
  if (waiting >= max_reads_waiting) {
    return respond({429, "too many reads of this account's history are waiting"});
  }
  ++waiting;
  executors_.worker([this, &waiting, read = std::move(read), respond] {
    Answer answer;
    sdk::ErrorSlot error;
    if (sdk::guard(&error, [&] { answer = read(); }) != ACKLINE_OK) {
      answer = failure(error.code, error.message);
    }
    executors_.owner([&waiting, answer = std::move(answer), respond] {
      --waiting;
      respond(answer);
    });
  });
}

}  // namespace ackline::gateway
