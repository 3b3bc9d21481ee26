#include "orders/standing_cancels.hpp"

#include <ackline/sdk/backoff.hpp>
#include <ackline/sdk/records.hpp>

#include "support/time_units.hpp"

namespace ackline::runtime {
namespace {

constexpr sdk::Backoff retry_backoff{250 * millisecond_ns, 2 * second_ns};
// A halted symbol gets a hundred retries a second. Each that works earns two more.
constexpr std::int64_t retry_cost_ns = 10 * millisecond_ns;
constexpr std::int64_t retry_burst_ns = second_ns;
constexpr std::int64_t throttled_pause_ns = 200 * millisecond_ns;
// A place that was presumed rejected can turn up live, and must still be canceled then.
constexpr std::size_t kept_presumed_rejected = 65'536;

}  // namespace

StandingCancels::Book& StandingCancels::book_of(std::string_view account_name,
                                                std::string_view symbol) {
  Account& account = entry_of(accounts_, account_name);
  Book& book = entry_of(account.books, symbol);
  if (book.account == nullptr) {
    account.name = accounts_.find(account_name)->first;
    book.account = &account;
    book.symbol = account.books.find(symbol)->first;
  }
  return book;
}

StandingCancels::Order* StandingCancels::find(std::string_view chain_id) {
  const auto* const found = orders_.find(chain_id);
  return found == nullptr ? nullptr : &settle(**found);
}

StandingCancels::Order& StandingCancels::settle(Order& order) {
  if (order.stage == Stage::grouped && order.group->flagged) {
    order.group.reset();
    order.stage = order.cancelable ? Stage::due : Stage::blocked;
  }
  return order;
}

StandingCancels::Order& StandingCancels::add(const ackline_chain_record& record,
                                             std::uint64_t serial) {
  auto owned = std::make_unique<Order>(sdk::view(record.chain_id));
  Order& order = *owned;
  order.book = &book_of(sdk::view(record.account), sdk::view(record.symbol));
  order.serial = serial;
  std::shared_ptr<Group>& group = order.book->unflagged[record.owner];
  if (!group) group = std::make_shared<Group>();
  group->owner = record.owner;
  ++group->size;
  order.group = group;
  orders_.insert(order.chain_id.view(), std::move(owned));
  if (order.book->account->flags_late_finds || order.book->flags_late_finds) flag(order);
  last_serial_ = std::max(last_serial_, serial);
  return order;
}

void StandingCancels::leave_group(Order& order) {
  const std::shared_ptr<Group> group = std::exchange(order.group, {});
  if (--group->size == 0) order.book->unflagged.erase(group->owner);
}

void StandingCancels::drop(Order& order) {
  if (order.failures != 0) order.book->retries_spent_until_ns -= 2 * retry_cost_ns;
  set_open(order, false);
  if (order.stage == Stage::grouped) leave_group(order);
  orders_.erase(order.chain_id.view());
}

void StandingCancels::count_flagged(Account& account, std::size_t orders) {
  if (account.count == 0 && orders != 0) busy_accounts_.insert(account.name);
  account.count += orders;
  count_ += orders;
}

// Keeps the counts, which are of orders both flagged and open.
void StandingCancels::set_open(Order& order, bool open) {
  if (std::exchange(order.open, open) == open) return;
  if (order.stage == Stage::grouped) {
    open ? ++order.group->open_count : --order.group->open_count;
    return;
  }
  Account& account = *order.book->account;
  if (open) return count_flagged(account, 1);
  --count_;
  if (--account.count == 0) busy_accounts_.erase(account.name);
  if (std::exchange(order.failures, 0) != 0) --refused_count_;
  order.stage_hook.unlink();
  order.stage = Stage::blocked;
}

void StandingCancels::flag(Order& order) {
  if (order.stage != Stage::grouped) return;
  const bool open = order.open;
  set_open(order, false);
  leave_group(order);
  order.stage = Stage::blocked;
  set_open(order, open);
  make_due(order);
}

void StandingCancels::make_due(Order& order) {
  order.stage_hook.unlink();
  order.stage = order.cancelable ? Stage::due : Stage::blocked;
  if (order.cancelable) order.book->account->due.push_back(order);
}

void StandingCancels::put_off(Order& order, std::int64_t now_ns) {
  if (order.stage != Stage::asked) return;
  if (order.failures == 0) ++refused_count_;
  if (order.failures < UINT8_MAX) ++order.failures;
  order.retry_ns = now_ns + retry_backoff.after_ns(order.failures);
  order.stage = Stage::refused;
  std::deque<Book*>& retrying = order.book->account->retrying;
  if (order.book->refused.empty() && std::ranges::count(retrying, order.book) == 0)
    retrying.push_back(order.book);
  order.book->refused.push_back(order);
}

void StandingCancels::restore(Marks cancel_alls) {
  for (const auto& [scope, serial] : cancel_alls) {
    if (serial != and_late_finds) last_serial_ = std::max(last_serial_, serial);
    const auto known = restored_cancel_alls_.find(scope);
    if (known != restored_cancel_alls_.end() && known->second == serial) continue;
    for (auto& [symbol, book] : entry_of(accounts_, scope.first).books) {
      if (scope.second.empty() || symbol == scope.second) flag(book, 0);
    }
  }
  restored_cancel_alls_ = std::move(cancel_alls);
}

void StandingCancels::end_restore() {
  for (const auto& [scope, serial] : restored_cancel_alls_) {
    if (serial == and_late_finds) flag(scope.first, scope.second, 0);
  }
}

void StandingCancels::forget(std::string_view chain_id) {
  if (Order* const order = find(chain_id)) drop(*order);
}

void StandingCancels::flag_one(std::string_view chain_id) {
  if (Order* const order = find(chain_id)) flag(*order);
}

void StandingCancels::restore(const ackline_chain_record& record, Mark mark) {
  Order* const known = find(sdk::view(record.chain_id));
  Order& order = known != nullptr ? *known : add(record, mark.serial);
  for (const std::string_view symbol : {std::string_view(), order.book->symbol}) {
    const auto scope = restored_cancel_alls_.find({sdk::cat(record.account), std::string(symbol)});
    mark.flagged =
        mark.flagged || (scope != restored_cancel_alls_.end() && order.serial <= scope->second);
  }
  if (mark.flagged) flag(order);
}

StandingCancels::Mark StandingCancels::follow(const ackline_chain_record& record,
                                              std::int64_t now_ns) {
  const bool open = !sdk::has_ended(record.state);
  Order* order = find(sdk::view(record.chain_id));
  // An order placed elsewhere can bear the id of another account's presumed-rejected place.
  const bool gone = !open && !sdk::is_presumed_rejected(record);
  if (order != nullptr && (gone || order->book->account->name != sdk::view(record.account)))
    drop(*std::exchange(order, nullptr));
  if (gone) return {};

  const bool fresh = order == nullptr;
  if (fresh) order = &add(record, last_serial_ + 1);
  const bool turns_presumed_rejected = !open && (fresh || order->open);
  set_open(*order, open);
  order->cancelable = open && record.exchange_order_id.size != 0;
  if (order->stage == Stage::blocked) make_due(*order);
  if (order->stage == Stage::grouped && order->cancelable != order->stage_hook.is_linked())
    order->cancelable ? order->group->cancelable.push_back(*order) : order->stage_hook.unlink();
  if (record.cancel_sent_unix_ns == 0) put_off(*order, now_ns);
  const Mark mark{order->serial, order->stage != Stage::grouped};

  if (turns_presumed_rejected) presumed_rejected_.emplace_back(order->chain_id.view());
  if (presumed_rejected_.size() > kept_presumed_rejected) {
    if (Order* const oldest = find(presumed_rejected_.front()); oldest != nullptr && !oldest->open)
      drop(*oldest);
    presumed_rejected_.pop_front();
  }
  return mark;
}

// An owner of 0 stands for all.
std::size_t StandingCancels::flag(Book& book, std::uint64_t owner) {
  const auto [first, end] = owner == 0 ? std::pair(book.unflagged.begin(), book.unflagged.end())
                                       : book.unflagged.equal_range(owner);
  Account& account = *book.account;
  std::size_t flagged = 0;
  for (auto entry = first; entry != end; entry = book.unflagged.erase(entry)) {
    Group& group = *entry->second;
    group.flagged = true;
    account.due.splice(account.due.end(), group.cancelable);
    count_flagged(account, group.open_count);
    flagged += group.size;
  }
  return flagged;
}

std::size_t StandingCancels::flag(std::string_view account_name, std::string_view symbol,
                                  std::uint64_t owner) {
  Account& account = entry_of(accounts_, account_name);
  if (symbol.empty()) {
    if (owner == 0) account.flags_late_finds = account.recovering;
    std::size_t flagged = 0;
    for (auto& [each, book] : account.books) flagged += flag(book, owner);
    return flagged;
  }
  if (!account.books.contains(symbol) && (owner != 0 || !account.recovering)) return 0;
  Book& book = book_of(account_name, symbol);
  if (owner == 0) book.flags_late_finds = account.recovering;
  return flag(book, owner);
}

std::vector<std::string_view> StandingCancels::set_recovering(std::string_view account_name,
                                                              bool recovering) {
  Account& account = entry_of(accounts_, account_name);
  std::vector<std::string_view> ended;
  if (std::exchange(account.recovering, recovering) == recovering) return ended;
  if (std::exchange(account.flags_late_finds, false)) ended.emplace_back();
  for (auto& [symbol, book] : account.books) {
    if (std::exchange(book.flags_late_finds, false)) ended.emplace_back(symbol);
  }
  return ended;
}

bool StandingCancels::flags_late_finds(std::string_view account_name,
                                       std::string_view symbol) const {
  const auto account = accounts_.find(account_name);
  if (account == accounts_.end()) return false;
  if (symbol.empty()) return account->second.flags_late_finds;
  const auto book = account->second.books.find(symbol);
  return book != account->second.books.end() && book->second.flags_late_finds;
}

std::vector<std::string_view> StandingCancels::accounts() const {
  return {busy_accounts_.begin(), busy_accounts_.end()};
}

StandingCancels::Order* StandingCancels::take_retry(Account& account, std::int64_t now_ns) {
  for (std::size_t left = account.retrying.size(); left != 0; --left) {
    Book& book = *account.retrying.front();
    account.retrying.pop_front();
    if (book.refused.empty()) continue;
    account.retrying.push_back(&book);
    if (book.refused.front().retry_ns > now_ns ||
        book.retries_spent_until_ns > now_ns + retry_burst_ns) {
      continue;
    }
    book.retries_spent_until_ns = std::max(book.retries_spent_until_ns, now_ns) + retry_cost_ns;
    return &book.refused.front();
  }
  return nullptr;
}

std::string StandingCancels::take_due(std::string_view account_name, std::int64_t now_ns) {
  Account& account = entry_of(accounts_, account_name);
  if (now_ns < account.paused_until_ns ||
      static_cast<double>(account.calls + 1) > account.allowance)
    return {};
  Order* const order =
      account.due.empty() ? take_retry(account, now_ns) : &settle(account.due.front());
  if (order == nullptr) return {};
  order->stage_hook.unlink();
  order->stage = Stage::asked;
  ++account.calls;
  return std::string(order->chain_id.view());
}

void StandingCancels::not_taken(std::string_view account, std::string_view chain_id,
                                std::int64_t now_ns) {
  --entry_of(accounts_, account).calls;
  if (Order* const order = find(chain_id)) put_off(*order, now_ns);
}

void StandingCancels::returned(std::string_view account_name, std::string_view chain_id,
                               const ackline_completion& completion, std::int64_t now_ns) {
  Account& account = entry_of(accounts_, account_name);
  --account.calls;
  if (completion.status == ACKLINE_OK) {
    account.allowance = std::min(account.allowance + 1 / account.allowance, most_calls);
    return;
  }
  // These say nothing of the order: the exchange takes no more just now. So all of the account's
  // wait, and then start again one at a time.
  const bool throttled =
      completion.status == ACKLINE_RESOURCE_EXHAUSTED || completion.not_sent != 0;
  if (throttled) {
    account.allowance = 1;
    account.paused_until_ns = now_ns + throttled_pause_ns;
  }
  Order* const order = find(chain_id);
  if (order == nullptr) return;
  put_off(*order, now_ns);
  if (throttled && order->stage == Stage::refused) make_due(*order);
}

bool StandingCancels::is_first_refusal(std::string_view chain_id) {
  Order* const order = find(chain_id);
  return order == nullptr || order->stage == Stage::grouped ||
         !std::exchange(order->refusal_delivered, true);
}

void StandingCancels::asked_by_client(std::string_view chain_id) {
  if (Order* const order = find(chain_id)) order->refusal_delivered = false;
}

bool StandingCancels::is_flagged(std::string_view chain_id) const {
  const auto* const found = orders_.find(chain_id);
  return found != nullptr && ((*found)->stage != Stage::grouped || (*found)->group->flagged);
}

}  // namespace ackline::runtime
