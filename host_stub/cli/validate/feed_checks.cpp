// A feed's states, tokens and out structs. Its source need not be reachable.
#include <random>

#include "feed_instance.hpp"

namespace ackline::validate {
namespace {

// Stops at a failure, which must then repeat.
void poll_a_while(const Feed& feed) {
  for (int round = 0; round < 100; ++round) {
    Longer<ackline_batch> batch;
    const ackline_status status = feed.polling(&batch.value)(nullptr);
    if (status != ACKLINE_OK) {
      return require_status(status, "a poll after a failed one", feed.polling(&batch.value));
    }
    require(batch.intact(), "poll changed the size or the tail of a long ackline_batch");
    require_well_formed(batch.value);
  }
}

void feed_lifecycle(const Subject& subject) {
  const Feed feed(subject);
  feed.require_stopped("a poll before start");
  feed.api.stop(feed.handle);
  if (feed.starting("")(nullptr) != ACKLINE_OK) {
    return feed.require_stopped("a poll after a failed start");
  }
  auto health = sdk::sized<ackline_feed_health>();
  require(feed.api.health(feed.handle, sdk::monotonic_ns(), &health) == ACKLINE_OK,
          "health failed");
  require(health.barrier_passed == 0, "barrier_passed is not 0 after start");
  feed.api.request_barrier(feed.handle, 1);
  poll_a_while(feed);
  const std::string token = feed.token();
  feed.api.stop(feed.handle);
  feed.api.stop(feed.handle);
  feed.require_stopped("a poll after stop");
  require(feed.token() == token, "stop changed the token");
  sdk::ErrorSlot error;
  require(feed.starting(token)(&error) != ACKLINE_FAILED_PRECONDITION,
          "start refused the feed's own token: ", error.message);
  // It is destroyed while it runs.
}

void feed_struct_sizes(const Subject& subject) {
  const Feed feed(subject);
  require(feed.api.schema(feed.handle, shortened(ackline_feed_schema{})) != ACKLINE_OK,
          "a short ackline_feed_schema was not refused");
  Longer<ackline_feed_schema> schema;
  require(feed.api.schema(feed.handle, &schema.value) == ACKLINE_OK && schema.intact(),
          "a long ackline_feed_schema was refused, or its size or tail changed");
  const bool started = feed.starting("")(nullptr) == ACKLINE_OK;
  require_refused("a short ackline_batch", feed.polling(shortened(ackline_batch{})));
  require(feed.api.health(feed.handle, sdk::monotonic_ns(), shortened(ackline_feed_health{})) !=
              ACKLINE_OK,
          "a short ackline_feed_health was not refused");
  Longer<ackline_feed_health> health;
  const ackline_status status = feed.api.health(feed.handle, sdk::monotonic_ns(), &health.value);
  require((status == ACKLINE_OK || !started) && health.intact(),
          "a long ackline_feed_health was refused, or its size or tail changed");
}

void junk_tokens(const Subject& subject) {
  // Sizes that no fixed-width format is likely to share, as junk of its size can be a fair token.
  std::vector<std::string> tokens = {"not a token", std::string(1, '\0'), std::string(101, '\xFF')};
  std::minstd_rand random(1);
  for (const int size : {3, 7, 13, 37, 257, 65'537}) {
    std::string& token = tokens.emplace_back();
    while (std::ssize(token) < size) token += static_cast<char>(random());
  }
  const Feed feed(subject);
  for (const std::string& token : tokens) {
    require_status(ACKLINE_FAILED_PRECONDITION,
                   sdk::cat("a junk token of ", token.size(), " bytes"), feed.starting(token));
    feed.require_stopped("a poll after a refused token");
  }
}

}  // namespace

std::vector<Check> feed_checks() {
  return {{"lifecycle", feed_lifecycle},
          {"struct sizes", feed_struct_sizes},
          {"junk tokens", junk_tokens}};
}

}  // namespace ackline::validate
