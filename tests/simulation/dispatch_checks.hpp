// The promises about what leaves for the exchange, and when: in time, within the limits, never
// after its cancel, and until every order of a cancel-all has ended.
#pragma once

#include <ackline/runtime.h>

#include "order_entry.hpp"

namespace ackline::simulation {

class DispatchChecks {
 public:
  using Violate = std::function<void(const std::string&)>;

  DispatchChecks(Timeline& timeline, const Limits& limits, Violate violate)
      : timeline_(timeline), limits_(limits), violate_(std::move(violate)) {}

  // Before the call, and after it if it was taken.
  void on_submit(const ackline_request& request);
  void on_taken(const ackline_request& request);
  void on_reply(const ackline_reply& reply);
  void on_command(const ackline_command& command);
  void on_return(std::int32_t kind) { --outstanding_[kind]; }
  // While a journal may be behind, a crash can take back a cancel-all that has had its reply.
  void set_journal_stalled(bool stalled);
  // A journal that loses its tail forgets the cancel-alls and the owners in it.
  void excuse_all_but(const std::set<std::string>& chain_ids);
  void on_event(const std::string& chain_id);
  void on_crash(bool may_lose_tail);

  [[nodiscard]] bool must_end(const std::string& chain_id) const {
    return doomed_.contains(chain_id);
  }

 private:
  struct Chain {
    std::string account;
    std::string symbol;
    std::uint64_t owner;
  };
  struct Version {
    std::string chain_id;
    std::int64_t submitted_ns;
    std::uint64_t sent_during = 0;  // The latest request when it left.
    bool canceled = false;
  };

  void cancel_versions(const std::set<std::string>& chain_ids, std::uint64_t request_id);

  Timeline& timeline_;
  const Limits& limits_;
  Violate violate_;
  std::map<std::string, Chain> chains_;
  std::map<std::string, Chain> excused_;
  std::map<std::string, Version> versions_;
  std::uint64_t last_request_id_ = 0;
  std::map<std::uint64_t, std::set<std::string>> named_by_request_;  // Until its reply.
  std::set<std::string> doomed_;
  std::set<std::string> doomed_unless_crash_;
  bool journal_stalled_ = false;
  std::map<std::int32_t, int> outstanding_;  // This and the next are by kind of command.
  std::map<std::int32_t, std::deque<std::int64_t>> sent_ns_;
};

}  // namespace ackline::simulation
