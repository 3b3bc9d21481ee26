#include "journal/replay.hpp"

#include "journal/codec.hpp"
#include "journal/sqlite.hpp"

namespace ackline::runtime {

void read_replay(const std::string& path, const ackline_replay_query& query,
                 ackline_event_visitor visit, void* context) {
  if (query.account.size == 0) sdk::fail(ACKLINE_INVALID_ARGUMENT, "a replay needs an account");
  const Database database(path, SQLITE_OPEN_READONLY);
  database.execute("BEGIN");  // So that nothing expires between the check and the rows.
  const auto expired = static_cast<std::uint64_t>(
      Statement(database, "SELECT max(sequence) FROM expired WHERE account IN (?, '')")
          .bind(query.account)
          .scalar());
  if (query.after_sequence < expired) {
    sdk::fail(ACKLINE_OUT_OF_RANGE, "the events after ", query.after_sequence,
              " are no longer all kept; the oldest position that can be resumed is ", expired);
  }
  Statement rows(
      database,
      "SELECT sequence, event, logged_unix_ns, 0 FROM order_log INDEXED BY order_log_by_account "
      "WHERE account = ?1 AND sequence > ?2 UNION ALL "
      "SELECT sequence, bytes, logged_unix_ns, 1 FROM notes INDEXED BY notes_by_account "
      "WHERE account = ?1 AND sequence > ?2 ORDER BY 1 LIMIT ?3");
  rows.bind(query.account, query.after_sequence,
            query.limit == 0 ? INT64_MAX : std::min<std::uint64_t>(query.limit, INT64_MAX));
  for (std::int32_t stop = 0; stop == 0 && rows.step();) {
    if (const bool is_note = rows.integer(3) != 0; !is_note) {
      const DecodedEvent stored(rows.bytes(1));
      stop = visit(context, &stored.event);
      continue;
    }
    auto order = sdk::sized<ackline_order>();
    order.account = query.account;
    auto note = sdk::sized<ackline_event>();
    note.type = ACKLINE_EVENT_NOTE;
    note.order = &order;
    note.text = sdk::str(rows.bytes(1));
    note.event_unix_ns = rows.integer(2);
    note.sequence = static_cast<std::uint64_t>(rows.integer(0));
    stop = visit(context, &note);
  }
}

}  // namespace ackline::runtime
