#include "journal/log_run.hpp"

#include "journal/codec.hpp"
#include "support/random_id.hpp"

namespace ackline::runtime {
namespace {

constexpr std::uint64_t max_ring_bytes = 2 << 20;

// For when the feed may give an event again that the host has had under an earlier number.
std::uint64_t next_epoch(std::uint64_t sequence) {
  return ((sequence >> epoch_shift) + 1) << epoch_shift;
}

void commit_state(JournalFile& file, const LogState& state, const std::string& replica_mark,
                  std::int64_t now_unix_ns) {
  JournalChanges changes;
  changes.settings["replica"] = replica_mark;
  if (!file.commit(changes, state, now_unix_ns, true))
    sdk::fail(ACKLINE_UNAVAILABLE, "another program holds the write lock");
}

}  // namespace

JournalContents take_up_last_run(JournalFile& file, const JournalSettings& settings,
                                 const Services& services, const std::optional<ReadPoint>& since,
                                 const std::string& loss) {
  const LogState last = file.log_state();
  const LogTail tail = recover_log_tail(settings.path, settings.ring_dir, last);
  LogState state{0, {}, std::max(last.last_sequence, tail.last_sequence)};
  const bool lost = !tail.loss.empty() || !loss.empty();
  if (lost || tail.trailed_host) state.last_sequence = next_epoch(state.last_sequence);
  JournalContents contents =
      file.restore(tail.changes, state, lost ? std::optional(last.started_unix_ns) : std::nullopt,
                   services.worker_now().unix_ns, since);
  if (lost) {
    services.host().log(ACKLINE_LOG_WARN,
                        "the end of the journal's log may be lost, so open orders "
                        "are checked with the exchange first: ",
                        tail.loss, loss);
  }
  const std::string log_path = LogFile::path_for(settings.path);
  unlink(LogRing::path_for(settings.ring_dir, log_path, last.run_id).c_str());
  return contents;
}

LogRun begin_run(std::unique_ptr<JournalFile> file, const JournalSettings& settings,
                 std::uint64_t last_sequence, const std::string& replica_mark,
                 std::int64_t now_unix_ns) {
  const LogState state{random_id(), {}, last_sequence, now_unix_ns};
  const std::string log_path = LogFile::path_for(settings.path);
  LogRing::sweep(settings.ring_dir);
  LogFile log = LogFile::create(log_path, state.run_id, settings.log_bytes);
  LogRing ring = LogRing::create(LogRing::path_for(settings.ring_dir, log_path, state.run_id),
                                 log_path, std::min(max_ring_bytes, settings.log_bytes / 8));
  ring.head().last_sequence = state.last_sequence;
  file->watch(log_path);
  try {
    commit_state(*file, state, replica_mark, now_unix_ns);
  } catch (const sdk::Error&) {
    unlink(ring.path().c_str());
    throw;
  }
  return {std::move(file), state, std::move(log), std::move(ring)};
}

void end_run(LogRun& run, const std::string& replica_mark, std::int64_t now_unix_ns) {
  const LogRing::Head& head = run.ring.head();
  const std::uint64_t last = head.last_sequence;
  commit_state(*run.file, {0, {}, head.trails_host ? next_epoch(last) : last}, replica_mark,
               now_unix_ns);
  unlink(run.log.path().c_str());
  unlink(run.ring.path().c_str());
}

}  // namespace ackline::runtime
