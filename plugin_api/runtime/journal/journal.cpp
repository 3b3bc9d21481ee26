#include "journal/journal.hpp"

#include <ackline/sdk/records.hpp>

#include "support/signals.hpp"

namespace ackline::runtime {
namespace {

using namespace std::chrono_literals;

// Changes that nothing waits for gather this long, as fewer commits write fewer pages.
constexpr auto gather_time = 5ms;
constexpr auto retry_time = 200ms;
constexpr auto file_check_period = 250ms;
// A commit that takes this long is not coming soon, though nothing has failed.
constexpr std::int64_t stall_ns = 2 * second_ns;
constexpr auto history_wait = 10s;
constexpr std::size_t max_uncommitted_bytes = 256 << 20;

void sleep_until_stopped(const std::stop_token& stop, std::chrono::milliseconds span) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, span, [] { return false; });
}

}  // namespace

Journal::Journal(const JournalSettings& settings, Services& services, JournalContents& contents)
    : services_(services),
      path_(settings.path),
      polled_unix_ns_(services.now().unix_ns),
      file_(settings, services, contents) {
  if (!services.threaded()) return;
  const SignalsBlocked blocked;
  writer_ = std::jthread([this](const std::stop_token& stop) { write_until(stop); });
}

Journal::~Journal() {
  writer_ = {};
  sdk::guard(nullptr, [this] {
    seal();
    if (commit_sealed() && in_place_ && !frozen_) return;
    services_.host().log(ACKLINE_LOG_ERROR,
                         "stopping with changes that the journal could not take; the next start "
                         "replays the feed from its last commit");
  });
}

JournalChanges& Journal::stage() noexcept {
  staged_ticket_.store(sealed_ticket_ + 1, std::memory_order_release);
  return staged_;
}

void Journal::put_chain(const ackline_chain_record& record, const ChainNotes& notes) {
  using Keep = JournalChanges::Keep;
  const Keep keep = !sdk::has_ended(record.state)    ? Keep::open
                    : notes.awaits_feed_unix_ns != 0 ? Keep::awaiting_feed
                                                     : Keep::among_latest;
  stage().chains.push_back({std::string(sdk::view(record.chain_id)), keep, encode(record, notes)});
  staged_.size_bytes += staged_.chains.back().record.capacity();
}

void Journal::put_event(const ackline_event& event) {
  staged_.size_bytes += stage().events.emplace_back(encode(event)).capacity();
}

Journal::Ticket Journal::expedite() {
  stage();
  staged_urgent_ = true;
  return staged_ticket_;
}

void Journal::seal() {
  if (staged_ticket_ == sealed_ticket_) return;
  if (frozen_) return staged_.clear();
  uncommitted_bytes_ += staged_.size_bytes;
  bool wake = std::exchange(staged_urgent_, false);
  {
    const std::scoped_lock lock(mutex_);
    if (wake) urgent_ticket_ = staged_ticket_;
    wake = wake || committed_ == sealed_ticket_;
    sealed_.absorb(staged_);
    sealed_ticket_ = staged_ticket_;
    // Cancels are retried for as long as the writer is stuck, and must not pile up meanwhile.
    if (stalled_ && sealed_.chains.size() > 2 * compacted_chains_) {
      uncommitted_bytes_ -= sealed_.drop_superseded();
      compacted_chains_ = sealed_.chains.size();
    }
  }
  if (!services_.threaded()) {
    services_.wake();
  } else if (wake) {
    work_.notify_one();
  }
}

void Journal::poll() {
  const ackline_time now = services_.now();
  if (!services_.threaded()) {
    polled_unix_ns_ = now.unix_ns;
    check_files(now.monotonic_ns);
    commit_sealed();
  }
  watch_for_stall(now.monotonic_ns);
}

void Journal::watch_for_stall(std::int64_t now_ns) {
  if (committed(watched_ticket_) || !writable_) {
    watched_ticket_ = sealed_ticket_;
    watched_since_ns_ = now_ns;
  }
  const bool stalled = now_ns - watched_since_ns_ >= stall_ns;
  if (stalled_.exchange(stalled) == stalled) return;
  compacted_chains_ = 0;
  progress_.notify_all();
  if (stalled) {
    services_.host().log(ACKLINE_LOG_ERROR, "the journal ", path_,
                         " cannot write, so new orders are refused: ", failure());
  } else if (writable_) {
    services_.host().log(ACKLINE_LOG_INFO, "the journal is writing again");
  }
}

