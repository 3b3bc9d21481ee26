// Who hears an account's events: every one of its WebSocket sessions.
#pragma once

#include "protocol/render.hpp"
#include "series.hpp"

namespace ackline::gateway {

enum class CloseCode : std::uint16_t { going_away = 1001, policy = 1008 };

// A session's socket. No call blocks or calls back, so all of them suit a runtime callback.
class Peer {
 public:
  virtual void send(std::string_view text, const Timing& timing) = 0;
  virtual void ping() = 0;
  virtual void close(CloseCode code, std::string_view reason) = 0;

 protected:
  ~Peer() = default;
};

class Audience {
 public:
  Audience(const Settings& settings, const Series& series)
      : settings_(settings), series_(series), listeners_(settings.accounts.size()) {}

  [[nodiscard]] bool has_room(const Account& account) const noexcept {
    return listeners_[account.index].size() < settings_.limits.sessions_per_account;
  }

  // Returns the session's id.
  std::uint64_t join(const Account& account, Peer& peer);
  void leave(const Account& account, std::uint64_t session);

  // Does nothing if that session has left.
  void reply(const Account& account, std::uint64_t session, std::string_view text) const;

  void broadcast(ackline_event event);
  // How many of the runtime's events have come this way.
  [[nodiscard]] std::uint64_t event_count() const noexcept { return event_count_; }
  void broadcast(const Account& account, std::string_view text, Timing timing,
                 ackline_stamp stamp) const;

 private:
  struct Listener {
    std::uint64_t session;
    Peer* peer;
  };

  const Settings& settings_;
  const Series& series_;
  std::vector<std::vector<Listener>> listeners_;
  std::uint64_t last_session_ = 0;
  std::uint64_t event_count_ = 0;
  std::string last_ended_chain_;
  std::string text_;  // Reused, so that an event allocates nothing.
};

}  // namespace ackline::gateway
