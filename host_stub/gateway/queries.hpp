// Answers the requests that only read: from the runtime's chains, or from its journal on the
// worker.
#pragma once

#include "executors.hpp"
#include "protocol/query.hpp"
#include "protocol/settings.hpp"

#include <ackline/runtime.h>

namespace ackline::gateway {

class Queries {
 public:
  Queries(const Settings& settings, ackline_runtime* runtime, const Executors& executors)
      : settings_(settings), runtime_(runtime), executors_(executors) {}

  // Returns how many chains it read.
  std::size_t open_orders(const Account& account, const Request& request, const Respond& respond);

  void status(const Account& account, const Request& request, const Respond& respond);
  void fills(const Account& account, const Request& request, const Respond& respond);
  void history(const Account& account, const HistoryRequest& history, const Respond& respond);

 private:
  void read_journal(const Account& account, std::function<Answer()> read, const Respond& respond);

  const Settings& settings_;
  ackline_runtime* runtime_;
  const Executors& executors_;
  std::vector<std::size_t> reads_waiting_ = std::vector<std::size_t>(settings_.accounts.size());
};

}  // namespace ackline::gateway
