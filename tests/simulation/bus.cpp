// The scripted feeds. Each keeps the promises of feed.h that its real namesake keeps, and no more.
#include "bus.hpp"

#include <ackline/sdk/records.hpp>

#include "simulator/resume_token.hpp"

namespace ackline::simulation {
namespace {

using sdk::str;

constexpr std::int64_t silence_noticed_ns = 400 * ms;

// In the order of the simulator's enums.
constexpr std::array types = {ACKLINE_EXECUTION_NEW,     ACKLINE_EXECUTION_PARTIAL_FILL,
                              ACKLINE_EXECUTION_FILL,    ACKLINE_EXECUTION_CANCELED,
                              ACKLINE_EXECUTION_REPLACE, ACKLINE_EXECUTION_REJECTED,
                              ACKLINE_EXECUTION_EXPIRED, ACKLINE_EXECUTION_DONE_FOR_DAY};
constexpr std::array states = {ACKLINE_STATE_ACCEPTED, ACKLINE_STATE_PARTIALLY_FILLED,
                               ACKLINE_STATE_FILLED,   ACKLINE_STATE_CANCELED,
                               ACKLINE_STATE_REPLACED, ACKLINE_STATE_REJECTED,
                               ACKLINE_STATE_EXPIRED};

ackline_cancel_reject flat_view(const sim::CancelReject& reject) {
  auto flat = sdk::sized<ackline_cancel_reject>();
  flat.reject_reason =
      reject.reason == sim::CancelRejectReason::unknown_order ? ACKLINE_REJECT_UNKNOWN_ORDER
      : reject.reason == sim::CancelRejectReason::too_late    ? ACKLINE_REJECT_TOO_LATE
                                                              : ACKLINE_REJECT_EXCHANGE_OPTION;
  flat.is_replace = reject.is_replace;
  flat.exchange_order_id = str(reject.order_id);
  flat.clord_id = str(reject.clord_id);
  flat.text = str(reject.text);
  return flat;
}

bool has_fill(const sim::Event& event) {
  return std::ranges::any_of(event.executions, [](const auto& each) { return each.last_qty > 0; });
}

}  // namespace

ackline_execution flat_view(const sim::Execution& execution) {
  const sim::Order& order = *execution.order;
  auto flat = sdk::sized<ackline_execution>();
  flat.type = types.at(static_cast<std::size_t>(execution.type));
  flat.order_state = states.at(static_cast<std::size_t>(execution.status.state));
  flat.side = order.side == sim::Side::buy ? ACKLINE_SIDE_BUY : ACKLINE_SIDE_SELL;
  flat.time_in_force =
      order.terms.time_in_force == sim::TimeInForce::ioc ? ACKLINE_TIF_IOC : ACKLINE_TIF_GTC;
  flat.partition = -1;
  flat.post_only = order.terms.post_only;
  flat.aggressor = execution.aggressor;
  flat.unsolicited = execution.cancel_reason != sim::CancelReason::requested;
  flat.id = str(execution.id);
  flat.exchange_order_id = str(order.id);
  flat.clord_id = str(order.terms.clord_id);
  flat.symbol = str(order.symbol);
  flat.account = str(order.account);
  flat.trade_id = str(execution.trade_id);
  flat.text = str(execution.text);
  flat.price_scaled = order.terms.price;
  flat.order_qty_scaled = order.terms.order_qty;
  flat.cum_qty_scaled = execution.status.cum_qty;
  flat.leaves_qty_scaled = execution.status.leaves_qty;
  flat.last_price_scaled = execution.last_px;
  flat.last_qty_scaled = execution.last_qty;
  flat.transact_unix_ns = execution.transact_ns;
  flat.create_unix_ns = order.create_ns;
  return flat;
}

class Bus::Feed final : public ScriptedFeed {
 public:
  Feed(Bus& bus, Transport transport, const sdk::Host& host)
      : bus_(bus),
        timeline_(bus.timeline_),
        link_(bus.link(transport)),
        is_kafka_(transport == Transport::kafka),
        is_foreign_(transport == Transport::foreign),
        host_(host),
        lags_until_ns_(link_.lanes.size()) {
    bus_.hosts_.push_back(&host_);
    bus_.foreign_feeds_ += is_foreign_ ? 1 : 0;
  }
  ~Feed() override {
    std::erase(bus_.hosts_, &host_);
    bus_.foreign_feeds_ -= is_foreign_ ? 1 : 0;
  }

