// A connection to PostgreSQL whose every wait has a deadline. Each failure throws UNAVAILABLE.
#pragma once

#include <libpq-fe.h>

#include <optional>
#include <set>

#include "settings.hpp"

namespace ackline::postgres {

// Columns are in binary, so each number must be a bigint.
class Rows {
 public:
  explicit Rows(PGresult* result) : result_(result, PQclear) {}

  [[nodiscard]] int count() const noexcept { return PQntuples(result_.get()); }
  [[nodiscard]] std::string_view bytes(int row, int column) const noexcept;
  [[nodiscard]] std::uint64_t number(int row, int column) const noexcept;

 private:
  std::unique_ptr<PGresult, void (*)(PGresult*)> result_;
};

// A parameter, in binary: a bigint, or the bytes of a text or a bytea.
class Value {
 public:
  Value(std::uint64_t number) noexcept;
  Value(std::string_view bytes) noexcept : bytes_(bytes) {}

  [[nodiscard]] std::string_view bytes() const noexcept;

 private:
  std::optional<std::uint64_t> big_endian_;
  std::string_view bytes_;
};

// Each call is one transaction, sent whole, so a client that freezes holds no lock.
class Connection {
 public:
  explicit Connection(const Settings& settings);

  // It is prepared under that name when first run.
  Rows run(const char* name, const char* sql, std::initializer_list<Value> values = {});
  // For several statements with no parameters.
  void run_script(const std::string& sql);

 private:
  Rows finish(int was_sent);
  void wait_for(short events);
  [[noreturn]] void fail(std::string_view cause) const;

  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_{nullptr, PQfinish};
  int timeout_ms_;
  std::set<std::string_view> prepared_;
};

}  // namespace ackline::postgres
