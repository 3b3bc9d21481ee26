#include "journal/log_tail.hpp"

#include "journal/log_file.hpp"
#include "journal/log_ring.hpp"

namespace ackline::runtime {

LogState read_log_state(const Database& database) {
  std::optional<LogState> state;
  for (Statement row(
           database,
           "SELECT run_id, next_offset, next_number, last_sequence, started_unix_ns FROM log");
       row.step();) {
    const auto column = [&row](int index) {
      return static_cast<std::uint64_t>(row.integer(index));
    };
    state = {column(0), {column(1), column(2)}, column(3), row.integer(4)};
  }
  if (!state) sdk::fail(ACKLINE_DATA_LOSS, "its table `log` is empty");
  return *state;
}

LogTail recover_log_tail(const std::string& journal_path, const std::string& ring_dir,
                         const LogState& state) {
  if (state.run_id == 0) return {};
  const std::string log_path = LogFile::path_for(journal_path);
  const std::optional<LogFile> file = LogFile::find(log_path, state.run_id);
  if (!file) return {{}, 0, log_path + " is missing, or is another run's"};
  const std::string ring_path = LogRing::path_for(ring_dir, log_path, state.run_id);
  const std::optional<LogRing> ring = LogRing::find(ring_path);

  const std::uint64_t from = state.applied.offset;
  const std::uint64_t copied_offset = ring ? ring->head().copied_offset.load() : UINT64_MAX;
  std::string bytes = file->read(from, copied_offset);
  if (ring && from + bytes.size() == copied_offset) {
    for (const std::string_view part : ring->between(copied_offset, ring->head().written_offset))
      bytes += part;
  }
  LogGroups groups = read_groups(bytes, state.applied);
  const std::string damage = sdk::cat(log_path, " is damaged after record ", groups.end.number - 1);
  if (groups.end.offset < file->synced_offset())
    sdk::fail(ACKLINE_DATA_LOSS, damage, ", where it had been synced");
  if (!ring) {
    return {std::move(groups.changes), 0,
            ring_path + " is gone, as after a power cut or the death of a container"};
  }
  const bool whole = !groups.damaged && groups.end.offset >= ring->head().sealed_offset;
  return {std::move(groups.changes), ring->head().last_sequence, whole ? "" : damage,
          ring->head().trails_host != 0};
}

}  // namespace ackline::runtime
