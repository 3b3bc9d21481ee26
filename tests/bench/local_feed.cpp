// feed_local: delivers a LocalBus, whose address is in its config. Only the benchmark loads it.
#include <ackline/sdk/feed_plugin.hpp>

#include "bench/local_bus.hpp"

namespace ackline::bench {
namespace {

class LocalFeed {
 public:
  static constexpr std::uint32_t flags = ACKLINE_FEED_HAS_BARRIER | ACKLINE_FEED_RESUMES_EXACTLY;

  LocalFeed(sdk::Config& config, const sdk::Host& host)
      : bus_(*std::bit_cast<LocalBus*>(config.integer("bus_address", 0, 1, INT64_MAX))) {
    bus_.host = host;
  }

  void start(std::string_view from) {
    if (!from.empty() && from != token())
      sdk::fail(ACKLINE_FAILED_PRECONDITION, "the local bus keeps nothing that it has delivered");
  }
  void stop() {}

  ackline_batch poll(std::int64_t) {
    auto batch = sdk::sized<ackline_batch>();
    if (bus_.unread.empty()) return batch;
    report_ = std::move(bus_.unread.front());
    bus_.unread.pop_front();
    id_ = ExchangeId(++bus_.delivered);
    exchange_order_id_ = ExchangeId(report_.serial);
    execution_ = resting_order(exchange_order_id_, report_.clord_id, report_.transact_unix_ns);
    execution_.id = id_.str();
    execution_.type = report_.canceled ? ACKLINE_EXECUTION_CANCELED : ACKLINE_EXECUTION_NEW;
    if (report_.canceled) {
      execution_.order_state = ACKLINE_STATE_CANCELED;
      execution_.leaves_qty_scaled = 0;
    }
    batch.present = 1;
    batch.executions = &execution_;
    batch.execution_count = 1;
    batch.execution_stride = sizeof execution_;
    return batch;
  }

  [[nodiscard]] std::string token() const { return std::to_string(bus_.delivered); }

  ackline_feed_health health(std::int64_t) {
    for (; !barriers_.empty() && barriers_.front().end <= bus_.delivered; barriers_.pop_front())
      barrier_passed_ = barriers_.front().number;
    auto health = sdk::sized<ackline_feed_health>();
    health.healthy = 1;
    health.lag_records = std::ssize(bus_.unread);
    health.barrier_passed = barrier_passed_;
    return health;
  }

  void request_barrier(std::uint64_t barrier) {
    barriers_.push_back({barrier, bus_.delivered + bus_.unread.size()});
    bus_.host.wake();
  }

  static ackline_feed_schema schema() { return sdk::sized<ackline_feed_schema>(); }
  static std::string failed_records() { return {}; }

 private:
  struct Barrier {
    std::uint64_t number;
    std::uint64_t end;
  };

  LocalBus& bus_;
  LocalBus::Report report_{};
  ExchangeId id_{0};
  ExchangeId exchange_order_id_{0};
  ackline_execution execution_{};
  std::deque<Barrier> barriers_;
  std::uint64_t barrier_passed_ = 0;
};

}  // namespace
}  // namespace ackline::bench

ACKLINE_DEFINE_PLUGIN(ACKLINE_KIND_FEED, "local", ACKLINE_VERSION, "{}",
                      ackline::sdk::feed_api<ackline::bench::LocalFeed>)
