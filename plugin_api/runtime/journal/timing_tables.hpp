// Writes the tables `timings` and `late_writes`, within the journal's transaction.
#pragma once

#include <string>
#include <vector>

#include "journal/sqlite.hpp"

namespace ackline::runtime {

class TimingTables {
 public:
  explicit TimingTables(const Database& database) : database_(database) {}

  // Also drops some of the rows that are past the retention, unless that is 0.
  void write(const std::vector<std::string>& marks, std::int64_t now_unix_ns,
             std::int64_t retention_ns);

 private:
  void expire(std::string_view table, std::int64_t before_unix_ns, std::size_t most_rows) const;

  const Database& database_;
  Statement timing_{database_,
                    "INSERT OR FAIL INTO timings VALUES (NULL,?,?,?,?,?,?,?,?,?,?,?,?,?)"};
  Statement late_write_{database_, "INSERT OR IGNORE INTO late_writes VALUES (?,?,?)"};
};

}  // namespace ackline::runtime
