// The gateway's HTTP routes.
#include "router.hpp"

#include "clock.hpp"
#include "protocol/json_writer.hpp"

namespace ackline::gateway {

std::optional<Admission> Router::handle(const HttpRequest& request, Send send) {
  const std::int64_t start_ns = monotonic_ns();
  const std::string_view path = request.target.substr(0, request.target.find('?'));
  const std::string_view query =
      request.target.substr(std::min(request.target.size(), path.size() + 1));
  const Route* const route = find_route(path);
  const std::optional<Grant> grant = authenticator_.verify(request.authorization, start_ns);

  const Respond respond = [this, route, start_ns, has_token = grant.has_value(),
                           send = std::move(send)](const Answer& answer) {
    executors_.owner([=, this, span_ns = monotonic_ns() - start_ns] {
      const std::string_view label = route != nullptr ? route->label : unmatched_label;
      if (!label.empty()) series_.rest_answered(label, answer.code, span_ns);
      const bool logged_in = answer.code == 200 && route->endpoint == Endpoint::authenticate;
      send({answer, has_token || logged_in, answer.code == 405 ? route->method() : ""});
    });
  };

  try {
    if (route == nullptr) {
      respond({404, "no such route"});
    } else if (request.method != route->method()) {
      respond({405, sdk::cat("this route takes ", route->method())});
    } else if (route->endpoint == Endpoint::authenticate) {
      respond(authenticate(request.body));
    } else if (route->endpoint == Endpoint::health || route->endpoint == Endpoint::ready) {
      respond(health(route->endpoint));
    } else if (!grant) {
      respond({401, "the token is missing, unknown or expired"});
    } else if (route->endpoint != Endpoint::websocket) {
      ask_desk(*route, *grant, query, request.body, respond);
    } else {
      Admission admission{*grant, parse_session_options(query)};
      const std::optional<Answer> refusal = refuse_upgrade(request, admission);
      if (!refusal) return admission;
      respond(*refusal);
    }
  } catch (const sdk::Error& error) {
    respond(failure(error.code(), error.what()));
  }
  return std::nullopt;
}

Answer Router::authenticate(std::string_view body) {
  const std::optional<std::string> token =
      authenticator_.issue(parse_login(body, settings_.limits.json_depth), monotonic_ns());
  if (!token) return {401, "wrong credentials"};
  Answer answer;
  JsonObject(answer.body).text("token", *token).close();
  return answer;
}

Answer Router::health(Endpoint endpoint) const {
  if (endpoint == Endpoint::ready) {
    std::string why = why_not_ready_();
    if (!why.empty()) return {503, std::move(why)};
  }
  Answer answer;
  JsonObject object(answer.body);
  object.text("status", "OK").text("timestamp", rfc3339(unix_ns()));
  object.text("version", ackline_version_string()).close();
  return answer;
}

std::optional<Answer> Router::refuse_upgrade(const HttpRequest& request,
                                             const Admission& admission) const {
  const Account& account = *admission.grant.account;
  if (!request.asks_upgrade) return Answer{400, "this route takes a WebSocket upgrade"};
  if (!admission.options.account_id.empty() && admission.options.account_id != account.id) {
    return Answer{403, "this key has no access to that account"};
  }
  if (desk_.stopping()) return Answer{503, "the gateway is stopping"};
  if (!audience_.has_room(account)) {
    return Answer{429, sdk::cat("the account is at its limit of ",
                                settings_.limits.sessions_per_account, " sessions")};
  }
  return std::nullopt;
}

void Router::ask_desk(const Route& route, const Grant& grant, std::string_view query,
                      std::string_view body, const Respond& respond) {
  if (route.endpoint == Endpoint::write) {
    desk_.handle({grant}, parse_body(route.action, body, settings_.limits.json_depth), respond);
  } else if (route.action == Action::history) {
    desk_.handle({grant}, parse_history_query(query, unix_ns()), respond);
  } else {
    desk_.handle({grant}, parse_query(route.action, query), respond);
  }
}

}  // namespace ackline::gateway
