#include "journal.hpp"

#include <ackline/sdk/records.hpp>

#include "codec.hpp"

namespace ackline::runtime {
namespace {

using namespace std::chrono_literals;

// Changes that nothing waits for gather this long, as fewer commits write fewer pages.
constexpr auto gather_time = 5ms;
constexpr auto retry_time = 200ms;
constexpr auto checkpoint_period = 125ms;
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
      file_(settings, services.callbacks().confirms != 0, contents) {
  if (!services.threaded()) return;
  writer_ = std::jthread([this](const std::stop_token& stop) { write_until(stop); });
  checkpointer_ = std::jthread([this](const std::stop_token& stop) { checkpoint_until(stop); });
}

Journal::~Journal() {
  checkpointer_ = {};
  writer_ = {};
  sdk::guard(nullptr, [this] {
    seal();
    if (commit_sealed()) return;
    services_.host().log(ACKLINE_LOG_ERROR,
                         "stopping with changes that the journal could not take; the next start "
                         "replays the feed from its last commit");
  });
}

JournalChanges& Journal::stage() noexcept {
  staged_ticket_.store(sealed_ticket_ + 1, std::memory_order_release);
  return staged_;
}

void Journal::put_chain(const ackline_chain_record& record) {
  stage().chains.push_back(
      {std::string(sdk::view(record.chain_id)), !sdk::has_ended(record.state), encode(record)});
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
  uncommitted_bytes_ += staged_.size_bytes;
  bool wake = std::exchange(staged_urgent_, false);
  {
    const std::scoped_lock lock(mutex_);
    if (wake) urgent_ticket_ = staged_ticket_;
    wake = wake || committed_ == sealed_ticket_;
    sealed_.absorb(staged_);
    sealed_ticket_ = staged_ticket_;
  }
  if (!services_.threaded()) {
    services_.doorbell().ring();
  } else if (wake) {
    work_.notify_one();
  }
}

void Journal::poll() {
  if (services_.threaded()) return;
  polled_unix_ns_ = services_.now().unix_ns;
  commit_sealed();
}

bool Journal::backed_up() const noexcept { return uncommitted_bytes_ > max_uncommitted_bytes; }

std::string Journal::failure() const {
  const std::scoped_lock lock(mutex_);
  return failure_;
}

bool Journal::commit_sealed() {
  std::unique_lock lock(mutex_);
  const Ticket ticket = sealed_ticket_;
  if (committed(ticket)) return true;
  if (healthy_) {
    std::swap(writing_, sealed_);
  } else {
    writing_.absorb(sealed_);
  }
  lock.unlock();
  // This also bounds what retried cancels add while commits fail.
  uncommitted_bytes_ -= writing_.drop_superseded();

  const std::int64_t now_unix_ns = services_.threaded() ? system_time().unix_ns : polled_unix_ns_;
  sdk::ErrorSlot error;
  const bool written =
      sdk::guard(&error, [&] { file_.commit(writing_, now_unix_ns); }) == ACKLINE_OK;

  lock.lock();
  const bool awaited = written && urgent_ticket_ > committed_;
  const bool health_changed = healthy_.exchange(written) != written;
  failure_ = error.message;
  if (written) committed_ = ticket;
  lock.unlock();

  if (awaited || health_changed) services_.doorbell().ring();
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
  file_.reset_wal_if_full();
  return true;
}

void Journal::write_until(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    {
      std::unique_lock lock(mutex_);
      work_.wait(lock, stop, [this] { return !committed(sealed_ticket_); });
      work_.wait_for(lock, stop, gather_time, [this] { return !committed(urgent_ticket_); });
    }
    if (!commit_sealed()) sleep_until_stopped(stop, retry_time);
  }
}

void Journal::checkpoint_until(const std::stop_token& stop) {
  for (Ticket copied = 0; !stop.stop_requested(); sleep_until_stopped(stop, checkpoint_period)) {
    if (const Ticket latest = committed_; std::exchange(copied, latest) != latest)
      file_.copy_wal_back();
  }
}

void Journal::await_commit() {
  const Ticket ticket = staged_ticket_;
  if (!services_.threaded()) commit_sealed();
  std::unique_lock lock(mutex_);
  progress_.wait_for(lock, history_wait, [&] { return committed(ticket) || !healthy_; });
  if (!committed(ticket))
    sdk::fail(ACKLINE_UNAVAILABLE,
              "the journal is behind: ", healthy_ ? "its disk is slow" : failure_);
}

}  // namespace ackline::runtime
