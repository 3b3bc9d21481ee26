// Takes changes from the owner thread, without blocking it. They go to the log at once, and from
// there to SQLite and to the replica, if there is one.
#pragma once

#include "journal/codec.hpp"
#include "journal/log_follower.hpp"
#include "journal/log_run.hpp"
#include "journal/log_writer.hpp"
#include "journal/replica/writer.hpp"

namespace ackline::runtime {

class Journal {
 public:
  // The number of a seal.
  using Ticket = std::uint64_t;

  Journal(const Settings& settings, Services& services, LogRun run, std::optional<Lease> lease,
          bool has_cursor);
  // Applies what is left, gives the lease up, and removes the log.
  ~Journal();
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;

  void put_chain(const ackline_chain_record& record, const ChainNotes& notes);
  void put_event(const ackline_event& event);
  void put_cancel_all(std::string_view account, std::string_view symbol, std::uint64_t serial);
  void put_cursor(std::string_view cursor);
  void put_recovery_state(std::string_view state) { put_bytes(RecordKind::recovery_state, state); }
  void put_selection(std::string_view selection) { put_bytes(RecordKind::selection, selection); }
  void put_timing(std::string_view timing) { put_bytes(RecordKind::timing, timing); }
  void put_setting(std::string_view name, std::string_view value) {
    put_values(RecordKind::setting, {}, {name, value});
  }
  void put_note(std::uint64_t sequence, std::string_view account, std::string_view bytes) {
    put_values(RecordKind::note, {sequence}, {account, bytes});
  }
  void put_control(const ControlRecord& record);
  void put_confirmed(std::uint64_t sequence);
  void put_latch(std::string_view feed, const std::optional<Latch>& latch);
  // Before the host sees the number, so that a restart does not give it again.
  void note_sequence(std::uint64_t sequence) noexcept {
    run_.ring.head().last_sequence.store(sequence, std::memory_order_release);
  }

  // Returns the next seal's ticket, and asks for haste with all that comes before it.
  Ticket expedite() noexcept;
  // Ends when the disk and the replica have all that was put so far, whatever the durability, or
  // one has proved unable to take it. why_not_synced then says which.
  Steps sync(bool& is_synced);
  // The same, with no wait.
  Ticket sync_soon() noexcept;
  // A restart has all that was put since the last seal, or none of it.
  void seal();
  // Ends a call of the host's. Waking a worker costs a system call, which no command waits for.
  void flush();
  // Notices a stall, and moves a backlog on.
  void poll();
  // Logs nothing more, from what is not yet sealed on. The next start takes up from there.
  void freeze() noexcept {
    frozen_ = true;
    note_trailing();
  }

  // Up to this one, changes have the durability that the config asks for.
  [[nodiscard]] Ticket last_committed() const noexcept {
    if (replica_) return replica_->replicated_seals();  // It is sent only what has been copied.
    return follower_.needs_copy() ? follower_.copied_seals() : run_.ring.head().seals.load();
  }
  [[nodiscard]] bool committed(Ticket ticket) const noexcept { return last_committed() >= ticket; }
  [[nodiscard]] bool healthy() const noexcept {
    return !stalled_ && !frozen_ && !follower_.failed();
  }
  // So much awaits the log that nothing more should be taken from the feeds.
  [[nodiscard]] bool backed_up() const noexcept;
  [[nodiscard]] bool has_backlog() const noexcept { return writer_.has_backlog(); }
  // Of the changes that SQLite does not have yet.
  [[nodiscard]] std::uint64_t lag_bytes() const noexcept;
  [[nodiscard]] std::string failure() const;
  [[nodiscard]] std::string why_not_synced() const;
  // Null without one.
  [[nodiscard]] ReplicaWriter* replica() const noexcept { return replica_.get(); }
  [[nodiscard]] std::string_view why_not_leased() const noexcept {
    return replica_ ? replica_->why_not_leased() : "";
  }
  [[nodiscard]] bool is_replaced() const noexcept { return replica_ && replica_->is_replaced(); }
  // Whether not even a cancel may leave. A process that wakes from a freeze first gives the replica
  // a moment to say whether it was replaced.
  [[nodiscard]] bool holds_every_call() noexcept;
  // Of the changes that the replica does not have yet.
  [[nodiscard]] std::uint64_t replica_lag_bytes() const noexcept;
  [[nodiscard]] std::vector<StandbyReport> standbys() const;
  // Forgets their reports, and for that long reads new ones as they come.
  void attend_to_standbys(std::int64_t for_ns);
  [[nodiscard]] const std::string& path() const noexcept { return path_; }

  // Thread: any.
  [[nodiscard]] std::uint64_t last_sequence() const noexcept {
    return run_.ring.head().last_sequence;
  }
  // Thread: any but the owner. Waits until SQLite has all that the host was told.
  void await_commit();

 private:
  // Tells whether an offset that has somewhere to go has stood still for too long.
  struct StallWatch {
    bool is_stalled(std::uint64_t offset, std::uint64_t goal, std::int64_t now_ns) noexcept;

    std::int64_t patience_ns;
    std::optional<std::uint64_t> watched_offset{};
    std::int64_t since_ns = 0;
  };

  // write gets the record that is begun, and finishes it.
  template <class Write>
  void put(RecordKind kind, Write write);
  void put_bytes(RecordKind kind, std::string_view bytes);
  void put_values(RecordKind kind, std::initializer_list<std::uint64_t> numbers,
                  std::initializer_list<std::string_view> texts);
  void note_trailing() noexcept {
    run_.ring.head().trails_host.store(frozen_ || writer_.has_backlog(), std::memory_order_release);
  }
  void report_lease();
  // For when the workers have no threads. True if SQLite then has all that was sealed.
  bool catch_up();

  Services& services_;
  std::string path_;
  ackline_time polled_;  // With no threads, the workers go by the host's clock.
  LogRun run_;
  LogWriter writer_;
  LogFollower follower_;
  std::unique_ptr<ReplicaWriter> replica_;

  std::atomic<Ticket> sealed_ = 0;
  Ticket urgent_ = 0;
  Ticket flushed_ = 0;
  std::uint64_t flushed_offset_ = 0;
  StallWatch copy_watch_;
  StallWatch apply_watch_;
  bool has_cursor_;
  bool was_healthy_ = true;
  bool was_leased_ = true;
  std::optional<std::int64_t> in_doubt_since_ns_;
  std::string refusal_;  // Why it froze, if it did so itself.
  std::atomic<bool> stalled_ = false;
  std::atomic<bool> frozen_ = false;
};

}  // namespace ackline::runtime
