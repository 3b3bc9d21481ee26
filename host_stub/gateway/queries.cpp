// Open orders, order status, fills and history.
#include "queries.hpp"

#include "chains.hpp"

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

// False if there is no journal. total may be null. Blocks.
bool visit_journal(ackline_runtime* runtime, const ackline_history_query& query,
                   std::uint64_t* total, std::function<void(const ackline_event&)> visit) {
  bool has_journal = true;
  const auto read = [&](auto visitor, void* context, ackline_error* error) -> ackline_status {
    const ackline_status status =
        ackline_runtime_history(runtime, &query, visitor, context, total, error);
    has_journal = status != ACKLINE_FAILED_PRECONDITION;
    return has_journal ? status : ACKLINE_OK;
  };
  sdk::visit_each<ackline_event>(read, std::move(visit));
  return has_journal;
}

Answer no_journal() { return {501, "this gateway keeps no journal, so it has no history"}; }

std::string& next_item(std::string& list) { return list.empty() ? list : list += ','; }

// A cid also stands on the versions that were displaced or refused, and on a place that repeated
// it.
bool is_current_for_its_cid(const ackline_order& order) {
  if (order.state != ACKLINE_STATE_REJECTED) return order.state != ACKLINE_STATE_REPLACED;
  return view(order.order_id) == view(order.chain_id) &&
         order.reject_reason != ACKLINE_REJECT_DUPLICATE_CID;
}

}  // namespace

std::size_t Queries::open_orders(const Account& account, const Request& request,
                                 const Respond& respond) {
  const Page page = request.page.value_or(Page{0, 0});
  const ackline_open_orders_query query{
      sizeof query,        request.newest_first, str(account.exchange_account),
      str(request.symbol), page.offset,          page.limit};
  std::uint64_t total = 0;
  const auto read = [&](auto visitor, void* context, ackline_error* error) {
    return ackline_runtime_open_orders(runtime_, &query, visitor, context, &total, error);
  };
  std::string orders;
  std::size_t listed = 0;
  sdk::visit_each<ackline_chain_record>(read, [&](const ackline_chain_record& record) {
    const ackline_order order = sdk::order_of(record, sdk::standing_version(record));
    // One that the exchange has not yet accepted has had no event.
    if (order.state == ACKLINE_STATE_PENDING) aliases_.note(view(order.order_id), false);
    Renderer(settings_, account).order(next_item(orders), order);
    ++listed;
  });
  respond({200, order_list(orders, request.page, total)});
  return listed;
}

void Queries::status(const Account& account, const Request& request, const Respond& respond) {
  Answer held;
  visit_named_chain(runtime_, account, request, [&](const ackline_chain_record& record) {
    auto order = sdk::sized<ackline_order>();
    if (ackline_record_order(&record, str(request.order_id), &order) == ACKLINE_OK) {
      Renderer(settings_, account).status(held.body, order);
    }
  });
  if (!held.body.empty()) return respond(held);

  const auto read = [runtime = runtime_, request](const Renderer& renderer, const Account& own) {
    ackline_history_query query = history_query(ACKLINE_HISTORY_ORDERS, own, max_page_size);
    const ackline_str order_id = str(request.order_id);
    query.order_ids = &order_id;
    query.order_id_count = request.cid ? 0 : 1;
    query.has_cid = request.cid.has_value();
    query.cid = request.cid.value_or(0);
    query.newest_first = 1;
    Answer found;
    visit_journal(runtime, query, nullptr, [&](const ackline_event& event) {
      if (found.body.empty() && (!request.cid || is_current_for_its_cid(*event.order))) {
        renderer.status(found.body, *event.order);
      }
    });
    return found.body.empty() ? no_matching_orders() : found;
  };
  read_journal(account, read, respond);
}

void Queries::fills(const Account& account, const Request& request, const Respond& respond) {
  const auto read = [this, id = request.order_id](const Renderer& renderer, const Account& own) {
    ackline_history_query query = history_query(ACKLINE_HISTORY_FILLS, own, max_fills);
    const ackline_str order_id = str(id);
    query.order_ids = &order_id;
    query.order_id_count = 1;
    std::string fills;
    std::uint64_t total = 0;
    const bool kept = visit_journal(runtime_, query, &total, [&](const ackline_event& event) {
      renderer.fill(next_item(fills), event);
    });
    if (total > max_fills) return Answer{500, "the order has too many fills to list"};
    return kept ? Answer{200, sdk::cat(R"({"fills":[)", fills, "]}")} : no_journal();
  };
  read_journal(account, read, respond);
}

