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
  const auto found = orders_.find(chain_id);
  return found == orders_.end() ? nullptr : &found->second;
}

StandingCancels::Order& StandingCancels::add(const ackline_chain_record& record,
                                             std::uint64_t serial) {
  auto& [chain_id, order] = *orders_.try_emplace(std::string(sdk::view(record.chain_id))).first;
  order.chain_id = chain_id;
  order.book = &book_of(sdk::view(record.account), sdk::view(record.symbol));
  order.serial = serial;
  order.owner = record.owner;
  Account& account = *order.book->account;
  order.book->unflagged.push_back(order);
  if (order.owner != 0) account.unflagged_by_owner[order.owner].push_back(order);
  if (account.flags_late_finds || order.book->flags_late_finds) flag(order);
  last_serial_ = std::max(last_serial_, serial);
  return order;
}

void StandingCancels::leave_owner(Order& order) {
  if (!order.owner_hook.is_linked()) return;
  order.owner_hook.unlink();
  auto& by_owner = order.book->account->unflagged_by_owner;
  if (by_owner.at(order.owner).empty()) by_owner.erase(order.owner);
}

void StandingCancels::drop(Order& order) {
  if (order.failures != 0) order.book->retries_spent_until_ns -= 2 * retry_cost_ns;
  set_open(order, false);
  leave_owner(order);
  orders_.erase(orders_.find(order.chain_id));
}

// Keeps the counts, which are of orders both flagged and open.
void StandingCancels::set_open(Order& order, bool open) {
  if (std::exchange(order.open, open) == open || order.stage == Stage::unflagged) return;
  Account& account = *order.book->account;
  if (open) {
    ++count_;
    if (++account.count == 1) busy_accounts_.insert(account.name);
    return;
  }
  --count_;
  if (--account.count == 0) busy_accounts_.erase(account.name);
  if (std::exchange(order.failures, 0) != 0) --refused_count_;
  order.stage_hook.unlink();
  order.stage = Stage::blocked;
}

void StandingCancels::flag(Order& order) {
  if (order.stage != Stage::unflagged) return;
  leave_owner(order);
  order.stage = Stage::blocked;
  set_open(order, std::exchange(order.open, false));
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
  restored_cancel_alls_ = std::move(cancel_alls);
  for (const auto& [scope, serial] : restored_cancel_alls_)
    last_serial_ = std::max(last_serial_, serial);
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
  if (record.cancel_sent_unix_ns == 0) put_off(*order, now_ns);
  const Mark mark{order->serial, order->stage != Stage::unflagged};

  if (turns_presumed_rejected) presumed_rejected_.emplace_back(order->chain_id);
  if (presumed_rejected_.size() > kept_presumed_rejected) {
    if (Order* const oldest = find(presumed_rejected_.front()); oldest != nullptr && !oldest->open)
      drop(*oldest);
    presumed_rejected_.pop_front();
  }
  return mark;
}

std::size_t StandingCancels::flag(std::string_view account_name, std::string_view symbol,
                                  std::uint64_t owner) {
  Account& account = entry_of(accounts_, account_name);
  std::size_t flagged = 0;
  if (owner != 0) {
    const auto owned = account.unflagged_by_owner.find(owner);
    if (owned == account.unflagged_by_owner.end()) return 0;
    // Flagging the last one takes the list away.
    std::vector<Order*> orders;
    for (Order& order : owned->second) {
      if (symbol.empty() || order.book->symbol == symbol) orders.push_back(&order);
    }
    for (Order* const order : orders) flag(*order);
    return orders.size();
  }
  const auto flag_all = [&](Book& book) {
    for (; !book.unflagged.empty(); ++flagged) flag(book.unflagged.front());
  };
  if (symbol.empty()) {
    account.flags_late_finds = account.recovering;
    for (auto& [each, book] : account.books) flag_all(book);
  } else if (account.recovering || account.books.contains(symbol)) {
    Book& book = book_of(account_name, symbol);
    book.flags_late_finds = account.recovering;
    flag_all(book);
  }
  return flagged;
}

void StandingCancels::set_recovering(std::string_view account_name, bool recovering) {
  Account& account = entry_of(accounts_, account_name);
  if (std::exchange(account.recovering, recovering) == recovering) return;
  account.flags_late_finds = false;
  for (auto& [symbol, book] : account.books) book.flags_late_finds = false;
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
  Order* const order = account.due.empty() ? take_retry(account, now_ns) : &account.due.front();
  if (order == nullptr) return {};
  order->stage_hook.unlink();
  order->stage = Stage::asked;
  ++account.calls;
  return std::string(order->chain_id);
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
  return order == nullptr || order->stage == Stage::unflagged ||
         !std::exchange(order->refusal_delivered, true);
}

void StandingCancels::asked_by_client(std::string_view chain_id) {
  if (Order* const order = find(chain_id)) order->refusal_delivered = false;
}

bool StandingCancels::is_flagged(std::string_view chain_id) const {
  const auto found = orders_.find(chain_id);
  return found != orders_.end() && found->second.stage != Stage::unflagged;
}

}  // namespace ackline::runtime
