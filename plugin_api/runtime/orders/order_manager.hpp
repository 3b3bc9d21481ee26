// Stands between the host and the chain plugin, so that the runtime's promises hold with any chain.
//   order_manager.cpp   requests, and the events and replies that the host gets
//   order_checks.cpp    what a request must pass first: the roster, halts and policies
//   order_commands.cpp  commands, from the chain through dispatch to their return
//   order_reports.cpp   executions and search results, on their way to the chain
//   order_records.cpp   the chains' records: indexed, journaled and queried
//   order_restore.cpp   the journal's chains, at a start and as a standby follows them
#pragma once

#include <ackline/sdk/records.hpp>
#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>

#include "feeds/feed_set.hpp"
#include "journal/journal.hpp"
#include "orders/dispatch.hpp"
#include "orders/ended_orders.hpp"
#include "orders/halts.hpp"
#include "orders/held_outputs.hpp"
#include "orders/hosted_chain.hpp"
#include "orders/inherited_replaces.hpp"
#include "orders/open_orders.hpp"
#include "orders/order_entry.hpp"
#include "orders/policies.hpp"
#include "orders/recovery/interfaces.hpp"
#include "orders/roster.hpp"
#include "orders/standing_cancels.hpp"
#include "orders/stopwatch.hpp"

namespace ackline::runtime {

// Numbers a runtime's batches, events and commands.
struct Counters {
  std::uint64_t next_sequence() noexcept {
    if (journal != nullptr) journal->note_sequence(sequence + 1);
    return ++sequence;
  }

  Journal* journal = nullptr;
  std::uint64_t sequence = 0;
  std::uint64_t event_sequence = 0;  // Of the latest event.
  std::uint64_t command_id = 0;
};

class OrderManager final : HostedChain::Listener, public RecoveryTarget {
 public:
  // How far a handover has come. Cancels are taken until the last stage.
  enum class Leaving : std::uint8_t { no, draining, closed };

  // stopwatch may be null. Until activate, it only restores.
  OrderManager(Services& services, const Roster& roster, Stopwatch* stopwatch, Counters& counters,
               const FeedSet& feeds, OrderEntry& entry, std::unique_ptr<HostedChain> chain);
  OrderManager(const OrderManager&) = delete;
  OrderManager& operator=(const OrderManager&) = delete;

  // Takes the whole journal, or what has changed since the last call. Unless it is the last, it
  // goes in slices, and keeps aside the chains whose waits must start at the takeover.
  Steps restore(const JournalContents& stored, bool is_last, bool has_replica);
  // If not, it can restore only once, and that must be the last.
  [[nodiscard]] bool can_follow() const noexcept { return chain_->can_drop(); }
  // journal may be null.
  void activate(Journal* journal);
  // Before it is thrown away: tells the host that no chain is exposed.
  void release_margin();
  void set_leaving(Leaving stage) noexcept { leaving_ = stage; }
  [[nodiscard]] Leaving leaving() const noexcept { return leaving_; }
  void seed(const ackline_chain_record& record);
  // Moves every chain to the successor, between two events. On failure nothing has changed.
  // Returns how many are open, and leaves the retired plugin in successor.
  std::size_t hand_over(std::unique_ptr<HostedChain>& successor, bool dry_run);

  // After the roster's settings have changed.
  void configure() { dispatch_.configure(); }
  // Returns those that ran before.
  Policies set_policies(Policies policies) { return std::exchange(policies_, std::move(policies)); }
  // From now on no place or replace that it covers leaves. Returns those whose calls are under way.
  std::vector<std::uint64_t> halt(const Halt& halt);
  void resume(const Halt& halt);
  // As a cancel-all. An empty symbol stands for all.
  void cancel_every(std::string_view account, std::string_view symbol, std::uint64_t owner = 0,
                    const ackline_stamp& stamp = {});

  // not_ready is why places and replaces are refused, or empty.
  ackline_status submit(const ackline_request& request, std::string_view not_ready,
                        ackline_error* error);
  // False if it is a search's.
  bool complete(const ackline_completion& completion);
  // Does one slice of the sending, withdrawing and canceling that is due.
  void advance();
  void tick();
  // Refuses places and replaces until a restart. Cancels still go.
  void latch(std::string_view cause) noexcept override;

