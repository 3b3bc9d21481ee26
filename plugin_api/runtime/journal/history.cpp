// Each query names its index, since SQLite's own choice follows statistics that nobody gathers.
#include "journal/history.hpp"

#include "journal/codec.hpp"
#include "journal/sqlite.hpp"

namespace ackline::runtime {
namespace {

constexpr std::size_t max_order_ids = 1000;
constexpr std::uint64_t most_counted = 2'000'000;
// SQLite's steps between two rows, in units of step_unit: a few tenths of a second in an index.
constexpr int step_unit = 100'000;
constexpr int most_step_units = 250;

// Every statement has the parameters ?1 to ?8, in the order that bind gives them.
class HistoryReader {
 public:
  HistoryReader(const std::string& path, const ackline_history_query& query)
      : query_(query),
        of_orders_(query.select == ACKLINE_HISTORY_ORDERS),
        database_(path, SQLITE_OPEN_READONLY) {
    database_.execute("BEGIN");  // The total and the page are of one moment.
    sqlite3_progress_handler(
        database_.get(), step_unit,
        [](void* self) {
          return ++static_cast<HistoryReader*>(self)->step_units_ > most_step_units ? 1 : 0;
        },
        this);
    ranges_ = of_orders_ ? order_ranges() : std::vector{fill_range()};
  }

  [[nodiscard]] bool is_over_budget() const noexcept { return step_units_ > most_step_units; }

  std::uint64_t count() {
    if (ranges_.empty()) return 0;
    Statement counted(database_, "SELECT count(*) FROM (" + united("1") + " LIMIT ?7 OFFSET ?8)");
    return static_cast<std::uint64_t>(bind(counted, most_counted, 0).scalar());
  }

  // Rows are skipped in the indexes alone, and only those of the page are read.
  void visit_page(ackline_event_visitor visit, void* context) {
    if (ranges_.empty()) return;
    const char* const direction = query_.newest_first != 0 ? " DESC" : "";
    const bool by_sequence = query_.select == ACKLINE_HISTORY_FILLS;
    Statement keys(database_,
                   sdk::cat(united(of_orders_    ? "order_id, received_unix_ns"
                                   : by_sequence ? "sequence"
                                                 : "sequence, event_unix_ns"),
                            " ORDER BY ", by_sequence ? "" : sdk::cat('2', direction, ", "), '1',
                            direction, " LIMIT ?7 OFFSET ?8"));
    Statement row(database_, of_orders_ ? "SELECT record FROM orders WHERE order_id = ?"
                                        : "SELECT event FROM order_log WHERE sequence = ?");
    bind(keys, query_.limit == 0 ? UINT64_MAX : query_.limit, query_.offset);
    for (std::int32_t stop = 0; stop == 0 && (step_units_ = 0, keys.step());) {
      of_orders_ ? row.bind(keys.bytes(0)) : row.bind(keys.integer(0));
      while (row.step()) stop = pass_row(row.bytes(0), visit, context);
    }
  }

 private:
  std::int32_t pass_row(std::string_view bytes, ackline_event_visitor visit, void* context) const {
    if (!of_orders_) {
      const DecodedEvent fill(bytes);
      return visit(context, &fill.event);
    }
    const ackline_order version = decode_order(bytes);
    auto event = sdk::sized<ackline_event>();
    event.order = &version;
    return visit(context, &event);
  }

  Statement& bind(Statement& statement, std::uint64_t limit, std::uint64_t offset) const {
    constexpr std::uint64_t most = INT64_MAX;
    statement.bind(query_.account, query_.symbol, query_.cid, query_.states,
                   query_.since_unix_ns != 0 ? query_.since_unix_ns : INT64_MIN,
                   query_.until_unix_ns != 0 ? query_.until_unix_ns : INT64_MAX,
                   std::min(limit, most), std::min(offset, most));
    for (std::size_t index = 0; index < query_.order_id_count; ++index)
      statement.bind(query_.order_ids[index]);
    return statement;
  }

