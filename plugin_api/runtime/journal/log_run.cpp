#include "journal/log_run.hpp"

#include <random>

#include "journal/codec.hpp"

namespace ackline::runtime {
namespace {

// A sequence's high bits are its epoch. 8,192 epochs fit in what a double holds exactly.
constexpr int epoch_shift = 40;
constexpr std::uint64_t max_ring_bytes = 2 << 20;

// For when the feed may give an event again that the host has had under an earlier number.
std::uint64_t next_epoch(std::uint64_t sequence) {
  return ((sequence >> epoch_shift) + 1) << epoch_shift;
}

std::uint64_t new_run_id() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>(1, INT64_MAX)(device);
}

void commit_state(JournalFile& file, const LogState& state, std::int64_t now_unix_ns) {
  if (!file.commit({}, state, now_unix_ns, true))
    sdk::fail(ACKLINE_UNAVAILABLE, "another program holds the write lock");
}

// Leaves SQLite as a clean stop would have, but for what a loss makes it owe.
LogState take_up_last_run(JournalFile& file, const JournalSettings& settings,
                          const Services& services, JournalContents& contents) {
  const LogState last = file.log_state();
  const LogTail tail = recover_log_tail(settings.path, settings.ring_dir, last);
  LogState state{0, {}, std::max(last.last_sequence, tail.last_sequence)};
  const bool lost = !tail.loss.empty();
  if (lost || tail.trailed_host) state.last_sequence = next_epoch(state.last_sequence);
  file.restore(tail.changes, state, lost ? std::optional(last.started_unix_ns) : std::nullopt,
               services.now().unix_ns, contents);
  if (lost) {
    services.host().log(ACKLINE_LOG_WARN,
                        "the end of the journal's log may be lost, so open orders "
                        "are checked with the exchange first: ",
                        tail.loss);
  }
  const std::string log_path = LogFile::path_for(settings.path);
  unlink(LogRing::path_for(settings.ring_dir, log_path, last.run_id).c_str());
  state.last_sequence = contents.last_sequence;
  return state;
}

}  // namespace

LogRun begin_run(const JournalSettings& settings, const Services& services,
                 JournalContents& contents) try {
  auto file = std::make_unique<JournalFile>(settings, services);
  LogState state = take_up_last_run(*file, settings, services, contents);
  state.run_id = new_run_id();
  state.started_unix_ns = services.now().unix_ns;
  const std::string log_path = LogFile::path_for(settings.path);
  LogRing::sweep(settings.ring_dir);
  LogFile log = LogFile::create(log_path, state.run_id, settings.log_bytes);
  LogRing ring = LogRing::create(LogRing::path_for(settings.ring_dir, log_path, state.run_id),
                                 log_path, std::min(max_ring_bytes, settings.log_bytes / 8));
  ring.head().last_sequence = state.last_sequence;
  file->watch(log_path);
  try {
    commit_state(*file, state, state.started_unix_ns);
  } catch (const sdk::Error&) {
    unlink(ring.path().c_str());
    throw;
  }
  return {std::move(file), state, std::move(log), std::move(ring)};
} catch (const sdk::Error& error) {
  const bool damaged = error.code() == ACKLINE_DATA_LOSS;
  sdk::fail(
      error.code(), "the journal ", settings.path,
      damaged ? " is damaged, and was left untouched: " : " cannot be opened: ", error.what());
}

void end_run(LogRun& run, std::int64_t now_unix_ns) {
  const LogRing::Head& head = run.ring.head();
  const std::uint64_t last = head.last_sequence;
  commit_state(*run.file, {0, {}, head.trails_host ? next_epoch(last) : last}, now_unix_ns);
  unlink(run.log.path().c_str());
  unlink(run.ring.path().c_str());
}

}  // namespace ackline::runtime
