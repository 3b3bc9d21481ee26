#include "journal/timing_tables.hpp"

#include "journal/timings.hpp"

namespace ackline::runtime {

void TimingTables::write(const std::vector<std::string>& marks, std::int64_t now_unix_ns,
                         std::int64_t retention_ns) {
  MergedTimings merged;
  merged.add_all(marks);
  const MergedTimings::Writes late_writes = merged.join_writes();
  for (const ackline_timing& x : merged.versions()) {
    timing_.run(now_unix_ns, x.order_id, x.chain_id, x.feed, x.answer, x.sequence, x.read_unix_ns,
                x.sent_unix_ns, x.returned_unix_ns, x.transact_unix_ns, x.arrived_unix_ns,
                x.answered_unix_ns, x.written_unix_ns);
  }
  for (const auto& [sequence, written_unix_ns] : late_writes)
    late_write_.run(sequence, now_unix_ns, written_unix_ns);
  if (retention_ns == 0) return;
  // A little at a time, and faster than the tables grow.
  expire("timings", now_unix_ns - retention_ns, 2 * merged.versions().size() + 128);
  expire("late_writes", now_unix_ns - retention_ns, 2 * late_writes.size() + 128);
}

// Reads no further than the first row that stays.
void TimingTables::expire(std::string_view table, std::int64_t before_unix_ns,
                          std::size_t most_rows) const {
  std::optional<std::int64_t> last_expired;
  for (Statement oldest(database_, sdk::cat("SELECT rowid, logged_unix_ns FROM ", table,
                                            " ORDER BY rowid LIMIT ", most_rows));
       oldest.step() && oldest.integer(1) < before_unix_ns;) {
    last_expired = oldest.integer(0);
  }
  if (last_expired)
    Statement(database_, sdk::cat("DELETE FROM ", table, " WHERE rowid <= ?")).run(*last_expired);
}

}  // namespace ackline::runtime
