// Keeps the open sockets within their limit. A connection has a seat while it serves an account;
// of the others, the oldest makes way for a new one.
#pragma once

#include "protocol/seats.hpp"

#include <list>

namespace ackline::gateway {

class Lobby {
 public:
  class Guest {
   public:
    // Closes its socket, and calls leave.
    virtual void drop() = 0;

   protected:
    ~Guest() = default;

   private:
    friend class Lobby;
    const Account* account_ = nullptr;  // Of its seat.
    Seats::Use use_ = Seats::Use::request;
    std::list<Guest*>::iterator place_;  // While it has none.
  };

  explicit Lobby(const Settings& settings) : settings_(settings), seats_(settings) {}

  void enter(Guest& guest);
  void leave(Guest& guest);
  // Returns the refusal, if any. Behind a proxy, one connection serves many accounts in turn.
  [[nodiscard]] std::optional<Answer> seat(Guest& guest, const Account& account, Seats::Use use);
  void unseat(Guest& guest);
  // Seats it for the account if it may stay open after its response.
  [[nodiscard]] bool may_stay(Guest& guest, const Account& account);

 private:
  void report(const std::string& what);

  const Settings& settings_;
  Seats seats_;
  std::list<Guest*> unseated_;  // Oldest first.
  std::size_t guests_ = 0;
  std::map<std::string, std::int64_t> next_report_ns_;  // A few texts for each account.
};

}  // namespace ackline::gateway
