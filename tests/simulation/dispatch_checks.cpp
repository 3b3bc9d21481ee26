#include "dispatch_checks.hpp"

namespace ackline::simulation {

using sdk::cat;

void DispatchChecks::on_submit(const ackline_request& request) {
  last_request_id_ = request.request_id;
  const std::string order_id = text(request.order_id);
  if (request.kind == ACKLINE_REQUEST_PLACE) {
    chains_[order_id] = {text(request.account), text(request.symbol), request.owner};
    versions_[order_id] = {order_id, timeline_.now_ns()};
  } else if (request.kind == ACKLINE_REQUEST_REPLACE) {
    versions_[order_id] = {text(request.target_id), timeline_.now_ns()};
  } else if (request.kind == ACKLINE_REQUEST_CANCEL_ALL) {
    std::set<std::string> named;
    for (const auto& [id, chain] : chains_) {
      if (chain.account == text(request.account) &&
          (request.owner == 0 || request.owner == chain.owner) &&
          (request.symbol.size == 0 || chain.symbol == text(request.symbol))) {
        named.insert(id);
      }
    }
    cancel_versions(named, 0);  // It is never refused.
    named_by_request_[request.request_id] = std::move(named);
  }
}

void DispatchChecks::on_taken(const ackline_request& request) {
  if (request.kind == ACKLINE_REQUEST_CANCEL)
    cancel_versions({text(request.target_id)}, request.request_id);
}

void DispatchChecks::cancel_versions(const std::set<std::string>& chain_ids,
                                     std::uint64_t request_id) {
  for (auto& [id, version] : versions_) {
    if (!chain_ids.contains(version.chain_id)) continue;
    version.canceled = true;
    if (request_id != 0 && version.sent_during == request_id)
      violate_(id + " left as it was canceled");
  }
}

void DispatchChecks::on_reply(const ackline_reply& reply) {
  const std::string_view message = sdk::view(reply.message);
  if (message.starts_with("never sent")) timeline_.count(std::string(message), reply.order_id);
  if (auto named = named_by_request_.extract(reply.request_id))
    (journal_stalled_ ? doomed_unless_crash_ : doomed_).merge(named.mapped());
}

void DispatchChecks::on_command(const ackline_command& command) {
  if (command.kind > ACKLINE_COMMAND_CANCEL) return;
  if (++outstanding_[command.kind] > limits_.window)
    violate_(cat(command.clord_id, " left with its window full"));
  std::deque<std::int64_t>& sent_ns = sent_ns_[command.kind];
  sent_ns.push_back(timeline_.now_ns());
  while (timeline_.now_ns() - sent_ns.front() >= 1'000 * ms) sent_ns.pop_front();
  if (limits_.paced && std::ssize(sent_ns) > limits_.per_second)
    violate_(cat(command.clord_id, " left faster than the rate"));
  if (command.kind == ACKLINE_COMMAND_CANCEL) return;

  Version& version = versions_.at(text(command.clord_id));
  version.sent_during = last_request_id_;
  if (version.canceled) violate_(cat(command.clord_id, " left after its cancel"));
  if (timeline_.now_ns() - version.submitted_ns > limits_.deadline_ns)
    violate_(cat(command.clord_id, " left after its deadline"));
}

void DispatchChecks::set_journal_stalled(bool stalled) {
  journal_stalled_ = stalled;
  if (!stalled) doomed_.merge(doomed_unless_crash_);
}

// A forgotten place that lands after the restart is like an order from another route: a cancel-all
// cannot name it until the feed or a search has shown it.
void DispatchChecks::excuse_all_but(const std::set<std::string>& chain_ids) {
  for (auto next = chains_.begin(); next != chains_.end();) {
    const auto chain = next++;
    if (!chain_ids.contains(chain->first)) excused_.insert(chains_.extract(chain));
  }
}

void DispatchChecks::on_event(const std::string& chain_id) {
  chains_.insert(excused_.extract(chain_id));
}

void DispatchChecks::on_crash(bool may_lose_tail) {
  if (may_lose_tail) {
    doomed_.clear();
    for (auto& [id, chain] : chains_) chain.owner = 0;
  }
  for (const auto& [id, chain] : chains_) {
    if (chain.owner != 0) doomed_.insert(id);
  }
  named_by_request_.clear();
  doomed_unless_crash_.clear();
  outstanding_.clear();
  sent_ns_.clear();
}

}  // namespace ackline::simulation
