// Routes an HTTP request: to authentication, health, the request handler, or a WebSocket upgrade.
#pragma once

#include "protocol/connection_quota.hpp"
#include "protocol/routes.hpp"
#include "protocol/wrong_secrets.hpp"
#include "session.hpp"

namespace ackline::gateway {

struct HttpRequest {
  std::string_view method;
  std::string_view target;
  std::string_view authorization;
  std::string_view body;
  bool asks_upgrade = false;
  std::string_view peer{};
};

struct HttpResponse {
  Answer answer;
  const Account* account = nullptr;  // Only a known account's connection may stay open.
  std::string_view allow{};          // The route's methods, with a 405.
  std::int64_t delay_ns = 0;
};

// The time of day at the first call, plus the monotonic time since. A step of the clock then
// neither ends a token nor prolongs it.
[[nodiscard]] std::int64_t steady_unix_ns() noexcept;

struct Readiness {
  std::string why_not;  // Empty when the gateway takes orders.
  bool is_active = false;
  std::uint32_t warm_standbys = 0;
  std::int64_t standby_lag_ms = 0;
  bool wants_clients = false;  // If only for their cancels.
};

class Router {
 public:
  using Send = std::function<void(const HttpResponse&)>;
  // Counts the connection as the account's, or says why there is no room.
  using Assign = std::function<std::optional<Answer>(const Account&, ConnectionUse)>;

  Router(const Settings& settings, Authenticator& authenticator, RequestHandler& handler,
         const SessionRegistry& sessions, Series& series, const Executors& executors,
         std::function<Readiness()> readiness)
      : settings_(settings),
        handler_(handler),
        sessions_(sessions),
        series_(series),
        executors_(executors),
        readiness_(std::move(readiness)),
        authenticator_(authenticator) {}

  // Either admits an upgrade, or calls send once, in a later turn.
  std::optional<Admission> handle(const HttpRequest& request, const Assign& assign,
                                  const Send& send);

 private:
  HttpResponse authenticate(const HttpRequest& request);
  [[nodiscard]] Answer health(Endpoint endpoint) const;
  [[nodiscard]] std::optional<Answer> refuse_upgrade(const HttpRequest& request,
                                                     const Admission& admission) const;
  void forward(const Route& route, const Grant& grant, std::string_view query,
               std::string_view body, const Respond& respond);

  const Settings& settings_;
  RequestHandler& handler_;
  const SessionRegistry& sessions_;
  Series& series_;
  const Executors& executors_;
  std::function<Readiness()> readiness_;
  Authenticator& authenticator_;
  WrongSecrets wrong_secrets_;
};

}  // namespace ackline::gateway
