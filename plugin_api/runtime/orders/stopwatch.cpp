#include "orders/stopwatch.hpp"

#include <ackline/sdk/abi.hpp>

namespace ackline::runtime {
namespace {

constexpr std::size_t marks_record_bytes = 4096;

constexpr bool answers_version(std::int32_t event_type) noexcept {
  return event_type == ACKLINE_EVENT_ACCEPTED || event_type == ACKLINE_EVENT_REJECTED ||
         event_type == ACKLINE_EVENT_REPLACED || event_type == ACKLINE_EVENT_REPLACE_REFUSED;
}

constexpr bool sends_version(const ackline_command& command) noexcept {
  return command.kind == ACKLINE_COMMAND_INSERT || command.kind == ACKLINE_COMMAND_REPLACE;
}

ackline_timing mark_for(ackline_str order_id, ackline_str chain_id) noexcept {
  auto mark = sdk::sized<ackline_timing>();
  mark.order_id = order_id;
  mark.chain_id = chain_id;
  return mark;
}

}  // namespace

Stopwatch::Stopwatch(Put put) : put_(std::move(put)) {
  marks_.reserve(marks_record_bytes);
  feed_.reserve(ACKLINE_MAX_NAME_SIZE);
}

// The offset changes only when the time of day is stepped. Taken afresh for each mark, it would be
// off by any pause between the two clocks' reads, and could put the steps out of order.
void Stopwatch::follow_clock(const ackline_time& first, const ackline_time& second) noexcept {
  const std::int64_t least_ns = first.unix_ns - second.monotonic_ns;
  const std::int64_t most_ns = second.unix_ns - first.monotonic_ns;
  if (unix_offset_ns_ < least_ns || unix_offset_ns_ > most_ns)
    unix_offset_ns_ = second.unix_ns - second.monotonic_ns;
}

void Stopwatch::arriving(std::string_view feed, std::int64_t arrival_ns) {
  feed_since_ns_ = feed == feed_ ? std::min(feed_since_ns_, arrival_ns) : arrival_ns;
  feed_ = feed.substr(0, ACKLINE_MAX_NAME_SIZE);
}

void Stopwatch::sent(const ackline_command& command, std::int64_t admitted_ns,
                     std::int64_t now_ns) {
  if (!sends_version(command)) return;
  const bool stamped = command.stamp.session != 0 && command.stamp.read_monotonic_ns != 0;
  ackline_timing mark = mark_for(command.clord_id, command.chain_id);
  mark.read_unix_ns = (stamped ? command.stamp.read_monotonic_ns : admitted_ns) + unix_offset_ns_;
  mark.sent_unix_ns = now_ns + unix_offset_ns_;
  add(mark);
}

void Stopwatch::returned(const ackline_command& command, std::int64_t now_ns) {
  if (!sends_version(command)) return;
  ackline_timing mark = mark_for(command.clord_id, command.chain_id);
  mark.returned_unix_ns = now_ns + unix_offset_ns_;
  add(mark);
}

void Stopwatch::answered(const ackline_event& event, const ackline_execution* report,
                         std::int64_t now_ns) {
  const ackline_order* const order =
      event.type == ACKLINE_EVENT_REPLACE_REFUSED ? event.related : event.order;
  if (!answers_version(event.type) || order == nullptr) return;
  ackline_timing mark = mark_for(order->order_id, order->chain_id);
  mark.answer = event.type;
  mark.sequence = event.sequence;
  mark.answered_unix_ns = now_ns + unix_offset_ns_;
  // For one that never left. A version that was made elsewhere has the exchange's time instead.
  if (report == nullptr || report->create_unix_ns != order->received_unix_ns)
    mark.read_unix_ns = order->received_unix_ns;
  // A search result has no id, and the time of whatever last befell the order.
  if (report != nullptr && report->id.size != 0) mark.transact_unix_ns = report->transact_unix_ns;
  if (event.arrival_monotonic_ns != 0) {
    mark.arrived_unix_ns = event.arrival_monotonic_ns + unix_offset_ns_;
    if (event.arrival_monotonic_ns >= feed_since_ns_) mark.feed = sdk::str(feed_);
  }
  add(mark);
}

void Stopwatch::written(const ackline_trace& trace, std::uint64_t session,
                        std::int64_t at_ns) noexcept {
  const bool counts = trace.stamp.session == 0 || trace.stamp.session == session;
  if (counts && at_ns != 0 && trace.sequence != 0 && answers_version(trace.type))
    writes_.push({trace.sequence, at_ns});
}

void Stopwatch::flush() {
  for (std::size_t taken = 0; taken < most_writes; ++taken) {
    const std::optional<Write> write = writes_.pop();
    if (!write) break;
    ackline_timing mark = mark_for({}, {});
    mark.sequence = write->sequence;
    mark.written_unix_ns = write->at_ns + unix_offset_ns_;
    add(mark);
  }
  if (!marks_.empty()) put_marks();
}

// Only an order that was placed elsewhere can have a longer id.
void Stopwatch::add(const ackline_timing& mark) {
  if (std::max(mark.order_id.size, mark.chain_id.size) > ACKLINE_MAX_NAME_SIZE) return;
  append_mark(marks_, mark);
  if (marks_.size() > marks_record_bytes - max_mark_bytes) put_marks();
}

void Stopwatch::put_marks() {
  put_(marks_);
  marks_.clear();
}

}  // namespace ackline::runtime