void Queries::history(const Account& account, const HistoryRequest& history,
                      const Respond& respond) {
  const auto read = [this, history](const Renderer& renderer, const Account& own) {
    const Request& request = history.request;
    const HistoryFilter& filter = history.filter;
    const HistoryCursor& start = history.cursor;
    const bool of_fills = request.action == Action::account_fills;
    const std::uint64_t limit = request.page->limit;
    std::vector<ackline_str> order_ids(filter.order_ids.size());
    std::transform(filter.order_ids.begin(), filter.order_ids.end(), order_ids.begin(), str);
    // One row more tells whether there is another page.
    ackline_history_query query = history_query(
        of_fills ? ACKLINE_HISTORY_FILLS_BY_TIME : ACKLINE_HISTORY_ORDERS, own, limit + 1);
    query.offset = start.skip;
    query.symbol = str(request.symbol);
    query.order_ids = order_ids.data();
    query.order_id_count = order_ids.size();
    query.states = filter.states;
    query.since_unix_ns = filter.since_unix_ns;
    query.until_unix_ns = filter.until_unix_ns;
    query.newest_first = request.newest_first;

    std::string items;
    std::vector<std::int64_t> times_unix_ns;
    bool more = false;
    const auto add = [&](const ackline_event& event) {
      more = times_unix_ns.size() == limit;
      if (more) return;
      times_unix_ns.push_back(of_fills ? event.event_unix_ns : event.order->received_unix_ns);
      of_fills ? renderer.fill(next_item(items), event)
               : renderer.order(next_item(items), *event.order);
    };
    // Counting is the costly part, so it is done once, and the cursor carries the result.
    std::uint64_t total = start.total.value_or(0);
    if (!visit_journal(runtime_, query, of_fills || start.total ? nullptr : &total, add))
      return no_journal();
    if (!times_unix_ns.empty())
      total = std::max(total, start.offset + times_unix_ns.size() + (more ? 1 : 0));
    HistoryCursor counted = start;
    counted.total = total;
    const std::string next = more ? counted.after(times_unix_ns).text() : "";
    return Answer{200, of_fills ? fill_list(items, limit, next)
                                : order_list(items, Page{limit, start.offset}, total, next)};
  };
  read_journal(account, read, respond);
}

void Queries::replay(const Account& account, std::uint64_t after_sequence, std::size_t limit,
                     std::function<void(const Answer&, ReplayPage)> take) {
  const auto page = std::make_shared<ReplayPage>();
  const auto read = [=, this](const Renderer& renderer, const Account& own) -> Answer {
    const ackline_replay_query query{sizeof query, str(own.exchange_account), after_sequence,
                                     limit};
    const auto add = [&](const ackline_event& event) {
      std::string& text = page->emplace_back(ReplayedEvent{event.sequence, {}}).text;
      if (event.type != ACKLINE_EVENT_NOTE) return renderer.event(text, kind_of(event), event);
      add_sequence(text = view(event.text), event.sequence);
    };
    try {
      sdk::visit_each<ackline_event>(
          [&](auto visitor, void* context, ackline_error* error) {
            return ackline_runtime_replay(runtime_, &query, visitor, context, error);
          },
          add);
    } catch (const sdk::Error& error) {
      if (error.code() == ACKLINE_OUT_OF_RANGE) return {410, error.what()};
      if (error.code() == ACKLINE_FAILED_PRECONDITION) return no_journal();
      throw;
    }
    return {};
  };
  read_journal(account, read, [page, take = std::move(take)](const Answer& answer) {
    take(answer, std::move(*page));
  });
}

void Queries::read_journal(const Account& account, Reader read, const Respond& respond) {
  std::deque<Read>& reads = reads_[account];
  if (reads.size() >= max_reads_waiting) {
    return respond({429, "too many reads of this account's history are waiting"});
  }
  const auto answer = [read = std::move(read), copy = copy_, name = account.exchange_account] {
    const Account& own = copy->accounts.at(name);
    return read(Renderer(*copy, own), own);
  };
  reads.push_back({answer, respond});
  if (reads.size() > 1) return;
  turns_.push_back(&account);
  if (turns_.size() == 1) start_next_read();
}

void Queries::start_next_read() {
  executors_.worker([this, read = std::move(reads_[*turns_.front()].front().answer)] {
    Answer answer;
    sdk::ErrorSlot error;
    if (sdk::guard(&error, [&] { answer = read(); }) != ACKLINE_OK) {
      answer = failure(error.code, error.message);
    }
    executors_.owner([this, answer = std::move(answer)] {
      std::deque<Read>& reads = reads_[*turns_.front()];
      const Respond respond = std::move(reads.front().respond);
      reads.pop_front();
      if (!reads.empty()) turns_.push_back(turns_.front());
      turns_.pop_front();
      if (!turns_.empty()) start_next_read();
      respond(answer);
    });
  });
}

}  // namespace ackline::gateway
