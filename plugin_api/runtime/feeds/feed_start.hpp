// Fills an empty FeedSet at a start, so that it resumes from the stored cursor.
#pragma once

#include <map>

#include "feeds/feed_set.hpp"

namespace ackline::runtime {

// Those that are made and not started, by name.
using LoadedFeeds = std::multimap<std::string, std::unique_ptr<SupervisedFeed>>;

// Blocks.
[[nodiscard]] LoadedFeeds load_feeds(const FeedSet& feeds, const Loader& loader,
                                     const Selection& selection);

// Takes from latches those of the feeds that it adds. Returns false if the cursor belongs to a feed
// that is not selected: that feed then runs first, and must be swapped for the selected ones.
bool start_feeds(FeedSet& feeds, LoadedFeeds loaded, const Loader& loader, const sdk::Host& host,
                 const Selection& selection, const Cursor& cursor,
                 std::map<std::string, Latch>& latches);

}  // namespace ackline::runtime
