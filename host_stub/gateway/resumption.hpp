// Stands between the events and a session that connected with "after". It sends what the journal
// has after that position and then the live events, each once and in order.
#pragma once

#include "queries.hpp"
#include "session_registry.hpp"

#include <memory>

namespace ackline::gateway {

class Resumption final : public Peer, public std::enable_shared_from_this<Resumption> {
 public:
  // With no position it starts at the latest.
  Resumption(const Settings& settings, Queries& queries, const SessionRegistry& sessions,
             const Account& account, Peer& peer, std::optional<std::uint64_t> after_sequence);

  // Sends what the socket has room for, and reads on. Not for a runtime callback.
  void advance();
  [[nodiscard]] bool is_live() const noexcept { return is_live_; }
  // Where the client could resume from, once it has all that was sent. Empty during the replay.
  [[nodiscard]] std::optional<std::uint64_t> position() const;

  void send(std::string_view text, const Timing& timing) override;
  [[nodiscard]] bool has_room() const override { return peer_.has_room(); }
  void ping() override { peer_.ping(); }
  void close(CloseCode code, std::string_view reason) override { peer_.close(code, reason); }

 private:
  void read_page();
  void take_page(const Answer& answer, ReplayPage page);
  void send_first(ReplayPage& events);

  const Settings& settings_;
  Queries& queries_;
  const SessionRegistry& sessions_;
  const Account& account_;
  Peer& peer_;
  const bool replays_;
  std::uint64_t sent_sequence_;
  ReplayPage page_;
  // A read has every event from before it began, so only those since the last one are kept here.
  ReplayPage since_read_;
  std::size_t since_read_bytes_ = 0;
  bool overflowed_ = false;  // Some since the last read were not kept, so another must follow.
  bool is_reading_ = false;
  bool page_is_last_;
  bool is_live_ = false;
};

}  // namespace ackline::gateway
