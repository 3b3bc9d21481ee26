// Each account's WebSocket sessions. All of them receive all of its events.
#pragma once

#include "protocol/render.hpp"
#include "series.hpp"

namespace ackline::gateway {

enum class CloseCode : std::uint16_t { going_away = 1001, policy = 1008 };

// A session's socket. No call blocks or calls back, so all of them suit a runtime callback.
class Peer {
 public:
  virtual void send(std::string_view text, const Timing& timing) = 0;
  // Whether it would take more without coming near its limit.
  [[nodiscard]] virtual bool has_room() const = 0;
  virtual void ping() = 0;
  virtual void close(CloseCode code, std::string_view reason) = 0;

 protected:
  ~Peer() = default;
};

class SessionRegistry {
 public:
  SessionRegistry(const Settings& settings, const Series& series)
      : settings_(settings), series_(series) {}

  // sequence is the runtime's latest.
  void start_after(std::uint64_t sequence) noexcept { sequence_ = sequence; }

  [[nodiscard]] bool has_room(const Account& account) const {
    return by_account_[account].size() < settings_.limits.sessions_per_account;
  }

  // Returns the session's id.
  std::uint64_t add(const Account& account, Peer& peer);
  void remove(const Account& account, std::uint64_t session);

  // Does nothing if that session has ended.
  void reply(const Account& account, std::uint64_t session, std::string_view text) const;

  void broadcast(const ackline_event& event);
  // How many of the runtime's events have come this way.
  [[nodiscard]] std::uint64_t event_count() const noexcept { return event_count_; }
  void broadcast(const Account& account, std::string_view text, Timing timing);
  // Every event up to this one has gone to the sessions, or is from before the start.
  [[nodiscard]] std::uint64_t sequence() const noexcept { return sequence_; }
  [[nodiscard]] const Series& series() const noexcept { return series_; }

 private:
  struct Entry {
    std::uint64_t session;
    Peer* peer;
  };

  const Settings& settings_;
  const Series& series_;
  std::uint64_t sequence_ = 0;
  ByAccount<std::vector<Entry>> by_account_;
  std::uint64_t last_session_ = 0;
  std::uint64_t event_count_ = 0;
  std::string text_;  // Reused, so that an event allocates nothing.
};

}  // namespace ackline::gateway
