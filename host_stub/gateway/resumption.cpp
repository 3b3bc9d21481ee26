// Replays a session's missed events, page by page, and joins them to the live ones.
#include "resumption.hpp"

#include "log.hpp"

#include <ackline/sdk/clock.hpp>

namespace ackline::gateway {
namespace {

constexpr std::size_t replay_page_size = 1'000;

}  // namespace

Resumption::Resumption(const Settings& settings, Queries& queries, const SessionRegistry& sessions,
                       const Account& account, Peer& peer,
                       std::optional<std::uint64_t> after_sequence)
    : settings_(settings),
      queries_(queries),
      sessions_(sessions),
      account_(account),
      peer_(peer),
      replays_(after_sequence.has_value()),
      sent_sequence_(after_sequence.value_or(sessions.sequence())),
      page_is_last_(!replays_) {}

std::optional<std::uint64_t> Resumption::position() const {
  if (!is_live_) return std::nullopt;
  return std::max(sent_sequence_, sessions_.sequence());
}

void Resumption::send(std::string_view text, const Timing& timing) {
  if (timing.sequence == 0 || (is_live_ && timing.sequence > sent_sequence_))
    return peer_.send(text, timing);
  sessions_.series().event_dropped(timing);  // Its wait is the replay's, and no ack's latency.
  if (is_live_ || overflowed_) return;
  since_read_.push_back({timing.sequence, std::string(text)});
  since_read_bytes_ += text.size();
  overflowed_ = since_read_bytes_ > settings_.limits.backlog_bytes;
  if (overflowed_) since_read_.clear();
}

void Resumption::advance() {
  while (!is_live_ && !is_reading_ && peer_.has_room()) {
    if (!page_.empty()) {
      send_first(page_);
    } else if (!page_is_last_ || overflowed_) {
      read_page();
    } else if (!since_read_.empty()) {
      since_read_bytes_ -= since_read_.front().text.size();
      send_first(since_read_);
    } else {
      is_live_ = true;
      if (replays_) sessions_.series().session_resumed(true);
      peer_.send(heartbeat_event(sdk::unix_ns(), position()), {});
    }
  }
}

void Resumption::send_first(ReplayPage& events) {
  if (events.front().sequence > sent_sequence_) {
    sent_sequence_ = events.front().sequence;
    peer_.send(events.front().text, {});
  }
  events.pop_front();
}

void Resumption::read_page() {
  since_read_.clear();
  since_read_bytes_ = 0;
  overflowed_ = false;
  is_reading_ = true;
  queries_.replay(account_, sent_sequence_, replay_page_size,
                  [weak = weak_from_this()](const Answer& answer, ReplayPage page) {
                    if (const auto self = weak.lock()) self->take_page(answer, std::move(page));
                  });
}

// A session that went on would have a hole that its client cannot see, so it is closed.
void Resumption::take_page(const Answer& answer, ReplayPage page) {
  if (answer.code != 200) {
    sessions_.series().session_resumed(false);
    log(ACKLINE_LOG_WARN, "cannot resume a session of ", account_.id, ": ", answer.body);
    peer_.send(websocket_reply(std::nullopt, {answer.code, "cannot resume: " + answer.body}), {});
    return peer_.close(CloseCode::policy, "cannot resume");
  }
  sessions_.series().events_replayed(page.size());
  is_reading_ = false;
  page_is_last_ = page.size() < replay_page_size;
  page_ = std::move(page);
  advance();
}

}  // namespace ackline::gateway
