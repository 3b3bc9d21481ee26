// Routes an HTTP request: to authentication, health, the desk, or a WebSocket upgrade.
#pragma once

#include "protocol/routes.hpp"
#include "session.hpp"

namespace ackline::gateway {

struct HttpRequest {
  std::string_view method;
  std::string_view target;
  std::string_view authorization;
  std::string_view body;
  bool asks_upgrade = false;
};

struct HttpResponse {
  Answer answer;
  bool authenticated = false;  // Only then may the connection stay open.
  std::string_view allow{};    // The route's method, with a 405.
};

class Router {
 public:
  using Send = std::function<void(const HttpResponse&)>;

  // why_not_ready gives an empty text when the gateway takes orders.
  Router(const Settings& settings, Desk& desk, const Audience& audience, Series& series,
         const Executors& executors, std::function<std::string()> why_not_ready)
      : settings_(settings),
        desk_(desk),
        audience_(audience),
        series_(series),
        executors_(executors),
        why_not_ready_(std::move(why_not_ready)),
        authenticator_(settings) {}

  // Either admits an upgrade, or calls send once, in a later turn.
  std::optional<Admission> handle(const HttpRequest& request, Send send);

 private:
  Answer authenticate(std::string_view body);
  [[nodiscard]] Answer health(Endpoint endpoint) const;
  [[nodiscard]] std::optional<Answer> refuse_upgrade(const HttpRequest& request,
                                                     const Admission& admission) const;
  void ask_desk(const Route& route, const Grant& grant, std::string_view query,
                std::string_view body, const Respond& respond);

  const Settings& settings_;
  Desk& desk_;
  const Audience& audience_;
  Series& series_;
  const Executors& executors_;
  std::function<std::string()> why_not_ready_;
  Authenticator authenticator_;
};

}  // namespace ackline::gateway
