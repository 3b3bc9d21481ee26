// Answers the requests that only read: from the runtime's chains, or from its journal on the
// worker.
#pragma once

#include "executors.hpp"
#include "protocol/aliases.hpp"
#include "protocol/query.hpp"
#include "protocol/settings.hpp"

#include <ackline/runtime.h>

#include <deque>

namespace ackline::gateway {

class Queries {
 public:
  Queries(const Settings& settings, ackline_runtime* runtime, Aliases& aliases,
          const Executors& executors)
      : settings_(settings), runtime_(runtime), aliases_(aliases), executors_(executors) {}

  // Returns how many it listed.
  std::size_t open_orders(const Account& account, const Request& request, const Respond& respond);

  void status(const Account& account, const Request& request, const Respond& respond);
  void fills(const Account& account, const Request& request, const Respond& respond);
  // Of orders, or of the account's fills.
  void history(const Account& account, const HistoryRequest& history, const Respond& respond);

 private:
  struct Read {
    std::function<Answer()> answer;
    Respond respond;
  };

  // Accounts take turns at the worker, so one waits for at most one read of each other.
  void read_journal(const Account& account, std::function<Answer()> read, const Respond& respond);
  void start_next_read();

  const Settings& settings_;
  ackline_runtime* runtime_;
  Aliases& aliases_;
  const Executors& executors_;
  std::vector<std::deque<Read>> reads_ = std::vector<std::deque<Read>>(settings_.accounts.size());
  std::deque<std::size_t> turns_;  // The accounts that have reads. The first one's is under way.
};

}  // namespace ackline::gateway
