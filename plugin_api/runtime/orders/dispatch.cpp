#include "orders/dispatch.hpp"

#include <algorithm>

namespace ackline::runtime {
namespace {

// A little over a second, since the exchange counts from when a call arrives.
constexpr std::int64_t order_rate_period_ns = 1'050 * millisecond_ns;
constexpr std::size_t search_window = 8;
// A shorter queue that is slow waits on a hiccup, and is no sign of overload.
constexpr std::size_t long_queue = 256;

Pacer order_pacer(std::size_t per_second) {
  return per_second == 0 ? Pacer() : Pacer(per_second, order_rate_period_ns, (per_second + 3) / 4);
}

std::size_t chain_hash(const Dispatch::Waiting& waiting) {
  return TextHash()(sdk::view(waiting.command->chain_id));
}

}  // namespace

Pacer::Pacer(std::size_t limit, std::int64_t period_ns, std::size_t burst)
    : limit_(limit),
      period_ns_(period_ns),
      spacing_ns_(period_ns / static_cast<std::int64_t>(limit)),
      burst_ns_(spacing_ns_ * static_cast<std::int64_t>(burst - 1)) {}

bool Pacer::allows(std::int64_t now_ns) const noexcept {
  return limit_ == 0 || (spent_until_ns_ <= now_ns + burst_ns_ &&
                         (sent_ns_.size() < limit_ || now_ns - sent_ns_.front() >= period_ns_));
}

void Pacer::count(std::int64_t now_ns) {
  if (limit_ == 0) return;
  spent_until_ns_ = std::max(spent_until_ns_, now_ns) + spacing_ns_;
  if (sent_ns_.size() == limit_) sent_ns_.pop_front();
  sent_ns_.push_back(now_ns);
}

void Pacer::retune(Pacer fresh) {
  if (fresh.limit_ == limit_) return;
  while (sent_ns_.size() > fresh.limit_) sent_ns_.pop_front();
  fresh.sent_ns_ = std::move(sent_ns_);
  *this = std::move(fresh);
}

Dispatch::Dispatch(const OrderSettings& settings) : settings_(settings) { configure(); }

void Dispatch::configure() {
  const auto set = [this](Kind kind, std::size_t window, Pacer pacer) {
    lanes_[kind].window = window;
    lanes_[kind].pacer.retune(std::move(pacer));
  };
  const DispatchSettings& limits = settings_.dispatch;
  set(cancels, limits.cancel.window, order_pacer(limits.cancel.per_second));
  set(inserts, limits.insert.window, order_pacer(limits.insert.per_second));
  set(replaces, limits.replace.window, order_pacer(limits.replace.per_second));
  set(searches, search_window,
      {settings_.searches_per_minute, search_rate_period_ns, settings_.searches_per_minute});
}

// A kind that we do not know may add risk, so it waits as a replace does.
Dispatch::Kind Dispatch::kind_of(const ackline_command& command) noexcept {
  switch (command.kind) {
    case ACKLINE_COMMAND_CANCEL: return cancels;
    case ACKLINE_COMMAND_INSERT: return inserts;
    case ACKLINE_COMMAND_SNAPSHOT:
    case ACKLINE_COMMAND_LOOKUP:
    case ACKLINE_COMMAND_EXECUTIONS: return searches;
    default: return replaces;
  }
}

void Dispatch::add(Waiting waiting) {
  const Kind kind = kind_of(*waiting.command);
  // Searches share one queue, whichever account they ask about.
  Account& account =
      entry_of(accounts_, kind == searches ? "" : sdk::view(waiting.command->account));
  Queue& queue = account.queues[kind];
  Lane& lane = lanes_[kind];
  queue.account = &account;
  if (queue.waiting.empty()) queue.turn = lane.turns.insert(lane.turns.end(), &queue);
  if (kind == inserts || kind == replaces) ++unsent_[chain_hash(waiting)];
  queue.waiting.push_back(std::move(waiting));
  ++lane.waiting;
}

Dispatch::Waiting Dispatch::pop(Kind kind, Queue& queue) {
  Waiting first = std::move(queue.waiting.front());
  queue.waiting.pop_front();
  --lanes_[kind].waiting;
  if (queue.waiting.empty()) lanes_[kind].turns.erase(queue.turn);
  if (kind == inserts || kind == replaces) forget_unsent(first);
  return first;
}

void Dispatch::forget_unsent(const Waiting& waiting) {
  const auto found = unsent_.find(chain_hash(waiting));
  if (--found->second == 0) unsent_.erase(found);
}

bool Dispatch::may_have_unsent(std::string_view chain_id) const noexcept {
  return unsent_.contains(TextHash()(chain_id));
}

Dispatch::Queue* Dispatch::next_in(Kind kind, std::int64_t now_ns,
                                   std::uint64_t committed_ticket) const {
  const Lane& lane = lanes_[kind];
  if (lane.waiting == 0 || lane.outstanding >= lane.window || !lane.pacer.allows(now_ns))
    return nullptr;
  const bool shared = kind != searches && settings_.accounts.size() > 1;
  for (Queue* const queue : lane.turns) {
    const Waiting& first = queue->waiting.front();
    const std::deque<Waiting>& own_cancels = queue->account->queues[cancels].waiting;
    const bool behind_a_cancel =
        !own_cancels.empty() && own_cancels.front().command->command_id < first.command->command_id;
    // An account takes no more than it leaves free, so its slow calls cannot fill the window.
    const bool has_its_share = shared && queue->outstanding >= lane.window - lane.outstanding;
    if (first.ticket <= committed_ticket && !behind_a_cancel && !has_its_share) return queue;
  }
  return nullptr;
}

std::optional<Dispatch::Waiting> Dispatch::take_ready(std::int64_t now_ns,
                                                      std::uint64_t committed_ticket) {
  Kind kind = cancels;
  Queue* queue = next_in(cancels, now_ns, committed_ticket);
  if (queue == nullptr) {
    const auto age = [](const Queue* each) { return each->waiting.front().command->command_id; };
    for (const Kind other : {inserts, replaces, searches}) {
      Queue* const candidate = next_in(other, now_ns, committed_ticket);
      if (candidate == nullptr || (queue != nullptr && age(queue) < age(candidate))) continue;
      kind = other;
      queue = candidate;
    }
  }
  if (queue == nullptr) return std::nullopt;
  Lane& lane = lanes_[kind];
  left_.emplace(queue->waiting.front().command->command_id, Left{kind, queue});
  lane.pacer.count(now_ns);
  ++lane.outstanding;
  ++queue->outstanding;
  lane.turns.splice(lane.turns.end(), lane.turns, queue->turn);
  return pop(kind, *queue);
}

std::optional<Dispatch::Waiting> Dispatch::take_late(std::int64_t now_ns) {
  for (const Kind kind : {inserts, replaces}) {
    for (Queue* const queue : lanes_[kind].turns) {
      if (now_ns - queue->waiting.front().admitted_ns >= settings_.dispatch.deadline_ns)
        return pop(kind, *queue);
    }
  }
  return std::nullopt;
}

std::vector<Dispatch::Waiting> Dispatch::withdraw(std::string_view account,
                                                  const Matches& matches) {
  std::vector<Waiting> withdrawn;
  const auto found = accounts_.find(account);
  if (found == accounts_.end()) return withdrawn;
  for (const Kind kind : {inserts, replaces}) {
    Queue& queue = found->second.queues[kind];
    const std::size_t count = std::erase_if(queue.waiting, [&](Waiting& waiting) {
      if (!matches(*waiting.command)) return false;
      forget_unsent(waiting);
      withdrawn.push_back(std::move(waiting));
      return true;
    });
    lanes_[kind].waiting -= count;
    if (count != 0 && queue.waiting.empty()) lanes_[kind].turns.erase(queue.turn);
  }
  return withdrawn;
}

void Dispatch::withdraw_search(std::uint64_t command_id) {
  Lane& lane = lanes_[searches];
  if (lane.turns.empty()) return;
  std::deque<Waiting>& waiting = lane.turns.front()->waiting;
  lane.waiting -= std::erase_if(
      waiting, [&](const Waiting& search) { return search.command->command_id == command_id; });
  if (waiting.empty()) lane.turns.clear();
}

void Dispatch::returned(std::uint64_t command_id) {
  const auto left = left_.extract(command_id);
  if (!left) return;
  --lanes_[left.mapped().kind].outstanding;
  --left.mapped().queue->outstanding;
}

bool Dispatch::is_full(std::string_view account, std::int32_t request_kind,
                       std::int64_t now_ns) const {
  const auto found = accounts_.find(account);
  const auto held = [](const Lane& lane) { return lane.waiting + lane.outstanding; };
  if (request_kind == ACKLINE_REQUEST_CANCEL) {
    return found != accounts_.end() &&
           found->second.queues[cancels].waiting.size() >= settings_.max_commands;
  }
  if (held(lanes_[inserts]) + held(lanes_[replaces]) >= settings_.max_commands) return true;
  if (found == accounts_.end()) return false;

  const DispatchSettings& limits = settings_.dispatch;
  const bool places = request_kind == ACKLINE_REQUEST_PLACE;
  const std::deque<Waiting>& queue = found->second.queues[places ? inserts : replaces].waiting;
  const auto rate = static_cast<std::int64_t>((places ? limits.insert : limits.replace).per_second);
  const std::int64_t paced_wait_ns =
      rate == 0 ? 0 : std::ssize(queue) * order_rate_period_ns / rate;
  return queue.size() >= limits.max_waiting || paced_wait_ns >= limits.deadline_ns ||
         (queue.size() >= long_queue &&
          now_ns - queue.front().admitted_ns >= limits.deadline_ns / 4);
}

bool Dispatch::has_cancel_waiting(std::string_view account) const {
  const auto found = accounts_.find(account);
  return found != accounts_.end() && !found->second.queues[cancels].waiting.empty();
}

std::size_t Dispatch::waiting() const noexcept {
  return lanes_[cancels].waiting + lanes_[inserts].waiting + lanes_[replaces].waiting;
}

}  // namespace ackline::runtime
