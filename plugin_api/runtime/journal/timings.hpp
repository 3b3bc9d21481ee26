// The stored form of a version's steps. A *mark* is an ackline_timing with only some steps set.
// A write's mark names no order, only its event's sequence.
#pragma once

#include <ackline/explain.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace ackline::runtime {

// For a mark whose ids and feed are each within ACKLINE_MAX_NAME_SIZE.
inline constexpr std::size_t max_mark_bytes = 3 * ACKLINE_MAX_NAME_SIZE + 128;

// Allocates only if marks has no room.
void append_mark(std::string& marks, const ackline_timing& mark);

// Joins marks into one timing for each version. Their order does not matter, nor do repeats.
// It borrows their strings.
class MergedTimings {
 public:
  using Writes = boost::unordered_flat_map<std::uint64_t, std::int64_t>;  // By sequence.

  void add(const ackline_timing& mark);
  // Ignores what it cannot read: a timing is never worth refusing a journal for.
  void add_all(const std::vector<std::string>& stored);
  // Gives each write to its version, and returns those whose events are not here.
  Writes join_writes();

  // In the order of their first marks.
  [[nodiscard]] const std::vector<ackline_timing>& versions() const noexcept { return versions_; }
  [[nodiscard]] const ackline_timing* find(std::string_view order_id) const;

 private:
  std::vector<ackline_timing> versions_;
  boost::unordered_flat_map<std::string_view, std::size_t, std::hash<std::string_view>> by_id_;
  Writes writes_;
};

// The last step on the host's own clock.
[[nodiscard]] std::int64_t last_step_unix_ns(const ackline_timing& timing) noexcept;
// Sets its total and its costliest step. With no answer, it has waited until the given time.
void add_up_waits(ackline_timing& timing, std::int64_t until_unix_ns) noexcept;

}  // namespace ackline::runtime
