// What the drop copy serves: the records that the broker has confirmed, with the events behind
// them. A subscription gets those that its own consumer has fetched. Thread-safe.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "simulator/delay_model.hpp"
#include "simulator/orders.hpp"
#include "simulator/resume_token.hpp"

namespace ackline::sim {

using SharedEvents = std::shared_ptr<const Events>;

class DropCopyLog {
 public:
  // One subscription's place.
  struct Reader {
    Offsets offsets{};  // Its token.
    std::uint64_t next = 0;
    std::uint64_t backlog_end = 0;  // Before here, records under `offsets` were read already.
  };

  // `start` is the end of the topic as it was found. The latest `limit` records are kept.
  DropCopyLog(const Offsets& start, std::size_t limit)
      : oldest_(start), end_(start), limit_(limit) {}

  // `events` is null unless this record completes a message that has some.
  void append(int partition, std::int64_t offset, SharedEvents events);
  void set_production_delay(bool on);
  // Forgets every record, as retention would.
  void trim();

  [[nodiscard]] Reader from_live_edge() const;
  // A position that the log no longer or does not yet have becomes its oldest, silently.
  [[nodiscard]] Reader from_token(const Offsets& token) const;
  [[nodiscard]] Reader from_time(std::int64_t time_ns) const;

  // Where the reader's consumer must start.
  [[nodiscard]] Offsets first_unread(const Reader& reader) const;
  // Whether only a fetch can give the reader more, as against a confirmation or the modelled delay.
  [[nodiscard]] bool awaits_fetch(const Reader& reader, const Offsets& fetched) const;
  // The next batch of records before `fetched`, which ends at a cancel reject. Empty if none falls
  // due within the wait, or at once if the next one is not fetched.
  std::vector<SharedEvents> read(Reader& reader, const Offsets& fetched,
                                 std::chrono::milliseconds wait);

 private:
  struct Entry {
    std::size_t partition;
    std::int64_t offset;
    std::int64_t due_ns;
    SharedEvents events;

    [[nodiscard]] bool awaits_fetch(const Offsets& fetched) const {
      return events && (partition >= fetched.size() || offset >= fetched[partition]);
    }
  };

  [[nodiscard]] std::uint64_t end_sequence() const { return forgotten_ + entries_.size(); }
  void forget_oldest();
  void restart_partition(std::size_t partition, std::int64_t offset);
  std::vector<SharedEvents> take_due(Reader& reader, const Offsets& fetched,
                                     std::int64_t now_ns) const;

  mutable std::mutex mutex_;
  std::condition_variable appended_;
  std::deque<Entry> entries_;
  std::uint64_t forgotten_ = 0;
  Offsets oldest_;
  Offsets end_;
  std::size_t limit_;
  std::optional<ProductionDelay> delay_;
};

}  // namespace ackline::sim