  // RecoveryTarget
  std::uint64_t send_search(ackline_command command) override;
  void withdraw_search(std::uint64_t command_id) override { dispatch_.withdraw_search(command_id); }
  void apply(const ackline_batch& batch, std::int64_t arrival_monotonic_ns, Checks checks,
             std::optional<std::size_t>& jump) override;
  bool apply_fetched(const ackline_execution& execution) override;
  [[nodiscard]] std::optional<Filled> filled(const ackline_execution& report) const override;
  [[nodiscard]] bool has_forgotten(const ackline_execution& report) const override;
  [[nodiscard]] const OpenOrders& open() const noexcept override { return open_; }
  [[nodiscard]] std::optional<OrderSummary> find(std::string_view chain_id) const override;
  [[nodiscard]] std::vector<OrderSummary> overdue(std::int64_t before_unix_ns) const override;
  [[nodiscard]] bool is_overdue(std::string_view chain_id,
                                std::int64_t before_unix_ns) const override;
  [[nodiscard]] std::string chain_id_of(const ackline_execution& order) const override;
  [[nodiscard]] bool has_ended(ackline_str exchange_order_id) const override {
    return ended_.contains(sdk::view(exchange_order_id));
  }
  bool reconcile(ackline_finding finding) override;
  void note_terms(const ackline_execution& order) override;
  [[nodiscard]] std::int64_t restored_unix_ns() const noexcept override {
    return restored_unix_ns_;
  }
  [[nodiscard]] std::vector<SuspectedEnd> take_suspected_ends() noexcept override {
    return std::exchange(suspected_ends_, {});
  }
  void set_recovering(std::string_view account, bool recovering) override;

  // As the C functions of these names.
  void visit_chains(ackline_chain_query query, ackline_record_visitor visit, void* context) const;
  std::size_t open_orders(const ackline_open_orders_query& query, ackline_record_visitor visit,
                          void* context) const;

  // Whether, since the last call, an order's total has proved to differ from what the feed
  // delivered.
  [[nodiscard]] bool take_restated() noexcept { return std::exchange(restated_, false); }
  void note_restated() noexcept { restated_ = true; }
  // Not OK once it has latched.
  [[nodiscard]] const ackline_error& latched() const noexcept { return latch_; }
  [[nodiscard]] const Module& chain_module() const noexcept { return chain_->module(); }
  [[nodiscard]] std::size_t ended_ahead_of_feed() const noexcept { return ended_.awaited_count(); }
  [[nodiscard]] bool awaits_fills(std::string_view account) const {
    return ended_.awaits_fills(account);
  }
  [[nodiscard]] const StandingCancels& standing() const noexcept { return standing_; }
  [[nodiscard]] const Halts& halts() const noexcept { return halts_; }
  [[nodiscard]] const Policies& policies() const noexcept { return policies_; }
  [[nodiscard]] bool is_under_way(std::uint64_t command_id) const {
    return dispatch_.has_left(command_id);
  }
  [[nodiscard]] std::size_t commands_outstanding() const noexcept { return calls_.size(); }
  [[nodiscard]] bool has_place_or_replace_outstanding() const {
    return std::ranges::any_of(
        calls_, [](const auto& call) { return call.second.kind != ACKLINE_COMMAND_CANCEL; });
  }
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

  // A place or replace that will be refused as never sent.
  struct Withdrawn {
    Dispatch::Waiting waiting;
    std::string_view why;
  };
  static constexpr std::string_view canceled_first = "never sent: the order was canceled first";
  static constexpr std::string_view halted_first = "never sent: trading was halted first";

  void on_event(const ackline_event& given) override;
  void on_command(const ackline_command& asked) override;
  void on_reply(const ackline_reply& reply) override;
  ackline_status on_exposure(const ackline_exposure& exposure) override;
  void on_changed(const ackline_chain_record& record) override;
  void on_call_end() override;

  // order_manager.cpp
  // Notes the time of a call to the chain, and returns it on the chain's clock.
  std::int64_t chain_time();
  sdk::Refusal submit_to_chain(const ackline_request& request, sdk::ErrorSlot& failure);
  sdk::Refusal admit(const ackline_request& request, sdk::ErrorSlot& failure);
  sdk::Refusal cancel(const ackline_request& request, sdk::ErrorSlot& failure);
  void cancel_all(const ackline_request& request);
  void release_replies();
  void reply_ok(std::uint64_t request_id);
  void announce_refusal(const ackline_request& place, std::int32_t reject_reason,
                        std::string_view text);
  void cancel_stale(const ackline_order& order);
  void record_ack(const ackline_event& event) const;

