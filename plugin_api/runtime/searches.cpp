#include "searches.hpp"

namespace ackline::runtime {
namespace {

// A second over, since the exchange counts from when a call arrives.
constexpr std::int64_t rate_window_ns = 61 * second_ns;
constexpr std::int64_t first_backoff_ns = 250 * millisecond_ns;
constexpr std::int64_t longest_backoff_ns = 5 * second_ns;

}  // namespace

bool Searches::within_rate(std::int64_t now_ns) {
  while (!sent_ns_.empty() && now_ns - sent_ns_.front() >= rate_window_ns) sent_ns_.pop_front();
  return sent_ns_.size() < settings_.searches_per_minute;
}

Steps Searches::run(Query query, Visit visit) {
  visit_ = std::move(visit);
  std::string page_token;
  std::int64_t backoff_ns = 0;
  while (true) {
    const std::int64_t due_ns = services_.now().monotonic_ns + backoff_ns;
    while (services_.now().monotonic_ns < due_ns || !within_rate(services_.now().monotonic_ns))
      co_await next_poll;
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
    backoff_ns = std::clamp(2 * backoff_ns, first_backoff_ns, longest_backoff_ns);
  }
}

void Searches::send(const Query& query, std::string_view page_token) {
  const ackline_time now = services_.now();
  auto command = sdk::sized<ackline_command>();
  command.kind = query.kind;
  command.command_id = awaited_id_ = ++counters_.command_id;
  command.exchange_order_id = sdk::str(query.exchange_order_id);
  command.clord_id = sdk::str(query.clord_id);
  command.since_unix_ns = query.since_unix_ns;
  command.page_token = sdk::str(page_token);
  if (page_token.empty()) began_unix_ns_ = now.unix_ns;
  sent_ns_.push_back(now.monotonic_ns);
  outstanding_ids_.insert(command.command_id);
  const ackline_runtime_options& host = services_.callbacks();
  host.on_command(host.context, &command);
}

bool Searches::complete(const ackline_completion& completion) {
  if (outstanding_ids_.erase(completion.command_id) == 0) return false;
  if (completion.command_id != awaited_id_) return true;
  awaited_id_ = 0;
  sdk::ErrorSlot error;
  status_ = sdk::guard(&error, [&] { read_page(completion); });
  failure_ = status_ == ACKLINE_OK ? "" : sdk::cat(sdk::status_name(status_), ": ", error.message);
  services_.doorbell().ring();
  return true;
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
