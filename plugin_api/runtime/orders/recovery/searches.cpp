#include "orders/recovery/searches.hpp"

#include <ackline/sdk/backoff.hpp>

namespace ackline::runtime {
namespace {

constexpr sdk::Backoff search_backoff{250 * millisecond_ns, 5 * second_ns};
// After this many failures of one page, its token is taken to have expired.
constexpr int max_page_failures = 3;

bool may_pass(ackline_status status) {
  return status == ACKLINE_RESOURCE_EXHAUSTED || status == ACKLINE_UNAVAILABLE ||
         status == ACKLINE_DEADLINE_EXCEEDED;
}

bool is_refusal(ackline_status status) {
  return status == ACKLINE_UNIMPLEMENTED || status == ACKLINE_PERMISSION_DENIED ||
         status == ACKLINE_INVALID_ARGUMENT || status == ACKLINE_FAILED_PRECONDITION;
}

}  // namespace

template <class Work>
void Searches::attempt(Work work) {
  sdk::ErrorSlot error;
  status_ = sdk::guard(&error, work);
  failure_ = status_ == ACKLINE_OK ? "" : sdk::cat(sdk::status_name(status_), ": ", error.message);
}

Steps Searches::run(Query query, Reader reader) {
  reader_ = std::move(reader);
  std::string page_token;
  std::int64_t retries = 0;
  int failures = 0;  // The retries that were not for the exchange's rate.
  while (true) {
    const std::int64_t due_ns = services_.now().monotonic_ns + search_backoff.after_ns(retries);
    while (services_.now().monotonic_ns < due_ns) co_await next_poll;
    while (reader_.take_turn && !reader_.take_turn()) co_await next_poll;
    send(query, page_token);
    while (awaited_id_ != 0) co_await next_poll;
    for (; status_ == ACKLINE_OK && !unvisited_.empty(); unvisited_.pop_front()) {
      if (reader_.turn_is_over()) co_await next_poll;
      attempt([this] { reader_.visit(*unvisited_.front()); });
    }
    unvisited_.clear();

    if (status_ == ACKLINE_OK && next_page_token_.empty()) co_return;
    if (status_ == ACKLINE_OK && reader_.has_enough && reader_.has_enough()) co_return;
    if (status_ == ACKLINE_OK && next_page_token_ != page_token) {
      page_token = next_page_token_;
      retries = failures = 0;
      continue;
    }
    if (query.kind == ACKLINE_COMMAND_EXECUTIONS && page_token.empty() && is_refusal(status_))
      sdk::fail(status_, failure_);
    if (status_ == ACKLINE_OK) failure_ = "the exchange gave the same page token twice";
    services_.host().log(ACKLINE_LOG_WARN,
                         "a search at the exchange failed, and will be retried: ", failure_);
    if (status_ != ACKLINE_RESOURCE_EXHAUSTED) ++failures;
    if (!may_pass(status_) || failures >= max_page_failures) page_token.clear();
    ++retries;
  }
}

void Searches::send(const Query& query, std::string_view page_token) {
  auto command = sdk::sized<ackline_command>();
  command.kind = query.kind;
  command.exchange_order_id = sdk::str(query.exchange_order_id);
  command.clord_id = sdk::str(query.clord_id);
  command.account = sdk::str(query.account);
  command.since_unix_ns = query.span.since_unix_ns;
  if (query.span.until_unix_ns != TimeSpan::open_end)
    command.until_unix_ns = query.span.until_unix_ns;
  command.page_token = sdk::str(page_token);
  if (page_token.empty()) began_unix_ns_ = services_.steady_unix_ns(services_.now());
  awaited_id_ = sender_.send_search(command);
}

void Searches::complete(const ackline_completion& completion) {
  if (completion.command_id != awaited_id_) return;
  awaited_id_ = 0;
  attempt([&] { read_page(completion); });
  services_.wake();
}

void Searches::read_page(const ackline_completion& completion) {
  if (completion.status != ACKLINE_OK) sdk::fail(completion.status, completion.message);
  const sdk::Strided orders(completion.orders, completion.order_count, completion.order_stride);
  if (!orders.well_formed())
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "the host gave orders with a bad pointer or stride");
  for (const ackline_execution& order : orders) {
    if (!settings_.accounts.contains(sdk::view(order.account))) continue;
    if (reader_.turn_is_over) {
      unvisited_.emplace_back(order);
    } else {
      reader_.visit(order);
    }
  }
  next_page_token_ = sdk::view(completion.next_page_token);
}

}  // namespace ackline::runtime
