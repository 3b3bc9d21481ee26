#include "connection.hpp"

#include <endian.h>
#include <poll.h>

namespace ackline::postgres {
namespace {

// libpq's have hints on further lines.
std::string one_line(std::string_view message) {
  std::string line(message.substr(0, message.find_last_not_of(" \t\n") + 1));
  std::erase(line, '\t');
  std::ranges::replace(line, '\n', ' ');
  return line;
}

}  // namespace

std::string_view Rows::bytes(int row, int column) const noexcept {
  return {PQgetvalue(result_.get(), row, column),
          static_cast<std::size_t>(PQgetlength(result_.get(), row, column))};
}

std::uint64_t Rows::number(int row, int column) const noexcept {
  std::uint64_t big_endian = 0;
  bytes(row, column).copy(reinterpret_cast<char*>(&big_endian), sizeof big_endian);
  return be64toh(big_endian);
}

Value::Value(std::uint64_t number) noexcept : big_endian_(htobe64(number)) {}

std::string_view Value::bytes() const noexcept {
  if (big_endian_) return {reinterpret_cast<const char*>(&*big_endian_), sizeof *big_endian_};
  return bytes_.empty() ? "" : bytes_;  // A null pointer would be NULL.
}

Connection::Connection(const Settings& settings) : timeout_ms_(settings.timeout_ms) {
  const Keywords keywords = settings.keywords();
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : keywords) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
  keys.push_back(nullptr);
  connection_.reset(PQconnectdbParams(keys.data(), values.data(), 1));
  if (PQstatus(connection_.get()) != CONNECTION_OK || PQsetnonblocking(connection_.get(), 1) != 0) {
    sdk::fail(ACKLINE_UNAVAILABLE,
              "cannot connect to PostgreSQL: ", one_line(PQerrorMessage(connection_.get())));
  }
  PQsetNoticeProcessor(
      connection_.get(), [](void*, const char*) {}, nullptr);
}

void Connection::fail(std::string_view cause) const {
  sdk::fail(ACKLINE_UNAVAILABLE, "PostgreSQL at ", PQhost(connection_.get()), ':',
            PQport(connection_.get()), ": ", one_line(cause));
}

Rows Connection::run(const char* name, const char* sql, std::initializer_list<Value> values) {
  PGconn* const connection = connection_.get();
  if (prepared_.insert(name).second) finish(PQsendPrepare(connection, name, sql, 0, nullptr));
  std::vector<const char*> starts;
  std::vector<int> sizes;
  for (const Value& value : values) {
    starts.push_back(value.bytes().data());
    sizes.push_back(static_cast<int>(value.bytes().size()));
  }
  const std::vector<int> binary(values.size(), 1);
  return finish(PQsendQueryPrepared(connection, name, static_cast<int>(values.size()),
                                    starts.data(), sizes.data(), binary.data(), 1));
}

void Connection::run_script(const std::string& sql) {
  finish(PQsendQuery(connection_.get(), sql.c_str()));
}

void Connection::wait_for(short events) {
  pollfd socket{PQsocket(connection_.get()), events, 0};
  if (TEMP_FAILURE_RETRY(poll(&socket, 1, timeout_ms_)) <= 0)
    fail(sdk::cat("no answer in ", timeout_ms_, " ms"));
  if (PQconsumeInput(connection_.get()) == 0) fail(PQerrorMessage(connection_.get()));
}

// The commit can fail after the rows have come, so it reads to the end.
Rows Connection::finish(int was_sent) {
  PGconn* const connection = connection_.get();
  int unsent = was_sent != 0 ? PQflush(connection) : -1;
  for (; unsent == 1; unsent = PQflush(connection)) wait_for(POLLIN | POLLOUT);
  if (unsent != 0) fail(PQerrorMessage(connection));
  for (Rows last(nullptr);;) {
    while (PQisBusy(connection) != 0) wait_for(POLLIN);
    PGresult* const result = PQgetResult(connection);
    if (result == nullptr) return last;
    last = Rows(result);
    const ExecStatusType status = PQresultStatus(result);
    if (status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK) fail(PQresultErrorMessage(result));
  }
}

}  // namespace ackline::postgres
