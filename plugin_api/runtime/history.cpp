// Queries of past orders and fills.
#include "codec.hpp"
#include "journal_file.hpp"

namespace ackline::runtime {
namespace {

constexpr std::size_t max_order_ids = 1000;

// Each filter that is set: its SQL, and how to bind its values.
template <class Add>
void each_filter(const ackline_history_query& query, Add add) {
  add(" WHERE account = ?", query.account);
  if (query.select == ACKLINE_HISTORY_FILLS) add(" AND type = 2");
  if (query.symbol.size != 0) add(" AND symbol = ?", query.symbol);
  if (query.has_cid != 0) add(" AND cid = ?", query.cid);
  if (query.states != 0) add(" AND (? >> state) & 1", query.states);
  if (query.since_unix_ns != 0) add(" AND received_unix_ns >= ?", query.since_unix_ns);
  if (query.until_unix_ns != 0) add(" AND received_unix_ns < ?", query.until_unix_ns);
  for (std::size_t index = 0; index < query.order_id_count; ++index) {
    add(index == 0 ? " AND order_id IN (?" : ", ?", query.order_ids[index]);
  }
  if (query.order_id_count != 0) add(")");
}

Statement select(const Database& database, const ackline_history_query& query, std::string sql,
                 std::string_view ending) {
  each_filter(query, [&sql](std::string_view text, const auto&...) { sql += text; });
  Statement statement(database, sql.append(ending));
  each_filter(query,
              [&statement](std::string_view, const auto&... values) { statement.bind(values...); });
  return statement;
}

}  // namespace

std::uint64_t read_history(const std::string& path, const ackline_history_query& query,
                           ackline_event_visitor visit, void* context) {
  const bool fills = query.select == ACKLINE_HISTORY_FILLS;
  if (!fills && query.select != ACKLINE_HISTORY_ORDERS)
    sdk::fail(ACKLINE_UNIMPLEMENTED, "unknown selection ", query.select);
  if (query.account.size == 0)
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "a history query needs an account");
  if (query.order_id_count > max_order_ids)
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "a history query may name ", max_order_ids,
              " orders at most");

  const Database database(path, SQLITE_OPEN_READONLY);
  database.execute("BEGIN");  // The total and the page are of one moment.
  const std::string table = fills ? " FROM order_log" : " FROM orders";
  const std::int64_t total = select(database, query, "SELECT count(*)" + table, "").scalar();

  const std::string_view direction = query.newest_first != 0 ? " DESC" : "";
  const std::string order = fills
                                ? sdk::cat("sequence", direction)
                                : sdk::cat("received_unix_ns", direction, ", order_id", direction);
  Statement rows = select(database, query, (fills ? "SELECT event" : "SELECT record") + table,
                          " ORDER BY " + order + " LIMIT ? OFFSET ?");
  constexpr std::uint64_t most = INT64_MAX;
  rows.bind(query.limit == 0 ? most : std::min(query.limit, most), std::min(query.offset, most));
  for (std::int32_t stop = 0; stop == 0 && rows.step();) {
    if (fills) {
      const DecodedEvent fill(rows.bytes(0));
      stop = visit(context, &fill.event);
    } else {
      const ackline_order version = decode_order(rows.bytes(0));
      auto event = sdk::sized<ackline_event>();
      event.order = &version;
      stop = visit(context, &event);
    }
  }
  return static_cast<std::uint64_t>(total);
}

}  // namespace ackline::runtime