  void start(std::string_view token) override {
    if (!token.empty() && token[0] != tag())
      sdk::fail(ACKLINE_FAILED_PRECONDITION, "foreign token");
    if (is_cut() || is_silent()) {
      link_.failed_ns = timeline_.now_ns();
      sdk::fail(ACKLINE_UNAVAILABLE, "cannot connect");
    }
    offsets_ = token.empty() ? ends() : sim::decode_token(token.substr(1)).value();
    if (!is_kafka_) {
      // The drop copy is itself a reader of the bus, so its live edge can be in the past.
      if (token.empty() && timeline_.chance(30)) offsets_[0] -= timeline_.draw(1, 4);
      const auto oldest = static_cast<std::int64_t>(link_.lanes[0].oldest);
      if (!token.empty() && offsets_[0] < oldest) {
        timeline_.count("silent clamp");
        hide_until(link_.lanes[0].oldest);
      }
      offsets_[0] = std::max(offsets_[0], oldest);
    }
    timeline_.trace(tag(), token.empty() ? " starts live at " : " resumes at ", offsets_[0], ',',
                    offsets_.back());
    failure_ = ACKLINE_OK;
    barriers_.clear();
    barrier_passed_ = 0;
    answered_ns_ = timeline_.now_ns();
  }

  void stop() override { failure_ = ACKLINE_FAILED_PRECONDITION; }

  ackline_batch poll() override {
    if (failure_ == ACKLINE_OK && is_cut()) failure_ = ACKLINE_UNAVAILABLE;
    executions_.clear();
    rejects_.clear();
    bool shown = false;
    if (failure_ == ACKLINE_OK && !is_silent()) {
      answered_ns_ = timeline_.now_ns();
      const std::size_t first = timeline_.index(offsets_.size());
      for (std::size_t i = 0; i < offsets_.size() && !shown && failure_ == ACKLINE_OK; ++i) {
        shown = read((first + i) % offsets_.size());
      }
    }
    if (failure_ != ACKLINE_OK) link_.failed_ns = timeline_.now_ns();
    if (shown) return sdk::batch_of(executions_, rejects_);
    if (failure_ != ACKLINE_OK) sdk::fail(failure_, "a scripted failure");
    return sdk::sized<ackline_batch>();
  }

  std::string token() override {
    return offsets_.empty() ? "" : tag() + sim::encode_token(offsets_);
  }

  ackline_feed_health health() override {
    while (!barriers_.empty() && failure_ == ACKLINE_OK && !is_silent() &&
           std::ranges::equal(offsets_, barriers_.front().second, std::greater_equal())) {
      barrier_passed_ = barriers_.front().first;
      barriers_.pop_front();
    }
    auto health = sdk::sized<ackline_feed_health>();
    health.silence_ns = timeline_.now_ns() - answered_ns_;
    health.healthy = failure_ == ACKLINE_OK && health.silence_ns < silence_noticed_ns;
    health.lag_records = is_kafka_ ? 0 : -1;
    troubled_.clear();
    for (std::size_t index = 0; is_kafka_ && index < offsets_.size(); ++index) {
      const Lane& lane = link_.lanes[index];
      health.lag_records += std::ssize(lane.events) - offsets_[index];
      if (timeline_.now_ns() < lane.leaderless_until_ns)
        troubled_.push_back(static_cast<std::int32_t>(index));
    }
    if (health.healthy != 0 && troubled_.size() < offsets_.size()) {
      health.troubled_partitions = troubled_.data();
      health.troubled_partition_count = troubled_.size();
    }
    if (!troubled_.empty()) health.healthy = 0;
    if (health.healthy == 0) link_.failed_ns = timeline_.now_ns();
    health.barrier_passed = barrier_passed_;
    return health;
  }

  void request_barrier(std::uint64_t barrier) override {
    if (is_kafka_) barriers_.emplace_back(barrier, ends());
  }

