#include "feeds/feed_start.hpp"

namespace ackline::runtime {

LoadedFeeds load_feeds(const FeedSet& feeds, const Loader& loader, const Selection& selection) {
  std::vector<std::string> names = selection.feeds;
  if (!selection.shadow.empty()) names.push_back(selection.shadow);
  LoadedFeeds loaded;
  for (const std::string& name : names) loaded.emplace(name, feeds.supervise(loader.feed(name)));
  return loaded;
}

bool start_feeds(FeedSet& feeds, LoadedFeeds loaded, const Loader& loader, const sdk::Host& host,
                 const Selection& selection, const Cursor& cursor,
                 std::map<std::string, Latch>& latches) {
  if (selection.feeds.empty()) {
    if (!cursor.token.empty())
      feeds.gap_at_start("a feed added while running does not resume from the stored position");
    return true;
  }
  const auto add = [&](const std::string& name, Role role) {
    const auto made = loaded.extract(name);
    std::unique_ptr<SupervisedFeed> feed =
        made ? std::move(made.mapped()) : feeds.supervise(loader.feed(name));
    if (const auto latch = latches.extract(name)) {
      feed->restore_latch(latch.mapped());
      host.log(ACKLINE_LOG_ERROR, "feed ", name, " is still latched: ", latch.mapped().message);
    }
    return feeds.add(std::move(feed), role);
  };
  std::vector<std::string> names = selection.feeds;
  const auto owner = cursor.feed.empty() ? names.begin() : std::ranges::find(names, cursor.feed);
  std::string lost;
  if (owner != names.end()) {
    std::iter_swap(owner, names.begin());
  } else {
    // Tokens do not translate, so only the feed that made this one can tell what came since.
    sdk::ErrorSlot error;
    if (sdk::guard(&error, [&] { add(cursor.feed, Role::active); }) == ACKLINE_OK) {
      feeds.restore(cursor);
      add(names.front(), Role::active);
      return false;
    }
    lost = sdk::cat("the stored position is feed ", cursor.feed,
                    "'s, which cannot be loaded: ", error.message);
  }
  add(names.front(), Role::active);
  if (lost.empty()) {
    feeds.restore(cursor);
  } else {
    feeds.gap_at_start(lost);
  }
  if (names.size() > 1) add(names.back(), Role::active);
  if (!selection.shadow.empty()) add(selection.shadow, Role::shadow);
  return true;
}

}  // namespace ackline::runtime
