// Answers the requests that only read: from the runtime's chains, or from its journal on the
// worker.
#pragma once

#include "executors.hpp"
#include "protocol/aliases.hpp"
#include "protocol/render.hpp"

#include <ackline/runtime.h>

#include <deque>

namespace ackline::gateway {

struct ReplayedEvent {
  std::uint64_t sequence;
  std::string text;
};
using ReplayPage = std::deque<ReplayedEvent>;

class Queries {
 public:
  Queries(const Settings& settings, ackline_runtime* runtime, Aliases& aliases,
          const Executors& executors)
      : settings_(settings), runtime_(runtime), aliases_(aliases), executors_(executors) {}

  // After the settings have changed.
  void configure() { copy_ = std::make_shared<const Settings>(settings_); }

  // Returns how many it listed.
  std::size_t open_orders(const Account& account, const Request& request, const Respond& respond);

  void status(const Account& account, const Request& request, const Respond& respond);
  void fills(const Account& account, const Request& request, const Respond& respond);
  // Of orders, or of the account's fills.
  void history(const Account& account, const HistoryRequest& history, const Respond& respond);
  // The events after that sequence, as a live session got them. The page is whole if the answer is
  // 200.
  void replay(const Account& account, std::uint64_t after_sequence, std::size_t limit,
              std::function<void(const Answer&, ReplayPage)> take);

 private:
  // It runs on the worker, and so is given a copy of the settings that no reload changes.
  using Reader = std::function<Answer(const Renderer&, const Account&)>;
  struct Read {
    std::function<Answer()> answer;
    Respond respond;
  };

  // Accounts take turns at the worker, so one waits for at most one read of each other.
  void read_journal(const Account& account, Reader read, const Respond& respond);
  void start_next_read();

  const Settings& settings_;
  ackline_runtime* runtime_;
  Aliases& aliases_;
  const Executors& executors_;
  std::shared_ptr<const Settings> copy_ = std::make_shared<const Settings>(settings_);
  ByAccount<std::deque<Read>> reads_;
  std::deque<const Account*> turns_;  // The accounts that have reads. The first one's is under way.
};

}  // namespace ackline::gateway
