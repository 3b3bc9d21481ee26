// Runs a feed as the runtime would, and passes all that it delivers to a tally.
#pragma once

#include <chrono>

#include "feed_instance.hpp"
#include "reference.hpp"

namespace ackline::validate {

// A token, and how many reports the run had delivered when the feed gave it.
struct Mark {
  std::string token;
  std::size_t count = 0;
};

class FeedRun {
 public:
  // `patience` is how long the feed may deliver nothing while something is due. `gaps` is how many
  // it may report.
  FeedRun(const Subject& subject, Tally& tally, std::chrono::milliseconds patience, int gaps);

  void start(const std::string& token);
  // Stops it, and starts it from the token that it then has.
  void restart();
  // One poll, and a short sleep if that gave nothing.
  void turn();
  // Until it has delivered at least that many.
  void read_until(std::size_t count);
  // All has been published. Reads to the end, and a little longer for what should not come.
  void finish();

  // The token after the start, and each different one after a batch.
  [[nodiscard]] const std::vector<Mark>& marks() const noexcept { return marks_; }

 private:
  using Clock = std::chrono::steady_clock;

  void recover(ackline_status status, std::string_view message);
  void add_mark();
  void require_progress() const;
  [[nodiscard]] bool has_passed_barrier() const;

  Feed feed_;
  Tally& tally_;
  std::chrono::milliseconds patience_;
  int gaps_left_;
  std::vector<Mark> marks_;
  std::uint64_t barrier_ = 0;
  Clock::time_point progress_at_ = Clock::now();
  std::string trouble_;  // The last transient failure since it made progress.
};

}  // namespace ackline::validate
