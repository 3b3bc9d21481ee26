// A feed plugin with the flags of a real one, whose behaviour the simulation scripts.
#include <ackline/sdk/feed_plugin.hpp>

#include <bit>

#include "scripted_feed.hpp"

namespace ackline::simulation {
namespace {

constexpr Transport transport = Transport::FEED_TRANSPORT;

class Feed {
 public:
  static constexpr std::uint32_t flags =
      transport == Transport::kafka ? ACKLINE_FEED_HAS_BARRIER | ACKLINE_FEED_RESUMES_EXACTLY : 0;

  Feed(sdk::Config& config, const sdk::Host& host)
      : feed_(std::bit_cast<FeedSource*>(config.integer("source", 0, 1, INT64_MAX))
                  ->make_feed(transport, host)) {
    config.take("edition");  // For a test to change.
  }

  void start(std::string_view token) { feed_->start(token); }
  void stop() { feed_->stop(); }
  ackline_batch poll(std::int64_t) { return feed_->poll(); }
  std::string token() { return feed_->token(); }
  ackline_feed_health health(std::int64_t) { return feed_->health(); }
  void request_barrier(std::uint64_t barrier) { feed_->request_barrier(barrier); }
  // The order is field 1 of an execution, and its field 2 is another term.
  static ackline_feed_schema schema() {
    static constexpr std::uint32_t paths[] = {1, 0, 2, 0};
    return {sizeof(ackline_feed_schema), {}, {}, {}, paths, std::size(paths)};
  }
  static std::string failed_records() { return {}; }
#ifdef FEED_GIVES_OFFSETS
  auto bus_offsets(std::string_view token) { return feed_->bus_offsets(token); }
  std::string token_at(std::span<const std::int64_t> offsets) { return feed_->token_at(offsets); }
#endif

 private:
  std::unique_ptr<ScriptedFeed> feed_;
};

}  // namespace
}  // namespace ackline::simulation

ACKLINE_DEFINE_PLUGIN(ACKLINE_KIND_FEED, FEED_NAME, "0", nullptr,
                      ackline::sdk::feed_api<ackline::simulation::Feed>)
