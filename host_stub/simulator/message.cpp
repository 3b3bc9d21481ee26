// Turns the engine's events into bus messages.
#include "simulator/message.hpp"

namespace ackline::sim {
namespace {

// Reports on a sweep would double its size, and the embedded broker keeps 5 MiB a partition.
constexpr std::size_t most_executions_reported = 64;

Message trade_reports(const Event& event) {
  Message message{.partition = event.partition};
  const auto& executions = event.executions;
  if (executions.size() > most_executions_reported) return message;
  for (std::size_t i = 0; i < executions.size(); ++i) {
    if (!executions[i].aggressor) continue;
    message.notices.push_back(
        {.kind = Notice::Kind::trade_report, .trade = {executions[i], executions[i + 1]}});
  }
  return message;
}

}  // namespace

void append_messages(Events events, Messages& messages) {
  for (Event& event : events) {
    // A stop order that is set off and then rests has nothing to report.
    if (event.executions.empty() && !event.cancel_reject) continue;
    Message reports = trade_reports(event);
    messages.emplace_back(Message{.partition = event.partition}).events.push_back(std::move(event));
    if (!reports.notices.empty()) messages.push_back(std::move(reports));
  }
}

}  // namespace ackline::sim
