// Writes events and notes to their tables, within the caller's transaction.
#pragma once

#include <ackline/order.h>

#include <vector>

#include "journal/log_records.hpp"
#include "journal/sqlite.hpp"

namespace ackline::runtime {

class EventTables {
 public:
  explicit EventTables(const Database& database) : database_(database) {}

  void write(const std::vector<std::string>& events, std::int64_t now_unix_ns);
  void write(const std::vector<Note>& notes, std::int64_t now_unix_ns);
  // Drops the oldest of each, if they were logged before then, and the orders that they ended.
  void expire(std::int64_t before_unix_ns, std::size_t most_events);

 private:
  void write_order(const ackline_order& version, std::uint64_t sequence);
  void expire_notes(std::int64_t before_unix_ns, std::size_t most_notes);

  const Database& database_;
  Statement event_{database_,
                   "INSERT OR FAIL INTO order_log VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?) "
                   "ON CONFLICT (event_id) DO NOTHING"};
  Statement new_order_{database_, "INSERT OR IGNORE INTO orders VALUES (?,?,?,?,?,?,?,?)"};
  Statement known_order_{database_,
                         "UPDATE OR FAIL orders SET sequence = ?, state = ?, record = ? WHERE "
                         "order_id = ? AND account = ?"};
  Statement namesake_{database_, "REPLACE INTO orders VALUES (?,?,?,?,?,?,?,?)"};
  Statement note_{database_, "REPLACE INTO notes VALUES (?,?,?,?)"};
  Statement expired_{database_,
                     "INSERT INTO expired VALUES (?1, ?2) ON CONFLICT (account) DO UPDATE SET "
                     "sequence = max(sequence, ?2)"};
};

}  // namespace ackline::runtime
