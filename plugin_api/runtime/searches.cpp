#include "searches.hpp"

namespace ackline::runtime {
namespace {

constexpr std::int64_t first_search_backoff_ns = 250 * millisecond_ns;
constexpr std::int64_t longest_search_backoff_ns = 5 * second_ns;

}  // namespace

Steps Searches::run(Query query, Visit visit) {
  visit_ = std::move(visit);
  std::string page_token;
  std::int64_t backoff_ns = 0;
  while (true) {
    const std::int64_t due_ns = services_.now().monotonic_ns + backoff_ns;
    while (services_.now().monotonic_ns < due_ns) co_await next_poll;
    send(query, page_token);
    while (awaited_id_ != 0) co_await next_poll;

    if (status_ == ACKLINE_OK && next_page_token_.empty()) co_return;
    if (status_ == ACKLINE_OK && next_page_token_ != page_token) {
      page_token = next_page_token_;
      backoff_ns = 0;
      continue;
    }
    if (status_ == ACKLINE_OK) failure_ = "the exchange gave the same page token twice";
    services_.host().log(
        ACKLINE_LOG_WARN,
        "a search of the exchange's orders failed, and will be retried: ", failure_);
    if (status_ != ACKLINE_RESOURCE_EXHAUSTED) page_token.clear();  // It may have expired.
    backoff_ns = std::clamp(2 * backoff_ns, first_search_backoff_ns, longest_search_backoff_ns);
  }
}

void Searches::send(const Query& query, std::string_view page_token) {
  auto command = sdk::sized<ackline_command>();
  command.kind = query.kind;
  command.exchange_order_id = sdk::str(query.exchange_order_id);
  command.clord_id = sdk::str(query.clord_id);
  command.since_unix_ns = query.since_unix_ns;
  command.page_token = sdk::str(page_token);
  if (page_token.empty()) began_unix_ns_ = services_.steady_unix_ns(services_.now());
  awaited_id_ = desk_.search(command);
}

void Searches::complete(const ackline_completion& completion) {
  if (completion.command_id != awaited_id_) return;
  awaited_id_ = 0;
  sdk::ErrorSlot error;
  status_ = sdk::guard(&error, [&] { read_page(completion); });
  failure_ = status_ == ACKLINE_OK ? "" : sdk::cat(sdk::status_name(status_), ": ", error.message);
  services_.doorbell().ring();
}

void Searches::read_page(const ackline_completion& completion) {
  if (completion.status != ACKLINE_OK) sdk::fail(completion.status, completion.message);
  const sdk::Strided orders(completion.orders, completion.order_count, completion.order_stride);
  if (!orders.well_formed())
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "the host gave orders with a bad pointer or stride");
  for (const ackline_execution& order : orders) {
    if (settings_.accounts.contains(sdk::view(order.account))) visit_(order, began_unix_ns_);
  }
  next_page_token_ = sdk::view(completion.next_page_token);
}

}  // namespace ackline::runtime
