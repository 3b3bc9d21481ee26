// Marks the steps of each place and replace, for the journal. Once made, it takes no lock and
// allocates nothing. It is given monotonic times, and stores the time of day.
#pragma once

#include <functional>

#include "journal/timings.hpp"
#include "support/inbox.hpp"

namespace ackline::runtime {

class Stopwatch {
 public:
  using Put = std::function<void(std::string_view marks)>;
  // Between two flushes. Any more are not recorded.
  static constexpr std::size_t most_writes = 16'384;

  explicit Stopwatch(Put put);

  // Takes two readings, one straight after the other. Call it first, and then now and again.
  void follow_clock(const ackline_time& first, const ackline_time& second) noexcept;
  // Before a feed's batch is applied.
  void arriving(std::string_view feed, std::int64_t arrival_ns);

  void sent(const ackline_command& command, std::int64_t admitted_ns, std::int64_t now_ns);
  void returned(const ackline_command& command, std::int64_t now_ns);
  // Takes any event. The report, if there is one, is the execution or search result that caused it.
  void answered(const ackline_event& event, const ackline_execution* report, std::int64_t now_ns);
  // As ackline_runtime_written. Thread: any.
  void written(const ackline_trace& trace, std::uint64_t session, std::int64_t at_ns) noexcept;

  // Puts all the marks since the last flush, as one record where they fit.
  void flush();

 private:
  struct Write {
    std::uint64_t sequence;
    std::int64_t at_ns;
  };

  void add(const ackline_timing& mark);
  void put_marks();

  Put put_;
  std::string marks_;
  std::int64_t unix_offset_ns_ = 0;
  std::string feed_;  // It has brought every batch that arrived since the time below.
  std::int64_t feed_since_ns_ = 0;
  Inbox<Write, most_writes> writes_;
};

}  // namespace ackline::runtime
