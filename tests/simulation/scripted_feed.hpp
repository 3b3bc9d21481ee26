// How the simulation's feed modules reach the bus, which lives in the test program. A module's
// config holds the address of a FeedSource, and the module passes every call on.
#pragma once

#include <ackline/feed.h>
#include <ackline/sdk/host.hpp>

#include <memory>
#include <span>
#include <vector>

namespace ackline::simulation {

enum class Transport { kafka, dropcopy, foreign };  // The last reads the drop copy too.

// The calls of feed.h. A failure is an sdk::Error.
class ScriptedFeed {
 public:
  virtual ~ScriptedFeed() = default;
  virtual void start(std::string_view token) = 0;
  virtual void stop() = 0;
  virtual ackline_batch poll() = 0;
  virtual std::string token() = 0;
  virtual ackline_feed_health health() = 0;
  virtual void request_barrier(std::uint64_t barrier) = 0;
  virtual std::vector<std::int64_t> bus_offsets(std::string_view token) = 0;
  virtual std::string token_at(std::span<const std::int64_t> offsets) = 0;
};

class FeedSource {
 public:
  virtual ~FeedSource() = default;
  virtual std::unique_ptr<ScriptedFeed> make_feed(Transport transport, const sdk::Host& host) = 0;
};

}  // namespace ackline::simulation
