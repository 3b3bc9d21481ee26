// Stands between the host and the chain plugin, so that what it promises holds with any chain.
//   desk.cpp           requests, and what the host is told
//   desk_commands.cpp  commands, from the chain through dispatch to their return
//   desk_records.cpp   what the exchange says, and the chains' records
#pragma once

#include <ackline/sdk/records.hpp>
#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>

#include "dispatch.hpp"
#include "ended_orders.hpp"
#include "feed_set.hpp"
#include "hosted_chain.hpp"
#include "journal.hpp"
#include "open_orders.hpp"
#include "standing_cancels.hpp"

namespace ackline::runtime {

// Numbers a runtime's batches, events and commands.
struct Counters {
  std::uint64_t sequence = 0;
  std::uint64_t command_id = 0;
};

class Desk final : HostedChain::Listener {
 public:
  // The exchange has refused a request as if this open order had ended.
  struct Doubt {
    std::string chain_id;
    bool on_the_feed;  // Then the ending came before it there, and is lost rather than late.
  };

  // How far an order has filled, as of the exchange's latest word on it.
  struct Filled {
    std::int64_t cum_qty_scaled = 0;
    std::int64_t transact_unix_ns = 0;

    // Whether fills are missing between the two. An older report may be from before a bust.
    [[nodiscard]] bool is_short_of(const ackline_execution& report) const noexcept {
      return report.block_trade == 0 &&
             report.cum_qty_scaled - report.last_qty_scaled > cum_qty_scaled &&
             (report.transact_unix_ns == 0 || report.transact_unix_ns >= transact_unix_ns);
    }
  };

  // journal may be null.
  Desk(Services& services, const OrderSettings& settings, Journal* journal, Counters& counters,
       const FeedSet& feeds, std::unique_ptr<HostedChain> chain);
  Desk(const Desk&) = delete;
  Desk& operator=(const Desk&) = delete;

  void restore(const JournalContents& stored);
  void seed(const ackline_chain_record& record);
  // Moves every chain to the successor, between two events. On failure nothing has changed.
  // Returns how many are open, and leaves the retired plugin in successor.
  std::size_t hand_over(std::unique_ptr<HostedChain>& successor, bool dry_run);

  // not_ready is why places and replaces are refused, or empty.
  ackline_status submit(const ackline_request& request, std::string_view not_ready,
                        ackline_error* error);
  // Returns the command's id. The caller reads its completion.
  std::uint64_t search(ackline_command command);
  void withdraw_search(std::uint64_t command_id) { dispatch_.withdraw_search(command_id); }
  // False if it is a search's.
  bool complete(const ackline_completion& completion);
  // Does one slice of the sending, withdrawing and canceling that is due.
  void advance();
  void tick();

  // Applies all that it can, then throws if any execution failed. If it checks totals, it stops
  // before an execution that shows fills missing, and sets jump to its index.
  void apply(const ackline_batch& batch, std::int64_t arrival_monotonic_ns, bool checks_totals,
             std::optional<std::size_t>& jump);
  // For one that a search found. Returns whether it was news.
  bool apply_fetched(const ackline_execution& execution);
  // Empty if no chain holds the order.
  [[nodiscard]] std::optional<Filled> filled(const ackline_execution& report) const;
  // Of an order that no chain holds: whether it may have ended here long ago.
  [[nodiscard]] bool has_forgotten(const ackline_execution& report) const;
  // The exchange's time of the latest word that the journal's chains had, or 0.
  [[nodiscard]] std::int64_t restored_unix_ns() const noexcept { return restored_unix_ns_; }
  // Returns whether the finding is news.
  bool reconcile(ackline_finding finding);
  void note_terms(const ackline_execution& order);
  void set_recovering(std::string_view account, bool recovering) {
    standing_.set_recovering(account, recovering);
  }

  // As the C functions of these names.
  void visit_chains(ackline_chain_query query, ackline_record_visitor visit, void* context) const;
  std::size_t open_orders(const ackline_open_orders_query& query, ackline_record_visitor visit,
                          void* context) const;
  // Whether its cancel has been unanswered since then only because it was still with us.
  [[nodiscard]] bool cancel_is_fresh(const ackline_chain_record& record,
                                     std::int64_t since_unix_ns) const;

  // Whether, since the last call, an order's total has proved to differ from what the feed told.
  [[nodiscard]] bool take_restated() noexcept { return std::exchange(restated_, false); }
  [[nodiscard]] std::vector<Doubt> take_doubts() noexcept { return std::exchange(doubts_, {}); }
  // Not OK once an output of the chain has been lost.
  [[nodiscard]] const ackline_error& latch() const noexcept { return latch_; }
  [[nodiscard]] const HostedChain& chain() const noexcept { return *chain_; }
  [[nodiscard]] const OpenOrders& open() const noexcept { return open_; }
  [[nodiscard]] const EndedOrders& ended() const noexcept { return ended_; }
  [[nodiscard]] const StandingCancels& standing() const noexcept { return standing_; }
  [[nodiscard]] std::size_t commands_outstanding() const noexcept { return calls_.size(); }
  [[nodiscard]] std::size_t commands_waiting() const noexcept { return dispatch_.waiting(); }

 private:
  // A chain needs one. It never reaches the host.
  static constexpr std::uint64_t standing_request_id = UINT64_MAX;

