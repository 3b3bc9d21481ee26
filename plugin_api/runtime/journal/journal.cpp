#include "journal/journal.hpp"

#include <ackline/sdk/records.hpp>

namespace ackline::runtime {
namespace {

// A write that takes this long is not coming soon, though nothing has failed.
constexpr std::int64_t stall_ns = 2 * second_ns;
constexpr std::int64_t doubt_wait_ns = 250 * millisecond_ns;
constexpr std::int64_t history_wait_ns = 10 * second_ns;
constexpr std::size_t max_backlog_bytes = 256 << 20;

// The same for each attempt at a cancel.
std::size_t fingerprint_of(const ackline_chain_record& record, const ChainNotes& notes) {
  ackline_chain_record rest = sdk::widened(record);
  rest.cancel_count = 0;
  rest.cancel_sent_unix_ns = 0;
  return std::hash<std::string>()(encode(rest, notes));
}

}  // namespace

Journal::Journal(const Settings& settings, Services& services, LogRun run,
                 std::optional<Lease> lease, bool has_cursor)
    : services_(services),
      path_(settings.journal->path),
      polled_(services.now()),
      run_(std::move(run)),
      writer_(run_.ring, run_.log.capacity_bytes() / 4),
      follower_(*settings.journal, services, run_.ring, run_.log, *run_.file, run_.state,
                lease ? std::function<void()>([this] { replica_->call(); }) : nullptr),
      copy_watch_{stall_ns},
      apply_watch_{LogFollower::apply_period_ns + stall_ns},
      has_cursor_(has_cursor) {
  if (lease) {
    replica_ =
        std::make_unique<ReplicaWriter>(services, settings, std::move(*lease), run_, follower_);
    replica_->start();
  }
  follower_.start();
}

Journal::~Journal() {
  follower_.stop();
  sdk::ErrorSlot error;
  const ackline_status status = sdk::guard(&error, [this] {
    if (services_.threaded()) polled_ = {sdk::monotonic_ns(), sdk::unix_ns()};
    seal();
    // A standby need not wait for SQLite, unless the log has no room without it.
    if (replica_ && (writer_.has_backlog() || !follower_.copy_all(polled_))) catch_up();
    const std::string replica_mark = replica_ ? replica_->finish().encode() : "";
    if (!catch_up() || !follower_.in_place()) {
      sdk::fail(ACKLINE_UNAVAILABLE,
                follower_.failed() ? follower_.failure() : "another program holds the write lock");
    }
    end_run(run_, replica_mark, polled_.unix_ns);
    if (frozen_) sdk::fail(ACKLINE_UNAVAILABLE, failure());
  });
  if (status == ACKLINE_OK) return;
  services_.host().log(ACKLINE_LOG_ERROR,
                       "stopping with changes that the journal could not take; the next start "
                       "applies its log and replays the feed from there: ",
                       error.message);
}

bool Journal::catch_up() {
  do {
    writer_.drain();
    note_trailing();
  } while (follower_.take_turns(polled_));
  return follower_.applied_seals() == sealed_;
}

// A change that is left out would make all later ones unsound.
template <class Write>
void Journal::put(RecordKind kind, Write write) {
  if (frozen_) return;
  sdk::ErrorSlot error;
  if (sdk::guard(&error, [&] { write(writer_.begin(kind)); }) == ACKLINE_OK) return;
  refusal_ = error.message;
  freeze();
  services_.wake();
}

void Journal::put_bytes(RecordKind kind, std::string_view bytes) {
  put(kind, [&](std::string& out) {
    out += bytes;
    writer_.finish();
  });
}

void Journal::put_chain(const ackline_chain_record& record, const ChainNotes& notes) {
  const RecordKind kind = !sdk::has_ended(record.state)    ? RecordKind::open_chain
                          : notes.awaits_feed_unix_ns != 0 ? RecordKind::chain_awaiting_feed
                                                           : RecordKind::ended_chain;
  put(kind, [&](std::string& out) {
    append_body(out, record, notes);
    if (!writer_.has_backlog()) return writer_.finish();
    // Cancels are retried for as long as the disk is stuck, and must not pile up meanwhile.
    writer_.finish_or_replace(sdk::view(record.chain_id), fingerprint_of(record, notes));
  });
}

void Journal::put_event(const ackline_event& event) {
  put(RecordKind::event, [&](std::string& out) {
    append_body(out, event);
    writer_.finish();
  });
}

void Journal::put_cursor(std::string_view cursor) {
  put_bytes(RecordKind::cursor, cursor);
  // Without one, a start after a power cut could not replay the feed.
  if (!std::exchange(has_cursor_, true)) sync_soon();
}

void Journal::put_cancel_all(std::string_view account, std::string_view symbol,
                             std::uint64_t serial) {
  put_values(RecordKind::cancel_all, {serial}, {account, symbol});
}

void Journal::put_confirmed(std::uint64_t sequence) {
  put_values(RecordKind::confirmed, {sequence}, {});
}

void Journal::put_latch(std::string_view feed, const std::optional<Latch>& latch) {
  if (!latch) return put_values(RecordKind::unlatch, {}, {feed});
  put_values(RecordKind::latch, {static_cast<std::uint64_t>(latch->code)},
             {feed, latch->message, latch->records_file});
}

void Journal::put_control(const ControlRecord& record) {
  put_values(RecordKind::control,
             {record.id, record.uid, static_cast<std::uint64_t>(record.started_unix_ns),
              static_cast<std::uint64_t>(record.ended_unix_ns)},
             {record.request, record.code, record.result});
}

void Journal::put_values(RecordKind kind, std::initializer_list<std::uint64_t> numbers,
                         std::initializer_list<std::string_view> texts) {
  put(kind, [&](std::string& out) {
    append_values(out, numbers, texts);
    writer_.finish();
  });
}

Journal::Ticket Journal::expedite() noexcept { return urgent_ = sealed_ + 1; }

Journal::Ticket Journal::sync_soon() noexcept {
  const Ticket ticket = expedite();
  follower_.sync_soon(ticket);
  return ticket;
}

Steps Journal::sync(bool& is_synced) {
  const Ticket ticket = sync_soon();
  while (follower_.applied_seals() < ticket && healthy()) co_await next_poll;
  while (replica_ && !committed(ticket) && healthy() && replica_->is_leased()) co_await next_poll;
  is_synced = follower_.applied_seals() >= ticket && follower_.in_place() &&
              (!replica_ || committed(ticket));
}

void Journal::seal() {
  if (frozen_ || (!writer_.has_unsealed() && urgent_ <= sealed_)) return;
  writer_.seal();
  note_trailing();
  sealed_.store(sealed_ + 1, std::memory_order_release);
}

void Journal::flush() {
  seal();
  const LogRing::Head& head = run_.ring.head();
  const std::uint64_t written_offset = head.written_offset;
  if (std::exchange(flushed_offset_, written_offset) == written_offset &&
      (!writer_.has_backlog() || head.copied_offset != written_offset)) {
    return;
  }
  const bool urgent = std::exchange(flushed_, head.seals) < urgent_;
  const bool filling = written_offset - head.copied_offset > run_.ring.capacity_bytes() / 4;
  if (urgent || filling || writer_.has_backlog())
    follower_.copy_now(writer_.has_backlog() || (urgent && follower_.needs_copy()));
}

bool Journal::StallWatch::is_stalled(std::uint64_t offset, std::uint64_t goal,
                                     std::int64_t now_ns) noexcept {
  if (offset >= goal) {
    watched_offset.reset();
    return false;
  }
  if (std::exchange(watched_offset, offset) != offset) since_ns = now_ns;
  return now_ns - since_ns >= patience_ns;
}

void Journal::poll() {
  polled_ = services_.now();
  follower_.poll(polled_);
  if (replica_) {
    replica_->poll(polled_);
    report_lease();
  }
  constexpr std::size_t records_per_turn = 128;
  if (writer_.drain(records_per_turn)) services_.wake();
  note_trailing();
  const LogRing::Head& head = run_.ring.head();
  const std::int64_t now_ns = polled_.monotonic_ns;
  const bool copy_stalled = copy_watch_.is_stalled(head.copied_offset, head.written_offset, now_ns);
  const bool stalled =
      apply_watch_.is_stalled(follower_.applied_offset(), head.sealed_offset, now_ns) ||
      copy_stalled;
  if (stalled != stalled_) stalled_ = stalled;

  const bool is_healthy = healthy();
  if (std::exchange(was_healthy_, is_healthy) == is_healthy) return;
  if (is_healthy) return services_.host().log(ACKLINE_LOG_INFO, "the journal is writing again");
  services_.host().log(ACKLINE_LOG_ERROR, "the journal ", path_,
                       " cannot write, so new orders are refused: ", failure());
}

void Journal::report_lease() {
  const bool is_leased = replica_->is_leased();
  if (std::exchange(was_leased_, is_leased) == is_leased || replica_->is_replaced()) return;
  if (is_leased) return services_.host().log(ACKLINE_LOG_INFO, "the lease is renewed");
  services_.host().log(ACKLINE_LOG_ERROR,
                       "the lease has run out, so new orders are refused: ", why_not_synced());
}

bool Journal::holds_every_call() noexcept {
  if (!replica_) return false;
  if (replica_->is_replaced()) return true;
  if (replica_->is_leased() || replica_->has_failed()) {
    in_doubt_since_ns_.reset();
    return false;
  }
  const std::int64_t now_ns = services_.worker_now().monotonic_ns;
  in_doubt_since_ns_ = in_doubt_since_ns_.value_or(now_ns);
  return now_ns - *in_doubt_since_ns_ < doubt_wait_ns;
}

void Journal::attend_to_standbys(std::int64_t for_ns) {
  const std::int64_t until_ns = services_.worker_now().monotonic_ns + for_ns;
  follower_.attend_to_standby(until_ns);
  if (replica_) replica_->attend_to_standbys(until_ns);
}

std::string Journal::why_not_synced() const {
  if (!healthy() || !replica_) return failure();
  const std::string cause = replica_->view().failure;
  return cause.empty() ? "the replica has not answered" : cause;
}

std::uint64_t Journal::replica_lag_bytes() const noexcept {
  const std::uint64_t replicated_offset = replica_->replicated_offset();
  return run_.ring.head().written_offset - replicated_offset + writer_.backlog_bytes();
}

std::vector<StandbyReport> Journal::standbys() const {
  std::vector<StandbyReport> reports;
  if (replica_) reports = replica_->view().standbys;
  // For a moment after a takeover, the report that is there is this side's own.
  if (auto local = follower_.local_standby(); local && local->id != run_.standby_id)
    reports.insert(reports.begin(), std::move(*local));
  return reports;
}

bool Journal::backed_up() const noexcept { return writer_.backlog_bytes() > max_backlog_bytes; }

std::uint64_t Journal::lag_bytes() const noexcept {
  return run_.ring.head().written_offset - follower_.applied_offset() + writer_.backlog_bytes();
}

std::string Journal::failure() const {
  if (frozen_) {
    return sdk::cat("it is frozen at its last sound commit, until a restart",
                    refusal_.empty() ? "" : ": ", refusal_);
  }
  if (follower_.failed() || !stalled_) return follower_.failure();
  return sdk::cat("a write has waited over ", stall_ns / second_ns,
                  " s; the disk is stalled, or another program holds the write lock");
}

void Journal::await_commit() {
  const Ticket ticket = sealed_;
  if (services_.threaded()) {
    follower_.await_applied(
        ticket, [this] { return !healthy(); }, history_wait_ns);
  } else {
    catch_up();
  }
  // Clients may see this, so the cause stays in the log and the status.
  if (follower_.applied_seals() < ticket || !follower_.in_place() || frozen_)
    sdk::fail(ACKLINE_UNAVAILABLE, "the journal is behind, as it cannot write");
}

}  // namespace ackline::runtime
