// A SQLite connection and its statements. Values are always bound, and failures throw.
#pragma once

#include <sqlite3.h>

#include <ackline/sdk/error.hpp>
#include <memory>
#include <optional>

namespace ackline::runtime {

struct Blob {
  std::string_view bytes;
};

inline int check_sqlite(sqlite3* connection, int result) {
  if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE) return result;
  const bool damaged = result == SQLITE_CORRUPT || result == SQLITE_NOTADB;
  sdk::fail(damaged ? ACKLINE_DATA_LOSS : ACKLINE_UNAVAILABLE, sqlite3_errmsg(connection));
}

class Database {
 public:
  Database(const std::string& path, int flags) {
    sqlite3* opened = nullptr;
    const int result = sqlite3_open_v2(path.c_str(), &opened, flags | SQLITE_OPEN_NOMUTEX, nullptr);
    connection_.reset(opened);
    check_sqlite(opened, result);
    sqlite3_busy_timeout(opened, busy_timeout_ms);
  }

  static constexpr int busy_timeout_ms = 1'000;

  [[nodiscard]] sqlite3* get() const noexcept { return connection_.get(); }
  void execute(const std::string& sql) const {
    check_sqlite(get(), sqlite3_exec(get(), sql.c_str(), nullptr, nullptr, nullptr));
  }
  [[nodiscard]] bool changed_a_row() const noexcept { return sqlite3_changes(get()) != 0; }

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_{nullptr, sqlite3_close_v2};
};

class Statement {
 public:
  Statement(const Database& database, const std::string& sql) : connection_(database.get()) {
    sqlite3_stmt* prepared = nullptr;
    check_sqlite(connection_, sqlite3_prepare_v2(connection_, sql.c_str(), -1, &prepared, nullptr));
    statement_.reset(prepared);
  }

  // Binds the next parameters. Text is borrowed until the last step.
  template <class... Values>
  Statement& bind(const Values&... values) {
    (check_sqlite(connection_, bind_at(++bound_, values)), ...);
    return *this;
  }

  // False after the last row, when the statement is ready to be bound again.
  bool step() {
    const int result = sqlite3_step(get());
    if (result == SQLITE_ROW) return true;
    bound_ = 0;
    check_sqlite(connection_, sqlite3_reset(get()));
    return false;
  }

  template <class... Values>
  void run(const Values&... values) {
    bind(values...);
    while (step()) {
    }
  }

  // The first column of the only row, or 0 if there is none.
  std::int64_t scalar() {
    std::int64_t value = 0;
    while (step()) value = integer(0);
    return value;
  }

  [[nodiscard]] std::int64_t integer(int column) const {
    return sqlite3_column_int64(get(), column);
  }
  [[nodiscard]] std::string_view bytes(int column) const {
    const auto* data = static_cast<const char*>(sqlite3_column_blob(get(), column));
    return {data, static_cast<std::size_t>(sqlite3_column_bytes(get(), column))};
  }

 private:
  [[nodiscard]] sqlite3_stmt* get() const noexcept { return statement_.get(); }

  // A null pointer would bind NULL, so empty text points at something.
  static const char* start_of(std::string_view text) noexcept {
    return text.empty() ? "" : text.data();
  }
  int bind_at(int index, std::string_view text) {
    return sqlite3_bind_text64(get(), index, start_of(text), text.size(), SQLITE_STATIC,
                               SQLITE_UTF8);
  }
  int bind_at(int index, ackline_str text) { return bind_at(index, sdk::view(text)); }
  int bind_at(int index, Blob blob) {
    return sqlite3_bind_blob64(get(), index, start_of(blob.bytes), blob.bytes.size(),
                               SQLITE_STATIC);
  }
  int bind_at(int index, std::integral auto number) {
    return sqlite3_bind_int64(get(), index, static_cast<sqlite3_int64>(number));
  }
  int bind_at(int index, const std::optional<std::uint64_t>& number) {
    return number ? bind_at(index, *number) : sqlite3_bind_null(get(), index);
  }

  sqlite3* connection_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_{nullptr, sqlite3_finalize};
  int bound_ = 0;
};

}  // namespace ackline::runtime
