// The gateway's HTTP routes.
#include "router.hpp"

#include "log.hpp"
#include "protocol/json_writer.hpp"

#include <ackline/sdk/clock.hpp>

namespace ackline::gateway {

namespace {

// A request that has come through a proxy may name the scheme and the host too.
std::string_view origin_form(std::string_view target) {
  const std::size_t scheme_end = target.find("://");
  if (target.starts_with('/') || scheme_end == std::string_view::npos) return target;
  return target.substr(std::min(target.size(), target.find_first_of("/?", scheme_end + 3)));
}

}  // namespace

std::int64_t steady_unix_ns() noexcept {
  static const std::int64_t offset_ns = sdk::unix_ns() - sdk::monotonic_ns();
  return sdk::monotonic_ns() + offset_ns;
}

std::optional<Admission> Router::handle(const HttpRequest& request, const Assign& assign,
                                        const Send& send) {
  const std::int64_t start_ns = sdk::monotonic_ns();
  const std::string_view target = origin_form(request.target);
  const std::string_view path = target.substr(0, target.find('?'));
  const std::string_view query = target.substr(std::min(target.size(), path.size() + 1));
  const Route* const route = find_route(path);
  const std::optional<Grant> grant = authenticator_.verify(request.authorization, steady_unix_ns());

  const Respond respond = [this, route, start_ns, account = grant ? grant->account : nullptr,
                           send](const Answer& answer) {
    executors_.owner([=, this, span_ns = sdk::monotonic_ns() - start_ns] {
      const std::string_view label = route != nullptr ? route->label : unmatched_label;
      if (!label.empty()) series_.rest_answered(label, answer.code, span_ns);
      send({answer, account, answer.code == 405 ? route->allowed() : ""});
    });
  };

  try {
    if (route == nullptr) {
      respond({404, "no such route"});
    } else if (request.method != route->method()) {
      respond({405, sdk::cat("this route takes ", route->method())});
    } else if (route->endpoint == Endpoint::authenticate) {
      executors_.owner([send, response = authenticate(request)] { send(response); });
    } else if (route->is_probe()) {
      respond(health(route->endpoint));
    } else if (!grant) {
      respond({401, "the token is missing, unknown or expired"});
    } else if (route->endpoint == Endpoint::websocket) {
      Admission admission{*grant, parse_session_options(query)};
      std::optional<Answer> refusal = refuse_upgrade(request, admission);
      if (!refusal) refusal = assign(*grant->account, ConnectionUse::session);
      if (!refusal) return admission;
      respond(*refusal);
    } else if (const std::optional<Answer> refusal =
                   assign(*grant->account, is_cancel(route->action) ? ConnectionUse::cancel
                                                                    : ConnectionUse::request)) {
      respond(*refusal);
    } else {
      forward(*route, *grant, query, request.body, respond);
    }
  } catch (const sdk::Error& error) {
    respond(failure(error.code(), error.what()));
  }
  return std::nullopt;
}

HttpResponse Router::authenticate(const HttpRequest& request) {
  const Login login = parse_login(request.body, settings_.limits.json_depth);
  if (const auto issued = authenticator_.issue(login, steady_unix_ns())) {
    HttpResponse response{{}, issued->account};
    JsonObject(response.answer.body).text("token", issued->token).close();
    return response;
  }
  // A name that we do not know could be anything, a secret in the wrong field too.
  const std::string name = authenticator_.knows(login) ? login.name : "";
  const WrongSecrets::Penalty penalty = wrong_secrets_.count(name, sdk::monotonic_ns());
  if (penalty.unreported != 0) {
    log(ACKLINE_LOG_WARN, "wrong credentials for ", name.empty() ? "an unknown key" : "key " + name,
        " from ", request.peer, "; failed logins since the last such line: ", penalty.unreported);
  }
  return {{401, "wrong credentials"}, nullptr, {}, penalty.delay_ns};
}

Answer Router::health(Endpoint endpoint) const {
  const Readiness now = endpoint == Endpoint::health ? Readiness() : readiness_();
  const bool passes = endpoint == Endpoint::active ? now.wants_clients : now.why_not.empty();
  Answer answer{passes ? 200 : 503, {}};
  answer.is_json = true;
  JsonObject object(answer.body);
  if (passes) {
    object.text("status", "OK").text("timestamp", rfc3339(sdk::unix_ns()));
    object.text("version", ackline_version_string());
  } else {
    object.text("error", now.why_not);
  }
  if (endpoint != Endpoint::health) {
    object.text("role", now.is_active ? "active" : "standby");
    object.number("warm_standbys", now.warm_standbys).number("standby_lag_ms", now.standby_lag_ms);
  }
  object.close();
  return answer;
}

std::optional<Answer> Router::refuse_upgrade(const HttpRequest& request,
                                             const Admission& admission) const {
  const Account& account = *admission.grant.account;
  if (!request.asks_upgrade) return Answer{400, "this route takes a WebSocket upgrade"};
  if (!admission.options.account_id.empty() && admission.options.account_id != account.id) {
    return Answer{403, "this key has no access to that account"};
  }
  if (handler_.stopping()) return Answer{503, "the gateway is stopping"};
  if (!handler_.is_active()) return Answer{503, "this side is a standby"};
  if (!sessions_.has_room(account)) {
    return Answer{429, sdk::cat("the account is at its limit of ",
                                settings_.limits.sessions_per_account, " sessions")};
  }
  return std::nullopt;
}

void Router::forward(const Route& route, const Grant& grant, std::string_view query,
                     std::string_view body, const Respond& respond) {
  if (route.endpoint == Endpoint::write) {
    handler_.handle({grant}, parse_body(route.action, body, settings_.limits.json_depth), respond);
  } else if (route.action == Action::history || route.action == Action::account_fills) {
    handler_.handle({grant}, parse_history_query(route.action, query), respond);
  } else {
    handler_.handle({grant}, parse_query(route.action, query), respond);
  }
}

}  // namespace ackline::gateway
