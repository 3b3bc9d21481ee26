// feed_dropcopy: executions from EP3's gRPC drop copy.
#include <ackline/sdk/clock.hpp>
#include <ackline/sdk/feed_plugin.hpp>
#include <ackline/sdk/records.hpp>

#include "feed_dropcopy/bus_offsets.hpp"
#include "feed_dropcopy/subscription.hpp"

namespace ackline::dropcopy {
namespace {

class DropCopyFeed {
 public:
  // The stream never says that it has caught up, and it clamps an old token with no error.
  static constexpr std::uint32_t flags = 0;

  DropCopyFeed(sdk::Config& config, const sdk::Host& host)
      : host_(host), protocol_(ep3::Schema::load(config)), settings_(config) {}

  void start(std::string_view token) {
    stop();
    const std::string from(exchange_token(token));
    try {
      subscription_.emplace(settings_, protocol_, host_, from);
      exchange_token_ = from.empty() ? subscription_->opening_token() : from;
    } catch (const sdk::Error& error) {
      if (error.code() != ACKLINE_OUT_OF_RANGE || from.empty()) throw;
      end_with(error);  // The next poll reports a gap, with a token that has moved past it.
    }
    host_.wake();
  }

  void stop() {
    subscription_.reset();
    delivered_.reset();
    failure_.reset();
  }

  ackline_batch poll(std::int64_t /*now_ns*/) {
    if (failure_) throw sdk::Error(*failure_);
    if (!subscription_) sdk::fail(ACKLINE_FAILED_PRECONDITION, "the drop copy is not started");
    try {
      delivered_ = subscription_->take();
    } catch (const sdk::Error& error) {
      end_with(error);
      throw;
    }
    if (!delivered_) return {};
    if (!delivered_->exchange_token.empty()) exchange_token_ = delivered_->exchange_token;
    return sdk::batch_of(delivered_->executions, delivered_->cancel_rejects);
  }

  std::string token() { return feed_token(exchange_token_); }

  ackline_feed_health health(std::int64_t now_ns) {
    auto health = sdk::sized<ackline_feed_health>();
    health.lag_records = -1;
    health.silence_ns = subscription_ ? subscription_->silence_ns(now_ns) : 0;
    detail_.clear();
    if (failure_) {
      detail_ = failure_->what();
    } else if (!subscription_) {
      detail_ = "not started";
    } else if (std::chrono::nanoseconds(health.silence_ns) > settings_.stale_after) {
      detail_ = sdk::cat("nothing from the drop copy at ", settings_.target, " for ",
                         health.silence_ns / sdk::millisecond_ns, " ms");
    }
    health.healthy = detail_.empty();
    health.detail = sdk::str(detail_);
    return health;
  }

  static void request_barrier(std::uint64_t /*barrier*/) {}
  ackline_feed_schema schema() { return protocol_.schema(); }
  static std::string failed_records() { return {}; }
  static std::vector<std::int64_t> bus_offsets(std::string_view token) {
    return read_bus_offsets(token);
  }

 private:
  void end_with(const sdk::Error& error) {
    failure_ = error;
    // The exchange no longer serves the token, so only the live edge is left.
    if (error.code() == ACKLINE_OUT_OF_RANGE) exchange_token_.clear();
  }

  sdk::Host host_;
  Protocol protocol_;
  Settings settings_;
  std::string exchange_token_;
  std::optional<Batch> delivered_;
  std::optional<sdk::Error> failure_;
  std::string detail_;
  std::optional<Subscription> subscription_;
};

}  // namespace
}  // namespace ackline::dropcopy

ACKLINE_DEFINE_PLUGIN(ACKLINE_KIND_FEED, "dropcopy", ACKLINE_VERSION,
                      R"({"target":"127.0.0.1:0","schema":{"stand_in":true}})",
                      ackline::sdk::feed_api<ackline::dropcopy::DropCopyFeed>)