  // order_checks.cpp
  [[nodiscard]] sdk::Refusal check_request(const ackline_request& request) const;
  [[nodiscard]] sdk::Refusal check_may_trade(ackline_str account, ackline_str symbol) const;
  [[nodiscard]] sdk::Refusal check_price(ackline_str symbol, std::int64_t price_scaled) const;
  [[nodiscard]] sdk::Refusal check_replace(const ackline_request& request) const;
  // The refusal borrows from failure.
  sdk::Refusal check_policies(const ackline_request& request, std::int64_t now_ns,
                              sdk::ErrorSlot& failure);
  void note_halts();

  // order_commands.cpp
  void withdraw_later(std::string_view account, const Dispatch::Matches& matches,
                      std::string_view why);
  bool take_step();
  bool cancel_next_standing();
  void cancel_standing(std::string_view account, const std::string& chain_id);
  // Returns whether the chain had anything unsent.
  bool withdraw(std::string_view account, std::string_view chain_id);
  void send(const Dispatch::Waiting& ready, std::int64_t now_ns);
  void refuse_unsent(const ackline_command& command, ackline_status status, std::string_view why);
  void settle(const ackline_completion& completion, bool has_left);
  void standing_cancel_returned(const Call& call, const ackline_completion& completion);
  // Whether its cancel has been unanswered since then only because it was still with us.
  [[nodiscard]] bool cancel_is_fresh(const ackline_chain_record& record,
                                     std::int64_t since_unix_ns) const;

  // order_reports.cpp
  class ReportScope;
  // False if the execution only repeats what was delivered of an order that has ended.
  bool prepare_chain_for(const ackline_execution& execution, bool is_latest);
  [[nodiscard]] bool overtakes_answer(const ackline_execution& execution,
                                      std::int64_t until_unix_ns) const;
  [[nodiscard]] bool has_foreign_terms(const ackline_execution& order) const;

  // order_records.cpp
  void check_account(const ackline_chain_record& record) const;
  [[nodiscard]] OrderSummary summarize(const ackline_chain_record& record) const;
  void note_open(const ackline_chain_record& record, const OpenOrders::Change& change,
                 ChainNotes& notes);
  void note_ended(const ackline_chain_record& record, bool was_open, ChainNotes& notes);
  std::int32_t pass_to_host(const ackline_chain_record& record, ackline_record_visitor visit,
                            void* context) const;

  // order_restore.cpp
  void restore_chain(const DecodedChain& stored, bool has_replica);
  void release_margin(const ackline_chain_record& record);
  void drop_chain(std::string_view chain_id);
  void drop_ended_namesakes(const ackline_chain_record& record);

  Services& services_;
  const Roster& roster_;
  const OrderSettings& settings_ = roster_.settings();
  Journal* journal_ = nullptr;
  Stopwatch* stopwatch_;
  Counters& counters_;
  const FeedSet& feeds_;
  OrderEntry& entry_;
  std::unique_ptr<HostedChain> chain_;
  HeldOutputs outputs_{services_.callbacks()};
  Dispatch dispatch_{settings_};
  Halts halts_;
  Policies policies_;
  StandingCancels standing_;
  OpenOrders open_;
  EndedOrders ended_;
  InheritedReplaces inherited_;
  std::map<std::string, std::string, std::less<>> kept_aside_;  // Stored records, by chain id.
  bool has_stood_by_ = false;
  Leaving leaving_ = Leaving::no;
  boost::unordered_flat_map<std::uint64_t, Call> calls_;
  boost::unordered_flat_map<std::uint64_t, Admission> admissions_;  // By request id.
  std::deque<Withdrawn> withdrawn_;
  std::deque<HeldReply> held_replies_;
  std::vector<SuspectedEnd> suspected_ends_;
  Journal::Ticket cancel_all_ticket_ = 0;
  ByText<ackline_stamp> cancel_all_stamps_;  // By account, until its first cancel has left.
  std::string_view last_standing_account_;
  std::string last_ended_chain_;  // Of the latest event that told of an order's end.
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
  const ackline_execution* report_ = nullptr;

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
  sdk::Metric halted_metric_;
  sdk::Metric stale_metric_;
};

}  // namespace ackline::runtime
