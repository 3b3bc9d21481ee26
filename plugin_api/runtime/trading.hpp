// The parts that one active spell needs, wired together: feeds, orders, recovery and control. A
// standby holds them ready, and a side that stops being active throws them away.
#pragma once

#include "control/control.hpp"
#include "feeds/feed_start.hpp"
#include "journal/cursor_keeper.hpp"

namespace ackline::runtime {

// For the owner thread.
class Trading final : FeedSet::Listener {
 public:
  // What outlasts it.
  struct Shared {
    Services& services;
    Settings& settings;
    Exporters& exporters;
    Counters& counters;
    Stopwatch* stopwatch;  // With a journal and a chain.
  };

  // Loads the plugins that the config and the journal choose. Blocks.
  Trading(const Shared& shared, const JournalContents& stored, bool stands_by);
  Trading(const Trading&) = delete;
  Trading& operator=(const Trading&) = delete;

  // Takes the chains that it was built from, and then those that change.
  Steps restore(const JournalContents& stored, bool is_last);
  [[nodiscard]] bool can_follow() const noexcept { return !orders_ || orders_->can_follow(); }
  // A standby's turn. Returns why a takeover would go badly, or nothing.
  std::string stand_by();
  // After the last restore. journal may be null.
  void activate(Journal* journal, JournalContents stored);
  // So that they connect while the host gets ready. It delivers nothing.
  void start_feeds_now() { feeds_.poll(0, false); }
  // Gives the journal its last words, and never touches it again.
  void close();

  // While it is active. Most are as the C functions of these names.
  void poll(std::uint32_t max_batches, bool ticked);
  ackline_status submit(const ackline_request& request, ackline_error* error);
  void complete(const ackline_completion& completion);
  void confirm(std::uint64_t sequence);
  ackline_status note(std::string_view account, std::string_view bytes, std::uint64_t& sequence,
                      ackline_error* error);
  [[nodiscard]] ackline_health health();
  [[nodiscard]] std::string cursor() const;
  [[nodiscard]] Control& control() noexcept { return *control_; }
  // Ends each of those calls: what it changed goes to the journal as one.
  void end_call();

  // Null if the config names no chain.
  [[nodiscard]] OrderManager* orders() noexcept { return orders_ ? &*orders_ : nullptr; }
  // Throws then.
  [[nodiscard]] OrderManager& need_orders();
  void describe(boost::json::object& status);
  [[nodiscard]] const Loader& loader() const noexcept { return *loader_; }
  [[nodiscard]] const Selection& selection() const noexcept { return selection_->chosen(); }

 private:
  // FeedSet::Listener
  void on_batch(const ackline_batch& batch, std::string_view feed,
                std::int64_t arrival_monotonic_ns) override;
  void on_gap(const std::string& cause, Remedy remedy,
              std::optional<std::int64_t> lost_unix_ns) override;
  void on_unverified_continuity(std::string_view cause) override;
  void on_latch(const std::string& feed, const std::optional<Latch>& latch) override;

  void load_order_plugins();
  void start_control(bool feeds_are_selected, std::uint64_t last_control_id);
  [[nodiscard]] Parts parts();
  void take_turn(std::uint32_t max_batches, bool ticked);
  void take_completion(const ackline_completion& completion);
  // Runs body. If it finds an invariant broken, latches the chain and does not throw.
  template <class Body>
  void latch_on_fault(Body body);
  void save_cursor();
  void repeat_unconfirmed();
  void count_silent_loss();
  void report_chain_latch();
  // Returns the summary, which is empty while places and replaces are admitted.
  const std::string& why_not_ready();

  Services& services_;
  Settings& settings_;
  Exporters& exporters_;
  Counters& counters_;
  Stopwatch* stopwatch_;
  Journal* journal_ = nullptr;
  std::optional<Roster> roster_;
  std::optional<Loader> loader_;  // Of the start.
  std::optional<CursorKeeper> cursor_keeper_;
  std::optional<SelectionStore> selection_;
  FeedSet feeds_;
  LoadedFeeds loaded_feeds_;  // Until it is active.
  // These four are set if the config names a chain, and the last two only once it is active.
  std::optional<OrderEntry> entry_;
  std::optional<OrderManager> orders_;
  std::optional<Recovery> recovery_;
  std::optional<RosterKeeper> roster_keeper_;
  std::optional<Control> control_;

  Cursor followed_cursor_;
  std::string other_accounts_;  // How the config's differ from the active side's.
  std::vector<std::string> unconfirmed_events_;
  std::string not_ready_;         // Fit for clients.
  std::string not_ready_detail_;  // It can name any firm's orders.
  bool chain_latch_reported_ = false;
  bool cursor_is_due_ = false;
  bool resyncing_gap_ = false;
};

}  // namespace ackline::runtime
