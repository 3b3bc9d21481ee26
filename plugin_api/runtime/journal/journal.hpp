// Takes changes from the owner thread without blocking it, and commits them in groups.
#pragma once

#include <condition_variable>
#include <mutex>

#include "journal/codec.hpp"
#include "journal/journal_file.hpp"

namespace ackline::runtime {

class Journal {
 public:
  // Changes are committed in the order of their tickets.
  using Ticket = std::uint64_t;

  Journal(const JournalSettings& settings, Services& services, JournalContents& contents);
  // Commits what is left.
  ~Journal();
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;

  void put_chain(const ackline_chain_record& record, const ChainNotes& notes);
  void put_cancel_all(std::string_view account, std::string_view symbol, std::uint64_t serial) {
    stage().cancel_alls[{std::string(account), std::string(symbol)}] = serial;
  }
  void put_event(const ackline_event& event);
  void put_cursor(std::string cursor) { stage().cursor = std::move(cursor); }
  void put_recovery_state(std::string state) { stage().recovery_state = std::move(state); }
  void put_selection(std::string selection) { stage().selection = std::move(selection); }
  void put_confirmed(std::uint64_t sequence) { stage().confirmed = sequence; }
  void put_latch(const std::string& feed, std::optional<Latch> latch) {
    stage().latches[feed] = std::move(latch);
  }

  // Asks that all put before the next seal be committed at once, and the owner woken then.
  Ticket expedite();
  // Hands over what was put since the last seal, to be committed together.
  void seal();
  // Notices a stall. With no threads, this is also where commits happen.
  void poll();
  // Commits nothing more, from what is not yet sealed on. The next start takes up from there.
  void freeze() noexcept { frozen_ = true; }

  [[nodiscard]] bool committed(Ticket ticket) const noexcept { return committed_ >= ticket; }
  [[nodiscard]] Ticket last_committed() const noexcept { return committed_; }
  [[nodiscard]] bool healthy() const noexcept {
    return writable_ && in_place_ && !stalled_ && !frozen_;
  }
  // So much awaits a commit that nothing more should be taken from the feeds.
  [[nodiscard]] bool backed_up() const noexcept;
  [[nodiscard]] std::string failure() const;
  [[nodiscard]] const std::string& path() const noexcept { return path_; }

  // Thread: any but the owner. Waits until all that was put is committed.
  void await_commit();

 private:
  JournalChanges& stage() noexcept;
  bool commit_sealed();
  void write_until(const std::stop_token& stop);
  void check_files(std::int64_t now_ns);
  void watch_for_stall(std::int64_t now_ns);

  Services& services_;
  std::string path_;
  std::int64_t polled_unix_ns_;  // With no threads, rows are dated by the host's clock.
  JournalFile file_;

  // The owner thread's.
  JournalChanges staged_;
  bool staged_urgent_ = false;
  std::atomic<Ticket> staged_ticket_ = 0;
  Ticket watched_ticket_ = 0;
  std::int64_t watched_since_ns_ = 0;
  std::size_t compacted_chains_ = 0;
  std::atomic<bool> stalled_ = false;
  std::atomic<bool> frozen_ = false;

  mutable std::mutex mutex_;
  std::condition_variable_any work_;
  std::condition_variable_any progress_;
  JournalChanges sealed_;
  Ticket sealed_ticket_ = 0;  // Only the owner writes it.
  Ticket urgent_ticket_ = 0;
  std::string failure_;
  std::string displaced_file_;

  // The writer's. It keeps a commit that failed, to try again.
  JournalChanges writing_;
  std::atomic<Ticket> committed_ = 0;
  bool retrying_ = false;
  std::int64_t files_checked_ns_ = 0;
  std::atomic<bool> writable_ = true;
  std::atomic<bool> in_place_ = true;
  std::atomic<std::size_t> uncommitted_bytes_ = 0;

  std::jthread writer_;
};

}  // namespace ackline::runtime
