// Stands between the host and the chain plugin. It journals what the chain says, holds each
// command until its version is committed, and matches completions to requests.
#pragma once

#include <ackline/sdk/records.hpp>
#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>

#include "ended_orders.hpp"
#include "hosted_chain.hpp"
#include "journal.hpp"

namespace ackline::runtime {

// Numbers a runtime's batches, events and commands.
struct Counters {
  std::uint64_t sequence = 0;
  std::uint64_t command_id = 0;
};

class Desk final : HostedChain::Listener {
 public:
  // journal may be null.
  Desk(Services& services, const OrderSettings& settings, Journal* journal, Counters& counters,
       std::unique_ptr<HostedChain> chain);
  Desk(const Desk&) = delete;
  Desk& operator=(const Desk&) = delete;

  void restore(const std::vector<std::string>& stored_chains);
  void seed(const ackline_chain_record& record);
  // Moves every chain to the successor, between two events. On failure nothing has changed.
  // Returns how many are open, and leaves the retired plugin in successor.
  std::size_t hand_over(std::unique_ptr<HostedChain>& successor, bool dry_run);

  // not_ready is why places and replaces are refused, or empty.
  ackline_status submit(const ackline_request& request, std::string_view not_ready,
                        ackline_error* error);
  void complete(const ackline_completion& completion);
  // Applies all that it can, then throws if any execution failed.
  void apply(const ackline_batch& batch, std::int64_t arrival_monotonic_ns);
  // Sends the commands whose versions are committed.
  void release();
  void tick();

  // Whether, since the last call, an order has proved to be filled further than the feed had told.
  [[nodiscard]] bool take_restated() noexcept { return std::exchange(restated_, false); }
  [[nodiscard]] const HostedChain& chain() const noexcept { return *chain_; }
  [[nodiscard]] const EndedOrders& ended() const noexcept { return ended_; }
  [[nodiscard]] std::size_t commands_outstanding() const noexcept { return outstanding_.size(); }

 private:
  // Inline up to the length of the ids in use.
  using Id = boost::container::small_vector<char, 40>;
  struct Outstanding {  // NOLINT(bugprone-exception-escape): moving an Id never allocates.
    std::int32_t kind;
    std::uint64_t request_id;
    Id chain_id;
    Id clord_id;
  };
  struct Gated {
    Journal::Ticket ticket;
    Owned<ackline_command> command;
  };

  void on_event(const ackline_event& told) override;
  void on_command(const ackline_command& asked) override;
  void on_reply(const ackline_reply& reply) override;
  ackline_status on_exposure(const ackline_exposure& exposure) override;
  void on_changed(const ackline_chain_record& record) override;

  [[nodiscard]] sdk::Refusal vet(const ackline_request& request) const;
  [[nodiscard]] sdk::Refusal vet_price(ackline_str symbol, std::int64_t price_scaled) const;
  void announce_refusal(const ackline_request& place, std::int32_t reject_reason,
                        std::string_view text);
  void send(const ackline_command& command);
  void record_ack(const ackline_event& event) const;
  void check_account(const ackline_chain_record& record) const;

  Services& services_;
  const OrderSettings& settings_;
  Journal* journal_;
  Counters& counters_;
  std::unique_ptr<HostedChain> chain_;
  boost::unordered_flat_map<std::uint64_t, Outstanding> outstanding_;
  std::deque<Gated> gated_;
  EndedOrders ended_;
  Journal::Ticket admission_ticket_ = 0;
  std::int64_t arrival_monotonic_ns_ = 0;
  bool restated_ = false;
  std::array<sdk::Metric, ACKLINE_REQUEST_CANCEL_ALL + 1> to_exchange_ms_;  // By request kind.
  sdk::Metric place_accepted_ms_;
  sdk::Metric place_rejected_ms_;
  sdk::Metric replace_accepted_ms_;
};

}  // namespace ackline::runtime
