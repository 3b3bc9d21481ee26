// One run's virtual clock, agenda and dice. All that happens in a run follows from its seed.
#pragma once

#include <ackline/sdk/error.hpp>

#include <cstdio>
#include <functional>
#include <map>
#include <random>

namespace ackline::simulation {

inline constexpr std::int64_t us = 1'000;
inline constexpr std::int64_t ms = 1'000 * us;
inline constexpr std::int64_t minute = 60'000 * ms;

inline std::string text(ackline_str value) { return std::string(sdk::view(value)); }

// Promises that were broken, in words.
using Problems = std::vector<std::string>;

// How often each thing happened, by name.
using Tally = std::map<std::string, int, std::less<>>;

class Timeline {
 public:
  Timeline(std::uint64_t seed, bool traced, Tally& tally)
      : random_(seed), traced_(traced), tally_(tally) {}

  [[nodiscard]] std::int64_t now_ns() const { return now_ns_; }
  [[nodiscard]] std::int64_t true_unix_ns() const { return 1'800'000'000'000 * ms + now_ns_; }
  // The host's time of day.
  [[nodiscard]] std::int64_t unix_ns() const { return true_unix_ns() + clock_error_ns_; }
  void step_clock() {
    clock_error_ns_ = draw(-15, 15) * minute;
    count("clock step", clock_error_ns_ / minute);
  }

  void after(std::int64_t delay_ns, std::function<void()> action) {
    agenda_.emplace(now_ns_ + delay_ns, std::move(action));
  }

  // Runs the next action, or if none is due by then moves the clock on and returns false.
  bool step(std::int64_t until_ns) {
    if (agenda_.empty() || agenda_.begin()->first > until_ns) {
      now_ns_ = until_ns;
      return false;
    }
    const auto next = agenda_.extract(agenda_.begin());
    now_ns_ = next.key();
    next.mapped()();
    return true;
  }

  // Not the standard distributions, whose results differ between libraries.
  std::int64_t draw(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(random_() >> 1) % (most - least + 1);
  }
  bool chance(int percent) { return draw(0, 99) < percent; }
  std::size_t index(std::size_t size) { return random_() % size; }
  template <class Item>
  Item pick(std::initializer_list<Item> items) {
    return items.begin()[index(items.size())];
  }

  template <class... Parts>
  void trace(const Parts&... parts) const {
    if (!traced_) return;
    std::printf("%10.3f %s\n", static_cast<double>(now_ns_) / ms, sdk::cat(parts...).c_str());
  }

  template <class... Parts>
  void count(const std::string& what, const Parts&... details) {
    ++tally_[what];
    trace("* ", what, ' ', details...);
  }

 private:
  std::mt19937_64 random_;
  bool traced_;
  Tally& tally_;
  std::int64_t now_ns_ = 10'000 * ms;
  std::int64_t clock_error_ns_ = 0;
  std::multimap<std::int64_t, std::function<void()>> agenda_;
};

}  // namespace ackline::simulation