void Journal::check_files(std::int64_t now_ns) {
  if (now_ns - files_checked_ns_ < std::chrono::nanoseconds(file_check_period).count()) return;
  files_checked_ns_ = now_ns;
  const std::string path = file_.displaced_file();
  if (path.empty() == in_place_) return;
  {
    const std::scoped_lock lock(mutex_);
    displaced_file_ = path;
    in_place_ = path.empty();
  }
  services_.wake();
  if (path.empty()) return services_.host().log(ACKLINE_LOG_INFO, "the journal's files are back");
  services_.host().log(ACKLINE_LOG_ERROR, "new orders are refused, as the journal's file ",
                       failure());
}

bool Journal::backed_up() const noexcept { return uncommitted_bytes_ > max_uncommitted_bytes; }

std::string Journal::failure() const {
  if (frozen_) return "it is frozen at its last sound commit, until a restart";
  const std::scoped_lock lock(mutex_);
  if (!in_place_) return displaced_file_ + " has been deleted or replaced; put it back, or restart";
  if (!writable_ || !stalled_) return failure_;
  return sdk::cat("a commit has waited over ", stall_ns / second_ns,
                  " s; the disk is stalled, or another program holds the write lock");
}

bool Journal::commit_sealed() {
  std::unique_lock lock(mutex_);
  const Ticket ticket = sealed_ticket_;
  if (committed(ticket)) return true;
  if (retrying_) {
    writing_.absorb(sealed_);
  } else {
    std::swap(writing_, sealed_);
  }
  lock.unlock();
  // This also bounds what retried cancels add while commits fail.
  uncommitted_bytes_ -= writing_.drop_superseded();

  const std::int64_t now_unix_ns = services_.threaded() ? sdk::unix_ns() : polled_unix_ns_;
  sdk::ErrorSlot error;
  bool written = false;
  const bool failed =
      sdk::guard(&error, [&] { written = file_.commit(writing_, now_unix_ns); }) != ACKLINE_OK;
  retrying_ = !written;
  if (!written && !failed) return false;  // It is locked. If that lasts, it is a stall.

  lock.lock();
  const bool awaited = written && urgent_ticket_ > committed_;
  const bool health_changed = writable_.exchange(written) != written;
  failure_ = error.message;
  if (written) committed_ = ticket;
  lock.unlock();

  if (awaited || health_changed) services_.wake();
  progress_.notify_all();
  if (health_changed && written) {
    services_.host().log(ACKLINE_LOG_INFO, "the journal is writing again");
  } else if (health_changed) {
    services_.host().log(ACKLINE_LOG_ERROR, "the journal ", path_,
                         " cannot write, so new orders are refused: ", error.message);
  }
  if (!written) return false;
  uncommitted_bytes_ -= writing_.size_bytes;
  writing_.clear();
  file_.checkpoint_if_due();
  return true;
}

void Journal::write_until(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    sdk::guard(nullptr, [this] { check_files(sdk::monotonic_ns()); });
    {
      std::unique_lock lock(mutex_);
      const auto has_work = [this] { return !committed(sealed_ticket_); };
      if (!work_.wait_for(lock, stop, file_check_period, has_work)) continue;
      work_.wait_for(lock, stop, gather_time, [this] { return !committed(urgent_ticket_); });
    }
    if (!commit_sealed()) sleep_until_stopped(stop, retry_time);
  }
}

void Journal::await_commit() {
  const Ticket ticket = staged_ticket_;
  if (services_.threaded()) {
    std::unique_lock lock(mutex_);
    progress_.wait_for(lock, history_wait, [&] { return committed(ticket) || !healthy(); });
  } else {
    commit_sealed();
  }
  // Clients may see this, so the cause stays in the log and the status.
  if (!committed(ticket) || !in_place_)
    sdk::fail(ACKLINE_UNAVAILABLE, "the journal is behind, as it cannot write");
}

}  // namespace ackline::runtime