  // Inline up to the length of the ids in use.
  using Id = boost::container::small_vector<char, 40>;
  // A command of the chain's, until it has returned.
  struct Call {  // NOLINT(bugprone-exception-escape): moving an Id never allocates.
    std::int32_t kind;
    std::uint64_t request_id;
    Id chain_id;
    Id clord_id;
    std::string_view standing_account;  // Set for a standing cancel.
  };
  // A place or replace, until the chain makes its command.
  struct Admission {
    Journal::Ticket ticket;
    std::int64_t admitted_ns;
  };
  // A cancel-all's reply waits a moment for its commit, so that a crash cannot take it back.
  struct HeldReply {
    std::uint64_t request_id;
    Journal::Ticket ticket;
    std::int64_t until_ns;
  };

  void on_event(const ackline_event& told) override;
  void on_command(const ackline_command& asked) override;
  void on_reply(const ackline_reply& reply) override;
  ackline_status on_exposure(const ackline_exposure& exposure) override;
  void on_changed(const ackline_chain_record& record) override;
  void on_lost(const ackline_error& cause) noexcept override;

  // desk.cpp
  // Notes the time of a call to the chain, and returns it on the chain's clock.
  std::int64_t chain_time();
  [[nodiscard]] sdk::Refusal vet(const ackline_request& request) const;
  [[nodiscard]] sdk::Refusal vet_feed(ackline_str symbol) const;
  [[nodiscard]] sdk::Refusal vet_price(ackline_str symbol, std::int64_t price_scaled) const;
  [[nodiscard]] sdk::Refusal vet_replace(const ackline_request& request) const;
  sdk::Refusal ask_chain(const ackline_request& request, sdk::ErrorSlot& failure);
  sdk::Refusal admit(const ackline_request& request, sdk::ErrorSlot& failure);
  sdk::Refusal cancel(const ackline_request& request, sdk::ErrorSlot& failure);
  void cancel_all(const ackline_request& request);
  void release_replies();
  void reply_ok(std::uint64_t request_id);
  void announce_refusal(const ackline_request& place, std::int32_t reject_reason,
                        std::string_view text);
  void record_ack(const ackline_event& event) const;

  // desk_commands.cpp
  bool take_step();
  bool cancel_next_standing();
  void cancel_standing(std::string_view account, const std::string& chain_id);
  // Returns whether the chain had anything unsent.
  bool withdraw(std::string_view account, std::string_view chain_id);
  void send(const ackline_command& command);
  void refuse_unsent(const ackline_command& command, ackline_status status, std::string_view why);
  void settle(const ackline_completion& completion);
  void standing_cancel_returned(const Call& call, const ackline_completion& completion);

  // desk_records.cpp
  void check_account(const ackline_chain_record& record) const;
  void restore_chain(DecodedChain& stored);
  // False if the execution only repeats what was told of an order that has ended.
  bool recall(const ackline_execution& execution, bool is_latest);
  void read_facts(const ackline_execution* report);
  [[nodiscard]] bool has_foreign_terms(const ackline_execution& order) const;
  void note_open(const ackline_chain_record& record, const OpenOrders::Change& change,
                 ChainNotes& notes);
  void note_ended(const ackline_chain_record& record, bool was_open, ChainNotes& notes);
  std::int32_t lend(const ackline_chain_record& record, ackline_record_visitor visit,
                    void* context) const;

  Services& services_;
  const OrderSettings& settings_;
  Journal* journal_;
  Counters& counters_;
  const FeedSet& feeds_;
  std::unique_ptr<HostedChain> chain_;
  Dispatch dispatch_{settings_};
  StandingCancels standing_;
  OpenOrders open_;
  EndedOrders ended_;
  boost::unordered_flat_map<std::uint64_t, Call> calls_;
  boost::unordered_flat_map<std::uint64_t, Admission> admissions_;  // By request id.
  std::deque<Dispatch::Waiting> withdrawn_;
  std::deque<HeldReply> held_replies_;
  std::vector<Doubt> doubts_;
  Journal::Ticket cancel_all_ticket_ = 0;
  ByText<ackline_stamp> cancel_all_stamps_;  // By account, until its first cancel has left.
  std::string_view last_standing_account_;
  sdk::ErrorSlot latch_;
  bool restated_ = false;
  std::int64_t restored_unix_ns_ = 0;
  std::int64_t forgotten_unix_ns_ = 0;  // The journal had dropped orders that ended by then.

  // Of the call to the chain that is under way.
  ackline_time now_{};
  std::int64_t arrival_monotonic_ns_ = 0;
  std::string_view standing_account_;
  enum class Source : std::uint8_t { other, execution, search } source_ = Source::other;
  bool foreign_terms_ = false;
  std::int64_t created_unix_ns_ = 0;

  std::array<sdk::Metric, ACKLINE_REQUEST_CANCEL_ALL + 1> to_exchange_ms_;  // By request kind.
  sdk::Metric place_accepted_ms_;
  sdk::Metric place_rejected_ms_;
  sdk::Metric replace_accepted_ms_;
  sdk::Metric waiting_metric_;
  sdk::Metric late_metric_;
  sdk::Metric overloaded_metric_;
  sdk::Metric standing_metric_;
  sdk::Metric standing_refused_metric_;
  sdk::Metric latched_metric_;
};

}  // namespace ackline::runtime
