// Takes each authenticated request, whether from a WebSocket or from REST, and answers it.
#pragma once

#include "protocol/auth.hpp"
#include "protocol/order_id.hpp"
#include "queries.hpp"
#include "session_registry.hpp"

#include <ackline/sdk/rate_limit.hpp>

#include <unordered_map>

namespace ackline::gateway {

struct Caller {
  Grant grant;
  ackline_stamp stamp{};    // REST has none.
  std::uint64_t owner = 0;  // The session, if its loss cancels what it places.
};

class RequestHandler {
 public:
  RequestHandler(const Settings& settings, ackline_runtime* runtime, SessionRegistry& sessions,
                 const Executors& executors);

  void handle(const Caller& caller, Request request, const Respond& respond);
  void handle(const Caller& caller, HistoryRequest history, const Respond& respond);
  void on_reply(const ackline_reply& reply);
  void on_event(const ackline_event& event);

  // Cancels what that session placed.
  void cancel_owned(const Account& account, std::uint64_t owner);

  [[nodiscard]] Queries& queries() noexcept { return queries_; }

  void activate() noexcept { is_active_ = true; }
  // For each chain that the runtime holds then.
  void note_ids(const ackline_chain_record& record);
  // From now on it asks nothing of the runtime, which will not reply to what is pending.
  void deactivate();
  [[nodiscard]] bool is_active() const noexcept { return is_active_; }
  // From now on places and replaces are refused.
  void begin_stop() noexcept { stopping_ = true; }
  [[nodiscard]] bool stopping() const noexcept { return stopping_; }
  // Every request has had its reply and its answering event.
  [[nodiscard]] bool settled() const;
  [[nodiscard]] std::size_t pending_replies() const noexcept { return pending_.size(); }

 private:
  struct Pending {
    Action action;
    Respond respond;
    bool receives_events;  // It came over a WebSocket.
  };
  // Cancels have a bucket of their own, so that a burst of orders never holds one up.
  struct Rates {
    sdk::RateLimit cancels;
    sdk::RateLimit others;
  };

  [[nodiscard]] std::optional<Answer> check_access(const Grant& grant, const Request& request);
  ackline_request new_request(std::int32_t kind, const Caller& caller, const Request& request);
  [[nodiscard]] std::optional<Answer> try_submit(const ackline_request& order, Action action,
                                                 const Respond& respond);
  void submit(const ackline_request& order, Action action, const Respond& respond);
  void place(const Caller& caller, const Request& request, const Respond& respond);
  void announce_refusal(const Caller& caller, std::string event);
  void replace(const Caller& caller, const Request& request, const Respond& respond);
  void cancel_all(const Caller& caller, const Request& request, const Respond& respond);

  const Settings& settings_;
  ackline_runtime* runtime_;
  SessionRegistry& sessions_;
  Aliases aliases_;
  Queries queries_;
  OrderIdGenerator order_ids_;
  ByAccount<Rates> rates_;
  std::unordered_map<std::uint64_t, Pending> pending_;
  std::uint64_t last_request_id_;
  bool is_active_ = false;
  bool stopping_ = false;
};

}  // namespace ackline::gateway
