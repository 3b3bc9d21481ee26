// Commands, from the chain through dispatch to their return.
#include "orders/order_manager.hpp"
#include "support/invariant.hpp"

namespace ackline::runtime {
namespace {

using sdk::str;
using sdk::view;

// Each is about one RPC's start, so a turn stays within a few milliseconds.
constexpr int steps_per_turn = 32;

std::string_view text_of(const auto& id) noexcept { return {id.data(), id.size()}; }

}  // namespace

void OrderManager::on_command(const ackline_command& asked) {
  ackline_command command = sdk::widened(asked);
  command.command_id = ++counters_.command_id;
  const bool cancels = command.kind == ACKLINE_COMMAND_CANCEL;
  const bool stands =
      cancels && !standing_account_.empty() && command.request_id == standing_request_id;
  if (stands) {
    command.request_id = 0;
    command.request_kind = ACKLINE_REQUEST_CANCEL_ALL;
    command.stamp = std::exchange(entry_of(cancel_all_stamps_, standing_account_), {});
  }
  const auto id_of = [](ackline_str text) { return Id(text.data, text.data + text.size); };
  calls_.emplace(command.command_id,
                 Call{command.kind, command.request_id, id_of(command.chain_id),
                      id_of(command.clord_id), stands ? standing_account_ : ""});

  // A cancel adds no risk, so it waits for no commit and has no deadline.
  Dispatch::Waiting waiting{Owned(command), 0, now_.monotonic_ns};
  if (cancels) {
    if (OpenOrders::Facts* const facts = open_.find(view(command.chain_id))) ++facts->cancel_calls;
  } else if (const auto admitted = admissions_.find(command.request_id);
             admitted != admissions_.end()) {
    waiting.ticket = admitted->second.ticket;
    waiting.admitted_ns = admitted->second.admitted_ns;
    admissions_.erase(admitted);
  } else if (journal_ != nullptr) {
    waiting.ticket = journal_->expedite();
  }
  if (!cancels && standing_.is_flagged(view(command.chain_id))) {
    withdrawn_.push_back({std::move(waiting), canceled_first});
  } else if (!cancels && halts_.cover(view(command.account), view(command.symbol))) {
    withdrawn_.push_back({std::move(waiting), halted_first});
  } else {
    dispatch_.add(std::move(waiting));
  }
}

std::uint64_t OrderManager::send_search(ackline_command command) {
  command.command_id = ++counters_.command_id;
  dispatch_.add({Owned(command)});
  return command.command_id;
}

void OrderManager::advance() {
  release_replies();
  for (int step = 0; step < steps_per_turn; ++step) {
    if (!take_step()) return;
  }
  services_.wake();
}

bool OrderManager::take_step() {
  if (journal_ != nullptr && journal_->holds_every_call()) return false;
  const std::int64_t now_ns = services_.now().monotonic_ns;
  const bool can_write = (journal_ == nullptr || journal_->healthy()) && latch_.code == ACKLINE_OK;
  const bool can_commit = can_write && (journal_ == nullptr || journal_->why_not_leased().empty());
  // With no commit to come, every deadline is as good as past.
  if (const auto late = dispatch_.take_late(can_commit ? now_ns : INT64_MAX / 2)) {
    late_metric_.record(1);
    if (!can_commit || (journal_ != nullptr && !journal_->committed(late->ticket))) {
      refuse_unsent(*late->command, ACKLINE_UNAVAILABLE,
                    can_write && journal_->replica() != nullptr
                        ? "never sent: the replica did not take it in time"
                        : "never sent: the journal cannot write");
    } else {
      refuse_unsent(*late->command, ACKLINE_RESOURCE_EXHAUSTED,
                    "never sent: it could not leave for the exchange in time");
    }
    return true;
  }
  if (const auto ready =
          dispatch_.take_ready(now_ns, journal_ != nullptr ? journal_->last_committed() : 0)) {
    const ackline_command& command = *ready->command;
    if (command.kind == ACKLINE_COMMAND_REPLACE && open_.find(view(command.chain_id)) == nullptr) {
      dispatch_.returned(command.command_id);
      refuse_unsent(command, ACKLINE_FAILED_PRECONDITION, "never sent: the order ended first");
    } else {
      send(*ready, now_ns);
    }
    return true;
  }
  // A flagged order's cancel goes before its withdrawals, for the reason given in
  // OrderManager::cancel.
  if (cancel_next_standing()) return true;
  if (withdrawn_.empty()) return false;
  const Withdrawn unsent = std::move(withdrawn_.front());
  withdrawn_.pop_front();
  if (unsent.why == halted_first) halted_metric_.record(1);
  refuse_unsent(*unsent.waiting.command, ACKLINE_FAILED_PRECONDITION, unsent.why);
  return true;
}

// An account has at most one of these waiting, so a cancel-all of any size takes the memory of one
// window of calls, and holds up the account's own requests for one call.
bool OrderManager::cancel_next_standing() {
  if (standing_.count() == 0 || leaving_ == Leaving::closed) return false;
  std::vector<std::string_view> accounts = standing_.accounts();
  std::ranges::rotate(accounts, std::ranges::upper_bound(accounts, last_standing_account_));
  for (const std::string_view account : accounts) {
    if (dispatch_.has_cancel_waiting(account)) continue;
    const std::string chain_id = standing_.take_due(account, services_.now().monotonic_ns);
    if (chain_id.empty()) continue;
    cancel_standing(last_standing_account_ = account, chain_id);
    return true;
  }
  return false;
}

void OrderManager::cancel_standing(std::string_view account, const std::string& chain_id) {
  auto request = sdk::sized<ackline_request>();
  request.kind = ACKLINE_REQUEST_STANDING_CANCEL;
  request.request_id = standing_request_id;
  request.account = str(account);
  request.target_id = str(chain_id);
  request.received_unix_ns = services_.now().unix_ns;
  sdk::ErrorSlot failure;
  standing_account_ = account;
  if (submit_to_chain(request, failure).status == ACKLINE_UNIMPLEMENTED) {
    request.kind = ACKLINE_REQUEST_CANCEL;
    submit_to_chain(request, failure);
  }
  standing_account_ = {};
  if (!dispatch_.has_cancel_waiting(account))
    standing_.not_taken(account, chain_id, now_.monotonic_ns);
}

// They can be thousands, so advance refuses them in slices.
void OrderManager::withdraw_later(std::string_view account, const Dispatch::Matches& matches,
                                  std::string_view why) {
  for (Dispatch::Waiting& unsent : dispatch_.withdraw(account, matches))
    withdrawn_.push_back({std::move(unsent), why});
}

bool OrderManager::withdraw(std::string_view account, std::string_view chain_id) {
  const auto of_chain = [chain_id](const ackline_command& unsent) {
    return view(unsent.chain_id) == chain_id;
  };
  // Each that goes may make the chain send the next.
  for (bool any = false;; any = true) {
    if (!dispatch_.may_have_unsent(chain_id)) return any;
    std::vector<Dispatch::Waiting> unsent = dispatch_.withdraw(account, of_chain);
    if (unsent.empty()) return any;
    for (const Dispatch::Waiting& each : unsent)
      refuse_unsent(*each.command, ACKLINE_FAILED_PRECONDITION, canceled_first);
  }
}

// The command does not wait for what records it.
void OrderManager::send(const Dispatch::Waiting& ready, std::int64_t now_ns) {
  const ackline_command& command = *ready.command;
  entry_.send(command);
  if (const auto kind = static_cast<std::size_t>(command.request_kind);
      command.stamp.session != 0 && kind < to_exchange_ms_.size()) {
    to_exchange_ms_[kind].record(to_ms(now_ns - command.stamp.read_monotonic_ns));
  }
  if (stopwatch_ != nullptr) stopwatch_->sent(command, ready.admitted_ns, now_ns);
}

void OrderManager::refuse_unsent(const ackline_command& command, ackline_status status,
                                 std::string_view why) {
  auto refused = sdk::sized<ackline_completion>();
  refused.status = status;
  refused.command_id = command.command_id;
  refused.not_sent = 1;
  refused.message = str(why);
  settle(refused, false);
}

bool OrderManager::complete(const ackline_completion& completion) {
  if (!dispatch_.has_left(completion.command_id))
    sdk::fail(ACKLINE_NOT_FOUND, "command ", completion.command_id, " is not outstanding");
  dispatch_.returned(completion.command_id);
  if (!calls_.contains(completion.command_id)) return false;
  settle(completion, true);
  return true;
}

void OrderManager::settle(const ackline_completion& completion, bool has_left) {
  const auto entry = calls_.find(completion.command_id);
  require(entry != calls_.end(), "a command of the chain's is settled once");
  const Call call = std::move(entry->second);
  calls_.erase(entry);

  auto command = sdk::sized<ackline_command>();
  command.kind = call.kind;
  command.chain_id = str(text_of(call.chain_id));
  command.clord_id = str(text_of(call.clord_id));
  auto reply = sdk::sized<ackline_reply>();
  reply.status = chain_->complete(command, completion, chain_time());
  if (stopwatch_ != nullptr && has_left) stopwatch_->returned(command, now_.monotonic_ns);

  const bool cancels = call.kind == ACKLINE_COMMAND_CANCEL;
  if (OpenOrders::Facts* const facts = open_.find(text_of(call.chain_id))) {
    if (cancels && facts->cancel_calls != 0) --facts->cancel_calls;
    if (cancels) facts->cancel_returned_unix_ns = services_.steady_unix_ns(now_);
    if (completion.status == ACKLINE_NOT_FOUND && completion.not_sent == 0)
      suspected_ends_.push_back({sdk::cat(command.chain_id), false});
  }
  if (!call.standing_account.empty()) standing_cancel_returned(call, completion);
  reply.request_id = call.request_id;
  if (!cancels) reply.order_id = command.clord_id;
  if (reply.status != ACKLINE_OK) reply.message = completion.message;
  if (reply.request_id != 0) on_reply(reply);
}

void OrderManager::standing_cancel_returned(const Call& call,
                                            const ackline_completion& completion) {
  standing_.returned(call.standing_account, text_of(call.chain_id), completion, now_.monotonic_ns);
  if (completion.status == ACKLINE_OK || completion.status == ACKLINE_RESOURCE_EXHAUSTED ||
      completion.not_sent != 0 || sdk::effect_unknown(completion)) {
    return;
  }
  // No reply will tell the client that the order is still live.
  chain_->with(text_of(call.chain_id), [&](const ackline_chain_record& record) {
    if (sdk::has_ended(record.state)) return;
    const ackline_order order = sdk::order_of(record, sdk::standing_version(record));
    const std::string id = sdk::cat(text_of(call.clord_id), ":refused");
    auto event = sdk::sized<ackline_event>();
    event.type = ACKLINE_EVENT_CANCEL_REFUSED;
    event.id = str(id);
    event.order = &order;
    event.text = completion.message;
    event.event_unix_ns = now_.unix_ns;
    on_event(event);
  });
}

bool OrderManager::cancel_is_fresh(const ackline_chain_record& record,
                                   std::int64_t since_unix_ns) const {
  if (record.cancel_sent_unix_ns == 0) return false;
  const OpenOrders::Facts* const facts = open_.find(view(record.chain_id));
  return facts != nullptr &&
         (facts->cancel_calls != 0 || facts->cancel_returned_unix_ns >= since_unix_ns);
}

}  // namespace ackline::runtime
