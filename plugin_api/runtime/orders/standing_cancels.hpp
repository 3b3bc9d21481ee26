// A cancel-all, or a lost connection, *flags* the orders that it applies to. A flagged order's
// cancel stands until the order ends: it is retried, whatever the exchange answers. This decides
// when each attempt is due. Pure, on the caller's clock.
#pragma once

#include <ackline/order.h>

#include <boost/intrusive/list.hpp>
#include <deque>
#include <map>
#include <memory>
#include <set>

#include "support/by_text.hpp"
#include "support/inline_id.hpp"
#include "support/sharded.hpp"

namespace ackline::runtime {

class StandingCancels {
 public:
  // What the journal keeps with a chain. Serials rise in the order that chains appear.
  struct Mark {
    std::uint64_t serial = 0;
    bool flagged = false;
  };
  // The latest cancel-all of an account, or of one of its symbols, as the highest serial it flags.
  using Marks = std::map<std::pair<std::string, std::string>, std::uint64_t>;
  // In Marks: it also flags the orders that a recovery has yet to find.
  static constexpr std::uint64_t and_late_finds = INT64_MAX;

  StandingCancels() = default;
  StandingCancels(const StandingCancels&) = delete;
  StandingCancels& operator=(const StandingCancels&) = delete;

  // Before the chains that were stored with them. One that is new flags those restored earlier.
  void restore(Marks cancel_alls);
  // After the last chain: has those cancel-alls go on that were flagging what a recovery finds.
  void end_restore();
  void forget(std::string_view chain_id);
  // Flags it if it had been flagged, or if a cancel-all came after it. That takes effect with
  // follow.
  void restore(const ackline_chain_record& record, Mark mark);
  // Takes each change of each chain.
  Mark follow(const ackline_chain_record& record, std::int64_t now_ns);

  // Flags the account's orders, narrowed by symbol and owner where they are set, at a cost that
  // does not grow with them. Returns how many were not flagged before.
  std::size_t flag(std::string_view account, std::string_view symbol, std::uint64_t owner);
  void flag_one(std::string_view chain_id);
  // While the chains may lack orders that the exchange has, a cancel-all flags those that turn up.
  // Returns the symbols, empty for all, of the cancel-alls that now stop doing so.
  std::vector<std::string_view> set_recovering(std::string_view account, bool recovering);
  [[nodiscard]] bool flags_late_finds(std::string_view account, std::string_view symbol) const;

  // The accounts that may have a cancel due.
  [[nodiscard]] std::vector<std::string_view> accounts() const;
  // The chain to cancel now, or an empty id. Each must be followed by returned or not_taken.
  std::string take_due(std::string_view account, std::int64_t now_ns);
  void not_taken(std::string_view account, std::string_view chain_id, std::int64_t now_ns);
  void returned(std::string_view account, std::string_view chain_id,
                const ackline_completion& completion, std::int64_t now_ns);
  // Whether the client should get a refusal of this chain's cancel. It does not get a retry's.
  bool is_first_refusal(std::string_view chain_id);
  // The client has sent a cancel of its own, so it gets the next refusal too.
  void asked_by_client(std::string_view chain_id);

  [[nodiscard]] bool is_flagged(std::string_view chain_id) const;
  [[nodiscard]] std::uint64_t last_serial() const noexcept { return last_serial_; }
  // Of the flagged orders that are open: all, and those whose cancel has failed at least once.
  [[nodiscard]] std::size_t count() const noexcept { return count_; }
  [[nodiscard]] std::size_t refused_count() const noexcept { return refused_count_; }

 private:
  using Hook = boost::intrusive::list_member_hook<
      boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;
  struct Account;
  struct Book;
  struct Group;
  enum class Stage : std::uint8_t {
    grouped,  // It is flagged if its group is, and in its group's list if it is cancelable.
    blocked,  // It has no exchange id, or it is presumed rejected.
    due,      // In its account's list.
    asked,
    refused  // In its book's list.
  };
  struct Order {
    explicit Order(std::string_view id) : chain_id(id) {}

    Hook stage_hook;
    InlineId chain_id;
    Book* book = nullptr;
    std::shared_ptr<Group> group;  // While it is grouped.
    std::uint64_t serial = 0;
    std::int64_t retry_ns = 0;
    std::uint8_t failures = 0;
    Stage stage = Stage::grouped;
    bool open = false;
    bool cancelable = false;
    bool refusal_delivered = false;
  };
  using Orders =
      boost::intrusive::list<Order, boost::intrusive::member_hook<Order, Hook, &Order::stage_hook>,
                             boost::intrusive::constant_time_size<false>>;
  // A book's orders of one owner. They are flagged together, and each learns of it when next read.
  struct Group {
    std::uint64_t owner = 0;
    Orders cancelable;  // They join the account's due when it is flagged.
    std::size_t size = 0;
    std::size_t open_count = 0;
    bool flagged = false;
  };
  // An account's orders in one symbol. A halt is of a symbol, so retries are rationed here.
  struct Book {
    Account* account = nullptr;
    std::string_view symbol;
    std::map<std::uint64_t, std::shared_ptr<Group>> unflagged;  // By owner.
    Orders refused;
    std::int64_t retries_spent_until_ns = 0;
    bool flags_late_finds = false;
  };
  struct Account {
    std::string_view name;
    std::map<std::string, Book, std::less<>> books;
    Orders due;
    std::deque<Book*> retrying;  // Those with any refused, in turn.
    std::size_t count = 0;
    std::size_t calls = 0;
    double allowance = most_calls;
    std::int64_t paused_until_ns = 0;
    bool recovering = true;
    bool flags_late_finds = false;
  };
  static constexpr double most_calls = 1'024;

  Book& book_of(std::string_view account, std::string_view symbol);
  // The order that it returns is grouped only if it is not flagged.
  Order* find(std::string_view chain_id);
  static Order& settle(Order& order);
  Order& add(const ackline_chain_record& record, std::uint64_t serial);
  void drop(Order& order);
  static void leave_group(Order& order);
  void count_flagged(Account& account, std::size_t orders);
  std::size_t flag(Book& book, std::uint64_t owner);
  void set_open(Order& order, bool open);
  void flag(Order& order);
  void make_due(Order& order);
  void put_off(Order& order, std::int64_t now_ns);
  Order* take_retry(Account& account, std::int64_t now_ns);

  std::map<std::string, Account, std::less<>> accounts_;
  ShardedByText<std::unique_ptr<Order>> orders_;
  std::set<std::string_view> busy_accounts_;
  std::deque<std::string> presumed_rejected_;
  Marks restored_cancel_alls_;
  std::uint64_t last_serial_ = 0;
  std::size_t count_ = 0;
  std::size_t refused_count_ = 0;
};

}  // namespace ackline::runtime
