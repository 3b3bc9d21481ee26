// A session's frames and heartbeats.
#include "session.hpp"

#include <ackline/sdk/clock.hpp>

namespace ackline::gateway {

Session::Session(const Settings& settings, RequestHandler& handler, SessionRegistry& sessions,
                 Peer& peer, const Admission& admission, std::int64_t now_ns)
    : settings_(settings),
      handler_(handler),
      sessions_(sessions),
      peer_(peer),
      grant_(admission.grant),
      options_(admission.options),
      resumption_(options_.resumable
                      ? std::make_shared<Resumption>(settings, handler.queries(), sessions,
                                                     *grant_.account, peer, options_.after_sequence)
                      : nullptr),
      id_(sessions.add(*grant_.account, resumption_ ? *resumption_ : peer)),
      activity_ns_(now_ns),
      client_heartbeat_ns_(now_ns),
      next_heartbeat_ns_(now_ns + settings.heartbeat_ms * sdk::millisecond_ns) {
  peer_.send(websocket_reply(0, {200, login_body(*grant_.account, options_)}), {});
  advance_replay();
}

void Session::advance_replay() {
  if (resumption_) resumption_->advance();
}

// Each request is admitted before the next frame is read, so replaces keep the client's order.
void Session::on_text(std::string_view text, std::int64_t read_ns) {
  Frame frame = parse_frame(text, settings_.limits.json_depth);
  if (!frame.problem.empty()) {
    return peer_.send(websocket_reply(frame.rid, {400, std::move(frame.problem)}), {});
  }
  if (frame.request.action == Action::heartbeat) {
    client_heartbeat_ns_ = read_ns;
    return;
  }
  const bool owns = options_.cancel_on_disconnect && frame.request.action == Action::place;
  owns_orders_ = owns_orders_ || owns;
  // The reply may outlive this session.
  const auto respond = [&sessions = sessions_, account = grant_.account, id = id_,
                        rid = frame.rid](const Answer& answer) {
    sessions.reply(*account, id, websocket_reply(rid, answer));
  };
  handler_.handle({grant_, {id_, read_ns}, owns ? id_ : 0}, std::move(frame.request), respond);
}

void Session::on_binary() {
  peer_.send(websocket_reply(std::nullopt, {400, "send JSON in text frames"}), {});
}

void Session::tick(std::int64_t now_ns) {
  const std::int64_t timeout_ns = options_.heartbeat_timeout_seconds * sdk::second_ns;
  if (timeout_ns > 0 && now_ns - client_heartbeat_ns_ > timeout_ns) {
    peer_.close(CloseCode::policy, "no client heartbeat in time");
  } else if (now_ns - activity_ns_ > settings_.limits.idle_timeout_ms * sdk::millisecond_ns) {
    peer_.close(CloseCode::policy, "no frame or pong in time");
  } else if (now_ns >= next_heartbeat_ns_) {
    next_heartbeat_ns_ =
        std::max(next_heartbeat_ns_ + settings_.heartbeat_ms * sdk::millisecond_ns, now_ns);
    peer_.ping();
    peer_.send(
        heartbeat_event(sdk::unix_ns(), resumption_ ? resumption_->position() : std::nullopt), {});
  }
}

void Session::cancel_on_disconnect() {
  if (std::exchange(owns_orders_, false)) handler_.cancel_owned(*grant_.account, id_);
}

}  // namespace ackline::gateway