  std::vector<std::int64_t> bus_offsets(std::string_view token) override {
    if (token[0] != tag()) return {};
    const sim::Offsets offsets = sim::decode_token(token.substr(1)).value();
    return is_kafka_ ? offsets : bus_.dropcopy_offsets_.at(static_cast<std::size_t>(offsets[0]));
  }

  std::string token_at(std::span<const std::int64_t> offsets) override {
    if (!is_kafka_) return {};
    timeline_.count("rewind");
    return tag() + sim::encode_token({offsets.begin(), offsets.end()});
  }

 private:
  [[nodiscard]] char tag() const { return is_kafka_ ? 'K' : 'D'; }
  [[nodiscard]] bool is_cut() const { return timeline_.now_ns() < link_.cut_until_ns; }
  [[nodiscard]] bool is_silent() const { return timeline_.now_ns() < link_.silent_until_ns; }

  [[nodiscard]] sim::Offsets ends() const {
    sim::Offsets ends;
    for (const Lane& lane : link_.lanes) ends.push_back(std::ssize(lane.events));
    return ends;
  }

  void hide_until(std::size_t end) {
    for (auto i = static_cast<std::size_t>(offsets_[0]); i < end; ++i) {
      bus_.hidden_.insert(link_.lanes[0].events[i]->transact_ns);
    }
  }

  // Takes a few whole events, as far as a cancel reject. False if there were none to take.
  bool read(std::size_t index) {
    const Lane& lane = link_.lanes[index];
    const std::int64_t now_ns = timeline_.now_ns();
    std::int64_t& offset = offsets_[index];
    const auto next = [&offset] { return static_cast<std::size_t>(offset); };
    if (now_ns < lane.stalled_until_ns) {
      if (!is_kafka_ && bus_.foreign_feeds_ != 0) hide_until(lane.events.size());
      return false;
    }
    if (now_ns < std::max(lags_until_ns_[index], lane.leaderless_until_ns)) return false;
    if (next() == lane.events.size()) {
      // Each instance lags in its own way, so that either of two can be first.
      const std::int64_t lag_ns = timeline_.draw(1, is_kafka_ ? 5 : 30) * ms;
      if (timeline_.chance(15)) lags_until_ns_[index] = now_ns + lag_ns;
      return false;
    }
    if (is_kafka_ && next() < lane.oldest) {
      timeline_.count("out of range", index, ": ", offset, " to ", lane.events.size());
      offset = std::ssize(lane.events);
      ++bus_.out_of_range_count_;
      failure_ = ACKLINE_OUT_OF_RANGE;
      return false;
    }
    const std::int64_t first = offset;
    const std::int64_t end = std::min(offset + timeline_.draw(1, 4), std::ssize(lane.events));
    for (; offset < end && rejects_.empty(); ++offset) {
      if (next() == lane.poisoned && now_ns < lane.poisoned_until_ns) {
        timeline_.count("poison record");
        failure_ = ACKLINE_DATA_LOSS;
        break;
      }
      show(*lane.events[next()]);
    }
    return offset > first;
  }

  void show(const sim::Event& event) {
    if (bus_.loses_fills && has_fill(event)) return;
    for (const sim::Execution& execution : event.executions) {
      timeline_.trace(tag(), " shows ", execution.id);
      executions_.emplace_back(flat_view(execution)).partition = is_kafka_ ? event.partition : -1;
      bus_.on_show(executions_.back());
    }
    if (event.cancel_reject) {
      timeline_.trace(tag(), " shows the reject of ", event.cancel_reject->clord_id);
      rejects_.push_back(flat_view(*event.cancel_reject));
    }
  }

