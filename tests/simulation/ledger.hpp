// All that the host has asked and received, across restarts, held against the exchange's truth.
#pragma once

#include <ackline/runtime.h>

#include <set>

#include "control_checks.hpp"
#include "dispatch_checks.hpp"
#include "feed_checks.hpp"
#include "simulator/history.hpp"

namespace ackline::simulation {

class Ledger {
 public:
  Ledger(Timeline& timeline, Bus& bus, const sim::History& truth, const Limits& limits)
      : dispatch(timeline, limits, [this](const std::string& what) { violate(what); }),
        feeds(timeline, bus, truth, limits.window_ids,
              [this](const std::string& what) { violate(what); }),
        control(timeline, truth, [this](const std::string& what) { violate(what); }),
        timeline_(timeline),
        truth_(truth),
        repairs_(limits.repairs),
        syncs_(limits.syncs) {}

  struct Death {
    bool ring_was_full = false;  // So changes may have been waiting for room.
    bool lost_ring = false;
  };

  // Before the call, since its reply and events can come from inside it.
  void on_submit(const ackline_request& request);
  void on_refusal(const ackline_request& request);
  void on_control_request(std::uint64_t control_id) { open_controls_.insert(control_id); }
  void on_crash(const Death& death);

  // event_id is empty for a batch's.
  void on_sequence(std::uint64_t sequence, const std::string& event_id);
  void on_event(const ackline_event& event);
  void on_reply(const ackline_reply& reply);
  void on_command(const ackline_command& command);
  void on_return(std::int32_t kind, std::uint64_t command_id) {
    dispatch.on_return(kind);
    control.on_return(command_id);
  }
  void on_exposure(const ackline_exposure& exposure);
  void on_control_result(std::uint64_t control_id);

  // What is wrong now, but may yet come right: orders, fills, margin, and what awaits an answer.
  [[nodiscard]] Problems differences(ackline_runtime* runtime) const;
  // A client that resumes from anywhere must get what one that stayed has had.
  void check_replay(ackline_runtime* runtime);
  // Once the runtime has closed the journal.
  void check_order_log(const std::string& journal_path);

  template <class... Parts>
  void violate(const Parts&... parts) {
    violations.push_back(sdk::cat(parts...));
    timeline_.trace("VIOLATION: ", violations.back());
  }

  Problems violations;
  DispatchChecks dispatch;
  FeedChecks feeds;
  ControlChecks control;

 private:
  struct Version {
    std::uint64_t cid = 0;
    bool may_go_unanswered = false;  // It was refused, or a crash came before it was sent.
    bool sent = false;
    int answers_since_crash = 0;
    std::set<std::string> answer_ids{};
  };
  // A chain, as its events have left it.
  struct Received {
    std::int32_t state = 0;
    std::int64_t cum_qty_scaled = 0;
  };
  using Exposure = std::pair<std::int64_t, std::int64_t>;  // Price, quantity.

  void on_answer(const ackline_event& event, const ackline_order& version);
  void compare_open_orders(ackline_runtime* runtime, Problems& problems) const;
  void check_fills(const std::map<std::string, std::int64_t>& logged);

  Timeline& timeline_;
  const sim::History& truth_;
  bool repairs_;
  bool syncs_;
  bool may_have_lost_events_ = false;  // From the journal, until the feed gave them again.
  bool may_have_lost_orders_ = false;  // Some that the exchange was sent.
  std::map<std::uint64_t, std::string> sequences_;
  std::map<std::string, std::uint64_t> event_sequences_;
  std::map<std::string, std::map<std::uint64_t, std::string>>
      event_ids_by_account_;  // By sequence.
  std::map<std::string, Version> versions_;
  std::map<std::string, Received> received_;  // By chain id.
  std::map<std::string, Received> received_by_exchange_id_;
  std::set<std::string> received_fills_;

  // A crash forgets these.
  std::uint64_t last_sequence_ = 0;
  std::set<std::uint64_t> open_requests_;
  std::set<std::uint64_t> open_controls_;
  std::set<std::string> event_ids_;
  std::map<std::string, Exposure> margin_;
};

}  // namespace ackline::simulation