  [[nodiscard]] std::string united(std::string_view columns) const {
    std::string sql;
    for (const std::string& range : ranges_)
      sql += sdk::cat(sql.empty() ? "" : " UNION ALL ", "SELECT ", columns, " FROM ", range);
    return sql;
  }

  [[nodiscard]] std::string filters(bool by_state) const {
    const bool by_event = query_.select == ACKLINE_HISTORY_FILLS_BY_TIME;
    const char* const time = by_event ? "event_unix_ns" : "received_unix_ns";
    std::string sql = " WHERE account = ?1";
    if (query_.symbol.size != 0) sql += " AND symbol = ?2";
    if (query_.has_cid != 0) sql += " AND cid = ?3";
    if (query_.states != 0 && by_state) sql += " AND (?4 >> state) & 1";
    if (query_.since_unix_ns != 0) sql += sdk::cat(" AND ", time, " >= ?5");
    if (query_.until_unix_ns != 0) sql += sdk::cat(" AND ", time, " < ?6");
    for (std::size_t index = 0; index < query_.order_id_count; ++index)
      sql += sdk::cat(index == 0 ? " AND order_id IN (?" : ", ?", 9 + index);
    return query_.order_id_count != 0 ? sql + ')' : sql;
  }

  [[nodiscard]] std::string fill_range() const {
    const char* const index = query_.order_id_count != 0               ? "order_log_fills"
                              : query_.select == ACKLINE_HISTORY_FILLS ? "order_log_account_fills"
                              : query_.symbol.size != 0                ? "order_log_fills_by_symbol"
                                                                       : "order_log_fills_by_time";
    return sdk::cat("order_log INDEXED BY ", index, filters(true), " AND type = 2");
  }

  [[nodiscard]] std::vector<std::string> order_ranges() const {
    if (query_.order_id_count != 0)
      return {"orders INDEXED BY sqlite_autoindex_orders_1" + filters(true)};
    if (query_.has_cid != 0) return {"orders INDEXED BY orders_by_cid" + filters(true)};
    const char* const index = query_.symbol.size != 0 ? "orders_by_symbol" : "orders_by_state";
    std::vector<std::string> ranges;
    for (const std::int64_t state : states_present()) {
      if (query_.states == 0 || (state >= 0 && state < 32 && (query_.states >> state & 1) != 0))
        ranges.push_back(
            sdk::cat("orders INDEXED BY ", index, filters(false), " AND state = ", state));
    }
    return ranges;
  }

  // One seek for each. A chain plugin may use states that we do not know.
  [[nodiscard]] std::vector<std::int64_t> states_present() const {
    Statement next(database_,
                   "SELECT state FROM orders INDEXED BY orders_by_state WHERE account = ? AND "
                   "state > ? ORDER BY state LIMIT 1");
    std::vector<std::int64_t> states;
    for (std::size_t known = 0; known == states.size(); ++known) {
      for (next.bind(query_.account, states.empty() ? INT64_MIN : states.back()); next.step();)
        states.push_back(next.integer(0));
    }
    return states;
  }

  const ackline_history_query& query_;
  bool of_orders_;
  Database database_;
  std::vector<std::string> ranges_;
  int step_units_ = 0;
};

}  // namespace

void read_history(const std::string& path, const ackline_history_query& query,
                  ackline_event_visitor visit, void* context, std::uint64_t* total) {
  if (query.select < ACKLINE_HISTORY_ORDERS || query.select > ACKLINE_HISTORY_FILLS_BY_TIME)
    sdk::fail(ACKLINE_UNIMPLEMENTED, "unknown selection ", query.select);
  if (query.account.size == 0)
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "a history query needs an account");
  if (query.order_id_count > max_order_ids)
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "a history query may name ", max_order_ids,
              " orders at most");

  HistoryReader reader(path, query);
  try {
    if (total != nullptr) *total = reader.count();
    reader.visit_page(visit, context);
  } catch (const sdk::Error&) {
    if (!reader.is_over_budget()) throw;
    sdk::fail(ACKLINE_RESOURCE_EXHAUSTED,
              "the query passes over too many rows; page by time, not by a large offset");
  }
}

}  // namespace ackline::runtime
