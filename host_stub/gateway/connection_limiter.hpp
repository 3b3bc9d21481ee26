// Keeps the open sockets within their limit. While a connection serves an account it is assigned to
// that account, and counts against its quota. Of the others, the oldest is closed for a new one.
#pragma once

#include "protocol/connection_quota.hpp"

#include <cstdint>
#include <list>

namespace ackline::gateway {

class ConnectionLimiter {
 public:
  class Connection {
   public:
    // Closes its socket, and calls remove.
    virtual void drop() = 0;

   protected:
    ~Connection() = default;

   private:
    friend class ConnectionLimiter;
    const Account* account_ = nullptr;  // Null while it is unassigned.
    ConnectionUse use_ = ConnectionUse::request;
    std::list<Connection*>::iterator position_;  // In unassigned_.
  };

  explicit ConnectionLimiter(const Settings& settings) : settings_(settings), quota_(settings) {}

  void add(Connection& connection);
  void remove(Connection& connection);
  // Returns the refusal, if any. Behind a proxy, one connection serves many accounts in turn.
  [[nodiscard]] std::optional<Answer> assign(Connection& connection, const Account& account,
                                             ConnectionUse use);
  void unassign(Connection& connection);
  // Assigns it to the account, and says whether it may stay open after its response.
  [[nodiscard]] bool may_keep_alive(Connection& connection, const Account& account);

 private:
  void report(const std::string& what);

  const Settings& settings_;
  ConnectionQuota quota_;
  std::list<Connection*> unassigned_;  // Oldest first.
  std::size_t open_count_ = 0;
  std::map<std::string, std::int64_t> next_report_ns_;  // A few texts for each account.
};

}  // namespace ackline::gateway