  Bus& bus_;
  Timeline& timeline_;
  Link& link_;
  bool is_kafka_;
  bool is_foreign_;
  sdk::Host host_;
  std::vector<std::int64_t> lags_until_ns_;
  sim::Offsets offsets_;
  ackline_status failure_ = ACKLINE_FAILED_PRECONDITION;
  std::int64_t answered_ns_ = 0;
  std::deque<std::pair<std::uint64_t, sim::Offsets>> barriers_;
  std::uint64_t barrier_passed_ = 0;
  std::vector<std::int32_t> troubled_;
  std::vector<ackline_execution> executions_;
  std::vector<ackline_cancel_reject> rejects_;
};

std::unique_ptr<ScriptedFeed> Bus::make_feed(Transport transport, const sdk::Host& host) {
  return std::make_unique<Feed>(*this, transport, host);
}

void Bus::wake_feeds() const {
  for (const sdk::Host* host : hosts_) host->wake();
}

void Bus::publish(sim::Events events) {
  for (sim::Event& each : events) {
    const sim::Event& event = events_.emplace_back(std::move(each));
    for (const sim::Execution& execution : event.executions) {
      const ackline_execution flat = flat_view(execution);
      timeline_.trace("exchange: ", flat.id, " type ", flat.type, ' ', flat.exchange_order_id, ' ',
                      flat.clord_id, ' ', flat.symbol, ' ', flat.cum_qty_scaled, '/',
                      flat.order_qty_scaled, " at ", flat.price_scaled);
    }
    if (event.cancel_reject) timeline_.trace("exchange: refuses ", event.cancel_reject->clord_id);
    const std::int64_t now_ns = timeline_.now_ns();
    published_ns_ = std::max(published_ns_, now_ns + timeline_.draw(0, 1'000) * us);
    timeline_.after(published_ns_ - now_ns, [this, &event] {
      kafka_.lanes.at(static_cast<std::size_t>(event.partition)).events.push_back(&event);
      dropcopy_.lanes[0].events.push_back(&event);
      dropcopy_offsets_.emplace_back();
      for (const Lane& lane : kafka_.lanes)
        dropcopy_offsets_.back().push_back(std::ssize(lane.events));
    });
  }
}

Bus::Lane& Bus::any_lane(Transport transport) {
  std::vector<Lane>& lanes = link(transport).lanes;
  return lanes[timeline_.index(lanes.size())];
}

void Bus::cut(Transport transport, std::int64_t for_ns) {
  timeline_.count("cut feed", transport == Transport::kafka ? 'K' : 'D', ' ', for_ns / ms);
  link(transport).cut_until_ns = timeline_.now_ns() + for_ns;
}

void Bus::black_hole(Transport transport, std::int64_t for_ns) {
  timeline_.count("black hole", transport == Transport::kafka ? 'K' : 'D', ' ', for_ns / ms);
  link(transport).silent_until_ns = timeline_.now_ns() + for_ns;
}

void Bus::stall(Transport transport, std::int64_t for_ns) {
  timeline_.count("stall", transport == Transport::kafka ? 'K' : 'D', ' ', for_ns / ms);
  any_lane(transport).stalled_until_ns = timeline_.now_ns() + for_ns;
}

void Bus::lose_leader(std::int64_t for_ns) {
  timeline_.count("lost leader", for_ns / ms);
  any_lane(Transport::kafka).leaderless_until_ns = timeline_.now_ns() + for_ns;
}

bool Bus::has_just_failed(Transport transport) const {
  // The runtime's longest backoff. A latched feed is no longer asked, and an operator is that
  // quick.
  constexpr std::int64_t restart_ns = 5'100 * ms;
  const Link& its = transport == Transport::kafka ? kafka_ : dropcopy_;
  return its.failed_ns != 0 && timeline_.now_ns() - its.failed_ns < restart_ns;
}

void Bus::hold(std::int64_t for_ns) {
  timeline_.count("late feed", for_ns / ms);
  published_ns_ = std::max(published_ns_, timeline_.now_ns() + for_ns);
}

void Bus::trim(Transport transport) {
  Lane& lane = any_lane(transport);
  lane.oldest = lane.events.size();
}

void Bus::poison(std::int64_t for_ns) {
  Lane& lane = any_lane(Transport::kafka);
  lane.poisoned = lane.events.size();
  lane.poisoned_until_ns = timeline_.now_ns() + for_ns;
}

void Bus::redeliver() {
  auto& events = any_lane(Transport::kafka).events;
  const std::size_t count = std::min(events.size(), 1 + timeline_.index(4));
  timeline_.count("redelivery", count);
  for (std::size_t i = 0; i < count; ++i) {
    events.push_back(events[events.size() - count]);
    redelivered_.insert(events.back()->transact_ns);
  }
}

}  // namespace ackline::simulation
